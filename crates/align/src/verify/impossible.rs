//! Counts the events that the estimate leaves impossible.
//!
//! Where the bounds or the limit on drift are very wide, some clock within them fits any events, so nothing there is
//! ever a contradiction. A match that fits a few events by chance and leaves the rest wide open would pass.

use syncline_clock::Interval;

use super::link::{DENSE, PARTS, SPREAD};
use crate::edge::{Edge, Grounds};
use crate::finding::Impossible;

/// A jump makes more than one in so many of the events beyond it impossible.
const SCATTERED: u64 = 16;
/// Under a limit on drift this wide, some clock within the bounds fits almost any events.
const VACUOUS_DRIFT: f64 = 0.1;
/// So then the estimate itself may leave only one event in so many impossible.
const RARE: u64 = 200;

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
        let part_of =
            |stamp| events.stamps.partition_point(|other| other < stamp) * PARTS / events.stamps.len();
        let mut parts = Vec::from_iter(unexplained.map(|miss| part_of(miss.stamp)));
        parts.dedup();
        parts.len() >= SPREAD
    };
    !edge.has_pairs() && !edge.is_binding() && aligned * RARE > checked && edge.grounds.iter().any(is_spread)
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
/// file has, each of its processes can count from an origin of its own.
pub(super) fn has_stray_thread(edge: &Edge) -> bool {
    let has_one = |grounds: &Grounds| {
        let Some(events) = grounds.events.as_ref().filter(|events| events.windows.sets.len() > 1) else {
            return false;
        };
        let tallies = events.count_by_set(&edge.link(grounds.cpu).estimate, &excused(grounds));
        tallies.iter().any(|tally| tally.impossible >= 2 && 2 * tally.impossible >= tally.checked)
    };
    edge.grounds.iter().any(has_one)
}
