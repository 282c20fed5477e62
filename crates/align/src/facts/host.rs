//! What a KVM host saw of its guests: when each vCPU thread was in one, and the timers that they set.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::windows::Windows;
use syncline_clock::{Interval, Stamp};
use syncline_event::{Block, Event, Survey, Tid};
use syncline_kernel::{KernelEvent, Topic, is_timer_register};

use super::key_sample::{Halvings, KeySample};
use super::kinds::keep_unique;
use super::sorter::Sorter;
use super::vcpu_stops::{SHORTEST_PAUSE, sleeps_without_halt, stops};
use super::vm_windows::{Coverage, ThreadWindows};
use crate::collect::{Facts, Reader, stamps};
use crate::epochs::Epochs;

/// A block's silences are noted if they take up one part in so many of it.
const NOTED_SILENCES: i64 = 32;
/// So many entries and exits of each block are searched for the vCPUs' ids and halts.
const DETAILED: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Host {
    /// A negative id stands for a thread that never left its CPU, in a trace that does not name threads.
    pub threads: BTreeMap<Tid, HostThread>,
    /// Sorted by value, of which none is there twice.
    pub keys: Vec<HostKey>,
    pub halvings: FxHashMap<Tid, Halvings>,
    /// Whether a guest was seen to enter one of its own, among the exits that were looked at.
    pub has_nested_guest: bool,
}

#[derive(Debug)]
pub(crate) struct HostThread {
    /// One set, from each VM entry to the next exit.
    pub windows: Arc<Vec<Windows>>,
    /// The entries that start no window, because the rounding of the stamps hides the exit before them. They are sorted.
    pub hidden_entries: Vec<i64>,
    /// The times in which its guest may have been paused.
    pub stops: Vec<Interval>,
    /// The CPUs that it ran on.
    pub cpus: Vec<u32>,
    /// Its vCPU's id, if the entries give it.
    pub number: Option<u32>,
    /// Whether its guest was seen to halt, among the exits that were looked at.
    pub halts: bool,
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
        self.threads.values().map(|thread| thread.windows[0].count()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty() && self.keys.is_empty()
    }
}

#[derive(Clone, Copy)]
enum Sighting {
    Entry,
    /// The id of the vCPU that an entry enters.
    Number(u32),
    Exit,
    /// An exit was a halt.
    Halt,
    /// An exit was for the entry of a nested guest.
    Nesting,
    /// The thread returns to its program, or sleeps with no halt.
    Stop,
    Key(u64),
    Switch {
        prev: Tid,
        next: Tid,
    },
    Loss,
    /// Events of any kind follow each other closely up to this stamp.
    ActiveUntil(i64),
}

#[derive(Clone, Copy)]
pub(crate) struct Seen {
    what: Sighting,
    stamp: i64,
    cpu: u32,
    tid: Option<Tid>,
}

#[derive(Default)]
pub(crate) struct Builder {
    /// Each thread's CPUs, and its stamps doubled, plus one for an entry.
    edges: FxHashMap<Tid, (Vec<u32>, Sorter<1>)>,
    /// Each with its stamp.
    keys: FxHashMap<Tid, KeySample<i64>>,
    numbers: FxHashMap<Tid, u32>,
    halting: FxHashSet<Tid>,
    has_nested_guest: bool,
    stops: FxHashMap<Tid, Vec<i64>>,
    active: Vec<Interval>,
    /// For LTTng, whose events name no thread: who runs on each CPU, and what came before that was known.
    running: FxHashMap<u32, Tid>,
    unnamed: FxHashMap<u32, Vec<Seen>>,
}

