//! Finds a step or a fast slew that is too small to contradict the evidence, and still makes the bounds wrong.
//!
//! The tightest limits on one side often keep a steady distance from the truth: the least delay of a message, or the time from
//! the start of a window to its first event. If they move faster than the clocks can drift, and stay there, so may the clock.

mod ends;
mod limits;

use limits::{Envelopes, each_message, envelopes, outermost};
use rayon::prelude::*;
use syncline_clock::{Interval, Point, Rates, Ticks};

use crate::edge::{Edge, Grounds};
use crate::remark::Note;

/// So many of the tightest limits on each side of a shift must lie on a line...
const STEADY: usize = 6;
/// ...with so many between them, in which the clock can be slewing.
const PASSING: usize = 2;
/// A shift is so many times as large as the scatter around both lines.
const EVIDENT: i64 = 4;
/// Groups show a shift that is over so many times the drift between two messages.
const HIDDEN_FROM_GROUPS: f64 = 20.0;

#[derive(Clone, Copy)]
struct Shift {
    within: Interval,
    /// How much the other clock gained, at the middle rate.
    gain: i64,
    scatter: i64,
    /// Whether it may be the start of a slew that goes on beyond the evidence.
    may_go_on: bool,
}

/// `slack` is how far rounding and late stamps can put a limit off.
pub(super) fn allow_for(edge: &mut Edge, slack: Ticks) -> Option<()> {
    let breaks = edge.merged_breaks();
    let extent = edge.extent.filter(|_| edge.common.bounds.is_some())?;
    let of_cpu = |grounds: &Grounds| {
        let estimate = &edge.link(grounds.cpu).estimate;
        let mut inside = shifts(&envelopes(grounds, estimate), PASSING, grounds.rates, slack);
        // Between groups of sparse messages, the limit on drift covers more than between two of them.
        let one_by_one =
            each_message(grounds).into_iter().flat_map(|each| shifts(&each, 0, grounds.rates, slack));
        let drift = HIDDEN_FROM_GROUPS * (grounds.rates.most - grounds.rates.middle());
        inside.extend(one_by_one.filter(|shift| shift.gain.abs() <= shift.within.length().scaled(drift).0));
        let outer = outermost(grounds, estimate, extent).into_iter();
        let outer = outer.filter_map(|inwards| ends::shift(&inwards, estimate, grounds, slack));
        let unknown = inside.into_iter().chain(outer).filter(|shift| !shift.within.overlaps_any(&breaks));
        Vec::from_iter(unknown.map(|shift| (shift, reach(shift, grounds.rates))))
    };
    let found = edge.grounds.par_iter().map(of_cpu).collect::<Vec<_>>().concat();
    found.first()?;
    let margin_in = |stamps: Interval| {
        let near = found.iter().filter(|(_, reach)| reach.overlaps(stamps));
        Ticks(near.map(|(shift, _)| shift.gain.abs() + shift.scatter).max().unwrap_or(0))
    };
    let stretches = Interval::merged(found.iter().map(|&(_, reach)| reach));
    // Beyond the evidence, the bounds grow from where they are at its ends.
    let outwards = |stamps: Interval| {
        Interval::new(
            if stamps.start < extent.start { i64::MIN } else { stamps.start },
            if stamps.end > extent.end { i64::MAX } else { stamps.end },
        )
    };
    let stretches = Interval::merged(stretches.into_iter().map(outwards));
    let stretches = Vec::from_iter(stretches.into_iter().map(|stamps| (stamps, margin_in(stamps))));
    edge.links_mut().filter_map(|link| link.bounds.as_mut()).for_each(|it| it.widen_within(&stretches));
    edge.remarks.notes.push(Note::Shifted.into());
    if !edge.is_binding() {
        let slews = found.iter().filter(|(shift, _)| shift.may_go_on).map(|(shift, _)| shift.within);
        let limit = |within: Interval| match within.middle() < extent.middle() {
            true => Interval { end: i64::MAX, ..extent },
            false => Interval { start: i64::MIN, ..extent },
        };
        edge.limit_to(slews.map(limit).fold(Interval::ALL, Interval::intersection));
    }
    edge.small_steps.extend(found.iter().map(|(shift, _)| shift.within));
    Some(())
}

/// The stamps whose bounds can rest on evidence from the other side of `shift`. The clocks use up to half of their limit.
fn reach(shift: Shift, rates: Rates) -> Interval {
    shift.within.widened(Ticks(shift.gain.abs()).scaled(4.0 / (rates.most - rates.least)))
}

fn shifts(envelopes: &Envelopes, passing: usize, rates: Rates, slack: Ticks) -> Vec<Shift> {
    let mut found = Vec::new();
    for [own, other] in [[&envelopes[0], &envelopes[1]], [&envelopes[1], &envelopes[0]]] {
        let is_evident = |shift: &Shift| {
            let drift = shift.within.length().scaled(rates.most - rates.middle()).0;
            (shift.gain.abs() - drift) / EVIDENT > shift.scatter + slack.0 / 2
        };
        let each = own
            .windows(2 * STEADY + passing)
            .map(|it| between(&it[..STEADY], &it[STEADY + passing..], rates));
        let stretches = Interval::merged(each.filter(is_evident).map(|shift| shift.within));
        // A delay that grows or shrinks moves only one side.
        let moves_both = |shift: &Shift| {
            across(other, shift.within, rates)
                .is_none_or(|its| (its.gain - shift.gain).abs() <= shift.gain.abs() / 2 + its.scatter)
        };
        found
            .extend(stretches.into_iter().filter_map(|within| across(own, within, rates)).filter(moves_both));
    }
    found
}

/// `None` if too few of the `points` lie on either side.
fn across(points: &[Point], within: Interval, rates: Rates) -> Option<Shift> {
    let (before, after) =
        (points.partition_point(|it| it.x <= within.start), points.partition_point(|it| it.x < within.end));
    Some(between(points.get(before.checked_sub(STEADY)?..before)?, points.get(after..after + STEADY)?, rates))
}

fn between(early: &[Point], late: &[Point], rates: Rates) -> Shift {
    let (from, to) = (early[early.len() - 1], late[0]);
    let within = Interval::new(from.x, to.x);
    Shift {
        within,
        gain: to.y - from.y - within.length().scaled(rates.middle()).0,
        scatter: scatter(early) + scatter(late),
        may_go_on: false,
    }
}

/// How far apart `points` lie around the line from the first to the last.
fn scatter(points: &[Point]) -> i64 {
    let (first, slope) = (points[0], points[0].slope_to(points[points.len() - 1]));
    let above =
        points.iter().map(|point| ((point.y - first.y) as f64 - (point.x - first.x) as f64 * slope) as i64);
    Interval::around(above).unwrap_or_default().length().0
}
