//! Divides a window's events among the tasks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use syncline_clock::Time;

use crate::cpu_event::{Crossing, WakeOrMigrate};
use crate::stays::Stay;
use crate::track::leading;
use crate::{IDLE, Machine, TaskId, Track};

/// One task's events, each list in order of time.
#[derive(Default)]
pub(crate) struct Events<'c> {
    pub stays: Vec<Stay>,
    pub wakes: Vec<WakeOrMigrate>,
    pub crossings: TaskCrossings<'c>,
}

/// One task's VM entries and exits, in runs that stay in the lists of their CPUs. They are too many to copy.
#[derive(Default)]
pub(crate) struct TaskCrossings<'c>(Vec<&'c [Crossing]>);

impl<'c> TaskCrossings<'c> {
    pub fn count(&self) -> usize {
        self.0.iter().map(|run| run.len()).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'c Crossing> {
        self.0.iter().copied().flatten()
    }

    /// The time of the last one before `time`.
    pub fn last_before(&self, time: Time) -> Option<Time> {
        let run = self.0[..self.0.partition_point(|run| run[0].time < time)].last()?;
        Some(run[run.partition_point(|it| it.time < time) - 1].time)
    }

    /// The time of the first one at `time` or later.
    pub fn first_from(&self, time: Time) -> Option<Time> {
        let run = self.0.get(self.0.partition_point(|run| run[run.len() - 1].time < time))?;
        Some(run[run.partition_point(|it| it.time < time)].time)
    }
}

/// Also fills in which task each CPU ran. `stays` are in order of CPU and time, and each list of `crossings` of time.
pub(crate) fn by_task<'c>(
    machine: &mut Machine,
    stays: &[Stay],
    wakes: &[WakeOrMigrate],
    crossings: impl Iterator<Item = &'c [Crossing]>,
) -> Vec<Events<'c>> {
    let mut events: Vec<Events> = machine.tasks.iter().map(|_| Events::default()).collect();
    for own in stays.chunk_by(|a, b| a.cpu == b.cpu) {
        let mut tasks = Track::with_capacity(own.len() + 1);
        for stay in own {
            let task = machine.task_of(stay.tid, stay.span.end);
            tasks.set_during(stay.span, task);
            if let Some(task) = task.filter(|&task| task != IDLE) {
                events[task as usize].stays.push(*stay);
            }
        }
        machine.cpus.entry(own[0].cpu).or_default().tasks = tasks;
    }
    for wake in wakes {
        if let Some(task) = machine.task_of(wake.tid, wake.time()) {
            events[task as usize].wakes.push(*wake);
        }
    }
    let mut runs: Vec<Vec<&[Crossing]>> = vec![Vec::new(); events.len()];
    for mut rest in crossings {
        while let Some((task, run)) = next_run(machine, &mut rest) {
            task.into_iter().for_each(|task| runs[task as usize].push(run));
        }
    }
    for (events, runs) in events.iter_mut().zip(runs) {
        events.stays.sort_by_key(|stay| stay.span);
        events.wakes.sort_by_key(WakeOrMigrate::time);
        events.crossings = merged(runs);
    }
    events
}

/// Takes the leading crossings that are of one task.
fn next_run<'c>(machine: &Machine, rest: &mut &'c [Crossing]) -> Option<(Option<TaskId>, &'c [Crossing])> {
    let &Crossing { time, tid, cpu, .. } = rest.first()?;
    let (task, last) = match (tid, machine.cpus.get(&cpu)) {
        (Some(tid), _) => machine.task_until(tid, time),
        (None, Some(cpu)) => {
            let (span, task) = cpu.tasks.around(time);
            (task, Time(span.end.0 - 1))
        }
        (None, None) => (None, time),
    };
    let count = rest.iter().take_while(|it| (it.tid, it.cpu) == (tid, cpu) && it.time <= last).count();
    Some((task, rest.split_off(..count)?))
}

/// Each run is in order of time, and none is empty. At equal times, the earlier run comes first.
fn merged(mut runs: Vec<&[Crossing]>) -> TaskCrossings<'_> {
    let mut all = Vec::with_capacity(runs.len());
    let mut firsts: BinaryHeap<_> =
        runs.iter().enumerate().map(|(index, run)| Reverse((run[0].time, index))).collect();
    while let Some(Reverse((_, index))) = firsts.pop() {
        let run = runs[index];
        let count = firsts.peek().map_or(run.len(), |next| leading(run, |it| (it.time, index) < next.0));
        all.push(&run[..count]);
        runs[index] = &run[count..];
        firsts.extend(runs[index].first().map(|it| Reverse((it.time, index))));
    }
    TaskCrossings(all)
}
