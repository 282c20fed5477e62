//! Distributions and explanations, for people.

mod latency;
mod why;

use syncline_align::Unit;
use syncline_clock::Time;

pub use self::latency::offers_to_text;

/// How to write a result.
pub struct Style<'a> {
    pub unit: Unit,
    /// The most rows in a table. With `usize::MAX`, a path is shown step by step.
    pub top: usize,
    /// Writes an instant.
    pub time: &'a dyn Fn(Time) -> String,
}

impl Style<'_> {
    fn length(&self, length: u64) -> String {
        self.unit.length(length as f64)
    }

    /// With a space before it, or nothing if it is exact.
    fn bound(&self, error: Option<u64>) -> String {
        match error {
            Some(0) => String::new(),
            Some(error) => format!(" ±{}", self.unit.bound(error)),
            None => " (no bound)".into(),
        }
    }
}
