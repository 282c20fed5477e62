//! A periodic task gives the same sequence of switches at any time, so a rare one among them can pair the wrong periods.
//! The task's jitter tells: only true twins have the same intervals.

use syncline_clock::{Point, Ticks};

use crate::drift::median_slope;
use crate::median::median;

const FEWEST_TWINS: usize = 24;
/// A period of up to so many switches is looked for.
const LONGEST_PERIOD: usize = 64;
/// So many pairs are compared.
const COMPARED: usize = 1024;

/// The rate between the clocks of some `twins`, unless they are too few.
pub(super) fn rate_of(twins: impl Iterator<Item = Point>) -> Option<f64> {
    let mut points = Vec::from_iter(twins);
    points.sort_unstable();
    median_slope(&points).filter(|_| points.len() >= FEWEST_TWINS)
}

/// Whether the intervals of the `pairs` of one CPU, each with its switch's key, agree hardly better than those of pairs
/// that are a period apart. `slack` gives the rounding of the stamps at a rate.
pub(super) fn are_of_other_periods(
    pairs: impl Iterator<Item = (u64, Point)>,
    slack: impl Fn(f64) -> Ticks,
) -> bool {
    let pairs = Vec::from_iter(pairs.take(COMPARED));
    let shifted = |by: usize| pairs.iter().zip(&pairs[by..]);
    let is_period =
        |&by: &usize| 4 * shifted(by).filter(|(a, b)| a.0 == b.0).count() > 3 * (pairs.len() - by);
    let Some(period) = (1..=LONGEST_PERIOD.min(pairs.len() / 2)).find(is_period) else { return false };
    let Some(rate) = rate_of(pairs.iter().map(|pair| pair.1)) else { return false };
    let disagreement = |by: usize| {
        let points = Vec::from_iter(shifted(by).map(|(own, other)| Point::new(own.1.x, other.1.y)));
        usual_disagreement(&points, rate)
    };
    disagreement(0)
        .zip(disagreement(period))
        .is_some_and(|(own, other)| own > 2 * slack(rate).0 && 2 * own > other)
}

/// By how much the two intervals between neighbouring `twins` usually differ.
pub(super) fn jitter(twins: impl Iterator<Item = Point>) -> Option<i64> {
    let points = Vec::from_iter(twins.take(COMPARED));
    usual_disagreement(&points, points.first()?.slope_to(*points.last()?))
}

fn usual_disagreement(points: &[Point], rate: f64) -> Option<i64> {
    median(points.array_windows().map(|[a, b]| (b.y - a.y - Ticks(b.x - a.x).scaled(rate).0).abs()).collect())
}
