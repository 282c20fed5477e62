//! Testing events and blocks against a compiled filter.

use std::ops::RangeInclusive;

use regex::bytes::Regex;
use syncline_clock::Time;
use syncline_event::{KindId, Tid};

use crate::Entry;
use crate::expression::Expression;
use crate::thread_choice::ThreadChoice;

/// A [`Filter`](crate::Filter) that was checked against a timeline's inputs. The default selects every event.
#[derive(Default)]
pub struct Selection {
    /// In order, and apart from each other.
    pub(crate) ranges: Option<Vec<RangeInclusive<Time>>>,
    /// For each input, whether each of its kinds is wanted.
    pub(crate) kinds: Option<Vec<Vec<bool>>>,
    pub(crate) cpus: Vec<RangeInclusive<u32>>,
    pub(crate) threads: ThreadChoice,
    pub(crate) expression: Option<Expression>,
    pub(crate) text: Option<Regex>,
}

impl Selection {
    /// The selected times, in order and apart from each other. `None` for all of time.
    pub fn ranges(&self) -> Option<&[RangeInclusive<Time>]> {
        self.ranges.as_deref()
    }

    /// Every event of the kinds that are true, by input and kind.
    pub fn of_kinds(kinds: Vec<Vec<bool>>) -> Self {
        Self { kinds: Some(kinds), ..Self::default() }
    }

    /// Only those of its events whose kinds are true, by input and kind.
    pub fn with_kinds(mut self, mut kinds: Vec<Vec<bool>>) -> Self {
        let own = self.kinds.iter().flatten().flatten();
        kinds.iter_mut().flatten().zip(own).for_each(|(wanted, own)| *wanted &= own);
        self.kinds = Some(kinds);
        self
    }

    pub fn wants_everything(&self) -> bool {
        let Self { ranges, kinds, cpus, threads, expression, text } = self;
        ranges.is_none()
            && kinds.is_none()
            && cpus.is_empty()
            && threads.is_empty()
            && expression.is_none()
            && text.is_none()
    }

    /// Whether every event of this kind is selected, within the selected times and CPUs.
    pub fn keeps_all_of(&self, input: usize, kind: KindId) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds[input][kind as usize])
            && self.threads.is_empty()
            && self.expression.is_none()
            && self.text.is_none()
    }

    pub fn keeps_all_cpus(&self) -> bool {
        self.cpus.is_empty()
    }

    pub(crate) fn wants_input(&self, input: usize) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds[input].contains(&true))
    }

    /// Whether events between these times, and on this CPU if it is known, may be selected.
    pub fn wants_block(&self, span: Option<(Time, Time)>, only_cpu: Option<u32>) -> bool {
        self.overlaps(span) && (only_cpu.is_none() || self.wants_cpu(only_cpu))
    }

    /// `text` is scratch space.
    pub fn wants(&self, entry: &Entry, text: &mut Vec<u8>) -> bool {
        let record = entry.event.record;
        self.kinds.as_ref().is_none_or(|kinds| kinds[entry.position.input][record.kind as usize])
            && self.overlaps(entry.placed.map(|placed| (placed.time, placed.time)))
            && self.wants_cpu(record.cpu)
            && (self.threads.is_empty() || self.threads.lists_thread_of(entry))
            && self.expression.as_ref().is_none_or(|expression| expression.holds(entry))
            && self.text.as_ref().is_none_or(|pattern| {
                text.clear();
                entry.source().write_text(entry.event, text);
                pattern.is_match(text)
            })
    }

    fn overlaps(&self, span: Option<(Time, Time)>) -> bool {
        let Some(ranges) = &self.ranges else { return true };
        span.is_some_and(|(first, last)| {
            ranges
                .get(ranges.partition_point(|range| *range.end() < first))
                .is_some_and(|range| *range.start() <= last)
        })
    }

    pub fn wants_cpu(&self, cpu: Option<u32>) -> bool {
        self.cpus.is_empty() || cpu.is_some_and(|cpu| self.cpus.iter().any(|range| range.contains(&cpu)))
    }

    /// Whether the filter lists this thread.
    pub fn wants_named_thread(&self, tid: Option<Tid>, name: Option<&str>) -> bool {
        self.threads.lists(tid, name)
    }
}
