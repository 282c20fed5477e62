//! The map from one input's stamps to the timeline.

use std::collections::BTreeMap;

use syncline_clock::{Chain, Hints, Placed, Rate, Stamp, Time};
use syncline_event::{BlockSurvey, Record};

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
        Self { choice: Choice::ByCpu { cpus, others }, scale: Rate::ONE, offset: 0 }
    }

    /// `first` holds from the first event, and each of `later` from its ordinal, in rising order.
    pub fn by_ordinal(first: Chain, later: impl IntoIterator<Item = (u64, Chain)>) -> Self {
        let runs = [(0, first)].into_iter().chain(later).collect();
        Self { choice: Choice::ByOrdinal(runs), scale: Rate::ONE, offset: 0 }
    }

    /// The same, but ending on the timeline and not in the reference's raw units.
    pub(crate) fn scaled(self, scale: crate::scale::Scale) -> Self {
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

    pub(crate) fn block_span(&self, block: &BlockSurvey) -> Option<(Time, Time)> {
        let (first, last) = block.span?;
        let chains: Vec<&Chain> = match &self.choice {
            Choice::ByCpu { cpus, others } => match block.only_cpu {
                Some(cpu) => vec![cpus.get(&cpu).unwrap_or(others)],
                None => cpus.values().chain([others]).collect(),
            },
            Choice::ByOrdinal(runs) => {
                let run_of = |ordinal| runs.partition_point(|&(first, _)| first <= ordinal) - 1;
                let last_ordinal = block.first_ordinal + u64::from(block.events) - 1;
                runs[run_of(block.first_ordinal)..=run_of(last_ordinal)]
                    .iter()
                    .map(|(_, chain)| chain)
                    .collect()
            }
        };
        let times =
            |stamp| chains.iter().map(move |chain| self.through(chain, stamp, &mut Hints::default()).time);
        times(first).min().zip(times(last).max())
    }
}
