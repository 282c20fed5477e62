//! What is unknown or in doubt about a path, in whole sentences.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use syncline_event::SortShort;
use syncline_execution::Model;

use super::slices::Slice;
use super::wording::Words;
use crate::span::Subject;
use crate::{Cause, Kind, Span};

/// What is unknown or in doubt gets a note if it has at least one part in this many of the span.
const LEAST_SHARE_NOTED: u64 = 20;
/// So does a machine whose bound is one part in this many of it.
const LEAST_BOUND_NOTED: u64 = 100;

pub(super) fn write(model: &Model, span: &Span, slices: &[Slice], causes: &[Cause]) -> Vec<String> {
    let mut notes = on_steps(model, span, slices);
    if span.is_timer() && causes.first().is_some_and(|cause| cause.kind == Kind::Timer) {
        notes.push(
            "That is the timer's slack, by which the kernel may delay it. See PR_SET_TIMERSLACK.".into(),
        );
    }
    notes.extend(on_beginning(model, span, slices));
    notes.extend(on_bounds(model, span, slices, causes));
    notes
}

/// The longest first.
fn on_steps(model: &Model, span: &Span, slices: &[Slice]) -> Vec<String> {
    let mut lengths = BTreeMap::<String, u64>::new();
    for slice in slices {
        for note in Words(model).advice(slice).into_iter().chain(slice.doubt.map(|it| it.text().into())) {
            *lengths.entry(note).or_default() += slice.span.length();
        }
    }
    let mut noted: Vec<_> =
        lengths.into_iter().filter(|(_, it)| *it >= span.length() / LEAST_SHARE_NOTED).collect();
    noted.sort_short_by_key(|&(_, length)| Reverse(length));
    noted.into_iter().map(|(note, length)| format!("{}: {note}", model.unit.length(length as f64))).collect()
}

/// A thread that finds its work already queued does not sleep, so no wake-up leads to whoever queued it.
fn on_beginning(model: &Model, span: &Span, slices: &[Slice]) -> Option<String> {
    let (machine, Subject::Thread(tid) | Subject::Claimed(tid)) = span.begun_by? else { return None };
    let task = model.machines[machine].task_of(tid, span.begin)?;
    let is_missed = slices.iter().all(|slice| (slice.machine, slice.task) != (machine, Some(task)));
    (is_missed && !slices.is_empty()).then(|| {
        format!(
            "The path does not lead back to {}, which began the span. Its steps may be other work.",
            Words(model).thread(machine, task, None)
        )
    })
}

/// One kernel orders its own events. Between machines, each end of a step can be off by the bound.
fn on_bounds(model: &Model, span: &Span, slices: &[Slice], causes: &[Cause]) -> Vec<String> {
    let Some(own) = span.error else {
        return vec!["Its times have no bound, so the order between inputs is not certain.".into()];
    };
    let (mut notes, mut widest) = (Vec::new(), own);
    for machine in BTreeSet::from_iter(slices.iter().map(|slice| slice.machine)) {
        let (name, error) = (&model.machines[machine].name, model.error(machine, &[span.period()]));
        match error {
            None => notes
                .push(format!("{name}'s times have no bound, so the steps to and from it are not certain.")),
            Some(error) if error > own.max(span.length() / LEAST_BOUND_NOTED) => notes.push(format!(
                "{name}'s times can be off by {}, and so can the steps to and from it.",
                model.unit.bound(error)
            )),
            Some(_) => {}
        }
        widest = widest.max(error.unwrap_or(0));
    }
    if span.length_error.is_some_and(|error| error > span.length()) {
        notes.push("Its bound is larger than its length, so its end may have come before its begin.".into());
    } else if let [a, b, ..] = causes
        && (a.holder.machine != b.holder.machine || span.length_error != Some(0))
        && a.length - b.length < widest.saturating_mul(2)
    {
        notes.push(
            "The two greatest causes differ by less than the bound, so either may be the greater.".into(),
        );
    }
    notes
}
