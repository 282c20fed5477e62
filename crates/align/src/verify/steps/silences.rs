//! Finds the silences across which the offset changed by more than the rate on either side explains.
//!
//! The limit on drift can cover such a change, but it may as well be a step, at any time in the silence.

use syncline_clock::{Bounds, Evidence, Interval, Ticks};

/// A silence is so many times as long as the mean time between messages.
const SILENCE: i64 = 16;

/// Each such silence between the `sorted` messages, with the size of its change.
pub(super) fn with_a_change(bounds: &Bounds, sorted: &[Evidence]) -> Vec<(Interval, Ticks)> {
    let Some(extent) = Interval::around(sorted.iter().map(|pair| pair.x)) else { return Vec::new() };
    let shortest = (extent.length().0 / sorted.len() as i64).saturating_mul(SILENCE);
    let gaps = sorted.array_windows().map(|[a, b]| Interval::new(a.x, b.x));
    let change = |silence: Interval| {
        let around = silence.widened(silence.length()).intersection(extent);
        let elapsed = |readings: Interval| readings.map(|reading| bounds.at(reading).middle()).length();
        let beside = Some(around.length().0 - silence.length().0).filter(|&length| length > 0)?;
        let rate = (elapsed(around).0 - elapsed(silence).0) as f64 / beside as f64;
        let change = Ticks((elapsed(silence).0 - silence.length().scaled(rate).0).saturating_abs());
        // The middle of a bound can be half of its width off.
        let width = bounds.at(silence.start).length().max(bounds.at(silence.end).length());
        (change > width).then_some((silence, change))
    };
    gaps.filter(|gap| gap.length().0 > shortest).filter_map(change).collect()
}
