//! Track events: the slices, instants and counter values that programs write.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use syncline_clock::Stamp;
use syncline_event::Side;

use crate::budget::Budget;
use crate::clocks::{ClockKey, Stamped};
use crate::context::Context;
use crate::fault::{Fault, Result};
use crate::parts::{PartKey, Writer};
use crate::proto::{LegacyEvent, TrackEvent, clock_id};
use crate::row::{self, Cell};
use crate::sequence::{State, Table};
use crate::track::arguments;
use crate::track::slice_kinds::{NAME, OWN_FIELDS, SLICE_ID};
use crate::track::tracks::Track;

/// Each name of an instant or a counter gets its own kind, up to this many. The rest share one kind.
const NAMED_KINDS: usize = 1024;
const MICROSECOND: i64 = 1000;
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Edge(Side),
    /// A slice with a duration of this many microseconds.
    Complete(i64),
    Instant,
    Counter,
}

impl Shape {
    fn of(event: &TrackEvent) -> Self {
        let legacy = event.legacy_event.as_ref();
        match (event.r#type(), legacy.map_or(0, |legacy| legacy.phase() as u8)) {
            (TrackEvent::SLICE_BEGIN, _) | (0, b'B' | b'b' | b'S') => Self::Edge(Side::Begin),
            (TrackEvent::SLICE_END, _) | (0, b'E' | b'e' | b'F') => Self::Edge(Side::End),
            (TrackEvent::COUNTER, _) => Self::Counter,
            (0, b'X') => legacy
                .and_then(|it| it.duration_us)
                .filter(|&it| it >= 0)
                .map_or(Self::Instant, Self::Complete),
            _ => Self::Instant,
        }
    }
}

/// Chrome's older events carry their own stamps, in microseconds of the monotonic clock.
fn stamp_of(event: &TrackEvent, state: &mut State, of_packet: Option<Stamped>) -> Option<Stamped> {
    let microseconds = match (event.timestamp_delta_us, event.timestamp_absolute_us) {
        (Some(delta), _) => *state.latest_microseconds.insert(state.latest_microseconds?.checked_add(delta)?),
        (None, Some(absolute)) => absolute,
        (None, None) => return of_packet,
    };
    let stamp = Stamp::new(microseconds.checked_mul(MICROSECOND)?)?;
    Some(Stamped { clock: ClockKey::Builtin(clock_id::MONOTONIC), stamp, unit: MICROSECOND as u64 })
}

/// The id that pairs the begin and the end of one of Chrome's older asynchronous slices, which can be on any threads.
fn legacy_id(legacy: &LegacyEvent, category: &[u8], process: Option<i32>) -> Option<u64> {
    let is_asynchronous = matches!(legacy.phase() as u8, b'b' | b'e' | b'S' | b'F');
    let id = legacy
        .local_id
        .map(|id| (id, process))
        .or(legacy.global_id.or(legacy.unscoped_id).map(|id| (id, None)));
    id.filter(|_| is_asynchronous).map(|id| FxBuildHasher.hash_one((id, category)))
}

/// In the counter's unit.
fn counter_value(event: &TrackEvent, multiplier: i64) -> Option<Cell<'static>> {
    let whole = event.counter_value.and_then(|value| value.checked_mul(multiplier));
    let real = event.double_counter_value.or(event.counter_value.map(|value| value as f64));
    whole.map(Cell::Signed).or(real.map(|value| Cell::Float(value * multiplier as f64)))
}

