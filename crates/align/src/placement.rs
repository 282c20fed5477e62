//! The map from one input's stamps to the timeline.

use std::collections::BTreeMap;

use syncline_clock::{Chain, ChainCursor, Interval, Mapped, Placed, Rate, Stamp, Time};
use syncline_event::{BlockSurvey, Record};

use crate::unit::Scale;

/// Each chain holds from an ordinal up to the next one's. The first starts at 0.
pub(crate) type Runs = Vec<(u64, Chain)>;

/// Carries each event's stamp to the timeline.
///
/// One chain is not always enough: CPUs can have clocks of their own, and a clock that was set back
/// shows a value twice, so that only an event's position tells which is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    cpus: BTreeMap<u32, Runs>,
    others: Runs,
    scale: Scale,
    /// Each block's first and last time, where its extreme stamps do not tell them.
    pub(crate) measured: Vec<Option<Interval<Time>>>,
    /// In that case, some events' ordinals and stamps, since a stamp alone has no one place.
    pub(crate) landmarks: Vec<(u64, Stamp)>,
}

impl From<Chain> for Placement {
    fn from(chain: Chain) -> Self {
        Self::by_ordinal(chain, [])
    }
}

impl Placement {
    /// The chains end in the reference's raw units, which `scale` takes to the timeline's.
    pub(crate) fn new(mut cpus: BTreeMap<u32, Runs>, mut others: Runs, scale: Scale) -> Self {
        for runs in cpus.values_mut().chain([&mut others]) {
            runs.dedup_by(|next, kept| next.1 == kept.1);
        }
        cpus.retain(|_, runs| *runs != others);
        Self { cpus, others, scale, measured: Vec::new(), landmarks: Vec::new() }
    }

    /// `first` holds from the first event, and each of `later` from its ordinal, in rising order.
    pub fn by_ordinal(first: Chain, later: impl IntoIterator<Item = (u64, Chain)>) -> Self {
        Self::new(BTreeMap::new(), [(0, first)].into_iter().chain(later).collect(), Scale::IDENTITY)
    }

    fn runs(&self, cpu: Option<u32>) -> &Runs {
        cpu.and_then(|cpu| self.cpus.get(&cpu)).unwrap_or(&self.others)
    }

    /// The chain for an event. It ends in the other clock's raw units.
    pub fn chain(&self, ordinal: u64, cpu: Option<u32>) -> &Chain {
        let runs = self.runs(cpu);
        &runs[runs.partition_point(|&(first, _)| first <= ordinal) - 1].1
    }

    /// The place of the event with this ordinal, CPU and stamp.
    pub fn place(&self, ordinal: u64, cpu: Option<u32>, stamp: Stamp) -> Placed {
        self.on_timeline(self.chain(ordinal, cpu).map(stamp.get()))
    }

    /// Its time alone, which is quicker to find.
    pub fn estimate(&self, ordinal: u64, cpu: Option<u32>, stamp: Stamp) -> Time {
        self.scale.time(self.chain(ordinal, cpu).estimate(stamp.get()))
    }

    /// Replaces what `placed` holds with the places of consecutive records.
    pub fn place_records(&self, first_ordinal: u64, records: &[Record], placed: &mut Vec<Option<Placed>>) {
        self.map_records(first_ordinal, records, placed, |chain, stamp| {
            self.on_timeline(chain.map(stamp.get()))
        });
    }

    /// Likewise with no errors, which takes a third of the time.
    pub fn estimate_records(&self, first_ordinal: u64, records: &[Record], placed: &mut Vec<Option<Placed>>) {
        let estimate = |chain: &mut ChainCursor<'_>, stamp: Stamp| Placed {
            time: self.scale.time(chain.estimate(stamp.get())),
            error: None,
        };
        self.map_records(first_ordinal, records, placed, estimate);
    }

    fn map_records(
        &self,
        first_ordinal: u64,
        records: &[Record],
        placed: &mut Vec<Option<Placed>>,
        place: impl Fn(&mut ChainCursor<'_>, Stamp) -> Placed,
    ) {
        placed.clear();
        if self.is_identity() {
            let exact = |stamp: Stamp| Placed { time: Time(stamp.get()), error: Some(0) };
            return placed.extend(records.iter().map(|record| record.stamp.map(exact)));
        }
        let mut rest = records;
        while let Some(first) = rest.first() {
            let ordinal = first_ordinal + placed.len() as u64;
            let run = rest.split_off(..self.run_length(ordinal, rest)).unwrap_or_default();
            let mut chain = self.chain(ordinal, first.cpu).cursor();
            placed.extend(run.iter().map(|record| record.stamp.map(|stamp| place(&mut chain, stamp))));
        }
    }

    /// Whether the stamps are the timeline's own, as the reference's most often are.
    pub fn is_identity(&self) -> bool {
        self.cpus.is_empty()
            && matches!(&self.others[..], [(_, chain)] if *chain == Chain::default())
            && (self.scale.rate, self.scale.offset) == (Rate::ONE, 0)
    }

    /// Whether an event's place depends on its timestamp alone, so that a later one is never placed earlier.
    pub fn keeps_order(&self) -> bool {
        self.cpus.is_empty() && !self.depends_on_ordinal()
    }

    /// Whether an event's place depends on its position in the file.
    pub fn depends_on_ordinal(&self) -> bool {
        self.cpus.values().chain([&self.others]).any(|runs| runs.len() > 1)
    }

    /// How many of `records`, of which the first has this ordinal, have the first one's chain.
    fn run_length(&self, ordinal: u64, records: &[Record]) -> usize {
        let (cpu, runs) = (records[0].cpu, self.runs(records[0].cpu));
        let on_cpu = if self.cpus.is_empty() {
            records.len()
        } else {
            records.iter().take_while(|each| each.cpu == cpu).count()
        };
        let next = runs.get(runs.partition_point(|&(first, _)| first <= ordinal));
        next.map_or(on_cpu, |&(first, _)| on_cpu.min((first - ordinal) as usize))
    }

    /// The errors of one CPU's `stamps`.
    pub(crate) fn errors(&self, cpu: u32, stamps: &[i64]) -> impl Iterator<Item = Option<u64>> {
        let mut chain = self.chain(0, Some(cpu)).cursor();
        stamps.iter().map(move |&stamp| self.on_timeline(chain.map(stamp)).error)
    }

    #[inline(always)]
    fn on_timeline(&self, mapped: Mapped) -> Placed {
        let error = mapped.error().map(|error| match error {
            error if error == 0 || self.scale.rate == Rate::ONE => error,
            // Both the time and the error are rounded down by the scaling.
            error => self.scale.rate.apply(error.min(i64::MAX as u64) as i64) as u64 + 2,
        });
        Placed { time: self.scale.time(mapped.estimate), error }
    }

    pub(crate) fn block_span(&self, index: usize, block: &BlockSurvey) -> Option<(Time, Time)> {
        if let Some(span) = self.measured.get(index) {
            return span.map(|span| (span.start, span.end));
        }
        let (first, last) = block.span?;
        let cpus: Vec<Option<u32>> = match block.only_cpu {
            None => self.cpus.keys().copied().map(Some).chain([None]).collect(),
            cpu => vec![cpu],
        };
        let times =
            |stamp: Stamp| cpus.iter().map(move |&cpu| self.estimate(block.first_ordinal, cpu, stamp));
        times(first).min().zip(times(last).max())
    }
}
