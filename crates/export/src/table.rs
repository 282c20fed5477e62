//! Parquet, with a row for each event.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use syncline_timeline::{Entry, Error, Selection, Timeline, push_fields_and_decoded, push_stack};

use crate::Summary;
use crate::relay::Relay;

/// Spark reads no timestamps in nanoseconds, and DuckDB rounds those with a zone: hence `wall_ns`.
const SCHEMA: &str = "message event {
    optional int64 time;
    optional int64 error;
    optional int64 wall (TIMESTAMP(MICROS, true));
    optional int64 wall_ns;
    optional binary input (STRING);
    optional binary part (STRING);
    optional int64 raw;
    optional binary machine (STRING);
    optional int64 cpu;
    optional int64 tid;
    optional int64 pid;
    optional binary comm (STRING);
    optional boolean thread_uncertain;
    optional binary system (STRING);
    optional binary event (STRING);
    optional binary fields (JSON);
    optional binary stack (JSON);
    optional binary decoded (JSON);
    optional binary text (STRING);
}";
const GROUP_ROWS: usize = 64 << 10;
const GROUP_TEXT_BYTES: usize = 16 << 20;
const VALUES_PER_WRITE: usize = 4096;

/// The rows that are compressed together, with a column for each of [`SCHEMA`].
type Group = [Column; 19];

/// The values of one column of a row group.
#[derive(Default)]
struct Column {
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
    /// The numbers, or where each text ends.
    values: Vec<i64>,
    text: Vec<u8>,
}

/// Writes the selected events in the order, and with the values, that `report` gives them.
pub fn write_parquet(
    timeline: &Timeline,
    selection: &Selection,
    out: impl Write + Send,
) -> Result<Summary, Error> {
    let failed = |error| Error::Write(system_error(error));
    let schema = Arc::new(parse_message_type(SCHEMA).map_err(failed)?);
    let mut file = SerializedFileWriter::new(out, schema, Arc::new(properties(timeline))).map_err(failed)?;
    let mut summary = Summary::default();
    Relay::run(
        |columns: &mut Group| write_group(&mut file, columns).map_err(system_error),
        |relay| {
            let mut columns = Group::default();
            timeline.visit(selection, |entry| {
                summary.events += 1;
                add_row(&mut columns, timeline, &entry);
                let text_bytes: usize = columns.iter().map(|column| column.text.len()).sum();
                let is_full = columns[0].present.len() == GROUP_ROWS || text_bytes >= GROUP_TEXT_BYTES;
                if is_full { relay.pass(&mut columns) } else { Ok(()) }
            })?;
            if columns[0].present.is_empty() { Ok(()) } else { relay.pass(&mut columns) }
        },
    )?;
    file.close().map_err(failed)?;
    Ok(summary)
}

fn properties(timeline: &Timeline) -> WriterProperties {
    let entry = |key: &str, value: &str| KeyValue::new(format!("syncline.{key}"), value.to_owned());
    let alignment = timeline.alignment;
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        // Rows are in order of time, so only the extremes of times let a reader skip a group.
        .set_statistics_enabled(EnabledStatistics::None)
        .set_key_value_metadata(Some(vec![
            entry("version", "1"),
            entry("unit", alignment.unit.name()),
            entry("reference", &timeline.inputs[alignment.reference].name),
        ]));
    for name in ["time", "error", "wall", "wall_ns", "raw"] {
        properties = properties
            .set_column_dictionary_enabled(name.into(), false)
            .set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk)
            .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
    }
    for name in ["fields", "stack", "text"] {
        properties = properties.set_column_dictionary_enabled(name.into(), false);
    }
    properties.build()
}

fn add_row(columns: &mut Group, timeline: &Timeline, entry: &Entry) {
    #[rustfmt::skip]
    let [
        time, error, wall, wall_ns, input, part, raw, machine, cpu, tid, pid, comm, thread_uncertain,
        system, event, fields, stack, decoded, text,
    ] = columns;
    let (record, kind, thread) = (entry.event.record, entry.kind(), entry.thread());
    let time_of_day = entry.wall().map(|wall| wall.0);
    time.number(entry.placed.map(|placed| placed.time.0));
    error.number(entry.placed.and_then(|placed| i64::try_from(placed.error?).ok()));
    wall.number(time_of_day.map(|nanoseconds| nanoseconds.div_euclid(1000)));
    wall_ns.number(time_of_day);
    input.text(Some(&timeline.inputs[entry.position.input].name));
    part.text(entry.source().about().part.as_deref());
    raw.number(record.stamp.map(|stamp| stamp.get()));
    machine.text(Some(&timeline.alignment.machines[entry.machine()].name));
    cpu.number(record.cpu);
    tid.number(thread.tid);
    pid.number(thread.process);
    comm.text(thread.comm.as_deref());
    thread_uncertain.number(Some(thread.uncertain));
    system.text(Some(kind.system.as_str()).filter(|name| !name.is_empty()));
    event.text(Some(&kind.name));
    push_fields_and_decoded(entry, &mut fields.text, &mut decoded.text);
    fields.end_text(true);
    decoded.end_text(true);
    let start = text.text.len();
    entry.source().write_text(entry.event, &mut text.text);
    if let Cow::Owned(valid) = String::from_utf8_lossy(&text.text[start..]) {
        text.text.splice(start.., valid.into_bytes());
    }
    text.end_text(true);
    let frames = entry.source().stack(entry.event);
    if !frames.is_empty() {
        push_stack(&frames, &mut stack.text);
    }
    stack.end_text(!frames.is_empty());
}

fn write_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    columns: &mut Group,
) -> Result<(), ParquetError> {
    let mut group = file.next_row_group()?;
    for column in columns {
        let mut writer = group.next_column()?.expect("the schema has as many columns");
        column.drain_into(writer.untyped())?;
        writer.close()?;
    }
    group.close().map(drop)
}

impl Column {
    fn number(&mut self, value: Option<impl Into<i64>>) {
        self.present.push(value.is_some().into());
        self.values.extend(value.map(Into::into));
    }

    fn text(&mut self, text: Option<&str>) {
        self.text.extend_from_slice(text.unwrap_or_default().as_bytes());
        self.end_text(text.is_some());
    }

    fn end_text(&mut self, is_present: bool) {
        self.number(is_present.then_some(self.text.len() as i64));
    }

    fn drain_into(&mut self, writer: &mut ColumnWriter) -> Result<(), ParquetError> {
        match writer {
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&self.values, Some(&self.present), None)?;
            }
            ColumnWriter::BoolColumnWriter(writer) => {
                let truths: Vec<bool> = self.values.iter().map(|&value| value != 0).collect();
                writer.write_batch(&truths, Some(&self.present), None)?;
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                let (mut ends, mut start) = (self.values.iter().map(|&end| end as usize), 0);
                for present in self.present.chunks(VALUES_PER_WRITE) {
                    let ends = ends.by_ref().take(present.iter().filter(|&&level| level == 1).count());
                    let ends: Vec<usize> = ends.map(|end| end - start).collect();
                    let length = ends.last().copied().unwrap_or(0);
                    let (all, mut from) = (ByteArray::from(&self.text[start..start + length]), 0);
                    let next = |&end: &usize| {
                        let text = all.slice(from, end - from);
                        from = end;
                        text
                    };
                    writer.write_batch(&ends.iter().map(next).collect::<Vec<_>>(), Some(present), None)?;
                    start += length;
                }
            }
            _ => unreachable!("the schema has no other type"),
        }
        self.present.clear();
        self.values.clear();
        self.text.clear();
        Ok(())
    }
}

/// Keeps the system's own error, such as a full disk.
fn system_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
