//! The indexes that have been built for one alignment.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use syncline_execution::Detail;
use syncline_latency::{Collected, Keep, Request, SpanKind};
use syncline_timeline::Filter;

use crate::aligned_inputs::AlignedInputs;
use crate::grid::Span;
use crate::index::Packed;
use crate::index::colours::Colours;
use crate::index::content::Shared;
use crate::index::slices::Slices;
use crate::index::table::{Style, Table};
use crate::limits::MOST_TRACKS;
use crate::memo::Memo;
use crate::track::Track;
use crate::{Error, FilterValues, Filters};

/// The latency panel's plot has about so many columns.
pub const DOT_COLUMNS: u64 = 600;
const MOST_SPANS_KEPT: usize = 10_000;

pub struct ViewCache<'a> {
    pub shown: AlignedInputs<'a>,
    pub filters: &'a dyn Filters,
    pub contents: Memo<Track, Shared>,
    /// Held while contents are filled.
    pub filling: Mutex<()>,
    /// By machine.
    colours: Memo<(), Vec<Colours>>,
    /// By input.
    slices: Memo<usize, Slices>,
    latencies: Memo<(FilterValues, SpanKind), Collected>,
    tables: Memo<FilterValues, Table>,
    /// The rows that match the latest search.
    pub matches: Memo<(FilterValues, String), Packed>,
}

impl<'a> ViewCache<'a> {
    pub fn new(shown: AlignedInputs<'a>, filters: &'a dyn Filters) -> Self {
        Self {
            filters,
            contents: Memo::new(MOST_TRACKS),
            filling: Mutex::default(),
            colours: Memo::new(1),
            slices: Memo::new(shown.inputs.len().max(1)),
            latencies: Memo::new(3),
            tables: Memo::new(2),
            matches: Memo::new(1),
            shown,
        }
    }

    /// By machine. They are chosen by the time around the start of the trace that began last.
    pub fn colours(&self) -> Result<Arc<Vec<Colours>>, Error> {
        self.colours.get((), || {
            let execution = self.execution()?;
            let starts = execution.outline().machines.iter().filter_map(|machine| Some(machine.span?.start));
            let start = starts.max().unwrap_or_default();
            let model = execution.with_detail(Detail::LEAST).window(execution.briefly_around(start))?;
            Ok((0..model.machines.len()).map(|machine| Colours::of_machine(&model, machine)).collect())
        })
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

    /// Of the kernel's kinds, which can have millions, it keeps only those that the latency panel can show.
    pub fn spans(&self, values: &FilterValues, kind: SpanKind) -> Result<Arc<Collected>, Error> {
        self.latencies.get((values.clone(), kind.clone()), || {
            let recorded = self.span_of(0..self.inputs.len()).map_or(0, |(first, last)| last.abs_diff(first));
            let keep = match kind {
                SpanKind::Between { .. } | SpanKind::Named { .. } => Keep::ALL,
                _ => Keep { scatter: Some(recorded / DOT_COLUMNS + 1), ..Keep::longest(MOST_SPANS_KEPT) },
            };
            let request = Request { filter: self.filter(values)?, keep, ..Request::of(kind) };
            Ok(syncline_latency::collect(&*self.timeline()?, self.execution()?, &request)?)
        })
    }

    pub fn table(&self, values: &FilterValues) -> Result<Arc<Table>, Error> {
        self.tables.get(values.clone(), || Table::of(self, self.timeline()?.select(&self.filter(values)?)?))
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
}

impl<'a> Deref for ViewCache<'a> {
    type Target = AlignedInputs<'a>;

    fn deref(&self) -> &Self::Target {
        &self.shown
    }
}
