//! Pauses in a host's tracing that only its guests reveal.
//!
//! Switching tracing off leaves no notice, and the host's events before and after can fit together by
//! chance. But a guest cannot switch tasks while its vCPU is outside it.

use syncline_clock::Time;
use syncline_event::{ReadError, SortShort};

use crate::life::{Mode, Status};
use crate::machine::{Machine, Task};
use crate::slots::SLOT_LENGTH;
use crate::track::Period;
use crate::{Detail, Execution, Model};

/// How far a switch must be from any of the host's changes, beyond the bound: 1 ms, or as many ticks.
const MARGIN: u64 = 1_000_000;
/// No time between two events is further than that from both, if only so many slots between them are empty.
const HARMLESS_EMPTY_SLOTS: u32 = (2 * MARGIN / SLOT_LENGTH) as u32 - 2;

impl Execution<'_> {
    /// For each machine, when its guests show that it was not recording.
    pub(crate) fn untraced_gaps(self) -> Result<Vec<Vec<Period>>, ReadError> {
        let mut all = vec![Vec::new(); self.alignment.machines.len()];
        let suspect = Period::united((0..all.len()).flat_map(|guest| self.suspect_times(guest)));
        self.with_detail(Detail::WALKS).sweep(
            &suspect,
            |model, _| Ok::<_, ReadError>(model.untraced_gaps()),
            |found| {
                all.iter_mut().zip(found).for_each(|(all, found)| all.extend(found));
                Ok(())
            },
        )?;
        for gaps in &mut all {
            gaps.sort_short();
            gaps.dedup();
        }
        Ok(all)
    }

    /// The times at which the guest may have switched tasks far from any switch or crossing of its host.
    fn suspect_times(self, guest: usize) -> Vec<Period> {
        let (outline, machines) = (&self.outline().machines[guest], &self.index.machines);
        let (Some(host), Some(input)) = (outline.parent, machines[guest].switching) else {
            return Vec::new();
        };
        if outline.cpus.values().all(|cpu| cpu.thread.is_none()) {
            return Vec::new();
        }
        let active = |machine: usize, input: Option<usize>, crossings| {
            let of_input = move |input: usize| {
                let (trace, reader) = (&machines[machine].traces[&input], self.reader(input));
                // Bridging a guest's gap can only add a suspect, but bridging a host's long one would hide one.
                let may_bridge = machine == guest || trace.has_placed_slots(reader);
                trace.active(reader, crossings, if may_bridge { HARMLESS_EMPTY_SLOTS } else { 0 })
            };
            input.into_iter().flat_map(of_input).peekable()
        };
        let (mut switches, mut crossings) =
            (active(host, machines[host].switching, false), active(host, machines[host].crossing, true));
        let mut own = active(guest, Some(input), false);
        // After a hole, the guest's first task counts as a switch too.
        let starts = machines[guest].traces[&input]
            .cpus
            .values()
            .flat_map(|cpu| cpu.coverage.recorded.starts().skip(1));
        let mut suspect: Vec<Period> =
            starts.map(|time| Period::new(time, Time(time.0.saturating_add(1)))).collect();
        let span = self.outline().machines[host].span.unwrap_or(Period::ALWAYS);
        let mut quiet_since = span.start;
        loop {
            let crossing = crossings
                .next_if(|crossing| switches.peek().is_none_or(|switch| crossing.first < switch.first));
            let next = crossing.or_else(|| switches.next());
            let far_inside = Period::new(
                Time(quiet_since.0.saturating_add_unsigned(MARGIN)),
                Time(next.map_or(span.end, |it| it.first.end).0.saturating_sub_unsigned(MARGIN)),
            );
            if !far_inside.is_empty() {
                while own.next_if(|burst| burst.last.end < far_inside.start).is_some() {}
                if own.peek().is_some_and(|burst| burst.first.start < far_inside.end) {
                    suspect.push(far_inside);
                }
            }
            let Some(next) = next else { return suspect };
            quiet_since = quiet_since.max(next.last.start);
        }
    }
}

impl Model {
    /// Those that a switch in the model's period shows.
    fn untraced_gaps(&self) -> Vec<Vec<Period>> {
        let mut untraced = vec![Vec::new(); self.machines.len()];
        for (index, guest) in self.machines.iter().enumerate() {
            let Some(parent) = guest.parent else { continue };
            let host = &self.machines[parent];
            for (cpu, thread) in guest.cpus.values().filter_map(|cpu| Some((cpu, host.task(cpu.thread?)))) {
                for (Period { start: switch, .. }, _) in cpu
                    .tasks
                    .slices(Period::ALWAYS)
                    .skip(2)
                    .filter(|(span, task)| task.is_some() && self.period.contains(span.start))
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
