//! The inputs under one alignment, with the indexes that have been built for it.

use std::collections::BTreeSet;
use std::sync::Arc;

use syncline_align::{Aligned, Alignment};
use syncline_clock::Time;
use syncline_event::{Input, Tid};
use syncline_execution::Model;
use syncline_latency::{Collected, Request, SpanKind};
use syncline_timeline::{Filter, Timeline};

use crate::content::Content;
use crate::grid::{Offset, Span};
use crate::index::colours::Colours;
use crate::index::slices::Slices;
use crate::index::table::{Style, Table};
use crate::limits::MOST_TRACKS;
use crate::memo::Memo;
use crate::track::Track;
use crate::{Error, FilterValues, Filters};

/// Offsets stay within this, so that the difference of two never overflows.
const FARTHEST: i64 = i64::MAX / 2;

pub struct Stage<'a> {
    pub inputs: &'a [Input],
    pub alignment: &'a Alignment,
    pub filters: &'a dyn Filters,
    /// Where offsets count from.
    pub origin: Time,
    spans: Vec<Option<(Time, Time)>>,
    /// What the page and its links call each input.
    pub names: Vec<String>,
    timeline: Memo<(), Timeline<'a>>,
    model: Memo<(), Model>,
    pub contents: Memo<Track, Content>,
    /// By machine.
    pub colours: Memo<usize, Colours>,
    /// By input.
    slices: Memo<usize, Slices>,
    latencies: Memo<(FilterValues, SpanKind), Collected>,
    tables: Memo<FilterValues, Table>,
    /// The rows that match the latest search.
    pub matches: Memo<(FilterValues, String), Vec<u32>>,
}

impl<'a> Stage<'a> {
    /// The origin is at first the earliest event.
    pub fn new(inputs: &'a [Input], alignment: &'a Alignment, filters: &'a dyn Filters) -> Self {
        let spans: Vec<_> = alignment.inputs.iter().map(Aligned::span).collect();
        Self {
            inputs,
            alignment,
            filters,
            origin: spans.iter().flatten().map(|span| span.0).min().unwrap_or_default(),
            spans,
            names: short_names(inputs),
            timeline: Memo::new(1),
            model: Memo::new(1),
            contents: Memo::new(MOST_TRACKS),
            colours: Memo::new(alignment.machines.len().max(1)),
            slices: Memo::new(inputs.len().max(1)),
            latencies: Memo::new(3),
            tables: Memo::new(2),
            matches: Memo::new(1),
        }
    }

    pub fn timeline(&self) -> Result<Arc<Timeline<'a>>, Error> {
        self.timeline.get((), || Ok(Timeline::new(self.inputs, self.alignment)?))
    }

    pub fn model(&self) -> Result<Arc<Model>, Error> {
        self.model.get((), || Ok(Model::build(self.inputs, self.alignment)?))
    }

    pub fn filter(&self, values: &FilterValues) -> Result<Filter, Error> {
        self.filters.parse(&*self.timeline()?, values).map_err(Error::Question)
    }

    /// With `span` in place of the filter's own times.
    pub fn filter_within(&self, values: &FilterValues, span: Option<Span>) -> Result<Filter, Error> {
        let filter = self.filter(values)?;
        Ok(Filter {
            ranges: span.map(|(from, to)| vec![self.time(from)..=self.time(to)]).or(filter.ranges),
            ..filter
        })
    }

    pub fn slices(&self, input: usize) -> Result<Arc<Slices>, Error> {
        self.slices.get(input, || Slices::of(self, input))
    }

    pub fn spans(&self, values: &FilterValues, kind: SpanKind) -> Result<Arc<Collected>, Error> {
        self.latencies.get((values.clone(), kind.clone()), || {
            let request = Request { filter: self.filter(values)?, ..Request::of(kind) };
            Ok(syncline_latency::collect(&*self.timeline()?, &*self.model()?, &request)?)
        })
    }

    pub fn table(&self, values: &FilterValues) -> Result<Arc<Table>, Error> {
        self.tables.get(values.clone(), || Table::of(self, self.timeline()?.select(&self.filter(values)?)?))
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

    /// One for each kind of event that the input recorded.
    pub fn styles_of(&self, input: usize) -> impl Iterator<Item = Style> {
        let (about, counts) =
            (self.inputs[input].about(), &self.alignment.inputs[input].survey.events_by_kind);
        about
            .kinds
            .iter()
            .zip(counts)
            .filter(|&(_, &count)| count > 0)
            .map(|(kind, _)| Style::of(about, kind))
    }

    pub fn machine_named(&self, name: &str) -> Option<usize> {
        self.alignment.machines.iter().position(|machine| machine.name == name)
    }

    /// The machine whose CPUs run this one in the end.
    pub fn outermost(&self, machine: usize) -> usize {
        self.alignment.machines[machine].parent.map_or(machine, |host| self.outermost(host))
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