impl Extend<Seen> for Builder {
    fn extend<I: IntoIterator<Item = Seen>>(&mut self, part: I) {
        for seen in part {
            match (seen.what, seen.tid.or_else(|| self.running.get(&seen.cpu).copied())) {
                (Sighting::ActiveUntil(end), _) => self.active.push(Interval::new(seen.stamp, end)),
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
}

impl Builder {
    fn note(&mut self, Seen { what, stamp, cpu, .. }: Seen, tid: Tid) {
        match what {
            Sighting::Key(value) => self.keys.entry(tid).or_default().add(value, stamp),
            Sighting::Number(number) => _ = self.numbers.insert(tid, number),
            Sighting::Halt => _ = self.halting.insert(tid),
            Sighting::Nesting => self.has_nested_guest = true,
            Sighting::Stop => self.stops.entry(tid).or_default().push(stamp),
            _ => {
                let edge = 2 * stamp + i64::from(matches!(what, Sighting::Entry));
                let (cpus, edges) = self.edges.entry(tid).or_default();
                if !cpus.contains(&cpu) {
                    cpus.push(cpu);
                }
                edges.push(edge);
            }
        }
    }
}

impl Facts for Host {
    type Item = Seen;
    type Builder = Builder;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Seen> {
        let lost = block.losses.iter().filter_map(|loss| loss.cpu);
        let mut seen: Vec<_> =
            lost.map(|cpu| Seen { what: Sighting::Loss, stamp: 0, cpu, tid: None }).collect();
        for (index, event) in block.events().enumerate() {
            let (record, Some(topic)) = (event.record, reader.topic(event)) else { continue };
            let mut note = |what| {
                let (cpu, tid) = (record.cpu.unwrap_or(0), record.tid);
                seen.extend(record.stamp.map(|stamp| Seen { what, stamp: stamp.get(), cpu, tid }));
            };
            if topic == Topic::Switch && record.tid != Some(0) && sleeps_without_halt(reader, block, index) {
                note(Sighting::Stop);
            }
            match topic {
                Topic::VmEntry => note(Sighting::Entry),
                Topic::VmExit => note(Sighting::Exit),
                Topic::UserspaceExit => note(Sighting::Stop),
                Topic::Switch if record.tid.is_some() => {}
                Topic::Switch | Topic::HostMsrWrite => match reader.read(event) {
                    Some(KernelEvent::Switch { prev, next, .. }) => note(Sighting::Switch { prev, next }),
                    Some(KernelEvent::HostMsrWrite { msr, value }) if is_timer_register(msr) => {
                        note(Sighting::Key(value))
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        seen.extend(details(reader, block));
        let active = |times: Interval| Seen {
            what: Sighting::ActiveUntil(times.end),
            stamp: times.start,
            cpu: 0,
            tid: None,
        };
        seen.extend(activity(block).into_iter().map(active));
        seen
    }

    fn finish(mut builder: Builder, reader: &Reader<'_>, survey: &Survey, _: &Epochs) -> Self {
        for (cpu, unnamed) in std::mem::take(&mut builder.unnamed) {
            unnamed.into_iter().for_each(|seen| builder.note(seen, -1 - (cpu & 0xffff) as Tid));
        }
        let halvings = builder.keys.iter().map(|(&tid, sample)| (tid, sample.halvings)).collect();
        let of_thread = |(tid, sample): (Tid, KeySample<i64>)| {
            sample.keys.into_iter().map(move |(value, stamp)| HostKey { value, stamp, tid })
        };
        let mut keys: Vec<HostKey> = builder.keys.into_iter().flat_map(of_thread).collect();
        keep_unique(&mut keys, |key| key.value);
        let end = |stamp: Option<Stamp>, open: i64| stamp.map_or(open, Stamp::get);
        let lost_on = |is_wanted: &dyn Fn(u32) -> bool| {
            let losses = survey.losses.iter().filter(|loss| loss.cpu.is_none_or(is_wanted));
            Interval::merged(
                losses.map(|loss| Interval::new(end(loss.after, i64::MIN), end(loss.before, i64::MAX))),
            )
        };
        let (lost, active) = (lost_on(&|_| true), Interval::merged(builder.active));
        let silences = silences(&active, survey.blocks.iter().filter_map(|block| block.span.map(stamps)));
        // Each CPU's buffer overwrites its own oldest events, but tracing stops on all at once.
        let recorded = survey
            .cpus
            .values()
            .map(|&span| stamps(span))
            .reduce(|a, b| Interval::new(a.start.max(b.start), a.end.max(b.end)));
        let coverage =
            Coverage { times: recorded.unwrap_or_default(), lost, silences, slack: reader.slack() };
        let threads = builder.edges.into_par_iter().filter_map(|(tid, (cpus, edges))| {
            let own_losses = lost_on(&|cpu| cpus.contains(&cpu));
            let ThreadWindows { windows, hidden_entries, silences } =
                coverage.windows(edges.sorted(), &own_losses)?;
            let signs = builder.stops.get(&tid).cloned().unwrap_or_default();
            let stops = [stops(signs, &windows, reader.ticks(SHORTEST_PAUSE)), silences].concat();
            let windows = Arc::new(vec![windows]);
            let (number, halts) = (builder.numbers.get(&tid).copied(), builder.halting.contains(&tid));
            Some((tid, HostThread { windows, hidden_entries, stops, cpus, number, halts }))
        });
        Self { threads: threads.collect(), keys, halvings, has_nested_guest: builder.has_nested_guest }
    }
}

/// The ids of the vCPUs that are entered early in the block, and some reasons for their exits.
fn details<'a>(reader: &'a Reader<'_>, block: &'a Block) -> impl Iterator<Item = Seen> + 'a {
    let is_wanted = |event: &Event<'_>| {
        matches!(reader.topic(*event), Some(Topic::VmEntry | Topic::VmExit | Topic::VmHalt))
    };
    block.events().filter(is_wanted).take(DETAILED).filter_map(|event| {
        let what = match reader.read(event)? {
            KernelEvent::VmEntry { vcpu } => Sighting::Number(vcpu?),
            KernelEvent::VmExit { reason } if reason.is_halt() => Sighting::Halt,
            KernelEvent::VmExit { reason } if reason.enters_a_guest() => Sighting::Nesting,
            KernelEvent::VmHalt => Sighting::Halt,
            _ => return None,
        };
        Some(Seen { what, stamp: 0, cpu: 0, tid: Some(event.record.tid?) })
    })
}

/// Intervals that hold all of a block's stamps, and none of its longer silences.
fn activity(block: &Block) -> Vec<Interval> {
    let mut stamps = block.records.iter().filter_map(|record| record.stamp).map(Stamp::get);
    let Some((first, last)) = stamps.clone().next_back().and_then(|last| Some((stamps.next()?, last))) else {
        return Vec::new();
    };
    let (silence, mut all, mut open) =
        ((last - first).abs() / NOTED_SILENCES, Vec::new(), Interval::at(first));
    for stamp in stamps {
        if stamp - open.end > silence {
            all.push(std::mem::replace(&mut open, Interval::at(stamp)));
        }
        open = open.hull(Interval::at(stamp));
    }
    all.push(open);
    all
}

/// The times between those of activity. One that follows a block counts only if it would have been noted inside that block.
/// The others are a random sample of brief ones, among which any could seem long.
fn silences(active: &[Interval], blocks: impl Iterator<Item = Interval>) -> Vec<Interval> {
    let shortest = FxHashMap::from_iter(blocks.map(|block| (block.end, block.length().0 / NOTED_SILENCES)));
    let all = active.array_windows().map(|[a, b]| Interval::new(a.end, b.start));
    all.filter(|silence| shortest.get(&silence.start).is_none_or(|&it| silence.length().0 > it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_silence_is_not_noted_just_because_a_block_ends_there() {
        let blocks = [Interval::new(0, 3_200), Interval::new(3_250, 6_450), Interval::new(7_000, 9_000)];
        assert_eq!(silences(&blocks, blocks.into_iter()), [Interval::new(6_450, 7_000)]);
    }
}
