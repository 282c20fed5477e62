//! Finds where a clock may have been stepped, and stepped back before enough messages could show a jump.

use std::cell::LazyCell;

use syncline_clock::{Evidence, Interval};

use super::exchanges::Exchanges;
use super::messages;
use crate::edge::Edge;

/// The readings around each such step, of a link whose messages span `extent` and whose bound is `valid` for some.
pub(super) fn steps(edge: &Edge, extent: Interval, valid: Interval, suspected: &[Interval]) -> Vec<Interval> {
    let unexplained = suspected.iter().filter(|&&stamps| {
        extent.covers(stamps) && edge.jumps.iter().all(|jump| !jump.within.overlaps(stamps))
    });
    let exchanges = LazyCell::new(|| Exchanges::of(messages(edge)));
    let outliers =
        outliers(edge, valid).into_iter().map(|moved| exchanges.around(moved).widened(moved.length()));
    Interval::merged(unexplained.map(|&stamps| exchanges.around(stamps)).chain(outliers))
}

/// A message that the bounds rule out may have been stamped between a step and its undoing. The stamps near it can then
/// be off by as much as it is, on either clock, and so their order shows nothing. This gives each one from its
/// reading to where the other clock puts it.
fn outliers(edge: &Edge, valid: Interval) -> Vec<Interval> {
    let Some(bounds) = &edge.common.bounds else { return Vec::new() };
    let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
    let is_outlier = |pair: &&Evidence| {
        valid.intersection(bounds.valid).contains(pair.x)
            && !pair.allowed().overlaps(Interval::new(lower.at(pair.x), upper.at(pair.x)))
    };
    let back = LazyCell::new(|| edge.common.estimate.inverse());
    let moved = |pair: &Evidence| Interval::at(pair.x).hull(Interval::at(back.at(pair.y)));
    messages(edge).iter().filter(is_outlier).map(moved).collect()
}
