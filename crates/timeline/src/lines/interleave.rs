//! A batch's lines. They are formatted block by block and then put in time order: one CPU's events are far
//! easier on the cache and the branch predictor than several CPUs' in turn, which pays for the copy.

use super::LineFormat;
use crate::Batch;

/// Lines, and where each ends.
#[derive(Default)]
pub struct Lines {
    pub(super) text: Vec<u8>,
    ends: Vec<usize>,
}

impl Lines {
    /// Ends the line that has been appended to the text.
    #[inline]
    pub(super) fn end_line(&mut self) {
        self.text.push(b'\n');
        self.ends.push(self.text.len());
    }

    /// Fills the empty `out` with the lines of `batch`.
    pub(super) fn format(&mut self, batch: &Batch, format: &impl LineFormat, out: &mut Vec<u8>) {
        let mut ranges = vec![0..0; batch.blocks.len()];
        for &(slot, item) in &batch.items {
            let range = &mut ranges[slot as usize];
            *range = if range.start == range.end { item } else { range.start }..item + 1;
        }
        self.text.clear();
        self.ends.clear();
        self.ends.push(0);
        // For each block, the index of its next line.
        let mut next = Vec::with_capacity(ranges.len());
        for (block, range) in batch.blocks.iter().zip(ranges) {
            next.push(self.ends.len() - 1);
            let items = &block.order[range.start as usize..range.end as usize];
            format.append(items.iter().map(|&item| block.entry(batch.timeline, item)), self);
        }
        if batch.items.is_sorted() {
            return std::mem::swap(out, &mut self.text);
        }
        for &(slot, _) in &batch.items {
            let line = &mut next[slot as usize];
            out.extend_from_slice(&self.text[self.ends[*line]..self.ends[*line + 1]]);
            *line += 1;
        }
    }
}
