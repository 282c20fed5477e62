//! Turns what the user asked "Why?" of into a span.

use serde::Deserialize;
use syncline_clock::{Placed, Time};
use syncline_event::{ReadError, Tid};
use syncline_execution::Period;
use syncline_latency::{Span, SpanKind};
use syncline_timeline::{Entry, Filter};

use super::events;
use crate::grid::Offset;
use crate::index::table::EventId;
use crate::stage::Stage;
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
    stage: &Stage,
    filter: &FilterValues,
    kind: Option<SpanKind>,
    subject: Subject,
) -> Result<Found, Error> {
    match subject {
        Subject::Span { from, to } => {
            let period = Period::new(stage.time(from), stage.time(to));
            let found =
                kind.map(|kind| among(stage, filter, kind, |span| span.period() == period)).transpose()?;
            found.flatten().ok_or_else(|| Error::question("These inputs have no such span."))
        }
        Subject::Thread { machine, tid, from, to } => {
            let machine = stage
                .machine_named(&machine)
                .ok_or_else(|| Error::question("These inputs have no such machine."))?;
            Ok((of_thread(stage, machine, tid, Period::new(stage.time(from), stage.time(to)))?, None))
        }
        Subject::Event { input, ordinal } => of_event(stage, filter, kind, EventId { input, ordinal }),
    }
}

/// The longest that is wanted, among those that pass the filter or else among all.
fn among(
    stage: &Stage,
    filter: &FilterValues,
    kind: SpanKind,
    is_wanted: impl Fn(&Span) -> bool,
) -> Result<Option<Found>, Error> {
    for filter in [filter, &FilterValues::new()] {
        let spans = &stage.spans(filter, kind.clone())?.spans;
        if let Some(span) = spans.iter().find(|span| is_wanted(span)) {
            let is_alike = |other: &&Span| !matches!(kind, SpanKind::Named { .. }) || other.name == span.name;
            let lengths = spans.iter().filter(is_alike).map(Span::length).collect();
            let median =
                syncline_latency::Distribution::of(lengths).filter(|all| all.count > 1).map(|all| all.median);
            return Ok(Some((span.clone(), median)));
        }
    }
    Ok(None)
}

fn of_thread(stage: &Stage, machine: usize, tid: Tid, period: Period) -> Result<Span, Error> {
    let model = stage.model()?;
    let task = model.machines[machine].task_of(tid, period.end).ok_or_else(|| {
        Error::question(format!(
            "No kernel trace shows thread {tid}. Record sched:sched_switch and sched:sched_waking on its machine."
        ))
    })?;
    Ok(Span::of_thread(&model, machine, task, period))
}

fn of_event(
    stage: &Stage,
    filter: &FilterValues,
    kind: Option<SpanKind>,
    event: EventId,
) -> Result<Found, Error> {
    let read = |entry: &Entry| {
        (entry.placed, entry.machine(), entry.thread().tid, entry.source().span_edge(entry.event).is_some())
    };
    let (placed, machine, tid, is_edge) = events::read(stage, &[event], read)?.remove(0);
    let placed = placed.ok_or_else(|| Error::question("This event has no time."))?;
    if is_edge {
        return of_slice(stage, event);
    }
    if let Some(kind) = kind.filter(|kind| matches!(kind, SpanKind::Between { .. }))
        && let Some(found) = among(stage, filter, kind, |span| [span.begin, span.end].contains(&placed.time))?
    {
        return Ok(found);
    }
    let tid =
        tid.ok_or_else(|| Error::question("This event names no thread, so there is none to follow."))?;
    let previous = previous(stage, event, tid, placed.time)?.ok_or_else(|| {
        Error::question("This is its thread's first event in this input, so no wait leads up to it.")
    })?;
    let mut span = of_thread(stage, machine, tid, Period::new(previous.time, placed.time))?;
    let errors = previous.error.zip(placed.error);
    span.name = "From its previous line or event to this one,".into();
    (span.error, span.length_error) =
        (errors.map(|(a, b)| a.max(b)), errors.map(|(a, b)| a.saturating_add(b)));
    Ok((span, None))
}

fn of_slice(stage: &Stage, edge: EventId) -> Result<Found, Error> {
    let slices = stage.slices(edge.input as usize)?;
    let unfinished = || Error::question("This span lacks an end, or events were lost during it.");
    let slice = slices.with_edge(edge).ok_or_else(unfinished)?;
    let (name, (from, to)) = (&slices.names[slice.name as usize], slice.span);
    // One of no length is drawn one unit long.
    let is_it = |span: &Span| {
        *span.name == **name && stage.offset(span.begin) == from && stage.offset(span.end).max(from + 1) == to
    };
    among(stage, &FilterValues::new(), SpanKind::Named { name: "*".into() }, is_it)?.ok_or_else(unfinished)
}

/// The place of the last event before `time` that `tid` has in the same input.
fn previous(stage: &Stage, event: EventId, tid: Tid, time: Time) -> Result<Option<Placed>, Error> {
    let timeline = stage.timeline()?;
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
