//! What a KVM host saw of its guests: when each vCPU thread was in one, and the timers that they set.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use syncline_clock::windows::Windows;
use syncline_clock::{Stamp, merged};
use syncline_event::{Block, Source, Survey, Tid};
use syncline_kernel::{KernelEvent, Topic, Vocabulary, is_timer_register};

use super::keep_unique;

#[derive(Debug, Default)]
pub(crate) struct Host {
    /// A negative id stands for a thread that never left its CPU, in a trace that does not name threads.
    pub threads: BTreeMap<Tid, VcpuThread>,
    /// Sorted by value, of which none is there twice.
    pub keys: Vec<HostKey>,
}

#[derive(Debug)]
pub(crate) struct VcpuThread {
    /// From each `kvm_entry` to the next `kvm_exit`.
    pub windows: Windows,
    /// A CPU that it ran on.
    pub cpu: u32,
}

/// A guest's write to a timer register, as KVM carried it out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostKey {
    pub value: u64,
    pub stamp: i64,
    pub tid: Tid,
}

impl Host {
    pub fn window_count(&self) -> usize {
        self.threads.values().map(|thread| thread.windows.count()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty() && self.keys.is_empty()
    }
}

#[derive(Clone, Copy)]
enum Sighting {
    Entry,
    Exit,
    Key(u64),
    Switch { prev: Tid, next: Tid },
    Loss,
}

#[derive(Clone, Copy)]
pub(super) struct Seen {
    what: Sighting,
    stamp: i64,
    cpu: u32,
    tid: Option<Tid>,
}

pub(super) fn part(source: &dyn Source, vocabulary: &Vocabulary, block: &Block) -> Vec<Seen> {
    let mut seen = Vec::new();
    if !vocabulary.knows(Topic::VmEntry) && !vocabulary.knows(Topic::HostMsrWrite) {
        return seen;
    }
    let lost = block.losses.iter().filter_map(|loss| loss.cpu);
    seen.extend(lost.map(|cpu| Seen { what: Sighting::Loss, stamp: 0, cpu, tid: None }));
    seen.extend(block.events().filter_map(|event| {
        let record = event.record;
        let what = match vocabulary.topic(record.kind)? {
            Topic::VmEntry => Sighting::Entry,
            Topic::VmExit => Sighting::Exit,
            Topic::Switch if record.tid.is_some() => return None,
            Topic::Switch | Topic::HostMsrWrite => match vocabulary.read(source, event)? {
                KernelEvent::Switch { prev, next, .. } => Sighting::Switch { prev, next },
                KernelEvent::HostMsrWrite { msr, value } if is_timer_register(msr) => Sighting::Key(value),
                _ => return None,
            },
            _ => return None,
        };
        Some(Seen { what, stamp: record.stamp?.get(), cpu: record.cpu.unwrap_or(0), tid: record.tid })
    }));
    seen
}

#[derive(Default)]
pub(super) struct Builder {
    /// Each thread's CPU, and its stamps doubled, plus one for an entry.
    edges: FxHashMap<Tid, (u32, Vec<i64>)>,
    keys: Vec<HostKey>,
    /// For LTTng, whose events name no thread: who runs on each CPU, and what came before that was known.
    running: FxHashMap<u32, Tid>,
    unnamed: FxHashMap<u32, Vec<Seen>>,
}

impl Builder {
    pub fn add(&mut self, part: Vec<Seen>) {
        for seen in part {
            match (seen.what, seen.tid.or_else(|| self.running.get(&seen.cpu).copied())) {
                (Sighting::Loss, _) => {
                    self.running.remove(&seen.cpu);
                    self.unnamed.remove(&seen.cpu);
                }
                (Sighting::Switch { prev, next }, _) => {
                    self.running.insert(seen.cpu, next);
                    self.unnamed
                        .remove(&seen.cpu)
                        .into_iter()
                        .flatten()
                        .for_each(|seen| self.note(seen, prev));
                }
                (_, Some(tid)) => self.note(seen, tid),
                (_, None) => self.unnamed.entry(seen.cpu).or_default().push(seen),
            }
        }
    }

    fn note(&mut self, Seen { what, stamp, cpu, .. }: Seen, tid: Tid) {
        match what {
            Sighting::Key(value) => self.keys.push(HostKey { value, stamp, tid }),
            _ => self
                .edges
                .entry(tid)
                .or_insert((cpu, Vec::new()))
                .1
                .push(2 * stamp + i64::from(matches!(what, Sighting::Entry))),
        }
    }

    pub fn finish(mut self, survey: &Survey, slack: i64) -> Host {
        for (cpu, unnamed) in std::mem::take(&mut self.unnamed) {
            unnamed.into_iter().for_each(|seen| self.note(seen, -1 - (cpu & 0xffff) as Tid));
        }
        keep_unique(&mut self.keys, |key| key.value);
        let end = |stamp: Option<Stamp>, open: i64| stamp.map_or(open, Stamp::get);
        let lost = survey.losses.iter().map(|loss| (end(loss.after, i64::MIN), end(loss.before, i64::MAX)));
        let lost = merged(lost.collect());
        let threads = self.edges.into_par_iter().filter_map(|(tid, (cpu, edges))| {
            Some((tid, VcpuThread { windows: windows(edges, &lost, slack)?, cpu }))
        });
        Host { threads: threads.collect(), keys: self.keys }
    }
}

/// `None` if no entry has its exit.
fn windows(mut edges: Vec<i64>, lost: &[(i64, i64)], slack: i64) -> Option<Windows> {
    edges.sort_by_key(|edge| edge >> 1);
    let mut any = false;
    let mut edges = draining(edges);
    let mut previous = edges.next()?;
    let spans = edges.filter_map(|to| {
        let from = std::mem::replace(&mut previous, to);
        let span = (from >> 1, to >> 1);
        // A thread that is out of sight can be on any CPU, so a loss on any of them makes a hole.
        let is_lost =
            || lost.get(lost.partition_point(|loss| loss.1 < span.0)).is_some_and(|loss| loss.0 <= span.1);
        match (from & 1 == 1, to & 1 == 1) {
            (true, false) => {
                any = true;
                Some((span, true))
            }
            (false, true) if !is_lost() => None,
            _ => Some((span, false)),
        }
    });
    let windows = Windows::new(spans, slack);
    any.then_some(windows)
}

/// The items in order. Their memory is given back on the way, as the windows take as much again.
fn draining(mut items: Vec<i64>) -> impl Iterator<Item = i64> {
    items.reverse();
    std::iter::from_fn(move || {
        if items.len().is_multiple_of(1 << 17) {
            items.shrink_to_fit();
        }
        items.pop()
    })
}
