//! Finds where a bound from messages is narrower than their delays allow.
//!
//! Every message takes some least time. So while the clock keeps within its limit on drift, no bound is much narrower than
//! the quickest round trip. A narrower one shows a step or a slew that was too small to contradict any message.

use syncline_clock::{Bounds, Evidence, Interval, Ticks};

use crate::delays::{RoundTrips, SQUEEZED};

/// The readings around each place where `bounds` are much narrower than any round trip.
pub(super) fn squeezed(bounds: &Bounds, sorted: &[Evidence], rate: f64) -> Vec<Interval> {
    let Some(Ticks(least)) = RoundTrips::of(sorted, rate).and_then(|trips| trips.least()) else {
        return Vec::new();
    };
    let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
    let widths: Vec<i64> = sorted.iter().map(|pair| upper.at(pair.x) - lower.at(pair.x)).collect();

    let (mut stretches, mut first) = (Vec::new(), 0usize);
    for run in widths.chunk_by(|a, b| (*a < least) == (*b < least)) {
        let before = first.checked_sub(1).map_or(i64::MIN, |index| sorted[index].x);
        first += run.len();
        let after = sorted.get(first).map_or(i64::MAX, |pair| pair.x);
        stretches.extend(
            run.iter()
                .any(|&width| width < Ticks(least).scaled(SQUEEZED).0)
                .then_some(Interval::new(before, after)),
        );
    }
    stretches
}

/// How much narrower `bounds` get than the quickest of a few round trips, if that is much. So few cannot locate a step.
pub(super) fn shortfall(bounds: &Bounds, sorted: &[Evidence], rate: f64) -> Option<Ticks> {
    let quickest = RoundTrips::quickest_of_few(sorted, rate)?;
    let narrowest = sorted.iter().map(|pair| bounds.at(pair.x).length()).min()?;
    (narrowest < quickest.scaled(SQUEEZED)).then_some(Ticks(quickest.0 - narrowest.0))
}
