//! Finds the steps of the wall clock in a log that also has its program's uptime, as the JVM's `[time][43.190s]` has.

use syncline_clock::Stamp;
use syncline_event::{ClockKind, ClockStep};

use crate::cursor::{Cursor, decimal};
use crate::limits;
use crate::written::MILLISECOND;

/// Both times are cut to milliseconds.
const ROUNDING: u64 = 2 * MILLISECOND as u64;

#[derive(Default)]
pub struct Uptimes {
    /// The last three lines, of which the oldest is first.
    lines: [Option<Line>; 3],
    pub steps: Vec<ClockStep>,
}

#[derive(Clone, Copy)]
struct Line {
    stamp: Stamp,
    uptime: i64,
}

impl Line {
    fn agrees_with(self, other: Self) -> bool {
        (self.stamp.get() - self.uptime).abs_diff(other.stamp.get() - other.uptime) <= ROUNDING
    }
}

impl Uptimes {
    /// A line has this text `after` its `stamp`.
    #[inline]
    pub fn add(&mut self, stamp: Stamp, after: &[u8]) {
        let Some(uptime) = after.strip_prefix(b"][").and_then(uptime) else { return };
        let line = Line { stamp, uptime };
        // A single line can be interrupted between its two readings, and a restart resets the uptime.
        if let [Some(earlier), Some(old), Some(new)] = self.lines
            && earlier.agrees_with(old)
            && new.agrees_with(line)
            && !old.agrees_with(new)
            && old.uptime <= new.uptime
            && self.steps.len() < limits::READINGS
        {
            let (after, before) = (old.stamp.min(new.stamp), old.stamp.max(new.stamp));
            self.steps.push(ClockStep { clock: ClockKind::Realtime, after, before });
        }
        self.lines = [self.lines[1], self.lines[2], Some(line)];
    }
}

/// In nanoseconds, from `43.190s]` or `43190ms]`.
fn uptime(text: &[u8]) -> Option<i64> {
    let mut text = Cursor(text);
    let whole = Some(text.digits()).filter(|digits| (1..=9).contains(&digits.len())).map(decimal)? as i64;
    let milliseconds = match text.one_of(b".,") {
        Some(_) => whole * 1000 + i64::from(text.fixed(3)?),
        None => text.one_of(b"m").map(|_| whole)?,
    };
    text.0.starts_with(b"s]").then_some(milliseconds * MILLISECOND)
}
