//! Tells a step back of the wall clock from the usual disorder of a file whose writers buffer their events.

use std::cmp::Reverse;

use syncline_clock::{Interval, Ticks};

/// In nanoseconds: threads that race to write are out of order by less.
const SHORTEST: i64 = 1_000_000;
/// What a file does more often than this is usual for it.
const MOST_STEPS: usize = 8;
/// A step goes back so many times as far as is usual.
const UNUSUALLY_FAR: i64 = 3;
/// A stamp within one part in so many of the earliest is at the start.
const START: i64 = 8;

/// Takes stamps in the order of their file.
#[derive(Clone, Default)]
pub struct Disorder {
    /// The earliest stamp so far, and the last.
    seen: Option<(i64, i64)>,
    /// The longest first.
    longest: Vec<Reversal>,
}

#[derive(Clone)]
struct Reversal {
    stamps: Interval,
    /// The stamps before it, but for those at the start.
    earlier: Interval,
    /// Files that were joined with the older one last show no time twice.
    repeats_earlier: bool,
    /// It goes back to the start, as where a second list of the same period begins, such as another category's.
    restarts: bool,
}

impl Disorder {
    /// The next event has the `stamps` from its begin to its end. It may have been written at either.
    #[inline]
    pub fn add(&mut self, stamps: Interval) {
        let (earliest, last) = self.seen.unwrap_or((stamps.start, stamps.start));
        self.seen = Some((earliest.min(stamps.start), stamps.start));
        let least = self.longest.get(MOST_STEPS).map_or(SHORTEST, |it| it.stamps.length().0);
        if last - stamps.end > least {
            let margin = (last - earliest) / START;
            self.longest.push(Reversal {
                stamps: Interval::new(stamps.end, last),
                earlier: Interval::new(earliest + margin, last),
                repeats_earlier: false,
                restarts: Interval::at(earliest).widened(Ticks(margin)).contains(stamps.end),
            });
            self.longest.sort_by_key(|it| Reverse(it.stamps.length()));
            self.longest.truncate(MOST_STEPS + 1);
        }
        self.longest.iter_mut().for_each(|it| it.repeats_earlier |= it.earlier.contains(stamps.start));
    }

    /// For each time that the clock may have been set back: from the first stamp after that to the last before.
    pub fn steps(&self) -> impl Iterator<Item = Interval> {
        let usual = self.longest.get(MOST_STEPS).map_or(0, |it| it.stamps.length().0);
        let far = self.longest.iter().filter(move |it| it.stamps.length().0 / UNUSUALLY_FAR > usual);
        let last = self.seen.map_or(0, |(_, last)| last);
        let is_second_list =
            move |it: &Reversal| it.restarts && (last - it.stamps.end).abs() < it.stamps.length().0 / START;
        far.filter(move |it| it.repeats_earlier && !is_second_list(it)).map(|it| it.stamps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(seconds: impl IntoIterator<Item = i64>) -> Vec<[i64; 2]> {
        let mut disorder = Disorder::default();
        seconds.into_iter().for_each(|second| disorder.add(Interval::at(second * 1_000_000_000)));
        disorder.steps().map(|step| [step.start, step.end].map(|stamp| stamp / 1_000_000_000)).collect()
    }

    #[test]
    fn only_a_reversal_that_is_unusual_and_repeats_some_times_is_a_step() {
        let flushed = |from: i64| (from..from + 100).map(|second| second ^ 3);
        assert_eq!(steps(flushed(0).chain(flushed(40))), [[43, 96]]);
        assert!(steps(flushed(0)).is_empty());
        assert!(steps((100..200).chain(0..100)).is_empty());
        assert!(steps((0..100).chain(1..100)).is_empty());
        assert_eq!(steps((0..100).chain(1..150)), [[1, 99]]);
        assert_eq!(steps((0..100).chain(9..30)), [[9, 99]]);
    }
}
