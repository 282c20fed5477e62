//! The map from one input's stamps to the timeline.

use std::collections::BTreeMap;

use syncline_clock::{Chain, Mapped, Placed, Rate, Stamp, Time};
use syncline_event::{Block, BlockSurvey, ReadError, Record, Source, Survey, scan};

use crate::scale::Scale;

const LANDMARKS: u64 = 1024;
/// So many events stay in the cache while one link after another maps them.
const AT_ONCE: usize = 512;

/// Carries each event's stamp to another clock.
///
/// One chain is not always enough: CPUs can have clocks of their own, and a clock that was set back
/// shows a value twice, so that only an event's position tells which is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    choice: Choice,
    /// From the last clock's units to the timeline's.
    scale: Rate,
    offset: i64,
    /// Each block's first and last time, where its extreme stamps do not tell them.
    measured: Vec<Option<(Time, Time)>>,
    /// In that case, some events' ordinals and stamps, since a stamp alone has no one place.
    pub(crate) landmarks: Vec<(u64, Stamp)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Choice {
    ByCpu {
        cpus: BTreeMap<u32, Chain>,
        others: Chain,
    },
    /// Each chain holds from an ordinal up to the next one's. The first starts at 0.
    ByOrdinal(Vec<(u64, Chain)>),
}

impl From<Chain> for Placement {
    fn from(chain: Chain) -> Self {
        Self::by_cpu(BTreeMap::new(), chain)
    }
}

impl Placement {
    pub(crate) fn by_cpu(cpus: BTreeMap<u32, Chain>, others: Chain) -> Self {
        Self {
            choice: Choice::ByCpu { cpus, others },
            scale: Rate::ONE,
            offset: 0,
            measured: Vec::new(),
            landmarks: Vec::new(),
        }
    }

    /// `first` holds from the first event, and each of `later` from its ordinal, in rising order.
    pub fn by_ordinal(first: Chain, later: impl IntoIterator<Item = (u64, Chain)>) -> Self {
        let runs = [(0, first)].into_iter().chain(later).collect();
        Self {
            choice: Choice::ByOrdinal(runs),
            scale: Rate::ONE,
            offset: 0,
            measured: Vec::new(),
            landmarks: Vec::new(),
        }
    }

    /// The same, but ending on the timeline and not in the reference's raw units.
    pub(crate) fn scaled(self, scale: Scale) -> Self {
        Self { scale: scale.rate, offset: scale.offset, ..self }
    }

    /// The chain for an event. It ends in the other clock's raw units.
    pub fn chain(&self, ordinal: u64, cpu: Option<u32>) -> &Chain {
        match &self.choice {
            Choice::ByCpu { cpus, others } => cpu.and_then(|cpu| cpus.get(&cpu)).unwrap_or(others),
            Choice::ByOrdinal(runs) => &runs[runs.partition_point(|&(first, _)| first <= ordinal) - 1].1,
        }
    }

    /// The place of the event with this ordinal, CPU and stamp.
    pub fn place(&self, ordinal: u64, cpu: Option<u32>, stamp: Stamp) -> Placed {
        self.on_timeline(self.chain(ordinal, cpu).map(stamp.get()))
    }

    /// Replaces what `placed` holds with the places of consecutive records.
    pub fn place_records(&self, first_ordinal: u64, records: &[Record], placed: &mut Vec<Option<Placed>>) {
        placed.clear();
        if self.is_identity() {
            let exact = |stamp: Stamp| Placed { time: Time(stamp.get()), error: Some(0) };
            return placed.extend(records.iter().map(|record| record.stamp.map(exact)));
        }
        let (mut rest, mut mapped) = (records, Vec::new());
        while let Some(first) = rest.first() {
            let ordinal = first_ordinal + placed.len() as u64;
            let run = rest.split_off(..self.run_length(ordinal, rest).min(AT_ONCE)).unwrap_or_default();
            mapped.clear();
            mapped.extend(run.iter().map(|record| Mapped::exact(record.stamp.unwrap_or_default().get())));
            self.chain(ordinal, first.cpu).map_all(&mut mapped);
            let both = run.iter().zip(&mapped);
            placed.extend(both.map(|(record, &mapped)| record.stamp.map(|_| self.on_timeline(mapped))));
        }
    }

