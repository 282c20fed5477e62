//! Counts the events that the estimate leaves impossible.
//!
//! Where the bounds or the limit on drift are very wide, some clock within them fits any events, so nothing there is
//! ever a contradiction. A match that fits a few events by chance and leaves the rest wide open would pass.

use syncline_clock::{Curve, Interval, Rate};

use super::link::{DENSE, PARTS, SPREAD};
use crate::drift::{Drift, median_slope};
use crate::edge::{Edge, Grounds};
use crate::events::{Events, Miss, ThreadTally};
use crate::finding::Impossible;
use crate::median::median;

/// A jump makes more than one in so many of the events beyond it impossible.
const SCATTERED: u64 = 16;
/// Under a limit on drift this wide, some clock within the bounds fits almost any events.
const VACUOUS_DRIFT: f64 = 0.1;
/// So then the estimate itself may leave only one event in so many impossible.
const RARE: u64 = 200;
/// A steady clock explains the events if it misses fewer than one in so many.
const FEW: u64 = 8;
/// So many events give the line that an estimate mostly follows.
const SAMPLED: usize = 1024;

/// A match that rests on windows alone must explain more events than it contradicts.
pub(super) fn are_too_many(edge: &Edge) -> bool {
    let Impossible { aligned: impossible, checked, .. } = edge.impossible;
    let is_vacuous = edge.grounds.iter().any(|each| each.rates.spread() > VACUOUS_DRIFT);
    // Late stamps fit for a while by chance, and leave the rest between such runs.
    let is_in_pieces = || 4 * impossible > checked && 2 * left_out(edge, |within| !is_open(within)) > checked;
    // The user's offset may well leave most events impossible. The bounds then show how far off it is.
    let is_outvoted = (2 * impossible > checked || is_in_pieces()) && !edge.is_binding();
    !edge.has_pairs() && (is_outvoted || (is_vacuous && impossible * RARE > checked))
}

/// Whether the events that were left beyond a jump of unknown size mostly fit with no jump. Those that do not are then
/// separate contradictions, as when a few lines name the wrong thread, and others like them may have shaped the bounds.
pub(super) fn are_no_jump(edge: &Edge) -> bool {
    let Impossible { aligned, checked, .. } = edge.impossible;
    aligned >= 2 && aligned * DENSE as u64 > checked && aligned * SCATTERED < left_out(edge, is_open)
}

/// Whether events stay impossible all through the recording, with no jump to explain them. The search can have put a break
/// around each few, or raised the limit on drift, so that they contradict no bound. Late stamps look like that.
pub(super) fn are_spread(edge: &Edge) -> bool {
    let Impossible { aligned, checked, .. } = edge.impossible;
    let is_spread = |grounds: &Grounds| {
        let Some(events) = &grounds.events else { return false };
        let (_, misses) = events.count_under(&edge.link(grounds.cpu).estimate);
        let excused = excused(grounds);
        let unexplained = misses.iter().filter(|miss| !Interval::at(miss.stamp).overlaps_any(&excused));
        parts_with(events, unexplained) >= SPREAD
    };
    !edge.has_pairs() && !edge.is_binding() && aligned * RARE > checked && edge.grounds.iter().any(is_spread)
}

/// Whether the limit on drift was raised only to follow late stamps. A steady clock then explains most events, and misses
/// a few in most parts. After a real slew it would miss none on one side, or many on both.
pub(super) fn follow_jitter(edge: &Edge, drift: Drift) -> bool {
    let does = |grounds: &Grounds| {
        let events = grounds.events.as_ref()?;
        let (tally, misses) = events.count_under(&steady(&edge.link(grounds.cpu).estimate, events)?);
        Some(FEW * tally.impossible < tally.checked && parts_with(events, misses.iter()) > PARTS / 2)
    };
    let is_doubtful =
        edge.was_slewed(drift) && edge.impossible.aligned > 0 && !edge.has_pairs() && !edge.is_binding();
    is_doubtful && edge.grounds.iter().any(|grounds| does(grounds) == Some(true))
}

/// The line that `estimate` keeps to at most of the events.
fn steady(estimate: &Curve, Events { stamps, .. }: &Events) -> Option<Curve> {
    let points =
        Vec::from_iter(stamps.iter().step_by(stamps.len() / SAMPLED + 1).map(|x| estimate.point_at(x)));
    let line = Curve::line(points.first()?.x, points.first()?.y, Rate::from_f64(median_slope(&points)?));
    Some(line.moved(0, median(points.iter().map(|point| point.y - line.at(point.x)).collect())?))
}

/// How many of the [`PARTS`] of `events` have one of the sorted `misses`.
fn parts_with<'a>(events: &Events, misses: impl Iterator<Item = &'a Miss>) -> usize {
    let part_of = |stamp| events.stamps.partition_point(|other| other < stamp) * PARTS / events.stamps.len();
    let mut parts = Vec::from_iter(misses.map(|miss| part_of(miss.stamp)));
    parts.dedup();
    parts.len()
}

/// How many events that only windows place lie in those of the suspected breaks that `counts`.
fn left_out(edge: &Edge, counts: fn(&Interval) -> bool) -> u64 {
    let in_breaks = |grounds: &Grounds| {
        let stamps = &grounds.events.as_ref().filter(|_| grounds.pairs.is_empty())?.stamps;
        let breaks = grounds.breaks.iter().filter(|it| !it.is_recorded).map(|it| it.within).filter(counts);
        let inside = |within: Interval| {
            stamps.partition_point(|x| x <= within.end) - stamps.partition_point(|x| x < within.start)
        };
        Some(breaks.map(inside).sum::<usize>() as u64)
    };
    edge.grounds.iter().filter_map(in_breaks).sum()
}

/// The stamps around each jump, and beyond each of unknown size.
fn excused(grounds: &Grounds) -> Vec<Interval> {
    let ends = grounds.breaks.iter().map(|each| each.within).filter(is_open);
    Interval::merged(ends.chain(grounds.jumps.iter().map(|jump| jump.within)))
}

/// Whether a break goes on to either end of time, since no events were matched beyond it.
fn is_open(within: &Interval) -> bool {
    within.start == i64::MIN || within.end == i64::MAX
}

/// Whether most events of some thread are impossible, though no jump explains that. Where nothing says which clock a
/// file has, each of its processes can count from an origin of its own. A busy thread fits with any origin, and only its first
/// or last events give it away.
pub(super) fn has_stray_thread(edge: &Edge) -> bool {
    let has_one = |grounds: &Grounds| {
        let Some(events) = grounds.events.as_ref().filter(|events| events.windows.sets.len() > 1) else {
            return false;
        };
        let threads = events.count_by_set(&edge.link(grounds.cpu).estimate, &excused(grounds));
        let has_clean_thread = threads.iter().any(|it| it.impossible * RARE < it.tally.checked);
        threads.iter().any(|ThreadTally { tally, at_ends, .. }| {
            (tally.impossible >= 2 && 2 * tally.impossible >= tally.checked)
                || (has_clean_thread && at_ends.iter().any(|&count| count >= 2))
        })
    };
    edge.grounds.iter().any(has_one)
}
