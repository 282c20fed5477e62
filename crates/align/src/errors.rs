//! An input's bound in two figures.

use crate::{Aligned, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errors {
    pub median: u64,
    pub max: u64,
}

impl Aligned {
    /// The bound at the ends of each block. `None` if some have none.
    pub fn errors(&self) -> Option<Errors> {
        let spans = self.survey.blocks.iter().filter_map(|block| Some((block, block.span?)));
        let ends = spans.flat_map(|(block, span)| {
            [span.0, span.1]
                .map(|stamp| self.placement.place(block.first_ordinal, block.only_cpu, stamp).error)
        });
        let mut errors = ends.collect::<Option<Vec<u64>>>()?;
        errors.sort_unstable();
        Some(Errors { median: *errors.get(errors.len() / 2)?, max: *errors.last()? })
    }
}

impl Unit {
    /// Rounded up to the three figures that are shown, so that it still holds.
    pub fn bound(self, error: u64) -> String {
        let step = if self == Self::Ticks { 1 } else { 10u64.pow(error.max(1).ilog10().saturating_sub(2)) };
        self.length(error.div_ceil(step).saturating_mul(step) as f64)
    }
}
