//! The merge. Blocks are opened in order of their earliest time, so an event can go out as soon as it
//! is earlier than the first block that is still closed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use syncline_clock::Time;
use syncline_event::{ReadError, SortShort};

use crate::load::{Loaded, Planned};
use crate::runs::sort_runs;
use crate::{Entry, Selection, Timeline};

const BLOCKS_PER_THREAD: usize = 4;
const MOST_BLOCKS_AT_ONCE: usize = 32;
const MOST_EVENTS_PER_BATCH: usize = 32 << 10;

impl Timeline<'_> {
    /// The selected events in time order, in batches that can be shared between threads.
    pub fn merge<'t>(&'t self, selection: &'t Selection) -> Merge<'t> {
        Merge::new(self, selection, MOST_EVENTS_PER_BATCH)
    }

    /// Calls `visit` with each selected event in time order, while other threads decode ahead.
    pub fn visit<E: From<ReadError>>(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut merge = self.merge(selection);
        let mut next = merge.next();
        while let Some(batch) = next.take().transpose()? {
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = merge.next());
                batch.entries().try_for_each(&mut visit)
            })?;
        }
        Ok(())
    }
}

/// Consecutive events of the timeline.
pub struct Batch<'t> {
    pub(crate) timeline: &'t Timeline<'t>,
    pub(crate) blocks: Vec<Arc<Loaded>>,
    /// An index into `blocks`, and one into that block's order.
    pub(crate) items: Vec<(u32, u32)>,
}

impl Batch<'_> {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + ExactSizeIterator {
        self.slice(0..self.len())
    }

    /// Some of the entries, for one thread to work on.
    #[inline]
    pub fn slice(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Entry<'_>> + ExactSizeIterator {
        self.items[range].iter().map(|&(slot, item)| {
            let block = &self.blocks[slot as usize];
            block.entry(self.timeline, block.order[item as usize])
        })
    }
}

/// Yields the selected events in batches, none of them empty. It ends after an error.
pub struct Merge<'t> {
    timeline: &'t Timeline<'t>,
    selection: &'t Selection,
    most_per_batch: usize,
    plan: Vec<Planned>,
    /// How many blocks of the plan have been given out to be read, and how many have come back.
    claimed: usize,
    opened: usize,
    /// Each open block, in the order of their turns, and how much of its order has gone out.
    open: Vec<(Arc<Loaded>, usize)>,
    /// Events that are in order, and wait to be taken.
    ready: VecDeque<Batch<'t>>,
    /// Finished blocks, whose memory is reused once no batch holds them.
    finished: Vec<Arc<Loaded>>,
}

impl<'t> Merge<'t> {
    pub(crate) fn new(timeline: &'t Timeline<'t>, selection: &'t Selection, most_per_batch: usize) -> Self {
        let mut plan = timeline.plan(selection);
        plan.sort_short_by_key(|block| (block.first, block.turn));
        Self {
            timeline,
            selection,
            most_per_batch,
            plan,
            claimed: 0,
            opened: 0,
            open: Vec::new(),
            ready: VecDeque::new(),
            finished: Vec::new(),
        }
    }

    /// Up to `count` more blocks, to be read and then given to [`open`](Self::open) in the same order.
    pub(crate) fn claim(&mut self, count: usize) -> Vec<Loaded> {
        let plan = &self.plan[self.claimed..self.plan.len().min(self.claimed + count)];
        self.claimed += plan.len();
        let unused = self.finished.extract_if(.., |block| Arc::strong_count(block) == 1);
        let mut blocks: Vec<Loaded> = unused.filter_map(Arc::into_inner).take(plan.len()).collect();
        blocks.resize_with(plan.len(), Loaded::default);
        blocks.iter_mut().zip(plan).for_each(|(block, &plan)| block.plan = plan);
        blocks
    }

    pub(crate) fn has_unclaimed(&self) -> bool {
        self.claimed < self.plan.len()
    }

    /// Makes ready the events that no closed block can now precede.
    pub(crate) fn open(&mut self, blocks: Vec<Loaded>) {
        self.opened += blocks.len();
        for block in blocks {
            let place = self.open.partition_point(|(other, _)| other.plan.turn < block.plan.turn);
            self.open.insert(place, (Arc::new(block), 0));
        }
        if let Some(report) = &self.timeline.progress {
            report(self.opened, self.plan.len());
        }
        self.release();
    }

    pub(crate) fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(crate) fn take_ready(&mut self) -> Option<Batch<'t>> {
        self.ready.pop_front()
    }

    fn release(&mut self) {
        let horizon = self.plan.get(self.opened).map(|block| (block.first, block.turn));
        let mut events = Vec::new();
        for (slot, (block, taken)) in (0u32..).zip(&mut self.open) {
            let is_ready = |&(time, _): &(Time, u32)| horizon.is_none_or(|it| (time, block.plan.turn) < it);
            let end = block.order.partition_point(is_ready);
            let ready = block.order[*taken..end].iter().zip(*taken..end);
            events.extend(ready.map(|(&(time, _), item)| (time, slot, item as u32)));
            *taken = end;
        }
        // Sorting merges the blocks with fewer branches than a heap would, and keeps their turns.
        sort_runs(&mut events, |(time, ..)| time.0);
        let batches = events.len().div_ceil(self.most_per_batch).max(1);
        for events in events.chunks(events.len().div_ceil(batches).max(1)) {
            // A batch holds only the blocks that it has events of.
            let (mut blocks, mut slots) = (Vec::new(), vec![None; self.open.len()]);
            let items = events.iter().map(|&(_, open, item)| {
                let slot = slots[open as usize].get_or_insert_with(|| {
                    blocks.push(Arc::clone(&self.open[open as usize].0));
                    blocks.len() as u32 - 1
                });
                (*slot, item)
            });
            self.ready.push_back(Batch { timeline: self.timeline, items: items.collect(), blocks });
        }
        let finished = self.open.extract_if(.., |(block, taken)| *taken == block.order.len());
        self.finished.extend(finished.map(|(block, _)| block));
    }
}

impl<'t> Iterator for Merge<'t> {
    type Item = Result<Batch<'t>, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(batch) = self.take_ready() {
                return Some(Ok(batch));
            }
            let count = (BLOCKS_PER_THREAD * rayon::current_num_threads()).min(MOST_BLOCKS_AT_ONCE);
            let mut blocks = self.claim(count);
            if blocks.is_empty() {
                return None;
            }
            let read = blocks
                .par_iter_mut()
                .try_for_each(|block| block.read(self.timeline, self.selection, block.plan));
            if let Err(error) = read {
                self.claimed = self.plan.len();
                self.open.clear();
                return Some(Err(error));
            }
            self.open(blocks);
        }
    }
}
