//! Which blocks a selection needs, and reading one of them into time order.

use rayon::prelude::*;
use syncline_clock::{Placed, Time};
use syncline_event::{Block, ReadError, SortShort};

use crate::runs::sort_runs;
use crate::{Entry, Position, Selection, Timeline};

/// A block that may hold selected events.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Planned {
    pub input: usize,
    pub index: usize,
    /// Its turn among blocks whose events have equal times. It keeps each stream in order.
    pub turn: u32,
    pub first: Time,
}

/// A decoded block. Its buffers are reused.
#[derive(Default)]
pub(crate) struct Loaded {
    pub plan: Planned,
    first_ordinal: u64,
    block: Block,
    placed: Vec<Option<Placed>>,
    /// The time and index of each selected event, in time order.
    pub order: Vec<(Time, u32)>,
}

impl Timeline<'_> {
    pub(crate) fn plan(&self, selection: &Selection) -> Vec<Planned> {
        let mut inputs: Vec<usize> =
            (0..self.inputs.len()).filter(|&input| selection.wants_input(input)).collect();
        inputs.sort_short_by_key(|&input| self.ranks[input]);
        let mut plan = Vec::new();
        for input in inputs {
            let aligned = &self.alignment.inputs[input];
            let mut latest = Time(i64::MIN);
            for (index, survey) in
                aligned.survey.blocks.iter().enumerate().filter(|(_, block)| block.events > 0)
            {
                let span = aligned.block_span(index);
                let (first, last) = span.unwrap_or((latest, latest));
                latest = last;
                if selection.wants_block(span, survey.only_cpu) {
                    plan.push(Planned { input, index, turn: plan.len() as u32, first });
                }
            }
        }
        plan
    }

    /// Whether any selected event passes `test`. It stops at the first, in no particular order.
    pub(crate) fn any(
        &self,
        selection: &Selection,
        test: &(dyn Fn(&Entry) -> bool + Sync),
    ) -> Result<bool, ReadError> {
        let results = self.plan(selection).into_par_iter().map_init(Loaded::default, |block, plan| {
            block.read(self, selection, plan)?;
            Ok(block.order.iter().any(|&item| test(&block.entry(self, item))))
        });
        results.find_any(|result| *result != Ok(false)).unwrap_or(Ok(false))
    }
}

impl Loaded {
    pub fn read(
        &mut self,
        timeline: &Timeline,
        selection: &Selection,
        plan: Planned,
    ) -> Result<(), ReadError> {
        let aligned = &timeline.alignment.inputs[plan.input];
        let source = &*timeline.inputs[plan.input].source;
        source.read_block(plan.index, &mut self.block)?;
        if let Some(threads) = &aligned.block_threads {
            threads.fill(source, plan.index, &mut self.block);
        }
        aligned.place_block(plan.index, &self.block, &mut self.placed);
        self.plan = plan;
        self.first_ordinal = aligned.survey.blocks[plan.index].first_ordinal;

        let mut order = std::mem::take(&mut self.order);
        order.clear();
        let mut time = plan.first;
        order.extend((0..).zip(&self.placed).map(|(index, placed)| {
            time = placed.map_or(time, |placed| placed.time);
            (time, index)
        }));
        if !selection.wants_everything() {
            let mut text = Vec::new();
            order.retain(|&item| selection.wants(&self.entry(timeline, item), &mut text));
        }
        sort_runs(&mut order, |(time, _)| time.0);
        self.order = order;
        Ok(())
    }

    #[inline]
    pub fn position(&self, (time, index): (Time, u32)) -> Position {
        Position { time, input: self.plan.input, ordinal: self.first_ordinal + u64::from(index) }
    }

    #[inline]
    pub fn entry<'a>(&'a self, timeline: &'a Timeline<'a>, item: (Time, u32)) -> Entry<'a> {
        let index = item.1 as usize;
        Entry {
            timeline,
            position: self.position(item),
            event: self.block.event(index),
            placed: self.placed[index],
        }
    }
}
