//! The time around log lines.

use std::ops::RangeInclusive;

use syncline_clock::Time;
use syncline_event::Domain;

use crate::filter::united;
use crate::{Error, Filter, Timeline};

impl Timeline<'_> {
    /// The time from `before` each log line that matches `pattern` to `after` it, in order. Without a log,
    /// the text of every event is searched, which finds what was written to ftrace's `trace_marker`.
    pub fn around(&self, pattern: &str, before: i64, after: i64) -> Result<Vec<RangeInclusive<Time>>, Error> {
        let is_log = |&index: &usize| self.inputs[index].about().domain == Domain::Log;
        let logs: Vec<usize> = (0..self.inputs.len()).filter(is_log).collect();
        let searched = if logs.is_empty() { "event's text" } else { "log line" };
        let selection =
            self.select(&Filter { inputs: logs, text: Some(pattern.into()), ..Filter::default() })?;
        let mut ranges = Vec::new();
        for batch in self.merge(&selection) {
            let batch = batch?;
            let times = batch.entries().filter_map(|entry| Some(entry.placed?.time.0));
            ranges.extend(
                times.map(|time| Time(time.saturating_sub(before))..=Time(time.saturating_add(after))),
            );
        }
        if ranges.is_empty() {
            return Err(Error::usage(format!("no {searched} matches `{pattern}`")));
        }
        Ok(united(ranges))
    }
}
