//! How large the bounds get in some ranges of time.

use std::ops::RangeInclusive;

use syncline_clock::{Placed, Time};
use syncline_event::ReadError;

use crate::{Selection, Timeline};

impl Timeline<'_> {
    /// For each input, the greatest error of any event that can lie in the sorted `ranges`. It is `None` if such
    /// an event has no bound, or if the input has timestamps and no bound at all, since it can then lie anywhere.
    pub fn greatest_errors(&self, ranges: &[RangeInclusive<Time>]) -> Result<Vec<Option<u64>>, ReadError> {
        // For each input: the greatest error in the ranges, and whether any event at all has a bound.
        let mut seen = vec![(Some(0), false); self.inputs.len()];
        self.visit(&Selection::default(), |entry| {
            let (worst, is_bounded) = &mut seen[entry.position.input];
            if let Some(Placed { time, error }) = entry.placed {
                let reach = error.unwrap_or(0);
                let (from, to) =
                    (time.0.saturating_sub_unsigned(reach), time.0.saturating_add_unsigned(reach));
                let next = ranges.get(ranges.partition_point(|range| range.end().0 < from));
                if next.is_some_and(|range| range.start().0 <= to) {
                    *worst = worst.zip(error).map(|(a, b)| a.max(b));
                }
                *is_bounded |= error.is_some();
            }
            Ok::<(), ReadError>(())
        })?;
        let timed = self.alignment.inputs.iter().map(|aligned| aligned.survey.span.is_some());
        let errors = seen.into_iter().zip(timed);
        Ok(errors.map(|((worst, is_bounded), timed)| worst.filter(|_| is_bounded || !timed)).collect())
    }
}
