//! Holds one link's bounds against its evidence.

use std::cell::LazyCell;

use syncline_clock::windows::Windows;
use syncline_clock::{Bounds, Curve, Interval, Ticks};
use syncline_event::SortShort;

use super::limits::{Clocks, hints, limits};
use super::rivals::{Suspect, last_rival, until_confirmed};
use crate::edge::Grounds;

/// The evidence is cut into so many equal parts...
pub(super) const PARTS: usize = 8;
/// ...and contradictions in so many of them are spread over it.
pub(super) const SPREAD: usize = 3;
/// So are two or more separate ones, if there is one for fewer than so many limits.
pub(super) const DENSE: usize = 500;

pub(super) enum Outcome {
    /// But for these stretches of stamps, where only order is known.
    Holds {
        except: Vec<Interval>,
        is_contradicted: bool,
    },
    Disproved,
}

/// `in_windows` is a clock under which every event has been counted and none was in a gap.
pub(super) fn verify(bounds: &Bounds, grounds: &Grounds, in_windows: Option<&Curve>) -> Outcome {
    let jumps: Vec<Interval> = grounds.jumps.iter().map(|jump| jump.within).collect();
    let recorded = grounds.breaks.iter().filter(|each| each.is_recorded).map(|each| each.within);
    let excused = Interval::merged(jumps.iter().copied().chain(recorded));
    let (contradictions, checked) = match in_windows {
        Some(clock) if is_possible(clock, bounds, grounds) => (Vec::new(), 0),
        _ => contradictions(bounds, grounds, &excused),
    };

    let mut parts: Vec<usize> = contradictions.iter().map(|&(_, number)| number * PARTS / checked).collect();
    parts.dedup();
    if parts.len() >= SPREAD {
        return Outcome::Disproved;
    }
    let breaks = grounds.breaks.iter().filter(|each| !each.is_recorded);
    let mut suspects: Vec<_> = breaks
        .map(|each| Suspect { is_jump: jumps.contains(&each.within), ..Suspect::new(each.within) })
        .collect();
    suspects.extend(contradictions.iter().map(|&(x, _)| Suspect::new(Interval::new(x - 1, x + 1))));
    suspects.sort_short_by_key(|suspect| suspect.within);
    suspects.dedup_by(|next, kept| {
        let overlaps = next.within.start < kept.within.end;
        *kept = if overlaps { Suspect::new(kept.within.hull(next.within)) } else { *kept };
        overlaps
    });

    let opened = suspects.iter().enumerate().map(|(index, &suspect)| {
        let previous = index.checked_sub(1).map_or(i64::MIN, |previous| suspects[previous].within.end);
        let next = suspects.get(index + 1).map_or(i64::MAX, |next| next.within.start);
        let (before, after) =
            (Interval::new(previous, suspect.within.start), Interval::new(suspect.within.end, next));
        Interval::new(
            last_rival(bounds, grounds, suspect, before, false).unwrap_or(previous),
            last_rival(bounds, grounds, suspect, after, true).unwrap_or(next),
        )
    });
    let unconfirmed = unconfirmed_holes(bounds, grounds).chain(unconfirmed_reversals(bounds, grounds));
    let except = Interval::merged(opened.chain(unconfirmed));
    let stamps: Vec<_> = contradictions.iter().map(|&(x, _)| Interval::at(x)).collect();
    let episodes = except.iter().filter(|stretch| stretch.overlaps_any(&stamps)).count();
    if episodes >= 2 && episodes * DENSE > checked {
        return Outcome::Disproved;
    }
    Outcome::Holds { except, is_contradicted: episodes > 0 }
}

