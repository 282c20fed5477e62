//! Follows the alignments outside the bounds through the evidence, until it rules them out.

use syncline_clock::{Bounds, Interval, Stamp, Ticks};

use super::limits::{Clocks, Limit, hints, limits};
use crate::edge::Grounds;

/// The windows on each side of an event that are tried as its rival places.
const RIVALS: usize = 64;

/// A stretch of stamps in which something went wrong.
#[derive(Clone, Copy)]
pub(super) struct Suspect {
    pub within: Interval,
    pub is_jump: bool,
    /// An alignment that is nearer to the bounds than this is not what is suspected...
    pub least_step: Ticks,
    /// ...nor is one that is further from them than this.
    pub greatest_step: Ticks,
}

impl Suspect {
    pub fn new(within: Interval) -> Self {
        Self { within, is_jump: false, least_step: Ticks(0), greatest_step: Ticks(i64::MAX) }
    }
}

/// The stamps around `suspect` that it takes to rule out every other alignment. An end is open if that never happens.
pub(super) fn until_confirmed(bounds: &Bounds, grounds: &Grounds, suspect: Suspect) -> Interval {
    let (before, after) =
        (Interval::new(i64::MIN, suspect.within.start), Interval::new(suspect.within.end, i64::MAX));
    Interval::new(
        last_rival(bounds, grounds, suspect, before, false).unwrap_or(i64::MIN),
        last_rival(bounds, grounds, suspect, after, true).unwrap_or(i64::MAX),
    )
}

/// Walks away from `suspect` through the stamps `beside` it, and gives the one at which the evidence has ruled out
/// every alignment outside the bounds. In a periodic workload that takes until the next irregular event.
pub(super) fn last_rival(
    bounds: &Bounds,
    grounds: &Grounds,
    suspect: Suspect,
    beside: Interval,
    forwards: bool,
) -> Option<i64> {
    let is_pair = |limit: &Limit<'_>| grounds.events.is_some() && matches!(limit, Limit::Pair(_));
    let mut limits = limits(grounds, beside, forwards).skip_while(is_pair).peekable();
    let (first, other_side) =
        (*limits.peek()?, if forwards { suspect.within.start } else { suspect.within.end });
    let own = bounds.at(first.x());
    let rivals: Vec<Clocks> = match first {
        _ if suspect.is_jump => vec![Clocks::new(other_side, bounds.at(other_side))],
        Limit::Event { x, windows, .. } => {
            // An exact link is of one clock, which cannot be a little off against itself.
            let places = windows
                .near(own.middle(), RIVALS)
                .filter(|window| own.start < own.end || !window.overlaps(own));
            places.map(|window| Clocks::new(x, window)).collect()
        }
        Limit::Pair(pair) => vec![Clocks::new(pair.x, Interval::new(-Stamp::LIMIT, Stamp::LIMIT))],
    };
    // Each is followed twice: later than the bounds, and earlier.
    let mut rivals: Vec<_> =
        rivals.into_iter().flat_map(|clocks| [(clocks, true), (clocks, false)]).collect();
    let mut hints = hints(grounds);
    limits.find_map(|limit| {
        let [own, far] =
            [suspect.least_step, suspect.greatest_step].map(|step| bounds.at(limit.x()).widened(step));
        rivals.retain_mut(|(clocks, is_later)| {
            let outside = if *is_later {
                Interval::new(own.end + 1, far.end)
            } else {
                Interval::new(far.start, own.start - 1)
            };
            clocks.satisfy(limit, outside, grounds.rates, &mut hints) == Some(true)
        });
        rivals.is_empty().then_some(limit.x())
    })
}
