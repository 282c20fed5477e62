//! What is known of the whole recording, from which the model of any period is built.

use syncline_clock::Time;

use crate::machine_index::MachineIndex;
use crate::{Model, Period};

/// The tasks, CPUs, guests and holes of a recording, and checkpoints of their state. An [`Execution`](crate::Execution) reads the
/// rest from the inputs when it is wanted.
#[derive(Debug)]
pub struct Index {
    pub(crate) outline: Model,
    pub(crate) machines: Vec<MachineIndex>,
    /// The middle of each cell of each trace, in order, and how many events the cells up to it have.
    pub(crate) counts: Vec<(Time, u64)>,
    pub(crate) window_events: u64,
}

impl Index {
    /// About how many of the model's events come before `time`.
    pub(crate) fn events_before(&self, time: Time) -> u64 {
        self.counts[..self.counts.partition_point(|&(middle, _)| middle < time)].last().map_or(0, |it| it.1)
    }

    /// The middle of a cell that is before `time` by at least so many events, or else the start of all time.
    pub(crate) fn earlier(&self, time: Time, events: u64) -> Time {
        let Some(count) = self.events_before(time).checked_sub(events.max(1)) else {
            return Period::ALWAYS.start;
        };
        self.counts[..self.counts.partition_point(|it| it.1 <= count)]
            .last()
            .map_or(Period::ALWAYS.start, |it| it.0)
    }

    /// Likewise after `time`.
    pub(crate) fn later(&self, time: Time, events: u64) -> Time {
        let count = self.events_before(Time(time.0.saturating_add(1))).saturating_add(events.max(1));
        self.counts.get(self.counts.partition_point(|it| it.1 < count)).map_or(Period::ALWAYS.end, |it| it.0)
    }
}
