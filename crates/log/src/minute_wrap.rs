//! Finds a log that prints something else in place of its minutes, as Java's `HH:MM:ss` prints the month.

use crate::written::{SECOND, Written};

const MINUTE: i64 = 60 * SECOND;

#[derive(Default)]
pub struct MinuteWrap {
    /// The first stamp's minute of the hour.
    minute: Option<i64>,
    varies: bool,
    goes_back: bool,
}

impl MinuteWrap {
    /// A line is `setback` behind the one before.
    #[inline]
    pub fn add(&mut self, written: &Written, setback: i64) {
        if !self.varies {
            let minute = written.nanoseconds / MINUTE % 60;
            self.varies = *self.minute.get_or_insert(minute) != minute;
            self.goes_back |= (MINUTE * 3 / 4..MINUTE).contains(&setback);
        }
    }

    /// Whether its seconds start again and its minutes never change.
    pub fn is_evident(&self) -> bool {
        self.goes_back && !self.varies
    }
}
