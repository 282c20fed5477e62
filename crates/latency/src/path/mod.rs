//! The critical path of a span, found backwards from its end (Giraldeau and Dagenais, 2016).
//!
//! [`follow`] goes from each thread to what woke it, and gives legs that cover the span. [`slices`] then splits
//! each leg by who had the CPU, down to the physical machine.

mod captures;
mod delivery;
mod follow;
mod leg;
mod senders;
mod slices;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use syncline_execution::Model;
use syncline_timeline::{Error, Timeline};

use self::delivery::Kicks;
use self::senders::Senders;
use self::slices::Slice;
use self::wording::Words;
use crate::text::percent;
use crate::{Cause, Explanation, Kind, Span, Step};

/// What is unknown or in doubt gets a note if it has at least one part in this many of the span.
const LEAST_SHARE_NOTED: u64 = 20;

pub struct Explainer<'a> {
    pub(crate) timeline: &'a Timeline<'a>,
    pub(crate) model: &'a Model,
    senders: Senders,
    kicks: Kicks,
}

impl<'a> Explainer<'a> {
    /// Matches the packets of all machines, for which it reads any packet captures.
    pub fn new(timeline: &'a Timeline<'a>, model: &'a Model) -> Result<Self, Error> {
        let senders = Senders::of(model, &captures::segments(timeline, model)?);
        Ok(Self { timeline, model, senders, kicks: Kicks::of(model) })
    }

    /// Takes time in proportion to the events in the span, and reads no file.
    pub fn explain(&self, span: &Span) -> Explanation {
        let (words, legs) = (Words(self.model), follow::legs(self, span));
        let (mut slices, mut path) = (Vec::new(), Vec::new());
        for (index, leg) in legs.iter().enumerate() {
            let first = slices.len();
            slices::split(self.model, leg, &mut slices);
            path.extend(slices[first..].iter().map(|slice| words.step(slice, index)));
            if let Some(last) = path.last_mut().filter(|_| index + 1 < legs.len()) {
                last.link = leg.link.map(|link| words.link(link));
            }
        }
        let causes = self.causes(&slices, &path);
        let sentence = match causes.first() {
            Some(cause) => format!("{} of it: {}.", percent(cause.length, span.length()), cause.text),
            None => "It has no length to explain.".into(),
        };
        let notes = self.notes(span, &slices, &causes);
        Explanation { span: span.summary(), sentence, path, causes, notes }
    }

    /// Threads of one name count together, as a build's many compilers should. The vCPUs of two guests do not.
    fn causes(&self, slices: &[Slice], path: &[Step]) -> Vec<Cause> {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for (index, (step, slice)) in path.iter().zip(slices).enumerate() {
            let (machine, task) = Words(self.model).holder(slice);
            let vcpu = task.and_then(|task| self.model.machines[machine].task(task).vcpu);
            groups.entry((step.kind, machine, &step.holder.comm, vcpu)).or_default().push(index);
        }
        let causes = groups.into_values().filter_map(|members| {
            let mut by_words = BTreeMap::<_, (u64, usize)>::new();
            for &index in &members {
                let step = &path[index];
                by_words.entry((&step.machine, step.tid, &step.what)).or_insert((0, index)).0 +=
                    step.length();
            }
            let (_, typical) = by_words.into_values().max()?;
            let mut holder = path[typical].holder.clone();
            holder.tid = holder.tid.filter(|&tid| members.iter().all(|&it| path[it].holder.tid == Some(tid)));
            Some(Cause {
                holder,
                kind: path[typical].kind,
                length: members.iter().map(|&index| path[index].length()).sum(),
                text: Words(self.model).clause(&slices[typical]),
                functions: Vec::new(),
            })
        });
        let mut causes: Vec<Cause> = causes.collect();
        causes.sort_by_key(|cause| Reverse(cause.length));
        causes
    }

    fn notes(&self, span: &Span, slices: &[Slice], causes: &[Cause]) -> Vec<String> {
        let mut lengths = BTreeMap::<String, u64>::new();
        for slice in slices {
            for note in
                Words(self.model).advice(slice).into_iter().chain(slice.doubt.map(|it| it.text().into()))
            {
                *lengths.entry(note).or_default() += slice.span.length();
            }
        }
        let mut noted: Vec<_> =
            lengths.into_iter().filter(|(_, it)| *it >= span.length() / LEAST_SHARE_NOTED).collect();
        noted.sort_by_key(|&(_, length)| Reverse(length));
        let unit = self.model.unit;
        let mut notes: Vec<String> = noted
            .into_iter()
            .map(|(note, length)| format!("{}: {note}", unit.length(length as f64)))
            .collect();
        if span.is_timer() && causes.first().is_some_and(|cause| cause.kind == Kind::Timer) {
            notes.push(
                "That is the timer's slack, by which the kernel may delay it. See PR_SET_TIMERSLACK.".into(),
            );
        }
        // One kernel orders its own events. Between machines, each end of a step can be off by the bound.
        let is_mixed =
            |a: &Cause, b: &Cause| a.holder.machine != b.holder.machine || span.length_error != Some(0);
        match (span.length_error, span.error, causes) {
            (Some(error), ..) if error > span.length() => notes.push(
                "Its bound is wider than it is long, so its end may have come before its begin.".into(),
            ),
            (_, Some(error), [a, b, ..])
                if is_mixed(a, b) && a.length - b.length < error.saturating_mul(2) =>
            {
                notes.push(
                    "The two greatest causes differ by less than the bound, so either may be the greater."
                        .into(),
                )
            }
            (_, None, _) => {
                notes.push("Its times have no bound, so the order between inputs is not certain.".into())
            }
            _ => {}
        }
        notes
    }
}
