//! Adding up the steps of a path by who had the time. The causes always add up to the span.
//!
//! A task takes ticks and VM exits for as long as it has a CPU, and they would go away with it. So the brief ones
//! count towards that task, unless they took longer than the task itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_event::SortShort;
use syncline_execution::Model;

use super::slices::{Activity, Slice};
use super::wording::Words;
use crate::{Cause, Kind, Step};

/// An interruption is brief if it has less than one part in this many of the span.
const LEAST_SHARE_ALONE: u64 = 20;
/// A cause's text names the interruptions that have one part in this many of it.
const LEAST_SHARE_NAMED: u64 = 20;

/// Threads of one name count together, as a build's many compilers should. The vCPUs of two guests do not.
type Key<'p> = (Kind, usize, &'p str, Option<(usize, u32)>);

/// The longest first. There is a step for each slice.
pub(super) fn add_up(model: &Model, slices: &[Slice], path: &[Step]) -> Vec<Cause> {
    let words = Words(model);
    let keys = path.iter().zip(slices).map(|(step, slice)| {
        let (machine, task) = words.holder(slice);
        let vcpu = task.and_then(|task| model.machines[machine].task(task).vcpu);
        (step.kind, machine, step.holder.comm.as_str(), vcpu)
    });
    let keys: Vec<Key> = keys.collect();
    let mut groups = BTreeMap::<Key, Vec<usize>>::new();
    for (index, owner) in owners(slices, &keys).into_iter().enumerate() {
        groups.entry(owner).or_default().push(index);
    }
    let causes = groups.into_iter().filter_map(|((kind, ..), members)| {
        let length_of = |is_wanted: &dyn Fn(&Step) -> bool| -> u64 {
            members.iter().map(|&index| &path[index]).filter(|step| is_wanted(step)).map(Step::length).sum()
        };
        let own = || members.iter().copied().filter(|&index| path[index].kind == kind);
        let mut by_words = BTreeMap::<_, (u64, usize)>::new();
        for index in own() {
            let step = &path[index];
            by_words.entry((&step.machine, step.tid, &step.what)).or_insert((0, index)).0 += step.length();
        }
        let (_, typical) = by_words.into_values().max()?;
        let mut holder = path[typical].holder.clone();
        holder.tid = holder.tid.filter(|&tid| own().all(|index| path[index].holder.tid == Some(tid)));
        let length = length_of(&|_| true);
        let [in_exits, in_interrupts] = [Kind::Hypervisor, Kind::Interrupt]
            .map(|other| length_of(&|step| step.kind == other && other != kind));
        let included = [(in_exits, "VM exits"), (in_interrupts, "interrupts")].into_iter();
        let included: Vec<String> = included
            .filter(|&(part, _)| part > length / LEAST_SHARE_NAMED)
            .map(|(part, name)| format!("{} in {name}", model.unit.length(part as f64)))
            .collect();
        let mut text = words.clause(&slices[typical]);
        if !included.is_empty() {
            text += &format!(" (with {})", included.join(" and "));
        }
        if kind != Kind::Unknown && length_of(&|step| step.doubt.is_some()) > length / 2 {
            text += ", though that is in doubt";
        }
        Some(Cause { holder, kind, length, in_exits, in_interrupts, text, functions: Vec::new() })
    });
    let mut causes: Vec<Cause> = causes.collect();
    causes.sort_short_by_key(|cause| Reverse(cause.length));
    causes
}

/// The cause that each slice counts towards.
fn owners<'p>(slices: &[Slice], keys: &[Key<'p>]) -> Vec<Key<'p>> {
    let length = |index: usize| slices[index].span.length();
    let brief = (0..slices.len()).map(length).sum::<u64>() / LEAST_SHARE_ALONE;
    let mut own_time = BTreeMap::<Key, u64>::new();
    let mut interruptions = BTreeMap::<(Key, Kind), Vec<usize>>::new();
    let mut previous = None;
    for (index, slice) in slices.iter().enumerate() {
        match slice.activity {
            Activity::Interrupt { .. } | Activity::Exit { asleep: false, .. } => {}
            Activity::Running(_) | Activity::Behind { .. } => {
                let task = keys[index];
                *own_time.entry(task).or_default() += length(index);
                if let Some(previous) = previous.replace(index).filter(|&previous| keys[previous] == task)
                    && (previous + 1..index).map(length).sum::<u64>() < brief
                {
                    for (between, key) in (previous + 1..).zip(&keys[previous + 1..index]) {
                        interruptions.entry((task, key.0)).or_default().push(between);
                    }
                }
            }
            _ => previous = None,
        }
    }
    let mut owners = keys.to_vec();
    for ((task, _), members) in interruptions {
        if members.iter().copied().map(length).sum::<u64>() < own_time[&task] {
            members.into_iter().for_each(|index| owners[index] = task);
        }
    }
    owners
}
