//! The map from one input's stamps to the timeline.

use std::collections::BTreeMap;

use syncline_clock::{Chain, Hints, Placed, Rate, Stamp, Time};
use syncline_event::{Block, BlockSurvey, ReadError, Record, Source, Survey, scan};

use crate::scale::Scale;

const LANDMARKS: u64 = 1024;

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
        self.through(self.chain(ordinal, cpu), stamp, &mut Hints::default())
    }

    /// Replaces what `placed` holds with the places of consecutive records.
    pub fn place_records(&self, first_ordinal: u64, records: &[Record], placed: &mut Vec<Option<Placed>>) {
        let mut hints = Hints::default();
        placed.clear();
        placed.extend((first_ordinal..).zip(records).map(|(ordinal, record)| {
            record.stamp.map(|stamp| self.through(self.chain(ordinal, record.cpu), stamp, &mut hints))
        }));
    }

    #[inline]
    pub(crate) fn through(&self, chain: &Chain, stamp: Stamp, hints: &mut Hints) -> Placed {
        let mapped = chain.map_near(stamp.get(), hints);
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
            |stamp| chains.iter().map(move |chain| self.through(chain, stamp, &mut Hints::default()).time);
        times(first).min().zip(times(last).max())
    }
}
