//! Tells a log of several buffered writers from one whose clock was set back.
//!
//! Each flush goes back in time, and unless the lines name their writers it looks like a step. But no clock is set back so
//! often that it shows most of its readings twice, and no step makes single lines late.

use super::{Epochs, SetBack};
use crate::median::median;

/// A log that goes back less often than this can have been stepped each time.
const FEWEST_FLUSHES: usize = 4;
/// Going back so many times as far as usual may still be a step.
const UNUSUALLY_FAR: i64 = 8;

/// Joins the epochs of a log that only flushes separate. `late_lines` counts those that name no thread, and go far back
/// too briefly to start an epoch.
pub(super) fn join_flushes(epochs: &mut Epochs, late_lines: usize) -> Option<()> {
    let size = |step: &SetBack| step.last_before - step.first_after;
    let usual = median(epochs.set_backs.iter().map(size).collect())?;
    let is_flush = |step: &SetBack| size(step) / UNUSUALLY_FAR <= usual;
    let (mut numbers, mut spans) = (vec![0], vec![epochs.spans[0]]);
    for (step, &span) in epochs.set_backs.iter().zip(&epochs.spans[1..]) {
        match spans.last_mut().filter(|_| is_flush(step)) {
            Some(joined) => *joined = joined.hull(span),
            None => spans.push(span),
        }
        numbers.push(spans.len() as u32 - 1);
    }
    let flushes = || epochs.set_backs.iter().filter(|step| is_flush(step));
    let repeated = flushes().map(size).fold(0, i64::saturating_add);
    let half = spans.iter().map(|span| span.length().0 / 2).fold(0, i64::saturating_add);
    let is_buffered =
        late_lines >= FEWEST_FLUSHES || (flushes().count() >= FEWEST_FLUSHES && repeated >= half);
    // A log of several boots, or of several days with no dates, goes back over all of its length each time.
    if epochs.bursts.is_empty() || !is_buffered || usual > half {
        return None;
    }
    epochs.spans = spans;
    epochs.set_backs.retain(|step| !is_flush(step));
    epochs.bursts.iter_mut().for_each(|burst| burst.epoch = numbers[burst.epoch as usize]);
    epochs.changes.values_mut().flatten().for_each(|change| change.epoch = numbers[change.epoch as usize]);
    epochs.reversals.clear();
    epochs.has_late_lines = true;
    Some(())
}
