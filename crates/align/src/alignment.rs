//! The result of aligning: the machines, and where each input's events lie.

use syncline_clock::{Placed, Time};
use syncline_event::{Block, LostSpan, Survey, Tid};
use syncline_kernel::{BlockThreads, Threads};

use crate::finding::Finding;
use crate::placement::Placement;
use crate::time_of_day::WallClock;
use crate::unit::Unit;

#[derive(Clone, Debug)]
pub struct Alignment {
    pub unit: Unit,
    /// The index of the input whose clock is the timeline.
    pub reference: usize,
    /// A host comes before its guests.
    pub machines: Vec<Machine>,
    /// One for each input, in the order given.
    pub inputs: Vec<Aligned>,
    pub wall: WallClock,
}

/// One boot of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// No other machine has it.
    pub name: String,
    /// The index of the machine that hosts it.
    pub parent: Option<usize>,
    /// Each of its CPUs whose thread on the parent is known, in order.
    pub vcpus: Vec<(u32, Tid)>,
}

#[derive(Clone, Debug)]
pub struct Aligned {
    /// An index into [`Alignment::machines`].
    pub machine: usize,
    pub survey: Survey,
    pub placement: Placement,
    pub finding: Finding,
    /// What a kernel trace's events say of its threads, as far as some input's own tables do not.
    pub threads: Threads,
    /// Who ran at the edges of each block, for a kernel trace whose events do not name their thread.
    pub block_threads: Option<BlockThreads>,
}

impl Aligned {
    /// Replaces what `placed` holds with the place of each record of block `index`.
    pub fn place_block(&self, index: usize, block: &Block, placed: &mut Vec<Option<Placed>>) {
        self.placement.place_records(self.survey.blocks[index].first_ordinal, &block.records, placed);
    }

    /// Likewise with no errors, which takes a third of the time.
    pub fn estimate_block(&self, index: usize, block: &Block, placed: &mut Vec<Option<Placed>>) {
        self.placement.estimate_records(self.survey.blocks[index].first_ordinal, &block.records, placed);
    }

    /// Times between which all of a block's events lie. `None` if none has a stamp.
    pub fn block_span(&self, index: usize) -> Option<(Time, Time)> {
        self.placement.block_span(index, &self.survey.blocks[index])
    }

    /// Times between which all events lie.
    pub fn span(&self) -> Option<(Time, Time)> {
        if self.placement.keeps_order() && self.placement.measured.is_empty() {
            let time = |stamp| self.placement.estimate(0, None, stamp);
            return self.survey.span.map(|(first, last)| (time(first), time(last)));
        }
        (0..self.survey.blocks.len())
            .filter_map(|index| self.block_span(index))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// When events were lost. An open end is the input's own.
    pub fn lost_span(&self, loss: &LostSpan) -> Option<(Time, Time)> {
        let (first, last) = self.survey.span?;
        let place = |stamp| self.placement.place(loss.ordinal, loss.cpu, stamp).time;
        Some((place(loss.after.unwrap_or(first)), place(loss.before.unwrap_or(last))))
    }
}

impl Alignment {
    /// The same alignment, but with each input where its own file puts it, if it says.
    pub fn as_recorded(&self) -> Self {
        let mut recorded = self.clone();
        for input in &mut recorded.inputs {
            if let Some(claim) = &input.finding.recorded {
                input.placement = claim.placement.clone();
            }
        }
        recorded
    }
}
