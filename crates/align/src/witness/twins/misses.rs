//! Widens a link between two tracers where it misses the switches that both recorded.
//!
//! A brief slew beyond the limit can fit between the events around each switch, and still take the clock out of the
//! bounds. One switch can be stamped late by itself, but two in a row show the clock.

use syncline_clock::{Interval, Point, Ticks};

use crate::edge::Edge;
use crate::testimony::Pairs;

/// One tracer's stamps always lag the other's a little. A miss counts if it is so many times the noise in that lag.
const EVIDENT: i64 = 4;
/// A neighbour bears a miss out if it is off to the same side by at least one part in so many of it.
const AGREEMENT: i64 = 4;

#[derive(Clone, Copy)]
struct Miss {
    stamp: i64,
    /// How far the other stamp is after the estimate.
    off: i64,
    /// How far it is outside the bounds.
    outside: Ticks,
}

pub(super) fn cover(lanes: &[Pairs], edge: &mut Edge) {
    let mut misses = Vec::new();
    for lane in lanes {
        let link = edge.link(lane.cpu);
        let Some(bounds) = &link.bounds else { continue };
        let [mut estimate, mut lower, mut upper] =
            [&link.estimate, &bounds.lower, &bounds.upper].map(|it| it.cursor());
        misses.extend(lane.twins.iter().map(|&Point { x, y }| Miss {
            stamp: x,
            off: y - estimate.at(x),
            outside: Ticks((lower.at(x) - y).max(y - upper.at(x))),
        }));
    }
    misses.sort_by_key(|miss| miss.stamp);
    let Some(noise) = noise(&misses) else { return };
    let is_evident = |miss: &Miss| miss.outside > Ticks(0) && miss.off.abs() / EVIDENT > noise;
    let mut stretches = Vec::<(Interval, Ticks)>::new();
    for &[before, miss, after] in misses.array_windows().filter(|[_, miss, _]| is_evident(miss)) {
        let agrees = |other: Miss| other.off * miss.off.signum() > miss.off.abs() / AGREEMENT;
        if !agrees(before) && !agrees(after) {
            continue;
        }
        // Between two switches the clock can have been further out than at either.
        let (before, after, margin) =
            (before.stamp, after.stamp, miss.outside + miss.outside + Ticks(EVIDENT * noise));
        match stretches.last_mut().filter(|last| before <= last.0.end) {
            Some(last) => *last = (Interval::new(last.0.start, after), last.1.max(margin)),
            None => stretches.push((Interval::new(before, after), margin)),
        }
    }
    edge.links_mut().filter_map(|link| link.bounds.as_mut()).for_each(|it| it.widen_within(&stretches));
}

/// By how much nine in ten misses differ from the one before. A slew hardly adds to that.
fn noise(misses: &[Miss]) -> Option<i64> {
    let mut changes = Vec::from_iter(misses.array_windows().map(|[a, b]| (b.off - a.off).abs()));
    let most = changes.len().checked_sub(1)? * 9 / 10;
    Some(*changes.select_nth_unstable(most).1)
}
