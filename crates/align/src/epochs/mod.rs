//! Where an input's clock was set back, as far as the order of its own events shows.
//!
//! A clock that is set back shows some readings twice. So each *epoch*, from one such step to the next, is a
//! clock of its own, and only an event's place in its file tells which epoch stamped it.

mod buffering;
mod builder;

use std::collections::BTreeMap;

pub(crate) use builder::{Builder, Part};
use syncline_clock::{Interval, Ticks};
use syncline_event::{Block, Event, LINE_DISORDER, Survey};

/// In nanoseconds: the queues of one interface put its packets out of order by less than this, or else do so often.
pub(crate) const QUEUE_DISORDER: i64 = 100_000;
/// More than so many have another cause. A thread that goes back more often, say, is several threads with one id.
pub(crate) const MOST_SUSPECTED_STEPS: usize = 8;
/// A silence of so many times the mean ends a burst of lines.
const SILENCE: i64 = 16;

#[derive(Debug, Default)]
pub(crate) struct Epochs {
    /// The earliest and the latest stamp of each epoch.
    pub spans: Vec<Interval>,
    /// What began each epoch but the first.
    pub set_backs: Vec<SetBack>,
    /// A log's lines in the order of its file, with each run of close lines in one quarter of an hour as one.
    pub bursts: Vec<Burst>,
    /// How many stamped events it has.
    events: usize,
    /// The longest time between two of its lines in one epoch.
    pub longest_gap: Ticks,
    /// The most that one of its lines is behind an earlier one in its epoch.
    pub disorder: Ticks,
    /// Whether some line was written long after its stamp, as by a writer with a buffer of its own.
    pub has_late_lines: bool,
    /// Where the lines of one thread, or those that name none, go back, but too few of them to tell a step from a late
    /// line. Empty if that happens often.
    pub reversals: Vec<SuspectedStep>,
    /// For each CPU that has any, in order. Its events before the first are of epoch 0.
    changes: BTreeMap<Option<u32>, Vec<Change>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SetBack {
    pub cpu: Option<u32>,
    pub last_before: i64,
    pub first_after: i64,
}

/// Where an input's own events suggest a step of its clock, but do not prove one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SuspectedStep {
    pub epoch: u32,
    /// Between the stamps on its two sides.
    pub stamps: Interval,
}

/// The stamps of those `steps` that are in `epoch`.
pub(crate) fn in_epoch(steps: &[SuspectedStep], epoch: u32) -> impl Iterator<Item = Interval> {
    steps.iter().filter(move |step| step.epoch == epoch).map(|step| step.stamps)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Burst {
    pub epoch: u32,
    pub stamps: Interval,
}

#[derive(Clone, Copy, Debug)]
struct Change {
    ordinal: u64,
    /// How many stamped events of its CPU come before it.
    position: usize,
    epoch: u32,
}

/// Where a stamped event lies in its input, which tells its epoch once all of the input has been read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub stamp: i64,
    pub cpu: Option<u32>,
    block: u32,
    pub index: u32,
}

/// A stamp, and which of its input's clocks showed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub stamp: i64,
    pub epoch: u32,
}

impl Position {
    /// Grows along the file.
    pub fn place(self) -> (u32, u32) {
        (self.block, self.index)
    }

    /// The stamped events of the block with this `number`.
    pub fn of_events(number: usize, block: &Block) -> impl Iterator<Item = (Self, Event<'_>)> {
        (0..).zip(block.events()).filter_map(move |(index, event)| {
            Some((
                Self { stamp: event.record.stamp?.get(), cpu: event.record.cpu, block: number as u32, index },
                event,
            ))
        })
    }
}

impl Epochs {
    pub fn seen(&self, Position { stamp, cpu, block, index }: Position, survey: &Survey) -> Seen {
        let (ordinal, changes) =
            (survey.blocks[block as usize].first_ordinal + u64::from(index), self.changes_of(cpu));
        let earlier = &changes[..changes.partition_point(|change| change.ordinal <= ordinal)];
        Seen { stamp, epoch: earlier.last().map_or(0, |last| last.epoch) }
    }

    /// A log's epochs are the same for any CPU that its lines name.
    fn changes_of(&self, cpu: Option<u32>) -> &[Change] {
        self.changes.get(&cpu.filter(|_| self.bursts.is_empty())).map_or(&[], Vec::as_slice)
    }

    pub fn count(&self) -> u32 {
        self.spans.len() as u32
    }

    pub fn was_set_back(&self) -> bool {
        !self.set_backs.is_empty()
    }

    /// Whether the stamps of a trace's `cpu` go back less often than another's.
    pub fn missed_a_step(&self, cpu: u32) -> bool {
        self.bursts.is_empty() && self.changes_of(Some(cpu)).len() < self.set_backs.len()
    }

    /// The reversals that are too long for the usual disorder among threads.
    pub fn far_reversals(&self) -> impl Iterator<Item = &SuspectedStep> {
        self.reversals.iter().filter(|each| each.stamps.length().0 > LINE_DISORDER)
    }

    /// How long the input can be expected to stay silent.
    pub fn longest_silence(&self) -> Ticks {
        self.longest_silence_within(Interval::ALL)
    }

    /// The same near some `stamps`.
    pub fn longest_silence_within(&self, stamps: Interval) -> Ticks {
        let gaps = self.bursts.array_windows().filter(|[a, b]| a.epoch == b.epoch);
        let gaps = gaps
            .filter(|[a, b]| Interval::new(a.stamps.end, b.stamps.start.max(a.stamps.end)).overlaps(stamps));
        let usual = self.spans.iter().map(|span| span.length().0 / self.events.max(1) as i64).sum::<i64>();
        Ticks(gaps.map(|[a, b]| b.stamps.start - a.stamps.end).fold(usual.saturating_mul(SILENCE), i64::max))
    }

    /// The ordinals from which each epoch stamps the events of `cpu`, starting at 0.
    pub fn runs(&self, cpu: Option<u32>) -> impl Iterator<Item = (u64, u32)> {
        [(0, 0)].into_iter().chain(self.changes_of(cpu).iter().map(|change| (change.ordinal, change.epoch)))
    }

    /// The epoch of the stamped event of `cpu` that has so many before it.
    pub fn at(&self, cpu: Option<u32>, position: usize) -> u32 {
        let changes = self.changes.get(&cpu).map_or(&[][..], Vec::as_slice);
        changes[..changes.partition_point(|change| change.position <= position)]
            .last()
            .map_or(0, |last| last.epoch)
    }

    /// Deals out `items`, of which there is one for each stamped event of `cpu`, to their epochs.
    pub fn split<T>(&self, cpu: Option<u32>, items: Vec<T>) -> BTreeMap<u32, Vec<T>> {
        if !self.changes.contains_key(&cpu) {
            return BTreeMap::from([(0, items)]);
        }
        let mut split: BTreeMap<u32, Vec<T>> = BTreeMap::new();
        items
            .into_iter()
            .enumerate()
            .for_each(|(at, item)| split.entry(self.at(cpu, at)).or_default().push(item));
        split
    }

    fn add(&mut self, cpu: Option<u32>, change: Change, stamps: Interval) {
        let current = self.changes.get(&cpu).and_then(|changes| changes.last()).map_or(0, |last| last.epoch);
        if change.epoch != current {
            self.changes.entry(cpu).or_default().push(change);
        }
        match self.spans.get_mut(change.epoch as usize) {
            Some(span) => *span = span.hull(stamps),
            None => self.spans.push(stamps),
        }
    }
}
