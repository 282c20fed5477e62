//! Finds a step or a fast slew that is too small to contradict the evidence, and still makes the bounds wrong.
//!
//! The tightest limits on one side often keep a steady distance from the truth: the least delay of a message, or the time from
//! the start of a window to its first event. If they move faster than the clocks can drift, and stay there, so may the clock.

use rayon::prelude::*;
use syncline_clock::windows::Spot;
use syncline_clock::{Curve, Evidence, Interval, Point, Rates, Side, Ticks};

use crate::delays::delay;
use crate::edge::{Edge, Grounds};
use crate::events::Events;
use crate::remark::Note;

/// The tightest limit is taken of each so many messages or windows.
const GROUP: usize = 4;
/// Of a long recording, so many groups are taken, evenly spread.
const MOST_GROUPS: usize = 1024;
/// A group of windows ends after so many events.
const MOST_EVENTS: usize = 256;
/// So many of the tightest limits on each side of a shift must lie on a line...
const STEADY: usize = 6;
/// ...with so many between them, in which the clock can be slewing.
const PASSING: usize = 2;
/// A shift is so many times as large as the scatter around both lines.
const EVIDENT: i64 = 4;

/// The tightest limits of each side, in order.
type Envelopes = [Vec<Point>; 2];

#[derive(Clone, Copy)]
struct Shift {
    within: Interval,
    /// How much the other clock gained, at the middle rate.
    gain: i64,
    scatter: i64,
}

/// `slack` is how far rounding can put a limit off.
pub(super) fn allow_for(edge: &mut Edge, slack: Ticks) -> Option<()> {
    let breaks = edge.merged_breaks();
    let of_cpu = |grounds: &Grounds| {
        let found = shifts(&envelopes(grounds, &edge.link(grounds.cpu).estimate), grounds.rates, slack);
        let unknown = found.into_iter().filter(|shift| !shift.within.overlaps_any(&breaks));
        Vec::from_iter(unknown.map(|shift| (shift, reach(shift, grounds.rates))))
    };
    let found = edge.grounds.par_iter().map(of_cpu).collect::<Vec<_>>().concat();
    let extent = edge.extent.filter(|_| !found.is_empty() && edge.common.bounds.is_some())?;
    let margin_in = |stamps: Interval| {
        let near = found.iter().filter(|(_, reach)| reach.overlaps(stamps));
        Ticks(near.map(|(shift, _)| shift.gain.abs() + shift.scatter).max().unwrap_or(0))
    };
    let stretches = Interval::merged(found.iter().map(|&(_, reach)| reach));
    if stretches.iter().all(|&stamps| extent.covers(stamps)) {
        let stretches = Vec::from_iter(stretches.into_iter().map(|stamps| (stamps, margin_in(stamps))));
        edge.links_mut().filter_map(|link| link.bounds.as_mut()).for_each(|it| it.widen_within(&stretches));
        edge.remarks.notes.push(Note::Shifted.into());
    } else {
        edge.widen(margin_in(Interval::ALL), Note::Shifted);
    }
    edge.small_steps.extend(found.iter().map(|(shift, _)| shift.within));
    Some(())
}

/// The stamps whose bounds can rest on evidence from the other side of `shift`. The clocks use up to half of their limit.
fn reach(shift: Shift, rates: Rates) -> Interval {
    shift.within.widened(Ticks(shift.gain.abs()).scaled(4.0 / (rates.most - rates.least)))
}

fn shifts(envelopes: &Envelopes, rates: Rates, slack: Ticks) -> Vec<Shift> {
    let mut found = Vec::new();
    for [own, other] in [[&envelopes[0], &envelopes[1]], [&envelopes[1], &envelopes[0]]] {
        let is_evident = |shift: &Shift| {
            let drift = shift.within.length().scaled(rates.most - rates.middle()).0;
            (shift.gain.abs() - drift) / EVIDENT > shift.scatter + slack.0 / 2
        };
        let each = own
            .windows(2 * STEADY + PASSING)
            .map(|it| between(&it[..STEADY], &it[STEADY + PASSING..], rates));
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
    }
}

/// How far apart `points` lie around the line from the first to the last.
fn scatter(points: &[Point]) -> i64 {
    let (first, slope) = (points[0], points[0].slope_to(points[points.len() - 1]));
    let above =
        points.iter().map(|point| ((point.y - first.y) as f64 - (point.x - first.x) as f64 * slope) as i64);
    Interval::around(above).unwrap_or_default().length().0
}

fn envelopes(grounds: &Grounds, estimate: &Curve) -> Envelopes {
    let groups = match &grounds.events {
        Some(events) => window_edges(events, estimate),
        None => Vec::from_iter(
            grounds
                .pairs
                .chunks(2 * GROUP)
                .step_by(grounds.pairs.len() / (2 * GROUP * MOST_GROUPS) + 1)
                .map(Vec::from),
        ),
    };
    [Side::Lower, Side::Upper].map(|side| {
        let mut estimate = estimate.cursor();
        let tightest = |group: &Vec<Evidence>| {
            let own = group.iter().filter(|limit| limit.side == side);
            own.min_by_key(|limit| delay(limit, estimate.at(limit.x))).map(|it| it.point())
        };
        groups.iter().filter_map(tightest).collect()
    })
}

/// For each group of windows: the limits that they put on their first events and their last.
fn window_edges(Events { stamps, windows }: &Events, estimate: &Curve) -> Vec<Vec<Evidence>> {
    let (allowed, mut estimate, mut groups) = (windows.allowed(), estimate.cursor(), Vec::new());
    let (mut hints, mut first) = (vec![0; allowed.sets().len()], 0);
    while first < stamps.len() {
        let (mut limits, mut last_window, mut next) =
            (Vec::<Evidence>::with_capacity(2 * GROUP), None, first);
        for event in (first..stamps.len()).take(MOST_EVENTS) {
            let (stamp, (set, windows)) = (stamps.at(event), allowed.of(event));
            let window = (windows.spot(estimate.at(stamp), &mut hints[set]) == Spot::Window)
                .then(|| windows.span(hints[set]));
            let is_full = limits.len() == 2 * GROUP;
            match (window, limits.last_mut()) {
                (None, _) => {}
                (Some(_), Some(end)) if window == last_window => end.x = stamp,
                (Some(_), _) if is_full => break,
                (Some(window), _) => limits
                    .extend([Evidence::at_least(stamp, window.start), Evidence::at_most(stamp, window.end)]),
            }
            (last_window, next) = (window.or(last_window), event + 1);
        }
        groups.push(limits);
        first = next.max(first + stamps.len() / MOST_GROUPS);
    }
    groups
}
