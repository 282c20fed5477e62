//! A guest's side of the story: each CPU's stamps, and the timers that it set.

use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_clock::Stamp;
use syncline_event::{About, Block, EventKind, Format, Record, Source};
use syncline_kernel::{KernelEvent, Topic, Vocabulary, is_timer_register};

/// A CPU's stamps can be a little out of order around an interrupt. More than this is a clock set back.
const DISORDER: i64 = 100_000;
/// So many events before a key are searched for one that brackets it.
const LOOK_BACK: usize = 512;
/// Unfolding leaves a gap this wide, so that what follows is aligned afresh, as after a leap ahead.
pub(crate) const FOLD_GAP: i64 = 1 << 33;

#[derive(Debug, Default)]
pub(crate) struct Lanes {
    pub cpus: BTreeMap<u32, Lane>,
    /// Empty unless the clock was set back. Then the lanes hold *unfolded* stamps, which keep rising,
    /// and this has an entry wherever the CPU or the amount added changes.
    pub folds: Vec<Fold>,
}

#[derive(Debug, Default)]
pub(crate) struct Lane {
    /// Sorted.
    pub stamps: Vec<i64>,
    /// In order, and with no value twice.
    pub keys: Vec<GuestKey>,
}

/// A write to a timer register, which happened after the CPU's `previous` event and before `stamp`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GuestKey {
    pub value: u64,
    pub previous: i64,
    pub stamp: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    pub ordinal: u64,
    pub cpu: u32,
    pub added: i64,
    /// The unfolded stamp at which the clock was set back, and by at least how much.
    pub set_back: Option<(i64, i64)>,
}

pub(super) struct Part {
    stream: u32,
    events: u64,
    runs: Vec<CpuRun>,
}

/// Consecutive events of one CPU.
struct CpuRun {
    cpu: u32,
    first: u64,
    stamps: Vec<i64>,
    /// Indices into `stamps`, each with the value written and how long before the previous event was.
    keys: Vec<(usize, u64, i64)>,
}

pub(super) fn part(source: &dyn Source, vocabulary: &Vocabulary, block: &Block) -> Part {
    let mut runs: Vec<CpuRun> = Vec::new();
    for (first, event) in (0..).zip(block.events()) {
        let (Some(cpu), Some(stamp)) = (event.record.cpu, event.record.stamp) else { continue };
        let run = match runs.last_mut() {
            Some(run) if run.cpu == cpu => run,
            _ => runs.push_mut(CpuRun { cpu, first, stamps: Vec::new(), keys: Vec::new() }),
        };
        if vocabulary.topic(event.record.kind) == Some(Topic::GuestMsrWrite)
            && let Some(KernelEvent::GuestMsrWrite { msr, value }) = vocabulary.read(source, event)
            && is_timer_register(msr)
            && let Some(previous) = surely_before(source.about(), &block.records[..first as usize], cpu)
                .filter(|&previous| previous <= stamp)
        {
            run.keys.push((run.stamps.len(), value, stamp.get() - previous.get()));
        }
        run.stamps.push(stamp.get());
    }
    Part { stream: block.stream, events: block.records.len() as u64, runs }
}

/// The stamp of the last of `earlier` on `cpu` that cannot have come between a WRMSR and its tracepoint,
/// as the function tracer's entries and a sample from an NMI can.
fn surely_before(about: &About, earlier: &[Record], cpu: u32) -> Option<Stamp> {
    let can_intrude = |kind: &EventKind| {
        kind.name.starts_with("func")
            || kind.name.ends_with("_stack")
            || (about.format == Format::Perf && kind.system.is_empty())
    };
    let mut own = earlier.iter().rev().take(LOOK_BACK).filter(|record| record.cpu == Some(cpu));
    own.find(|record| !can_intrude(&about.kinds[record.kind as usize]))?.stamp
}

pub(super) struct Builder {
    lanes: Lanes,
    /// Whether each stream is one CPU's events in the order that they happened.
    ordered: bool,
    ordinal: u64,
    /// The current stream and its last unfolded stamp.
    latest: Option<(u32, i64)>,
}

impl Builder {
    pub fn new(about: &About) -> Self {
        let ordered = matches!(about.format, Format::TraceDat | Format::Ctf);
        Self { lanes: Lanes::default(), ordered, ordinal: 0, latest: None }
    }

    pub fn add(&mut self, part: Part) {
        for mut run in part.runs {
            if self.ordered {
                self.unfold(part.stream, &mut run);
            }
            let lane = self.lanes.cpus.entry(run.cpu).or_default();
            let keys = run.keys.iter().map(|&(index, value, since)| GuestKey {
                value,
                previous: run.stamps[index].saturating_sub(since).max(1 - Stamp::LIMIT),
                stamp: run.stamps[index],
            });
            lane.keys.extend(keys);
            lane.stamps.extend(run.stamps);
        }
        self.ordinal += part.events;
    }

    fn unfold(&mut self, stream: u32, run: &mut CpuRun) {
        let (folds, first) = (&mut self.lanes.folds, self.ordinal + run.first);
        let mut latest = self.latest.filter(|latest| latest.0 == stream).map(|latest| latest.1);
        let mut added = folds.last().filter(|_| latest.is_some()).map_or(0, |fold| fold.added);
        if latest.is_none() || folds.last().is_some_and(|fold| fold.cpu != run.cpu) {
            folds.push(Fold { ordinal: first, cpu: run.cpu, added, set_back: None });
        }
        for (ordinal, stamp) in (first..).zip(&mut run.stamps) {
            *stamp = (*stamp + added).min(Stamp::LIMIT - 1);
            if let Some(latest) = latest.filter(|&latest| latest - *stamp > DISORDER) {
                added = (added + (latest - *stamp).min(1 << 60) + FOLD_GAP).min(1 << 61);
                folds.push(Fold { ordinal, cpu: run.cpu, added, set_back: Some((latest, latest - *stamp)) });
                *stamp = (latest + FOLD_GAP).min(Stamp::LIMIT - 1);
            }
            latest = Some(*stamp);
        }
        self.latest = latest.map(|latest| (stream, latest));
    }

    pub fn finish(mut self) -> Lanes {
        if self.lanes.folds.iter().all(|fold| fold.set_back.is_none()) {
            self.lanes.folds.clear();
        }
        self.lanes.cpus.par_iter_mut().for_each(|(_, Lane { stamps, keys })| {
            stamps.sort_unstable();
            stamps.shrink_to_fit();
            super::keep_unique(keys, |key| key.value);
            keys.sort_unstable_by_key(|key| key.stamp);
        });
        self.lanes
    }
}
