//! Finds the silences across which the offset changed by more than the rate on either side explains.
//!
//! The limit on drift can cover such a change, but it may as well be a step, at any time in the silence.

use syncline_clock::{Bounds, Evidence, Interval, Ticks};

/// Each such silence between the `sorted` messages, with the size of its change. `drift` is the limit, as a fraction.
pub(super) fn with_a_change(bounds: &Bounds, sorted: &[Evidence], drift: f64) -> Vec<(Interval, Ticks)> {
    let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
    let can_hide_a_step =
        |gap: &Interval| gap.length().scaled(drift).0 > upper.at(gap.start) - lower.at(gap.start);
    let gaps = sorted.array_windows().map(|[a, b]| Interval::new(a.x, b.x));
    let change = |silence: Interval| {
        // Only at a message is the middle of the bounds near the truth.
        let reach = silence.widened(silence.length());
        let first = sorted.partition_point(|pair| pair.x <= reach.start).saturating_sub(1);
        let last = sorted.partition_point(|pair| pair.x < reach.end).min(sorted.len() - 1);
        let around = Interval::new(sorted[first].x, sorted[last].x);
        let elapsed = |readings: Interval| readings.map(|reading| bounds.at(reading).middle()).length();
        let beside = Some(around.length().0 - silence.length().0).filter(|&length| length > 0)?;
        let rate = (elapsed(around).0 - elapsed(silence).0) as f64 / beside as f64;
        let change = Ticks((elapsed(silence).0 - silence.length().scaled(rate).0).saturating_abs());
        // The middle of a bound can be half of its width off.
        let width = bounds.at(silence.start).length().max(bounds.at(silence.end).length());
        (change > width).then_some((silence, change))
    };
    gaps.filter(can_hide_a_step).filter_map(change).collect()
}
