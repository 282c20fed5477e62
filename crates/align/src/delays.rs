//! The least time that messages take, which shows steps that are too small to contradict any.
//!
//! No message is received before it is sent, so a step must be a whole round trip long to cause a contradiction. But a
//! step of one way's delay is enough to make the bound wrong.

use std::ops::Range;

use syncline_clock::{Evidence, Side, Ticks};

/// Fewer round trips than this do not show how quick one can be.
const FEWEST_ROUND_TRIPS: usize = 16;
/// The spread among so many of the quickest round trips shows how much quicker one could be.
const QUICKEST: usize = 24;
/// So many messages can be on their way during a step.
const IN_FLIGHT: usize = 8;
/// So many of the quickest round trips are expected to be alike.
const CROWD: usize = 5;
/// The quickest are not of the crowd if they lie so many times as far apart as those below the lower quartile.
const SPARSE: f64 = 4.0;
/// A stamp that is late by more usual round trips than this contradicts the others clearly, and is an outlier.
pub(crate) const LATEST: i64 = 4;
/// A bound is wrong once a step has taken about half of a round trip from it. This leaves a margin.
pub(crate) const SQUEEZED: f64 = 0.7;

/// Round trips, quickest first.
pub(crate) struct RoundTrips(Vec<Trip>);

/// Two successive messages that go opposite ways.
struct Trip {
    gap: i64,
    /// The sum of their delays.
    length: i64,
    index: usize,
}

/// How far `limit` is from the `estimate` at its reading. It is negative if the estimate breaks it.
pub(crate) fn delay(limit: &Evidence, estimate: i64) -> i64 {
    (limit.y - estimate) * if limit.side == Side::Upper { 1 } else { -1 }
}

impl RoundTrips {
    /// The half of those among the `sorted` messages whose two messages are closest together, if there are enough. One
    /// that spans a step seems quicker than it was, which is unlikely for these. `rate` is about that of the two clocks.
    pub fn of(sorted: &[Evidence], rate: f64) -> Option<Self> {
        Self::with_gaps_up_to(1, sorted, rate)
    }

    /// Likewise those whose messages are at most so many `medians` of that time apart.
    pub fn with_gaps_up_to(medians: i64, sorted: &[Evidence], rate: f64) -> Option<Self> {
        Self::if_counted(FEWEST_ROUND_TRIPS..usize::MAX, medians, sorted, rate)
    }

    /// The length of the quickest, if they are too few for [`least`](Self::least).
    pub fn quickest_of_few(sorted: &[Evidence], rate: f64) -> Option<Ticks> {
        Some(Ticks(Self::if_counted(2..FEWEST_ROUND_TRIPS, 1, sorted, rate)?.0.first()?.length))
    }

    fn if_counted(counts: Range<usize>, medians: i64, sorted: &[Evidence], rate: f64) -> Option<Self> {
        let round_trip = |(index, [a, b]): (usize, &[Evidence; 2])| {
            let gain = b.y - a.y - Ticks(b.x - a.x).scaled(rate).0;
            (a.side != b.side).then_some(Trip {
                gap: b.x - a.x,
                length: if b.side == Side::Upper { gain } else { -gain },
                index,
            })
        };
        let mut trips: Vec<Trip> = sorted.array_windows().enumerate().filter_map(round_trip).collect();
        if !counts.contains(&trips.len()) {
            return None;
        }
        let half = trips.len() / 2;
        let longest = trips.select_nth_unstable_by_key(half, |trip| trip.gap).1.gap.saturating_mul(medians);
        trips.extract_if(half.., |trip| trip.gap >= longest).for_each(drop);
        trips.sort_unstable_by_key(|trip| trip.length);
        Some(Self(trips))
    }

    /// A time that no round trip is expected to beat.
    pub fn least(&self) -> Option<Ticks> {
        let Self(trips) = self;
        // A few may span a step all the same, but then they are neighbours. Quick trips elsewhere are real.
        let elsewhere = trips.iter().find(|trip| trip.index.abs_diff(trips[0].index) > IN_FLIGHT)?.length;
        let rank = QUICKEST.min(trips.len() / 3);
        let [quick, slower] = [rank / 6, rank].map(|rank| trips[rank].length);
        Some(Ticks(quick.saturating_sub(slower.saturating_sub(quick)).min(elsewhere)))
            .filter(|least| least.0 > 0)
    }

    /// By how much some messages seem to have been stamped after they were sent.
    ///
    /// True round trips crowd above their least length. A few that are far quicker than the rest show late stamps, if
    /// they are unlike each other or far less crowded than the rest. Others are then late too, and the bound would
    /// rest on just these. The quickest must be so many times `quicker` than usual.
    pub fn lateness(&self, quicker: i64) -> Option<Ticks> {
        let Self(trips) = self;
        let usual = Some(trips[trips.len() / 4].length).filter(|&usual| usual > 0)?;
        let lengths = trips.iter().map(|trip| trip.length);
        let mut lengths = lengths.skip_while(|&length| length < usual.saturating_mul(-LATEST));
        let (quickest, crowded) = (lengths.next()?, lengths.nth(CROWD - 2)?);
        let spacing = |from: i64, to: i64, count: usize| (to - from) as f64 / count.max(1) as f64;
        let (eighth, quarter) = (trips.len() / 8, trips.len() / 4);
        let are_sparse = spacing(quickest, crowded, CROWD - 1)
            > SPARSE * spacing(trips[eighth].length, usual, quarter - eighth);
        (quickest < usual / quicker && (crowded - quickest > quickest / 2 || are_sparse))
            .then_some(Ticks(usual - quickest))
    }
}
