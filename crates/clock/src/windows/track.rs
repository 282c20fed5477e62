//! Carries the earliest and the latest possible time along a sequence of events, in one direction. It stops at the
//! first event that contradicts them.

use std::collections::VecDeque;

use super::anchors::Anchors;
use super::spans::{Allowed, Touched};
use crate::{Evidence, Interval, Point, Rates, Readings, Side, Ticks};

/// A wrong alignment is not expected to score this many nats before an event contradicts it.
const TRUST: f64 = 16.0;
/// The score for agreeing with a point from another witness.
const CORROBORATION: f32 = 2.0;

/// Where tracking starts: an event, and for each side a stamp near it with the limit on its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed {
    pub event: usize,
    pub earliest: Point,
    pub latest: Point,
}

impl Seed {
    /// When the stamp `x` can have been taken.
    #[inline]
    pub(super) fn times(&self, x: i64, rates: Rates) -> Interval {
        Interval::new(rates.floor(self.earliest, x), rates.ceiling(self.latest, x))
    }
}

/// Events to be tracked among their windows.
#[derive(Clone, Copy)]
pub struct Tracker<'a> {
    /// Sorted.
    pub stamps: &'a Readings,
    pub allowed: Allowed<'a>,
    /// Sorted evidence from other witnesses. It stops the limits from drifting across narrow gaps.
    pub known: &'a [Evidence],
    pub rates: Rates,
    /// The recording is divided into this many time slots, and only the tightest evidence of each is kept. That can
    /// only widen the bound, and keeps memory from growing with the recording.
    pub slots: usize,
}

pub(super) struct Tracked {
    pub evidence: Vec<Evidence>,
    /// The last event that met a window.
    pub reached: Seed,
    /// The last event that can still be trusted if the alignment later turns out to be wrong.
    pub trusted: Seed,
    /// The event that contradicts it.
    pub contradiction: Option<usize>,
    /// Set if tracking reached the edge of the recorded windows. It is the step that left them, or a longer step
    /// shortly before, which too few later events confirm.
    unconfirmed: Option<Step>,
    /// The most windows that it skips between two events. The longest step is left out, because it may be a jump.
    pub most_passed: usize,
}

/// From one event to the next.
#[derive(Clone, Copy, Default)]
struct Step {
    event: usize,
    /// How many windows it passes over.
    passed: usize,
    /// The score before this step.
    score: f64,
}

impl Tracked {
    /// The event at which tracking fails. If the events skip far more windows than `usual` to reach the edge of the
    /// record, their clock must have jumped, because the other trace shows that their thread kept running.
    pub fn failure(&self, usual: usize) -> Option<usize> {
        let leap = self.unconfirmed.filter(|step| step.passed > 3 * usual + 3);
        self.contradiction.or(leap.map(|step| step.event))
    }
}

