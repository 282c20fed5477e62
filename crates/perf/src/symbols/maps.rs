//! What was mapped at an address, in a process or in the kernel, at a given time.

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::{SortShort, Tid};

use super::modules::ModuleId;

/// perf records no unmapping: a mapping holds until a later one covers it.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub start: u64,
    pub end: u64,
    /// Of `start`, in the module's file.
    pub offset: u64,
    pub since: Stamp,
    pub module: ModuleId,
}

/// An address space, from a fork or an exec to the next.
#[derive(Default)]
struct Space {
    since: Stamp,
    /// The index of the address space that this one was copied from, at the time `since`.
    parent: Option<usize>,
    /// By start, and then by time.
    mappings: Vec<Mapping>,
    /// For each mapping, the highest end up to it, which tells a search when to stop.
    reach: Vec<u64>,
}

impl Space {
    fn find(&self, address: u64, time: Stamp) -> Option<&Mapping> {
        let mut latest: Option<&Mapping> = None;
        let mut below = self.mappings.partition_point(|mapping| mapping.start <= address);
        while below > 0 && self.reach[below - 1] > address {
            // A library that is loaded repeatedly has the same start each time, so mappings are grouped by start.
            let start = self.mappings[below - 1].start;
            let first = self.mappings[..below].partition_point(|mapping| mapping.start < start);
            let group = &self.mappings[first..below];
            let so_far = &group[..group.partition_point(|mapping| mapping.since <= time)];
            if let Some(found) = so_far.iter().rfind(|mapping| address < mapping.end)
                && latest.is_none_or(|latest| found.since > latest.since)
            {
                latest = Some(found);
            }
            below = first;
        }
        latest
    }
}

/// Filled in order of time.
#[derive(Default)]
pub struct Maps {
    spaces: Vec<Space>,
    /// The spaces of each process in order of time. The kernel's is under `None`.
    by_process: FxHashMap<Option<Tid>, Vec<usize>>,
}

impl Maps {
    pub fn start_process(&mut self, pid: Tid, since: Stamp, parent: Option<Tid>) {
        let parent = parent.and_then(|parent| self.current(Some(parent)));
        self.start(Some(pid), Space { since, parent, ..Space::default() });
    }

    pub fn add(&mut self, pid: Option<Tid>, mapping: Mapping) {
        let space = self.current(pid).unwrap_or_else(|| self.start(pid, Space::default()));
        self.spaces[space].mappings.push(mapping);
    }

    fn current(&self, pid: Option<Tid>) -> Option<usize> {
        self.by_process.get(&pid)?.last().copied()
    }

    fn start(&mut self, pid: Option<Tid>, space: Space) -> usize {
        self.by_process.entry(pid).or_default().push(self.spaces.len());
        self.spaces.push(space);
        self.spaces.len() - 1
    }

    pub fn finish(&mut self) {
        for space in &mut self.spaces {
            space.mappings.sort_short_by_key(|mapping| mapping.start);
            let mut highest = 0;
            for mapping in &space.mappings {
                highest = highest.max(mapping.end);
                space.reach.push(highest);
            }
        }
    }

    pub fn find(&self, pid: Option<Tid>, address: u64, mut time: Stamp) -> Option<&Mapping> {
        let spaces = self.by_process.get(&pid)?;
        let started = spaces.partition_point(|&space| self.spaces[space].since <= time);
        let mut space = &self.spaces[spaces[started.checked_sub(1)?]];
        loop {
            if let Some(mapping) = space.find(address, time) {
                return Some(mapping);
            }
            (time, space) = (space.since, &self.spaces[space.parent?]);
        }
    }
}
