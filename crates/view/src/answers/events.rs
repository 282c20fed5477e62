//! Single events: the table's rows, their details, and the search.

use rayon::prelude::*;
use regex::bytes::RegexBuilder;
use serde_json::{Value, json};
use syncline_clock::Time;
use syncline_event::text::printable;
use syncline_timeline::{Entry, Filter};

use crate::grid::Offset;
use crate::index::table::{EventId, Table};
use crate::limits::MOST_ROWS;
use crate::stage::Stage;
use crate::{Error, FilterValues};

/// In characters: more than a row of the table can show.
const LONGEST_SUMMARY: usize = 600;
const SEARCHED_AT_ONCE: usize = 2048;

/// Reads events again, and applies `read` to each.
pub fn read<T>(stage: &Stage, events: &[EventId], read: impl Fn(&Entry) -> T) -> Result<Vec<T>, Error> {
    let timeline = stage.timeline()?;
    let batch = timeline.pick(events.iter().map(|event| (event.input as usize, event.ordinal.into())))?;
    if batch.len() < events.len() {
        return Err(Error::Question("there is no such event".into()));
    }
    Ok(batch.entries().map(|entry| read(&entry)).collect())
}

/// The start of the event's text, on one line.
pub fn summary(entry: &Entry) -> String {
    let mut text = Vec::new();
    entry.source().write_text(entry.event, &mut text);
    let start: String = String::from_utf8_lossy(&text).trim_end().chars().take(LONGEST_SUMMARY).collect();
    printable(&start).into_owned()
}

fn row(stage: &Stage, entry: &Entry) -> Value {
    let thread = entry.thread();
    json!({
        "input": entry.position.input,
        "ordinal": entry.position.ordinal,
        "time": entry.placed.map(|placed| stage.offset(placed.time)),
        "error": entry.placed.and_then(|placed| placed.error),
        "wall": entry.wall().map(|wall| wall.0.to_string()),
        "cpu": entry.event.record.cpu,
        "tid": thread.tid,
        "comm": thread.comm.as_deref().map(printable),
        "uncertain": thread.uncertain,
        "name": printable(&entry.kind().name),
        "text": summary(entry),
    })
}

pub fn rows(stage: &Stage, filter: &FilterValues, first: usize, count: usize) -> Result<Value, Error> {
    let table = stage.table(filter)?;
    let rest = table.events.get(first..).unwrap_or_default();
    let events = read(stage, &rest[..count.min(MOST_ROWS).min(rest.len())], |entry| row(stage, entry))?;
    Ok(json!({"total": table.events.len(), "events": events}))
}

pub fn details(stage: &Stage, event: EventId) -> Result<Value, Error> {
    let describe = |entry: &Entry| {
        let mut fields = Vec::new();
        entry.source().visit_fields(entry.event, &mut |name, value| fields.push((name, field_text(&value))));
        let frames = entry.source().stack(entry.event).into_iter().map(|frame| {
            let function = frame.function.map_or_else(|| format!("{:#x}", frame.address), String::from);
            format!("{function} {}", frame.module.unwrap_or_default())
        });
        let mut details = row(stage, entry);
        details["raw"] = json!(entry.event.record.stamp.map(|stamp| stamp.get().to_string()));
        details["fields"] = json!(fields);
        details["stack"] = frames.collect();
        details
    };
    Ok(read(stage, &[event], describe)?.remove(0))
}

/// As text, since the page's numbers have only 53 bits.
fn field_text(value: &syncline_event::Value) -> String {
    use syncline_event::Value::{Labelled, Text, Unsigned};
    match value {
        Text(text) => text.lines().map(printable).collect::<Vec<_>>().join("\n"),
        Labelled { number, label } => format!("{} ({number})", printable(label)),
        Unsigned(number) if *number > u64::from(u32::MAX) => format!("{number}\n{number:#x}"),
        _ => json!(value).to_string(),
    }
}

/// The row of `event`; or as an error, the first row after it or after `time`.
pub fn locate(
    stage: &Stage,
    filter: &FilterValues,
    event: Option<EventId>,
    time: Offset,
) -> Result<Result<usize, usize>, Error> {
    let table = stage.table(filter)?;
    let Some(event) = event else { return Ok(Err(table.row_at(time))) };
    Ok(table.row_of(
        event,
        read(stage, &[event], |entry| entry.placed.map(|placed| stage.offset(placed.time)))?[0],
    ))
}

pub fn nearest(stage: &Stage, input: usize, cpu: u32, time: Offset) -> Result<Value, Error> {
    let timeline = stage.timeline()?;
    let ranges = Some(vec![stage.time(time)..=Time(i64::MAX)]);
    let selection = timeline.select(&Filter {
        ranges,
        inputs: vec![input],
        cpus: vec![cpu..=cpu],
        ..Filter::default()
    })?;
    let batch = timeline.merge(&selection).next().transpose()?;
    let first = batch.and_then(|batch| Some(batch.entries().next()?.position.ordinal));
    Ok(json!(first.map(|ordinal| json!({"input": input, "ordinal": ordinal}))))
}

/// The next match from a place that [`locate`] gave. It goes round at the ends.
pub fn search(
    stage: &Stage,
    filter: &FilterValues,
    text: String,
    from: Result<usize, usize>,
    backward: bool,
) -> Result<Value, Error> {
    let table = stage.table(filter)?;
    let matches =
        stage.matches.get((filter.clone(), text.clone()), || matching_rows(stage, &table, &text))?;
    let before = |row: usize| matches.partition_point(|&other| (other as usize) < row);
    let position = match (from, backward) {
        (Ok(row) | Err(row), true) => before(row) + matches.len().saturating_sub(1),
        (Ok(row), false) => before(row + 1),
        (Err(row), false) => before(row),
    };
    let position = position % matches.len().max(1);
    let event = matches.get(position).map(|&row| table.events[row as usize]);
    Ok(json!({"total": matches.len(), "position": position, "event": event}))
}

/// The rows whose task, name or text holds `text`, in any case.
fn matching_rows(stage: &Stage, table: &Table, text: &str) -> Result<Vec<u32>, Error> {
    let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
    let pattern = pattern.map_err(|_| Error::Question("the text is too long to search for".into()))?;
    let is_match = |entry: &Entry, buffer: &mut Vec<u8>| {
        buffer.clear();
        for part in [entry.thread().comm.as_deref().unwrap_or_default(), "\n", &entry.kind().name, "\n"] {
            buffer.extend_from_slice(part.as_bytes());
        }
        entry.source().write_text(entry.event, buffer);
        pattern.is_match(buffer)
    };
    let (timeline, mut rows, mut earlier) = (stage.timeline()?, Vec::new(), 0);
    for batch in timeline.merge(&table.selection) {
        let batch = batch?;
        rows.par_extend((0..batch.len()).into_par_iter().step_by(SEARCHED_AT_ONCE).flat_map_iter(|first| {
            let entries = batch.slice(first..batch.len().min(first + SEARCHED_AT_ONCE));
            let mut buffer = Vec::new();
            let found = ((earlier + first) as u32..)
                .zip(entries)
                .filter(move |(_, entry)| is_match(entry, &mut buffer));
            found.map(|(row, _)| row)
        }));
        earlier += batch.len();
    }
    Ok(rows)
}
