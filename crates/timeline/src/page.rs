//! A few events on either side of a position, for a table that scrolls.

use std::cmp::Reverse;
use std::sync::Arc;

use syncline_clock::Time;
use syncline_event::ReadError;

use crate::load::{Loaded, Planned};
use crate::{Batch, Merge, Position, Selection, Timeline};

impl Position {
    /// Just after this event: where the next page starts.
    pub fn following(self) -> Self {
        Self { ordinal: self.ordinal.saturating_add(1), ..self }
    }
}

impl Timeline<'_> {
    /// The position before every event at `time`.
    pub fn position_at(&self, time: Time) -> Position {
        Position { time, input: self.ranks.iter().position(|&rank| rank == 0).unwrap_or(0), ordinal: 0 }
    }

    /// The first `count` selected events at or after `from`.
    pub fn page_from<'t>(
        &'t self,
        selection: &'t Selection,
        from: Position,
        count: usize,
    ) -> Result<Batch<'t>, ReadError> {
        let mut kept = Vec::new();
        let mut merge = Merge::new(self, selection, Some(from));
        while kept.len() < count
            && let Some(Batch { blocks, items, .. }) = merge.next().transpose()?
        {
            let wanted = items.into_iter().take(count - kept.len());
            kept.extend(wanted.map(|(slot, item)| (Arc::clone(&blocks[slot as usize]), item)));
        }
        Ok(self.batch_of(kept))
    }

    /// The last `count` selected events before `end`, in time order.
    pub fn page_before<'t>(
        &'t self,
        selection: &'t Selection,
        end: Position,
        count: usize,
    ) -> Result<Batch<'t>, ReadError> {
        let key = |block: &Loaded, item: u32| self.key(block.position(block.order[item as usize]));
        let mut plan = self.plan(selection);
        plan.retain(|block| block.first <= end.time);
        plan.sort_unstable_by_key(|block| Reverse((block.last, block.turn)));

        // Latest first.
        let mut kept: Vec<(Arc<Loaded>, u32)> = Vec::new();
        for planned in plan {
            let is_later = |(block, item): &(Arc<Loaded>, u32)| {
                (key(block, *item).0, block.plan.turn) > (planned.last, planned.turn)
            };
            if kept.len() == count && kept.last().is_none_or(is_later) {
                break;
            }
            let mut block = Loaded::default();
            block.read(self, selection, planned)?;
            let before = block.order.partition_point(|&item| self.key(block.position(item)) < self.key(end));
            let block = Arc::new(block);
            kept.extend((0..before as u32).rev().take(count).map(|item| (Arc::clone(&block), item)));
            kept.sort_by_key(|(block, item)| Reverse(key(block, *item)));
            kept.truncate(count);
        }
        kept.reverse();
        Ok(self.batch_of(kept))
    }

    /// The events with these inputs and ordinals, in the order given. Any that does not exist is left out.
    pub fn pick(&self, events: impl IntoIterator<Item = (usize, u64)>) -> Result<Batch<'_>, ReadError> {
        let mut kept: Vec<(Arc<Loaded>, u32)> = Vec::new();
        for (input, ordinal) in events {
            let Some(aligned) = self.alignment.inputs.get(input).filter(|it| ordinal < it.survey.events)
            else {
                continue;
            };
            let index = aligned.survey.blocks.partition_point(|block| block.first_ordinal <= ordinal) - 1;
            let block = match kept
                .iter()
                .rfind(|(block, _)| (block.plan.input, block.plan.index) == (input, index))
            {
                Some((block, _)) => Arc::clone(block),
                None => {
                    let (first, last) = aligned.block_span(index).unwrap_or_default();
                    let mut block = Loaded::default();
                    block.read(
                        self,
                        &Selection::default(),
                        Planned { input, index, turn: 0, first, last },
                    )?;
                    Arc::new(block)
                }
            };
            let item = block.order.iter().position(|&item| block.position(item).ordinal == ordinal);
            kept.extend(item.map(|item| (block, item as u32)));
        }
        Ok(self.batch_of(kept))
    }

    fn batch_of(&self, events: Vec<(Arc<Loaded>, u32)>) -> Batch<'_> {
        let (blocks, items) = (0..).zip(events).map(|(slot, (block, item))| (block, (slot, item))).unzip();
        Batch { timeline: self, blocks, items }
    }
}