impl Tracker<'_> {
    /// `seed`, knowing only which windows its event is in.
    pub(super) fn loosened(&self, seed: Seed) -> Seed {
        let (stamp, (_, windows)) = (self.stamps.at(seed.event), self.allowed.of(seed.event));
        windows.touched(seed.times(stamp, self.rates), 0).map_or(seed, |(_, Interval { start, end })| Seed {
            earliest: Point::new(stamp, start),
            latest: Point::new(stamp, end),
            ..seed
        })
    }

    /// Tracks from `seed` through `events`, which run forwards or backwards from it.
    pub(super) fn track(&self, seed: Seed, events: impl Iterator<Item = usize>) -> Tracked {
        self.track_or_cross(seed, events, false)
    }

    /// The same, but with `may_cross` a hole that is only suspected does not stop it.
    pub(super) fn track_or_cross(
        &self,
        seed: Seed,
        events: impl Iterator<Item = usize>,
        may_cross: bool,
    ) -> Tracked {
        let rates = self.rates;
        let slot =
            Ticks((self.stamps.at(self.stamps.len() - 1) - self.stamps.at(0)) / self.slots.max(1) as i64 + 1);
        let mut earliest = Anchors::new(seed.earliest, Side::Lower, rates.middle(), slot);
        let mut latest = Anchors::new(seed.latest, Side::Upper, rates.middle(), slot);
        // Limits in only one direction confirm nothing, since any alignment that errs in the other direction meets
        // them.
        let corroboration =
            if self.known.iter().any(|point| point.side != self.known[0].side) { CORROBORATION } else { 0.0 };
        let mut at = vec![Touched::at(0); self.allowed.sets().len()];
        let mut previous = self.stamps.at(seed.event);
        let mut known = self.known.partition_point(|point| point.x < previous);
        // The events of the last TRUST nats, each with the score up to it.
        let (mut recent, mut score) = (VecDeque::from([(seed, 0.0)]), 0.0);
        let (mut reached, mut contradiction, mut departure, mut most_passed) = (seed, None, None, 0);
        let (mut longest, mut is_at_edge) = (Step::default(), false);
        // The first span of each of `at`, unpacked once.
        let mut spans: Vec<Interval> = self.allowed.sets().iter().map(|windows| windows.span(0)).collect();

        for event in events {
            let (stamp, (set, windows)) = (self.stamps.at(event), self.allowed.of(event));
            let last_time = rates.floor(earliest.last, previous);
            let passed = known;
            while self.known.get(known).is_some_and(|point| point.x < stamp) {
                known += 1;
            }
            while known > 0 && self.known[known - 1].x >= stamp {
                known -= 1;
            }
            let (mut earned, mut is_denied) = (0.0, false);
            for point in &self.known[passed.min(known)..passed.max(known)] {
                let (least, most) =
                    (rates.floor(earliest.last, point.x), rates.ceiling(latest.last, point.x));
                match point.side {
                    Side::Lower if point.y > most + 1 => is_denied = true,
                    Side::Upper if point.y < least - 1 => is_denied = true,
                    Side::Lower if point.y > least => earliest.push(point.point()),
                    Side::Upper if point.y < most => latest.push(point.point()),
                    _ => {}
                }
                earned += corroboration;
            }

            let least = rates.floor(earliest.last, stamp);
            let times = Interval::new(least, rates.ceiling(latest.last, stamp).max(least));
            let step = std::mem::replace(&mut previous, stamp).abs_diff(stamp);
            if spans[set].covers(times) && earned == 0.0 {
                if windows.is_window(at[set].start) {
                    reached = Seed { event, earliest: earliest.last, latest: latest.last };
                    continue;
                }
                if !windows.is_doubtful(Touched::at(at[set].start), times) {
                    continue;
                }
            }
            let is_possible = |&(touched, _): &(Touched, Interval)| {
                !is_denied && (may_cross || !windows.is_doubtful(touched, times))
            };
            let Some((touched, hull)) = windows.touched(times, at[set].start).ok().filter(is_possible) else {
                contradiction = Some(event);
                break;
            };
            if hull.start > times.start {
                earliest.push(Point::new(stamp, hull.start));
            }
            if hull.end < times.end {
                latest.push(Point::new(stamp, hull.end));
            }
            let here = Seed { event, earliest: earliest.last, latest: latest.last };
            let before = std::mem::replace(&mut at[set], touched);
            spans[set] = if touched.start == touched.end { hull } else { windows.span(touched.start) };
            let passed = windows.first_ending_from(last_time, before.start).abs_diff(touched.start);
            is_at_edge = touched.start == 0 || touched.end > windows.count();
            if touched.end == 0 || touched.start > windows.count() {
                departure = departure.or(Some(Step { event, passed, score }));
            } else {
                (reached, departure, most_passed) = (here, None, most_passed.max(passed.min(longest.passed)));
                longest = if passed > longest.passed { Step { event, passed, score } } else { longest };
            }
            if !touched.overlaps(before) {
                earned +=
                    windows.surprise(touched, hull, times.length(), Ticks((step as f64 * rates.most) as i64));
            }
            if earned > 0.0 && departure.is_none() {
                score += f64::from(earned);
                recent.push_back((here, score));
                while recent.get(1).is_some_and(|&(_, then)| score - then >= TRUST) {
                    recent.pop_front();
                }
            }
        }
        let evidence = [earliest.into_evidence(), latest.into_evidence()].concat();
        let late =
            Some(longest).filter(|step| is_at_edge && score - step.score < TRUST && step.score >= TRUST);
        let unconfirmed = departure.into_iter().chain(late).max_by_key(|step| step.passed);
        Tracked { evidence, reached, trusted: recent[0].0, contradiction, unconfirmed, most_passed }
    }
}