    /// Whether the stamps are the timeline's own, as the reference's most often are.
    fn is_identity(&self) -> bool {
        matches!(&self.choice, Choice::ByCpu { cpus, others } if cpus.is_empty() && *others == Chain::default())
            && (self.scale, self.offset) == (Rate::ONE, 0)
    }

    /// How many of `records`, of which the first has this ordinal, have the first one's chain.
    fn run_length(&self, ordinal: u64, records: &[Record]) -> usize {
        match &self.choice {
            Choice::ByCpu { cpus, .. } if cpus.is_empty() => records.len(),
            Choice::ByCpu { .. } => {
                records.iter().take(AT_ONCE).take_while(|each| each.cpu == records[0].cpu).count()
            }
            Choice::ByOrdinal(runs) => {
                let next = runs.get(runs.partition_point(|&(first, _)| first <= ordinal));
                next.map_or(records.len(), |&(first, _)| records.len().min((first - ordinal) as usize))
            }
        }
    }

    /// The errors of one CPU's `stamps`.
    pub(crate) fn errors(&self, cpu: u32, stamps: &[i64]) -> impl Iterator<Item = Option<u64>> {
        stamps.chunks(AT_ONCE).flat_map(move |stamps| {
            let mut mapped: Vec<_> = stamps.iter().copied().map(Mapped::exact).collect();
            self.chain(0, Some(cpu)).map_all(&mut mapped);
            mapped.into_iter().map(|mapped| self.on_timeline(mapped).error)
        })
    }

    #[inline]
    fn on_timeline(&self, mapped: Mapped) -> Placed {
        let error = mapped.error().map(|error| match error {
            error if error == 0 || self.scale == Rate::ONE => error,
            // Both the time and the error are rounded down by the scaling.
            error => self.scale.apply(error.min(i64::MAX as u64) as i64) as u64 + 2,
        });
        Placed { time: Time(self.scale.apply(mapped.estimate).saturating_add(self.offset)), error }
    }

    /// Reads `source` to find each block's span, if an event's position decides its place.
    pub(crate) fn measure(mut self, source: &dyn Source, survey: &Survey) -> Result<Self, ReadError> {
        let stride = survey.events / LANDMARKS + 1;
        let work = |index: usize, block: &Block| {
            let (first, mut placed) = (survey.blocks[index].first_ordinal, Vec::new());
            self.place_records(first, &block.records, &mut placed);
            let times = || placed.iter().flatten().map(|each| each.time);
            let landmarks = (first..).zip(&block.records).filter(|(ordinal, _)| ordinal % stride == 0);
            let landmarks: Vec<_> =
                landmarks.filter_map(|(ordinal, record)| Some((ordinal, record.stamp?))).collect();
            (times().min().zip(times().max()), landmarks)
        };
        let (mut measured, mut landmarks) = (Vec::new(), Vec::new());
        if matches!(&self.choice, Choice::ByOrdinal(runs) if runs.len() > 1) {
            scan(source, work, |(span, some)| {
                measured.push(span);
                landmarks.extend(some);
            })?;
        }
        (self.measured, self.landmarks) = (measured, landmarks);
        Ok(self)
    }

    pub(crate) fn block_span(&self, index: usize, block: &BlockSurvey) -> Option<(Time, Time)> {
        if let Some(&span) = self.measured.get(index) {
            return span;
        }
        let (first, last) = block.span?;
        let chains: Vec<&Chain> = match (&self.choice, block.only_cpu) {
            (Choice::ByCpu { cpus, others }, None) => cpus.values().chain([others]).collect(),
            (_, cpu) => vec![self.chain(block.first_ordinal, cpu)],
        };
        let times =
            |stamp: Stamp| chains.iter().map(move |chain| self.on_timeline(chain.map(stamp.get())).time);
        times(first).min().zip(times(last).max())
    }
}
