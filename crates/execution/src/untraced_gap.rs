//! Pauses in a host's tracing that only its guests reveal.
//!
//! Switching tracing off leaves no notice, and the host's events before and after can fit together by
//! chance. But a guest cannot switch tasks while its vCPU is outside it.

use syncline_clock::Time;

use crate::Model;
use crate::life::{Mode, Status};
use crate::machine::{Machine, Task};
use crate::track::Period;

/// How far a switch must be from any of the host's changes, beyond the bound: 1 ms, or as many ticks.
const MARGIN: u64 = 1_000_000;

impl Model {
    /// For each machine, when its guests show that it was not recording.
    pub(crate) fn untraced_gaps(&self) -> Vec<Vec<Period>> {
        let mut untraced = vec![Vec::new(); self.machines.len()];
        for (index, guest) in self.machines.iter().enumerate() {
            let Some(parent) = guest.parent else { continue };
            let host = &self.machines[parent];
            for (cpu, thread) in guest.cpus.values().filter_map(|cpu| Some((cpu, host.task(cpu.thread?)))) {
                for (Period { start: switch, .. }, _) in
                    cpu.tasks.slices(Period::ALWAYS).skip(2).filter(|(_, task)| task.is_some())
                {
                    let is_far_inside = |span: Period| {
                        let room = switch.0.abs_diff(span.start.0).min(switch.0.abs_diff(span.end.0));
                        let error = || self.error(index, &[Period::new(switch, switch)]);
                        room > MARGIN && error().is_some_and(|error| room - MARGIN > error)
                    };
                    let is_known = untraced[parent]
                        .last()
                        .is_some_and(|span: &Period| (span.start..span.end).contains(&switch));
                    if !is_known && outside_guest(thread, switch).is_some_and(is_far_inside) {
                        untraced[parent]
                            .extend(Some(silence(host, switch)).filter(|&span| is_far_inside(span)));
                    }
                }
            }
        }
        untraced
    }
}

/// The stretch around `time` in which the thread was surely not in its guest.
fn outside_guest(thread: &Task, time: Time) -> Option<Period> {
    match (thread.statuses.around(time), thread.modes.as_ref().map(|modes| modes.around(time))) {
        ((_, Status::Unknown), _) => None,
        ((_, Status::On(_)), Some((span, Mode::Exited(..)))) => Some(span),
        ((_, Status::On(_)), _) => None,
        ((span, _), _) => Some(span),
    }
}

/// The stretch around `time` with no switch and no VM crossing.
fn silence(host: &Machine, time: Time) -> Period {
    let cpus = host.cpus.values().map(|cpu| cpu.tasks.around(time).0);
    let vcpus = host.tasks.iter().filter_map(|task| Some(task.modes.as_ref()?.around(time).0));
    cpus.chain(vcpus).fold(Period::ALWAYS, Period::overlap)
}
