//! The least time that messages take, which shows steps that are too small to contradict any.
//!
//! No message is received before it is sent, so a step must be a whole round trip long to cause a contradiction. But a
//! step of one way's delay is enough to make the bound wrong.

use syncline_clock::{Evidence, Side, Ticks};

/// Fewer round trips than this do not show how quick one can be.
const FEWEST_ROUND_TRIPS: usize = 16;
/// The spread among so many of the quickest round trips shows how much quicker one could be.
const QUICKEST: usize = 24;
/// So many messages can be on their way during a step.
const IN_FLIGHT: usize = 8;
/// A bound is wrong once a step has taken about half of a round trip from it. This leaves a margin.
pub(crate) const SQUEEZED: f64 = 0.7;

/// A time that no round trip among the `sorted` messages is expected to beat. `rate` is about that of the two clocks.
pub(crate) fn least_round_trip(sorted: &[Evidence], rate: f64) -> Option<Ticks> {
    let round_trip = |(index, [a, b]): (usize, &[Evidence; 2])| {
        let gain = b.y - a.y - Ticks(b.x - a.x).scaled(rate).0;
        (a.side != b.side).then_some(Trip {
            gap: b.x - a.x,
            length: if b.side == Side::Upper { gain } else { -gain },
            index,
        })
    };
    let mut trips: Vec<Trip> = sorted.array_windows().enumerate().filter_map(round_trip).collect();
    if trips.len() < FEWEST_ROUND_TRIPS {
        return None;
    }
    // A trip that spans a step seems quicker than it was, which is unlikely if its messages are close together.
    let half = trips.len() / 2;
    trips.select_nth_unstable_by_key(half, |trip| trip.gap);
    trips.truncate(half);
    trips.sort_unstable_by_key(|trip| trip.length);
    // A few may span one all the same, but then they are neighbours. Quick trips elsewhere are real.
    let elsewhere = trips.iter().find(|trip| trip.index.abs_diff(trips[0].index) > IN_FLIGHT)?.length;
    let rank = QUICKEST.min(half / 3);
    let [quick, slower] = [rank / 6, rank].map(|rank| trips[rank].length);
    Some(Ticks(quick.saturating_sub(slower.saturating_sub(quick)).min(elsewhere))).filter(|least| least.0 > 0)
}

/// Two successive messages that go opposite ways.
struct Trip {
    gap: i64,
    /// The sum of their delays.
    length: i64,
    index: usize,
}
