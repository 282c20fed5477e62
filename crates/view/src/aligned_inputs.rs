//! The inputs under one alignment, from which every index is built.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use syncline_align::{Aligned, Alignment};
use syncline_clock::Time;
use syncline_event::{Input, ReadError, Tid};
use syncline_execution::{Execution, Index, Model};
use syncline_timeline::Timeline;

use crate::Error;
use crate::grid::{Offset, Span};
use crate::memo::Memo;

/// Offsets stay within this, so that the difference of two never overflows.
const FARTHEST: i64 = i64::MAX / 2;

pub struct AlignedInputs<'a> {
    pub inputs: &'a [Input],
    pub alignment: &'a Alignment,
    /// Where offsets count from.
    pub origin: Time,
    spans: Vec<Option<(Time, Time)>>,
    /// What the page and its links call each input.
    pub names: Vec<String>,
    timeline: Memo<(), Timeline<'a>>,
    /// If it is not given, one is made from `index`.
    pub given_execution: Option<Execution<'a>>,
    index: OnceLock<Result<Index, ReadError>>,
}

impl<'a> AlignedInputs<'a> {
    /// The origin is at first the earliest event.
    pub fn new(inputs: &'a [Input], alignment: &'a Alignment) -> Self {
        let spans: Vec<_> = alignment.inputs.iter().map(Aligned::span).collect();
        Self {
            inputs,
            alignment,
            origin: spans.iter().flatten().map(|span| span.0).min().unwrap_or_default(),
            spans,
            names: short_names(inputs),
            timeline: Memo::new(1),
            given_execution: None,
            index: OnceLock::new(),
        }
    }

    pub fn timeline(&self) -> Result<Arc<Timeline<'a>>, Error> {
        self.timeline.get((), || Ok(Timeline::new(self.inputs, self.alignment)?))
    }

    pub fn execution(&self) -> Result<Execution<'_>, Error> {
        if let Some(execution) = self.given_execution {
            return Ok(execution);
        }
        let index = self.index.get_or_init(|| Index::build(self.inputs, self.alignment));
        Ok(Execution::new(self.inputs, self.alignment, index.as_ref().map_err(Clone::clone)?))
    }

    /// The machines and their tasks, with nothing of what they did.
    pub fn outline(&self) -> Result<&Model, Error> {
        Ok(self.execution()?.outline())
    }

    /// When the machine's scheduler was recorded; without that, when anything of it was.
    pub fn scheduled_span(&self, machine: usize) -> Result<Option<Span>, Error> {
        let scheduled =
            self.outline()?.machines[machine].span.map(|it| (self.offset(it.start), self.offset(it.end)));
        Ok(scheduled.or_else(|| self.span_of(self.inputs_of(machine))))
    }

    #[inline]
    pub fn offset(&self, time: Time) -> Offset {
        time.0.saturating_sub(self.origin.0).clamp(-FARTHEST, FARTHEST)
    }

    pub fn time(&self, offset: Offset) -> Time {
        Time(self.origin.0.saturating_add(offset))
    }

    pub fn inputs_of(&self, machine: usize) -> impl Iterator<Item = usize> {
        (0..self.inputs.len()).filter(move |&input| self.alignment.inputs[input].machine == machine)
    }

    pub fn cpus_of(&self, machine: usize) -> BTreeSet<u32> {
        self.inputs_of(machine)
            .flat_map(|input| self.alignment.inputs[input].survey.cpus.keys())
            .copied()
            .collect()
    }

    pub fn machine_named(&self, name: &str) -> Option<usize> {
        self.alignment.machines.iter().position(|machine| machine.name == name)
    }

    /// Its host, that one's host, and so on outwards.
    pub fn hosts_of(&self, machine: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.alignment.machines[machine].parent, |&host| {
            self.alignment.machines[host].parent
        })
    }

    /// The machine whose CPUs run this one in the end.
    pub fn outermost(&self, machine: usize) -> usize {
        self.hosts_of(machine).last().unwrap_or(machine)
    }

    /// The host of a guest, and its thread for one of the guest's CPUs.
    pub fn host_thread(&self, machine: usize, cpu: u32) -> Option<(usize, Tid)> {
        let guest = &self.alignment.machines[machine];
        guest.parent.zip(guest.vcpus.iter().find(|&&(its, _)| its == cpu).map(|&(_, tid)| tid))
    }

    /// From the first event of any of the inputs to the last.
    pub fn span_of(&self, inputs: impl IntoIterator<Item = usize>) -> Option<(Offset, Offset)> {
        let spans = inputs.into_iter().filter_map(|input| self.spans[input]);
        let (first, last) = spans.reduce(hull)?;
        Some((self.offset(first), self.offset(last)))
    }
}

fn hull(one: (Time, Time), other: (Time, Time)) -> (Time, Time) {
    (one.0.min(other.0), one.1.max(other.1))
}

/// The shortest end of each path that no other has, so that a link works from any folder.
fn short_names(inputs: &[Input]) -> Vec<String> {
    let tails = |input: &Input| -> Vec<String> {
        let path = input.name.trim_end_matches('/');
        let part = input.about().part.as_ref().map(|part| format!(":{part}")).unwrap_or_default();
        let starts = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        // LTTng ends every user-space trace's path in 64-bit or 32-bit, which says nothing.
        let telling =
            |&start: &usize| start == 0 || !path.ends_with("-bit") || path[start..].starts_with("ust/");
        starts.filter(telling).map(|start| format!("{}{part}", &path[start..])).collect()
    };
    let all: Vec<Vec<String>> = inputs.iter().map(tails).collect();
    let is_unique = |tail: &&String| all.iter().filter(|tails| tails.contains(tail)).count() == 1;
    let name = |(index, tails): (usize, &Vec<String>)| {
        tails.iter().find(is_unique).cloned().unwrap_or_else(|| format!("{} ({})", tails[0], index + 1))
    };
    all.iter().enumerate().map(name).collect()
}
