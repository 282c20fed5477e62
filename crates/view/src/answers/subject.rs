//! Turns what the user asked "Why?" of into a span.

use serde::Deserialize;
use syncline_clock::{Placed, Time};
use syncline_event::{ReadError, Tid};
use syncline_execution::Period;
use syncline_latency::{Lengths, Request, Span, SpanKind, collect};
use syncline_timeline::{Entry, Filter};

use super::events;
use crate::grid::Offset;
use crate::index::table::EventId;
use crate::view_cache::ViewCache;
use crate::{Error, FilterValues};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Subject {
    /// One of the chosen kind.
    Span {
        from: Offset,
        to: Offset,
    },
    Thread {
        machine: String,
        tid: Tid,
        from: Offset,
        to: Offset,
    },
    /// The slice or the chosen span that it is an end of, or else the time since its thread's previous event.
    Event {
        input: u32,
        ordinal: u32,
    },
}

/// With the median of its kind, if it has one.
pub type Found = (Span, Option<u64>);

pub fn find(
    cache: &ViewCache,
    filter: &FilterValues,
    kind: Option<SpanKind>,
    subject: Subject,
) -> Result<Found, Error> {
    match subject {
        Subject::Span { from, to } => {
            let period = Period::new(cache.time(from), cache.time(to));
            let found = kind.map(|kind| of_kind(cache, filter, kind, period)).transpose()?;
            found.flatten().ok_or_else(|| Error::question("These inputs have no such span."))
        }
        Subject::Thread { machine, tid, from, to } => {
            let machine = cache
                .machine_named(&machine)
                .ok_or_else(|| Error::question("These inputs have no such machine."))?;
            Ok((of_thread(cache, machine, tid, Period::new(cache.time(from), cache.time(to)))?, None))
        }
        Subject::Event { input, ordinal } => of_event(cache, filter, kind, EventId { input, ordinal }),
    }
}

/// A link can name a span that the latency panel has not kept.
fn of_kind(
    cache: &ViewCache,
    filter: &FilterValues,
    kind: SpanKind,
    period: Period,
) -> Result<Option<Found>, Error> {
    if let Some(found) = among(cache, filter, kind.clone(), |span| span.period() == period)? {
        return Ok(Some(found));
    }
    let at_its_begin = Filter { ranges: Some(vec![period.start..=period.start]), ..Filter::default() };
    let request = Request { filter: at_its_begin, ..Request::of(kind.clone()) };
    let spans = collect(&*cache.timeline()?, cache.execution()?, &request)?.spans;
    let median = cache.spans(filter, kind)?.median();
    Ok(spans.into_iter().find(|span| span.period() == period).map(|span| (span, median)))
}

/// The longest that is wanted, among those that pass the filter or else among all.
fn among(
    cache: &ViewCache,
    filter: &FilterValues,
    kind: SpanKind,
    is_wanted: impl Fn(&Span) -> bool,
) -> Result<Option<Found>, Error> {
    for filter in [filter, &FilterValues::new()] {
        let found = cache.spans(filter, kind.clone())?;
        if let Some(span) = found.spans.iter().find(|span| is_wanted(span)) {
            let of_its_name = found.spans.iter().filter(|other| other.name == span.name).map(Span::length);
            let median = match kind {
                SpanKind::Named { .. } => of_its_name.collect::<Lengths>().median(),
                _ => found.median(),
            };
            return Ok(Some((span.clone(), median)));
        }
    }
    Ok(None)
}

fn of_thread(cache: &ViewCache, machine: usize, tid: Tid, period: Period) -> Result<Span, Error> {
    let task = cache.outline()?.machines[machine].task_of(tid, period.end).ok_or_else(|| {
        Error::question(format!(
            "No kernel trace shows thread {tid}. Record sched:sched_switch and sched:sched_waking on its machine."
        ))
    })?;
    Ok(Span::of_thread(cache.execution()?, machine, task, period)?)
}

fn of_event(
    cache: &ViewCache,
    filter: &FilterValues,
    kind: Option<SpanKind>,
    event: EventId,
) -> Result<Found, Error> {
    let read = |entry: &Entry| {
        (entry.placed, entry.machine(), entry.thread().tid, entry.source().span_edge(entry.event).is_some())
    };
    let (placed, machine, tid, is_edge) = events::read(cache, &[event], read)?.remove(0);
    let placed = placed.ok_or_else(|| Error::question("This event has no time."))?;
    if is_edge {
        return of_slice(cache, event);
    }
    if let Some(kind) = kind.filter(|kind| matches!(kind, SpanKind::Between { .. }))
        && let Some(found) = among(cache, filter, kind, |span| [span.begin, span.end].contains(&placed.time))?
    {
        return Ok(found);
    }
    let tid =
        tid.ok_or_else(|| Error::question("This event names no thread, so there is none to follow."))?;
    let previous = previous(cache, event, tid, placed.time)?.ok_or_else(|| {
        Error::question("This is its thread's first event in this input, so no wait leads up to it.")
    })?;
    let mut span = of_thread(cache, machine, tid, Period::new(previous.time, placed.time))?;
    let errors = previous.error.zip(placed.error);
    span.name = "From its previous line or event to this one,".into();
    (span.error, span.length_error) =
        (errors.map(|(a, b)| a.max(b)), errors.map(|(a, b)| a.saturating_add(b)));
    Ok((span, None))
}

fn of_slice(cache: &ViewCache, edge: EventId) -> Result<Found, Error> {
    let slices = cache.slices(edge.input as usize)?;
    let unfinished = || Error::question("This span lacks an end, or events were lost during it.");
    let slice = slices.with_edge(edge).ok_or_else(unfinished)?;
    let (name, (from, to)) = (&slices.names[slice.name as usize], slice.span);
    // One of no length is drawn one unit long.
    let is_it = |span: &Span| {
        *span.name == **name && cache.offset(span.begin) == from && cache.offset(span.end).max(from + 1) == to
    };
    among(cache, &FilterValues::new(), SpanKind::Named { name: "*".into() }, is_it)?.ok_or_else(unfinished)
}

/// The place of the last event before `time` that `tid` has in the same input.
fn previous(cache: &ViewCache, event: EventId, tid: Tid, time: Time) -> Result<Option<Placed>, Error> {
    let timeline = cache.timeline()?;
    let filter = Filter {
        inputs: vec![event.input as usize],
        ranges: Some(vec![Time(i64::MIN)..=time]),
        ..Filter::default()
    };
    let mut last = None;
    timeline.visit(&timeline.select(&filter)?, |entry| {
        last = entry.placed.filter(|placed| placed.time < time && entry.thread().tid == Some(tid)).or(last);
        Ok::<_, ReadError>(())
    })?;
    Ok(last)
}
