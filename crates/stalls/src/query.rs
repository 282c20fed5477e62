//! What to account for.

use std::ops::RangeInclusive;

use syncline_clock::Time;
use syncline_event::Tid;
use syncline_execution::{Model, Period};

use crate::Group;

/// Whether a thread with this id and name is wanted.
pub type ThreadFilter<'a> = &'a (dyn Fn(Tid, &str) -> bool + Sync);

#[derive(Clone)]
pub struct Query<'a> {
    /// `None` is the time that all the machines' traces cover, or if there is none, that any does.
    pub ranges: Option<Vec<RangeInclusive<Time>>>,
    /// Indices into the alignment's machines. Empty for all.
    pub machines: Vec<usize>,
    /// Only time on, or spent waiting for, these CPUs of each machine. Empty for all.
    pub cpus: Vec<RangeInclusive<u32>>,
    /// Narrows the tasks and the stalls, but not the CPUs.
    pub threads: Option<ThreadFilter<'a>>,
    /// If not, it leaves out the tasks of a host whose guests are shown, unless `threads` is set.
    pub host_tasks: bool,
    pub group: Group,
    /// How many stalls to list.
    pub stalls: usize,
}

impl Default for Query<'_> {
    fn default() -> Self {
        Self {
            ranges: None,
            machines: Vec::new(),
            cpus: Vec::new(),
            threads: None,
            host_tasks: true,
            group: Group::Thread,
            stalls: 10,
        }
    }
}

impl Query<'_> {
    pub(crate) fn wants_machine(&self, machine: usize) -> bool {
        self.machines.is_empty() || self.machines.contains(&machine)
    }

    #[inline]
    pub(crate) fn wants_cpu(&self, cpu: Option<u32>) -> bool {
        self.cpus.is_empty() || cpu.is_some_and(|cpu| self.cpus.iter().any(|range| range.contains(&cpu)))
    }

    pub(crate) fn wants_thread(&self, tid: Tid, name: &str) -> bool {
        self.threads.is_none_or(|wanted| wanted(tid, name))
    }

    /// In order, and apart from each other.
    pub(crate) fn spans(&self, model: &Model) -> Vec<Period> {
        if let Some(ranges) = &self.ranges {
            return Period::united(ranges.iter().map(|range| Period::new(*range.start(), *range.end())));
        }
        let wanted = (0..model.machines.len()).filter(|&machine| self.wants_machine(machine));
        let recorded: Vec<Period> =
            wanted.flat_map(|it| model.levels(it)).filter_map(|machine| machine.span).collect();
        let Some(all) = recorded.iter().copied().reduce(Period::hull) else { return Vec::new() };
        let overlap = recorded.into_iter().fold(all, Period::overlap);
        Period::united([if overlap.is_empty() { all } else { overlap }])
    }
}
