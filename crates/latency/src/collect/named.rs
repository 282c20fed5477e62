//! OpenTelemetry spans, and the slices of Chrome and Perfetto traces.

use std::collections::BTreeSet;

use syncline_clock::Time;
use syncline_event::{OpenSpans, Side, SortShort};
use syncline_timeline::pattern::{glob, suggestion};
use syncline_timeline::{Error, Selection};

use super::edges::Losses;
use super::{Collector, FieldValues};
use crate::Span;

/// In nanoseconds: two records of a span that name no thread differ in length by no more than this.
const SAME_LENGTH: u64 = 2_000;
/// How many later spans of its name a span is compared with.
const MOST_COMPARED: usize = 256;

impl Collector<'_> {
    pub(super) fn named(&mut self, pattern: &str) -> Result<(), Error> {
        let (timeline, glob, losses) = (self.scope.timeline, glob(pattern)?, Losses::of(self.scope.timeline));
        let kinds = self.scope.kinds(|input, _, _| timeline.inputs[input].about().has_spans);
        self.scope.check_fields(self.scope.fields_of(&kinds))?;
        let mut open: Vec<_> = timeline.inputs.iter().map(|_| OpenSpans::default()).collect();
        let may_repeat = timeline.inputs.iter().filter(|input| input.about().has_spans).count() > 1;
        let mut all = Vec::new();
        let (mut others, mut has_match) = (BTreeSet::new(), false);
        timeline.visit(&Selection::of_kinds(kinds), |entry| {
            let Some(edge) = entry.source().span_edge(entry.event) else { return Ok::<(), Error>(()) };
            let (open, tid) = (&mut open[entry.position.input], entry.event.record.tid);
            let is_named = glob.is_match(edge.name.as_bytes());
            if edge.side == Side::Begin {
                has_match |= is_named;
                if !has_match {
                    others.insert(self.intern(&edge.name));
                }
                let kept = is_named.then(|| Some((self.intern(&edge.name), self.edge(&entry)?))).flatten();
                open.begin(edge.id, tid, kept);
                return Ok(());
            }
            match open.end(edge.id, tid) {
                Some(Some((name, begin))) if let Some(end) = self.edge(&entry) => {
                    // An id means something to the user only where there are traces.
                    let key = edge.id.filter(|id| id.trace != 0).map(|id| format!("{:016x}", id.span));
                    match self.pair_up(&name, key.as_deref(), (begin, end), &losses) {
                        Some((span, values)) if may_repeat => all.push((entry.position.input, span, values)),
                        Some((span, values)) => self.add(span, &values),
                        None => {}
                    }
                }
                None if is_named => {
                    self.findings.incomplete.no_begin += self.edge(&entry).map_or(0, |it| self.weight(&it))
                }
                _ => {}
            }
            Ok(())
        })?;
        if !has_match {
            let hint = suggestion(pattern, others.iter().map(|name| &**name));
            return Err(Error::usage(format!("no span or slice is called `{pattern}`. {hint}")));
        }
        without_copies(all).for_each(|(span, values)| self.add(span, &values));
        let unfinished = open.into_iter().flat_map(OpenSpans::unfinished).flatten();
        self.findings.incomplete.no_end += unfinished.map(|(_, edge)| self.weight(&edge)).sum::<u64>();
        Ok(())
    }
}

/// A program can write one span to two files, such as an OpenTelemetry file and a Chrome trace. Of the two, this
/// keeps the one with an id, or else the one with the tighter bound. Each span comes with its input.
fn without_copies(all: Vec<(usize, Span, FieldValues)>) -> impl Iterator<Item = (Span, FieldValues)> {
    let place = |index: usize| (&all[index].1.machine, &all[index].1.name, all[index].1.begin);
    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by_key(|&index| place(index));
    let widest = all.iter().filter_map(|(_, span, _)| span.error).max().unwrap_or(0).saturating_mul(2);
    let mut pairs = Vec::new();
    for (position, &one) in order.iter().enumerate() {
        let (machine, name, begin) = place(one);
        let last = (machine, name, Time(begin.0.saturating_add_unsigned(widest.saturating_add(SAME_LENGTH))));
        let near =
            order[position + 1..].iter().take(MOST_COMPARED).take_while(|&&other| place(other) <= last);
        for &other in near.filter(|&&other| all[other].0 != all[one].0 && is_same(&all[one].1, &all[other].1))
        {
            let (a, b) = (&all[one].1, &all[other].1);
            pairs.push((a.length().abs_diff(b.length()), a.begin.0.abs_diff(b.begin.0), one, other));
        }
    }
    // The likest go first, and a span stands for at most one of each other input.
    pairs.sort_unstable();
    let (mut is_copy, mut stands_for) = (vec![false; all.len()], BTreeSet::new());
    for (.., one, other) in pairs {
        let mut both = [one, other];
        both.sort_short_by_key(|&it| (all[it].1.key.is_none(), all[it].1.error.unwrap_or(u64::MAX)));
        let [kept, copy] = both;
        if !is_copy[kept] && !is_copy[copy] && stands_for.insert((kept, all[copy].0)) {
            is_copy[copy] = true;
        }
    }
    all.into_iter().zip(is_copy).filter(|(_, is_copy)| !is_copy).map(|((_, span, values), _)| (span, values))
}

/// For two spans of one machine that have one name, and are in different inputs.
fn is_same(a: &Span, b: &Span) -> bool {
    let reach = a.error.zip(b.error).map_or(0, |(a, b)| a.saturating_add(b)).saturating_add(SAME_LENGTH);
    let agree = a.begin.0.abs_diff(b.begin.0) <= reach && a.end.0.abs_diff(b.end.0) <= reach;
    match (a.key.as_ref().zip(b.key.as_ref()), a.tid.zip(b.tid)) {
        (Some((a, b)), _) => agree && a == b,
        (None, Some((a, b))) => agree && a == b,
        (None, None) => agree && a.length().abs_diff(b.length()) <= SAME_LENGTH,
    }
}
