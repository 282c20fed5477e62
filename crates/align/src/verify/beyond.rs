//! Decides whether the events beyond the other trace keep their bound.
//!
//! A step near an end of that trace can move the first or the last events out of it, where no window contradicts them.
//! But their true windows then stay empty.

use syncline_clock::{Curve, Interval};

use crate::events::Events;

/// Of the events that a step moved, a few can fall in other windows by chance.
const OUTERMOST: usize = 4;
/// So many events next to an end show how many windows usually stay empty between two.
const NEAREST: usize = 1024;

/// The stamps beyond each end at which unusually many windows are empty.
pub(super) fn doubted(estimate: &Curve, events: &Events) -> Vec<Interval> {
    let (stamps, allowed) = (&*events.stamps, events.windows.allowed());
    let Some(traced) = allowed.extent() else { return Vec::new() };
    let first = stamps.partition_point(|stamp| estimate.at(stamp) < traced.start);
    let beyond = stamps.partition_point(|stamp| estimate.at(stamp) <= traced.end);
    // Between this event and the one before.
    let empty_before = |event: usize| {
        let times = Interval::new(event - 1, event).map(|event| estimate.at(stamps.at(event)));
        allowed.sets().iter().map(|windows| windows.between(times).count()).sum::<usize>()
    };
    let (has_earlier, has_later) = (first > 0 && first < beyond, first < beyond && beyond < stamps.len());
    let early = has_earlier.then(|| unusual((first..beyond).map(|event| (event, empty_before(event)))));
    let late =
        has_later.then(|| unusual((first + 1..=beyond).rev().map(|event| (event, empty_before(event)))));
    let early = early.flatten().map(|event| Interval::new(i64::MIN, stamps.at(event - 1) + 1));
    let late = late.flatten().map(|event| Interval::new(stamps.at(event) - 1, i64::MAX));
    early.into_iter().chain(late).collect()
}

/// The event with more empty windows before it than any other has, if it is at the start of `inwards`.
fn unusual(mut inwards: impl Iterator<Item = (usize, usize)>) -> Option<usize> {
    let (event, most) = inwards.by_ref().take(OUTERMOST).max_by_key(|&(_, empty)| empty)?;
    (most > 0 && inwards.take(NEAREST).all(|(_, empty)| empty < most)).then_some(event)
}
