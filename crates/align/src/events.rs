//! A sequence of events with the windows that they must lie in, and the count of those that do not.

use std::iter::Sum;
use std::sync::Arc;

use syncline_clock::windows::{Allowed, Spot, Windows};
use syncline_clock::{Curve, Interval, Readings};

#[derive(Clone, Debug)]
pub(crate) struct WindowSets {
    pub sets: Arc<Vec<Windows>>,
    /// Each event's set, unless there is only one.
    pub set_of: Option<Arc<Vec<u32>>>,
}

impl WindowSets {
    pub fn allowed(&self) -> Allowed<'_> {
        match &self.set_of {
            Some(set_of) => Allowed::Each { sets: &self.sets, set_of },
            None => Allowed::Same(&self.sets[0]),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Events {
    /// Sorted.
    pub stamps: Arc<Readings>,
    pub windows: WindowSets,
}

/// How many events could be checked under some alignment, and how many of them it makes impossible.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub checked: u64,
    pub impossible: u64,
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            checked: a.checked + b.checked,
            impossible: a.impossible + b.impossible,
        })
    }
}

/// The [`Tally`] of one thread's events.
#[derive(Clone, Copy, Default)]
pub(crate) struct ThreadTally {
    /// But for those that are excused.
    pub tally: Tally,
    /// Of all: how many are impossible, and how many of those are its first events or its last.
    pub impossible: u64,
    pub at_ends: [u64; 2],
}

/// An event that an alignment puts in a gap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Miss {
    pub stamp: i64,
    pub time: i64,
    pub gap: Interval,
}

impl Miss {
    /// How far it is from the nearest window.
    pub fn distance(&self) -> i64 {
        (self.time - self.gap.start).min(self.gap.end - self.time)
    }
}

impl Events {
    /// Counts under the alignment `time_of`. Also gives the worst of each run of events in one gap.
    pub fn count(&self, mut time_of: impl FnMut(i64) -> i64) -> (Tally, Vec<Miss>) {
        let (allowed, mut tally, mut worst) = (self.windows.allowed(), Tally::default(), Vec::<Miss>::new());
        let (mut hints, mut in_run) = (vec![0; allowed.sets().len()], false);
        // Most events are in the window of the one before.
        let mut last_window = (usize::MAX, Interval::ALL);
        for (event, stamp) in self.stamps.iter().enumerate() {
            let (time, (set, windows)) = (time_of(stamp), allowed.of(event));
            if last_window.0 == set && last_window.1.contains(time) {
                (tally.checked, in_run) = (tally.checked + 1, false);
                continue;
            }
            match windows.spot(time, &mut hints[set]) {
                Spot::Window => {
                    (tally.checked, in_run) = (tally.checked + 1, false);
                    last_window = (set, windows.span(hints[set]));
                }
                Spot::Gap(gap) => {
                    (tally.checked, tally.impossible) = (tally.checked + 1, tally.impossible + 1);
                    let miss = Miss { stamp, time, gap };
                    match worst.last_mut().filter(|worst| in_run && worst.gap == gap) {
                        Some(worst) => *worst = std::cmp::max_by_key(*worst, miss, Miss::distance),
                        None => worst.push(miss),
                    }
                    in_run = true;
                }
                Spot::Unknown => {}
            }
        }
        (tally, worst)
    }

    /// Counts each set's events under a curve, given the sorted stretches of stamps that are `excused`. An event
    /// before its set's first window or after its last is impossible too, if the busiest set was recorded then.
    pub fn count_by_set(&self, curve: &Curve, excused: &[Interval]) -> Vec<ThreadTally> {
        let (allowed, mut curve) = (self.windows.allowed(), curve.cursor());
        let busiest = allowed.sets().iter().max_by_key(|windows| windows.count());
        let is_recorded = |time| busiest.is_some_and(|windows| windows.spot(time, &mut 0) != Spot::Unknown);
        let mut tallies = vec![(ThreadTally::default(), 0, true); allowed.sets().len()];
        for (event, stamp) in self.stamps.iter().enumerate() {
            let (time, (set, windows)) = (curve.at(stamp), allowed.of(event));
            let (thread, hint, is_at_start) = &mut tallies[set];
            let spot = windows.spot(time, hint);
            if spot == Spot::Unknown && !is_recorded(time) {
                continue;
            }
            let (missed, [early, late]) = (u64::from(spot != Spot::Window), thread.at_ends);
            *is_at_start &= missed > 0;
            thread.at_ends = [early + u64::from(*is_at_start), (late + 1) * missed];
            thread.impossible += missed;
            if !Interval::at(stamp).overlaps_any(excused) {
                thread.tally.checked += 1;
                thread.tally.impossible += missed;
            }
        }
        tallies.into_iter().map(|(thread, ..)| thread).collect()
    }

    /// [`count`](Self::count) under a curve.
    pub fn count_under(&self, curve: &Curve) -> (Tally, Vec<Miss>) {
        let mut curve = curve.cursor();
        self.count(|stamp| curve.at(stamp))
    }
}