pub fn add(context: Context, event: &TrackEvent, stamped: Option<Stamped>) -> Result {
    let Context { machine, sequence, parts, blocks, budget, row, omitted, .. } = context;
    let Some(Stamped { clock, stamp, unit }) = stamp_of(event, &mut sequence.state, stamped) else {
        omitted.with_no_clock += 1;
        return Ok(());
    };
    let (state, legacy, shape) = (&sequence.state, event.legacy_event.as_ref(), Shape::of(event));
    let part =
        parts.get(PartKey { input: context.input, machine: machine.index, is_track_events: true, clock })?;
    part.resolution = part.resolution.max(unit);
    let uuid = event.track_uuid.or_else(|| state.defaults.track_event_defaults.as_ref()?.track_uuid);
    let mut of_writer = Track { tid: state.thread, is_thread: state.thread.is_some(), ..Track::default() };
    let track = match uuid {
        None if of_writer.is_thread => &mut of_writer,
        _ => machine.tracks.get(uuid.unwrap_or(0), budget)?,
    };
    let (writer, has_gap) =
        Writer::of(&mut part.writers, (None, context.sequence_id), sequence.gaps(), budget)?;
    writer.stream.producer = context.producer.or(writer.stream.producer);
    if has_gap {
        blocks.mark_loss(&mut writer.stream, budget)?;
        track.open.drain(..).for_each(|(_, kept)| budget.release(kept));
    }

    let tid = legacy.and_then(|legacy| legacy.tid_override).filter(|&tid| tid > 0).or(track.tid);
    let name_id = event.name_iid.or(legacy.and_then(|legacy| legacy.name_iid));
    let mut name =
        event.name.as_deref().or_else(|| state.text(Table::EventName, name_id?)).unwrap_or_default();
    if name.is_empty() && context.input.is_some() {
        name = arguments::text(&event.debug_annotations, OWN_FIELDS[NAME], state).unwrap_or_default();
    }
    let interned = event.category_iids.iter().filter_map(|&id| state.text(Table::Category, id));
    let categories: Vec<&[u8]> = event.categories.iter().map(Vec::as_slice).chain(interned).collect();
    Budget::check_event_size(categories.iter().map(|category| category.len()).sum())?;
    let category = categories.join(&b',');
    let id = match shape {
        Shape::Complete(_) => {
            Some(FxBuildHasher.hash_one((tid, stamp, name, legacy.map(|it| it.duration_us))))
        }
        Shape::Edge(_) => {
            let process = tid.and_then(|tid| machine.threads.process(tid)).or(context.producer);
            legacy
                .and_then(|it| legacy_id(it, &category, process))
                .or((!track.is_thread).then(|| uuid.unwrap_or(0)))
        }
        Shape::Instant | Shape::Counter => None,
    };
    let begun;
    match shape {
        Shape::Edge(_) if id.is_some() || uuid.is_none() || tid != track.tid => {}
        Shape::Edge(Side::Begin) => track.open.push((name.into(), budget.keep(name.len())?)),
        Shape::Edge(Side::End) if let Some(open) = track.open.pop() => {
            budget.release(open.1);
            begun = open.0;
            name = &begun;
        }
        Shape::Counter if !track.name.is_empty() => name = &track.name,
        _ => {}
    }

    let (kinds, shared) = (&mut part.kinds, if shape == Shape::Counter { "counter" } else { "instant" });
    let (kind, title) = match shape {
        Shape::Edge(side) => (part.slice_kinds.of(side, kinds, budget)?, name),
        Shape::Complete(_) => (part.slice_kinds.of(Side::Begin, kinds, budget)?, name),
        _ if let Some(kind) = context.exported_kind => (kinds.named("", kind.as_bytes(), budget)?, &[][..]),
        _ if !name.is_empty() && (kinds.all.len() < NAMED_KINDS || kinds.find(name).is_some()) => {
            (kinds.named("", name, budget)?, &[][..])
        }
        _ => (kinds.named("", shared.as_bytes(), budget)?, name),
    };
    let text = |text| Some(text).filter(|text: &&[u8]| !text.is_empty()).map(Cell::Text);
    let number = counter_value(event, track.unit_multiplier.unwrap_or(1));
    // In an export, track names only repeat the input names.
    let has_track = shape != Shape::Counter && context.input.is_none();
    let own = [
        text(title),
        id.map(Cell::Unsigned),
        text(&category),
        text(&track.name).filter(|_| has_track),
        number.filter(|_| !track.is_incremental),
        number.filter(|_| track.is_incremental),
        event.log_message.as_ref().and_then(|it| state.text(Table::LogBody, it.body_iid())).and_then(text),
    ];
    row.clear();
    let mut push = |name: &[u8], cell: Cell| {
        match kinds.field(kind, name, budget)? {
            Some(index) => row::push(row, index, cell),
            None => omitted.arguments += 1,
        }
        Budget::check_event_size(row.len())
    };
    OWN_FIELDS
        .iter()
        .zip(own)
        .try_for_each(|(name, cell)| cell.map_or(Ok(()), |cell| push(name.as_bytes(), cell)))?;
    let is_edge = matches!(shape, Shape::Edge(_) | Shape::Complete(_));
    for annotation in &event.debug_annotations {
        let mut name = arguments::name(annotation, state);
        let prefixed;
        let clash = OWN_FIELDS.iter().position(|own| own.as_bytes() == name);
        if let Some(index) = clash.filter(|&index| own[index].is_some() || is_edge && index <= SLICE_ID) {
            // A slice that was exported has its name among its fields too.
            if index == NAME
                && matches!(arguments::plain(annotation, state), Some(Cell::Text(text)) if text == title)
            {
                continue;
            }
            prefixed = [b"args.", name].concat();
            name = &prefixed;
        }
        if let Some(cell) = arguments::plain(annotation, state) {
            push(name, cell)?;
        } else if let json = arguments::as_json(annotation, state, &mut 0)?
            && !json.is_null()
        {
            push(name, Cell::Text(json.to_string().as_bytes()))?;
        }
    }
    part.has_spans |= is_edge;
    blocks.add(&mut writer.stream, (stamp, kind, tid), row, budget)?;

    if let (Shape::Complete(microseconds), Some(id)) = (shape, id) {
        let end = Stamp::new(i128::from(stamp.get()) + i128::from(microseconds) * i128::from(MICROSECOND));
        let kind = part.slice_kinds.of(Side::End, &mut part.kinds, budget)?;
        row.clear();
        row::push(row, NAME, Cell::Text(name));
        row::push(row, SLICE_ID, Cell::Unsigned(id));
        blocks.add(&mut writer.stream, (end.ok_or(Fault::Damaged)?, kind, tid), row, budget)?;
    }
    Ok(())
}
