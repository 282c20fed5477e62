//! A few events on either side of a position, for a table that scrolls.

use std::cmp::Reverse;
use std::sync::Arc;

use syncline_clock::Time;
use syncline_event::ReadError;

use crate::load::Loaded;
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

    fn batch_of(&self, events: Vec<(Arc<Loaded>, u32)>) -> Batch<'_> {
        let (blocks, items) = (0..).zip(events).map(|(slot, (block, item))| (block, (slot, item))).unzip();
        Batch { timeline: self, blocks, items }
    }
}
