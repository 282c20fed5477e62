//! Each thread's name over time, and its process.

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Stamp};
use syncline_event::{Tid, unchanged_span};

#[derive(Clone, Copy)]
pub struct Task {
    pub pid: Tid,
    pub tid: Tid,
}

#[derive(Default)]
struct Thread {
    pid: Tid,
    /// In order of time. `None` for the child of a thread whose name is not known.
    names: Vec<(Stamp, Option<String>)>,
}

/// Filled in order of time.
#[derive(Default)]
pub struct Threads(FxHashMap<Tid, Thread>);

impl Threads {
    pub fn rename(&mut self, task: Task, time: Stamp, name: String) {
        self.push(task, time, Some(name));
    }

    pub fn fork(&mut self, child: Task, time: Stamp, parent: Tid) {
        self.push(child, time, self.name(parent, None).map(str::to_owned));
    }

    fn push(&mut self, task: Task, time: Stamp, name: Option<String>) {
        let thread = self.0.entry(task.tid).or_default();
        thread.pid = task.pid;
        thread.names.push((time, name));
    }

    /// The name at `time`, or else the last.
    #[inline]
    pub fn name(&self, tid: Tid, time: Option<Stamp>) -> Option<&str> {
        if tid == 0 {
            return Some("swapper");
        }
        let names = &self.0.get(&tid)?.names;
        // Most events come after their thread's last change of name.
        let time = time.filter(|&time| names.last().is_some_and(|&(since, _)| time < since));
        let known = time.map_or(names.len(), |time| names.partition_point(|&(since, _)| since <= time));
        names[known.saturating_sub(1)].1.as_deref()
    }

    /// The times around `time` at which [`name`](Self::name) gives the same.
    pub fn name_span(&self, tid: Tid, time: Stamp) -> Interval {
        self.0.get(&tid).map_or(Interval::ALL, |thread| unchanged_span(&thread.names, time))
    }

    pub fn process(&self, tid: Tid) -> Option<Tid> {
        self.0.get(&tid).map(|thread| thread.pid)
    }
}
