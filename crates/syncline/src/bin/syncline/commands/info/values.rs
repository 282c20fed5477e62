//! The values that both the text and the JSON of `info` show.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use syncline_clock::Rate;
use syncline_event::{Input, SortShort, Survey};
use syncline_input::{Log, LogExample};

pub fn hertz(rate: Rate) -> f64 {
    (1e12 / rate.to_f64()).round() / 1e3
}

pub fn example(input: &Input) -> Option<&LogExample> {
    (&*input.source as &dyn Any).downcast_ref().map(Log::example)
}

/// It is text, because many JSON readers would round such a large number.
pub fn trace_id(id: u64) -> String {
    format!("{id:#x}")
}

pub fn zone_name(zone: &TimeZone) -> String {
    Timestamp::UNIX_EPOCH.to_zoned(zone.clone()).strftime("%:Q").to_string()
}

/// The most frequent first. Kinds that share a name count together.
pub fn events_by_name<'a>(input: &'a Input, survey: &Survey) -> Vec<(&'a str, u64)> {
    let mut counts = BTreeMap::new();
    for (kind, &count) in
        input.about().kinds.iter().zip(&survey.events_by_kind).filter(|(_, count)| **count > 0)
    {
        *counts.entry(kind.name.as_str()).or_default() += count;
    }
    let mut counts: Vec<(&str, u64)> = counts.into_iter().collect();
    counts.sort_short_by_key(|&(_, count)| Reverse(count));
    counts
}
