//! What a KVM host saw of its guests: when each vCPU thread was in one, and the timers that they set.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::windows::{Span, Windows};
use syncline_clock::{Interval, Stamp, Ticks};
use syncline_event::{Block, Survey, Tid};
use syncline_kernel::{KernelEvent, Topic, is_timer_register};

use super::kinds::keep_unique;
use crate::collect::{Facts, Reader};
use crate::epochs::Epochs;

/// A block's silences are noted if they take up one part in so many of it.
const NOTED_SILENCES: i64 = 32;
/// A thread's gaps are compared with its longest but so many, since tracing may have paused more than once.
const PAUSES: usize = 8;
/// A silence of the whole host that is so many times as long as that gap may be a pause in tracing.
const PAUSE_FACTOR: i64 = 4;
/// So many events of each block are searched for the vCPUs' ids.
const NUMBERED: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Host {
    /// A negative id stands for a thread that never left its CPU, in a trace that does not name threads.
    pub threads: BTreeMap<Tid, VcpuThread>,
    /// Sorted by value, of which none is there twice.
    pub keys: Vec<HostKey>,
}

#[derive(Debug)]
pub(crate) struct VcpuThread {
    /// One set, from each VM entry to the next exit.
    pub windows: Arc<Vec<Windows>>,
    /// A CPU that it ran on.
    pub cpu: u32,
    /// Its vCPU's id, if the entries give it.
    pub number: Option<u32>,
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
    /// Each thread's CPU, and its stamps doubled, plus one for an entry.
    edges: FxHashMap<Tid, (u32, Vec<i64>)>,
    keys: Vec<HostKey>,
    numbers: FxHashMap<Tid, u32>,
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
            Sighting::Key(value) => self.keys.push(HostKey { value, stamp, tid }),
            Sighting::Number(number) => _ = self.numbers.insert(tid, number),
            _ => {
                let edge = 2 * stamp + i64::from(matches!(what, Sighting::Entry));
                self.edges.entry(tid).or_insert((cpu, Vec::new())).1.push(edge);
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
        seen.extend(block.events().filter_map(|event| {
            let record = event.record;
            let what = match reader.topic(event)? {
                Topic::VmEntry => Sighting::Entry,
                Topic::VmExit => Sighting::Exit,
                Topic::Switch if record.tid.is_some() => return None,
                Topic::Switch | Topic::HostMsrWrite => match reader.read(event)? {
                    KernelEvent::Switch { prev, next, .. } => Sighting::Switch { prev, next },
                    KernelEvent::HostMsrWrite { msr, value } if is_timer_register(msr) => {
                        Sighting::Key(value)
                    }
                    _ => return None,
                },
                _ => return None,
            };
            Some(Seen { what, stamp: record.stamp?.get(), cpu: record.cpu.unwrap_or(0), tid: record.tid })
        }));
        seen.extend(numbers(reader, block));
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
        keep_unique(&mut builder.keys, |key| key.value);
        let end = |stamp: Option<Stamp>, open: i64| stamp.map_or(open, Stamp::get);
        let lost = survey
            .losses
            .iter()
            .map(|loss| Interval::new(end(loss.after, i64::MIN), end(loss.before, i64::MAX)));
        let (lost, active) = (Interval::merged(lost), Interval::merged(builder.active));
        let silences: Vec<_> = active.array_windows().map(|[a, b]| Interval::new(a.end, b.start)).collect();
        let threads = builder.edges.into_par_iter().filter_map(|(tid, (cpu, mut edges))| {
            edges.sort_by_key(|edge| edge >> 1);
            let mut pauses = pauses(&edges, &silences);
            pauses.retain(|pause| !pause.overlaps_any(&lost));
            let unknown = Interval::merged(lost.iter().chain(&pauses).copied());
            Some((
                tid,
                VcpuThread {
                    windows: Arc::new(vec![windows(edges, &unknown, reader.slack())?.doubting(pauses)]),
                    cpu,
                    number: builder.numbers.get(&tid).copied(),
                },
            ))
        });
        Self { threads: threads.collect(), keys: builder.keys }
    }
}

/// The vCPU of each thread that enters its guest early in the block.
fn numbers<'a>(reader: &'a Reader<'_>, block: &'a Block) -> impl Iterator<Item = Seen> + 'a {
    let mut threads = FxHashSet::default();
    block.events().take(NUMBERED).filter_map(move |event| {
        let record = event.record;
        let is_first = reader.topic(event) == Some(Topic::VmEntry) && threads.insert(record.tid?);
        let KernelEvent::VmEntry { vcpu } = is_first.then(|| reader.read(event))?? else { return None };
        Some(Seen { what: Sighting::Number(vcpu?), stamp: 0, cpu: 0, tid: record.tid })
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

/// The `silences` of the host that are far longer than this thread otherwise stays out of its guest. Tracing can
/// be switched off with no notice, though a guest can be paused too. This is settled before any guest is looked at, so it cannot excuse a wrong match.
fn pauses(edges: &[i64], silences: &[Interval]) -> Vec<Interval> {
    let mut longest = [0; PAUSES + 1];
    for [exit, entry] in edges.array_windows().filter(|[exit, _]| exit & 1 == 0) {
        if (entry >> 1) - (exit >> 1) > longest[0] {
            longest[0] = (entry >> 1) - (exit >> 1);
            longest.sort_unstable();
        }
    }
    let is_pause = |silence: &&Interval| longest[0] > 0 && silence.length().0 / PAUSE_FACTOR > longest[0];
    silences.iter().filter(is_pause).map(|silence| silence.widened(Ticks(-1))).collect()
}

/// `None` if no entry has its exit.
fn windows(edges: Vec<i64>, unknown: &[Interval], slack: Ticks) -> Option<Windows> {
    let mut any = false;
    let mut edges = draining(edges);
    let mut previous = edges.next()?;
    let spans = edges.filter_map(|to| {
        let from = std::mem::replace(&mut previous, to);
        let times = Interval::new(from >> 1, to >> 1);
        match (from & 1 == 1, to & 1 == 1) {
            (true, false) => {
                any = true;
                Some(Span::window(times))
            }
            // A thread that is out of sight can be on any CPU, so a loss on any of them makes a hole.
            (false, true) if !times.overlaps_any(unknown) => None,
            _ => Some(Span::hole(times)),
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
