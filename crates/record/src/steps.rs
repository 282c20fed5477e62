//! Detects steps and suspends, in the clocks that otherwise have a fixed offset from the monotonic clock.

use syncline_clocklog::{Entry, Fact};
use syncline_event::{ClockKind, Reading};

pub const LOCKED_CLOCKS: [ClockKind; 3] = [ClockKind::Realtime, ClockKind::Tai, ClockKind::Boot];

/// Each clock is rounded to whole nanoseconds separately.
const ROUNDING: i64 = 2;

#[derive(Default)]
pub struct StepWatch {
    previous: Vec<Reading>,
    /// A check found a step before the kernel reported it, so the report is still to come.
    awaits_report: bool,
}

impl StepWatch {
    /// What happened since the last check. `was_set` means that the kernel reported that the wall clock was set.
    /// That also reveals a step that is too small to measure, or that was undone.
    pub fn check(&mut self, readings: Vec<Reading>, was_set: bool) -> Vec<Entry> {
        let previous = std::mem::replace(&mut self.previous, readings);
        let (Some(first), Some(last)) = (previous.first(), self.previous.last()) else { return Vec::new() };
        let mut jumps: Vec<_> = (previous.iter().zip(&self.previous))
            .filter_map(|(old, new)| Some((new.clock, jump(old, new)?)))
            .collect();
        let is_new_report = was_set && !self.awaits_report;
        self.awaits_report =
            !was_set && (self.awaits_report || jumps.iter().any(|&(clock, _)| clock == ClockKind::Realtime));
        if is_new_report && jumps.is_empty() {
            jumps = vec![(ClockKind::Realtime, 0), (ClockKind::Tai, 0)];
        }
        let entry = |(clock, size)| {
            let fact = match clock {
                ClockKind::Boot => Fact::Suspend { duration: size },
                _ => Fact::Step { clock, size },
            };
            Entry { from: first.before, to: last.after, fact }
        };
        jumps.into_iter().map(entry).collect()
    }
}

/// The change of the clock's offset, if no single offset fits both readings.
fn jump(old: &Reading, new: &Reading) -> Option<i64> {
    let moved = new.value - old.value;
    let least = moved - (new.after.get() - old.before.get());
    let most = moved - (new.before.get() - old.after.get());
    (least > ROUNDING || most < -ROUNDING).then(|| least.midpoint(most))
}

#[cfg(test)]
mod tests {
    use syncline_clock::Stamp;

    use super::*;

    fn readings(at: i64, width: i64, offsets: [i64; 3]) -> Vec<Reading> {
        let [before, after] = [at, at + width].map(|time| Stamp::new(time).unwrap());
        let reading = |(clock, offset)| Reading { clock, cpu: None, value: at + 20 + offset, before, after };
        LOCKED_CLOCKS.into_iter().zip(offsets).map(reading).collect()
    }

    fn lines_after(width: i64, offsets: [i64; 3], was_set: bool) -> Vec<String> {
        let mut watch = StepWatch::default();
        assert_eq!(watch.check(readings(1000, 40, [0; 3]), false), []);
        watch.check(readings(5000, width, offsets), was_set).iter().map(Entry::to_string).collect()
    }

    #[test]
    fn an_interrupted_reading_is_no_step() {
        assert!(lines_after(3_000_000, [0; 3], false).is_empty());
    }

    #[test]
    fn a_step_has_its_size_and_lies_between_the_checks() {
        let lines = lines_after(40, [-700, -700, 0], true);
        assert_eq!(lines, ["step 1000 5040 realtime -700", "step 1000 5040 tai -700"]);
    }

    #[test]
    fn a_leap_second_leaves_tai_alone() {
        assert_eq!(lines_after(40, [-1_000_000_000, 0, 0], true), ["step 1000 5040 realtime -1000000000"]);
    }

    #[test]
    fn a_suspend_moves_the_boot_clock_too() {
        assert_eq!(lines_after(40, [900; 3], true)[2], "suspend 1000 5040 900");
    }

    #[test]
    fn a_step_that_is_seen_before_the_kernel_tells_is_listed_once() {
        let mut watch = StepWatch::default();
        let checks =
            [(1000, 0, false), (2000, 700, false), (3000, 700, false), (4000, 700, true), (5000, 700, true)];
        let lines = checks
            .map(|(at, offset, was_set)| watch.check(readings(at, 40, [offset, offset, 0]), was_set).len());
        assert_eq!(lines, [0, 2, 0, 0, 2]);
    }

    #[test]
    fn a_step_that_was_undone_is_still_listed() {
        assert_eq!(lines_after(40, [0; 3], true), ["step 1000 5040 realtime 0", "step 1000 5040 tai 0"]);
    }
}