/// Whether `clock` keeps to the bounds, the limit on the rate and the pairs. One such clock shows that nothing is
/// contradicted, with no need to follow them all.
fn is_possible(clock: &Curve, bounds: &Bounds, Grounds { events, pairs, rates, .. }: &Grounds) -> bool {
    let stamps =
        events.iter().flat_map(|events| events.stamps.first().into_iter().chain(events.stamps.last()));
    let Some(extent) = Interval::around(stamps.chain(pairs.iter().map(|pair| pair.x))) else {
        return false;
    };
    let corners: Vec<_> = clock.points_within(extent).collect();
    let is_below = |low: &Curve, high: &Curve| {
        let (mut over, mut under) = (high.cursor(), low.cursor());
        low.points_within(extent).all(|point| point.y <= over.at(point.x))
            && high.points_within(extent).all(|point| point.y >= under.at(point.x))
    };
    let mut at = clock.cursor();
    corners.array_windows().all(|&[from, to]| {
        Interval::new(rates.floor(from, to.x), rates.ceiling(from, to.x)).widened(Ticks(1)).contains(to.y)
    }) && is_below(&bounds.lower, clock)
        && is_below(clock, &bounds.upper)
        && pairs.iter().all(|pair| pair.allowed().contains(at.at(pair.x)))
}

/// Each limit that no clock within the bounds can satisfy together with those before it: its stamp, and how
/// many were checked before it. Also how many were checked in all.
fn contradictions(bounds: &Bounds, grounds: &Grounds, excused: &[Interval]) -> (Vec<(i64, usize)>, usize) {
    let (mut found, mut checked, mut hints) = (Vec::new(), 0, hints(grounds));
    let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
    let starts = [i64::MIN].into_iter().chain(excused.iter().map(|each| each.end));
    for (start, end) in starts.zip(excused.iter().map(|each| each.start).chain([i64::MAX])) {
        let mut clocks = None;
        for limit in limits(grounds, Interval::new(start, end), true) {
            let within = Interval::new(lower.at(limit.x()), upper.at(limit.x()));
            match clocks.get_or_insert(Clocks::new(limit.x(), within)).satisfy(
                limit,
                within,
                grounds.rates,
                &mut hints,
            ) {
                Some(is_real) => checked += usize::from(is_real),
                None => {
                    found.push((limit.x(), checked));
                    (clocks, checked) = (None, checked + 1);
                }
            }
        }
    }
    (found, checked)
}

/// A suspected hole in the record may be a pause of the guest, unless the events on each side soon rule out every
/// other alignment. Gives each that they do not, with as much beside it as they take.
fn unconfirmed_holes<'a>(bounds: &'a Bounds, grounds: &'a Grounds) -> impl Iterator<Item = Interval> + 'a {
    let holes =
        grounds.events.iter().flat_map(|events| events.windows.sets.iter()).flat_map(Windows::doubtful);
    let back = LazyCell::new(|| [&bounds.lower, &bounds.upper].map(Curve::inverse));
    holes.filter_map(move |hole| {
        let (within, stamps) =
            (Interval::new(back[0].at(hole.start), back[1].at(hole.end)), &grounds.events.as_ref()?.stamps);
        let first_inside = stamps.get(stamps.partition_point(|x| x <= within.start))?;
        if first_inside >= within.end || grounds.breaks.iter().any(|each| each.within.covers(within)) {
            return None;
        }
        let stretch = until_confirmed(bounds, grounds, Suspect::new(within));
        (!within.widened(within.length()).covers(stretch)).then_some(stretch)
    })
}

/// Stamps that go back are no step only if the events on each side rule one out. Gives those that stay in doubt.
/// Those that go back always do, since a step can be undone.
fn unconfirmed_reversals<'a>(
    bounds: &'a Bounds,
    grounds: &'a Grounds,
) -> impl Iterator<Item = Interval> + 'a {
    grounds.reversals.iter().flat_map(|&within| {
        let least_step = within.length().scaled(grounds.rates.least / 2.0);
        let Interval { start, end } =
            until_confirmed(bounds, grounds, Suspect { least_step, ..Suspect::new(within) });
        let before = (start == i64::MIN).then_some(Interval { start, ..within });
        let after = (end == i64::MAX).then_some(Interval { end, ..within });
        [before, Some(within.widened(within.length())), after].into_iter().flatten()
    })
}
