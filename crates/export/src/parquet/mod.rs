//! Parquet, with a row for each event.
//!
//! The parquet crate is used only to test this. It takes a value at a time, would hash the text of every row
//! to build the dictionaries that [`Rows`] nearly has, and with its dependencies is slow to compile.

mod chunk;
mod encoding;
mod metadata;
mod thrift;

use std::io::{self, Write};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use syncline_timeline::{Batch, BatchSize, Error, Selection, Timeline};

use crate::background_writer::BackgroundWriter;
use crate::{Column, Rows, Summary};
use metadata::{ColumnSchema, MAGIC, RowGroup, ValueType, footer};

/// A row group ends with the batch that takes it past either of these.
const GROUP_ROWS: usize = 64 << 10;
const GROUP_TEXT_BYTES: usize = 16 << 20;

/// Writes the selected events in the order, and with the values, that `report` gives them.
pub fn write_parquet(
    timeline: &Timeline,
    selection: &Selection,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    write(timeline, selection, &mut out)
}

fn write(timeline: &Timeline, selection: &Selection, out: &mut (dyn Write + Send)) -> Result<Summary, Error> {
    let mut file = FileWriter::start(out, schema(timeline)).map_err(Error::Write)?;
    let add_group = |group: &mut Vec<Rows>| file.add_group(&std::mem::take(group));
    let events = BackgroundWriter::run(add_group, |writer| {
        let (mut group, mut rows, mut text_bytes) = (Vec::new(), 0, 0);
        let to_rows = || |batch: &Batch| Rows::of(timeline, batch);
        let events = timeline.map_batches(selection, u64::MAX, BatchSize::Large, to_rows, |more| {
            (rows, text_bytes) = (rows + more.len(), text_bytes + more.text_bytes());
            group.push(more);
            if rows >= GROUP_ROWS || text_bytes >= GROUP_TEXT_BYTES {
                writer.pass(&mut group)?;
                (rows, text_bytes) = (0, 0);
            }
            Ok(())
        })?;
        if rows > 0 {
            writer.pass(&mut group)?;
        }
        Ok(events)
    })?;
    let properties = [
        ("syncline.version", "1"),
        ("syncline.unit", timeline.alignment.unit.name()),
        ("syncline.reference", &timeline.inputs[timeline.alignment.reference].name),
    ];
    file.finish(&properties).map_err(Error::Write)?;
    Ok(Summary { events, notices: Vec::new() })
}

fn schema(timeline: &Timeline) -> Vec<ColumnSchema> {
    let empty = Rows::empty(timeline);
    let value_type = |name| match (name, empty.column(name)) {
        // Spark reads no timestamps in nanoseconds, and DuckDB rounds those with a zone. So `wall_ns` is an integer.
        ("wall", _) => ValueType::Timestamp,
        ("fields" | "stack" | "decoded", _) => ValueType::Json,
        (_, Some(Column::Times(_) | Column::Integers(_))) => ValueType::Int64,
        (_, Some(Column::Booleans(_))) => ValueType::Boolean,
        _ => ValueType::String,
    };
    Rows::COLUMNS.iter().map(|&name| ColumnSchema { name, value_type: value_type(name) }).collect()
}

struct FileWriter<'a> {
    out: &'a mut (dyn Write + Send),
    length: u64,
    columns: Vec<ColumnSchema>,
    groups: Vec<RowGroup>,
    /// The writing thread is in no pool. rayon's global one would outlive the export, and be dead after a `fork`.
    encoders: ThreadPool,
}

impl<'a> FileWriter<'a> {
    fn start(out: &'a mut (dyn Write + Send), columns: Vec<ColumnSchema>) -> io::Result<Self> {
        out.write_all(MAGIC)?;
        let encoders = ThreadPoolBuilder::new().build().map_err(io::Error::other)?;
        Ok(Self { out, length: MAGIC.len() as u64, columns, groups: Vec::new(), encoders })
    }

    fn add_group(&mut self, group: &[Rows]) -> io::Result<()> {
        let encoded = self.columns.par_iter().with_max_len(1).map(|column| chunk::encode(group, column.name));
        let encoded: Vec<_> = self.encoders.install(|| encoded.collect());
        let mut chunks = Vec::new();
        for chunk in encoded {
            let (bytes, metadata) = chunk?;
            self.out.write_all(&bytes)?;
            chunks.push((self.length, metadata));
            self.length += bytes.len() as u64;
        }
        self.groups.push(RowGroup { rows: group.iter().map(Rows::len).sum(), chunks });
        Ok(())
    }

    fn finish(self, properties: &[(&str, &str)]) -> io::Result<()> {
        self.out.write_all(&footer(&self.columns, &self.groups, properties))?;
        self.out.flush()
    }
}
