//! The timestamps that a layout finds on the sample's lines.

use std::ops::Range;

use super::sample::Line;
use crate::date::DateOrder;
use crate::layout::Layout;
use crate::stamp_builder::{Convention, StampBuilder};
use crate::written::{Day, Written};

/// A stamp on one line of the sample.
pub struct Seen<'a> {
    /// Among the sample's lines.
    pub index: usize,
    pub line: &'a [u8],
    pub range: Range<usize>,
    pub written: Written,
    pub nanoseconds: i64,
}

impl<'a> Seen<'a> {
    pub fn before(&self) -> &'a [u8] {
        &self.line[..self.range.start]
    }

    pub fn stamp_text(&self) -> &'a [u8] {
        &self.line[self.range.clone()]
    }

    pub fn after(&self) -> &'a [u8] {
        &self.line[self.range.end..]
    }

    /// Whether it is part of the name of a file, or of an address.
    pub fn is_in_a_name(&self) -> bool {
        matches!(self.before(), [.., previous, b'.' | b'_' | b'-' | b'/'] if previous.is_ascii_alphanumeric())
            || matches!(self.after(), [b'.' | b'/', b'a'..=b'z', ..])
    }
}

/// The stamps that `layout` finds in `lines`. Dates use the day and month order that makes time go backwards least.
pub fn read<'a>(layout: &Layout, lines: &'a [Line]) -> Vec<Seen<'a>> {
    let seen = lines.iter().enumerate().filter_map(|(index, line)| {
        let line = &*line.text;
        layout.head(
            line,
            |_| (),
            |written, head| Some(Seen { index, line, range: head.range(line), written, nanoseconds: 0 }),
        )
    });
    let mut seen: Vec<Seen> = seen.filter(|seen| seen.written.day.exists()).collect();
    let in_order = |order| {
        let (convention, mut stamp_builder) =
            (Convention { first_year: 1972, ..Convention::new(order) }, StampBuilder::default());
        let stamps = seen.iter().map(|seen| {
            stamp_builder.stamp(&convention.settle(seen.written)?, convention).map(|stamp| stamp.get())
        });
        stamps.collect::<Vec<_>>()
    };
    let faults = |stamps: &Vec<Option<i64>>| {
        stamps.iter().filter(|stamp| stamp.is_none()).count()
            + stamps.windows(2).filter(|pair| pair[1] < pair[0]).count()
    };
    let is_unordered = seen.first().is_some_and(|seen| matches!(seen.written.day, Day::Unordered { .. }));
    let stamps = DateOrder::ALL[..if is_unordered { 3 } else { 1 }]
        .iter()
        .map(|&order| in_order(order))
        .min_by_key(faults);
    let mut stamps = stamps.into_iter().flatten();
    seen.retain_mut(|seen| stamps.next().flatten().map(|stamp| seen.nanoseconds = stamp).is_some());
    seen
}

pub fn backward_steps(seen: &[Seen]) -> usize {
    seen.windows(2).filter(|pair| pair[1].nanoseconds < pair[0].nanoseconds).count()
}
