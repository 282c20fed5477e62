//! Logs are written out here as their tools print them, and read back.

mod calendar;
mod choice;
mod damage;
mod instants;
mod neighbours;
mod numbers;
mod records;
mod saved;
mod spellings;
mod staleness;
mod structured;
mod tables;
mod writers;

use std::io::Write;

use jiff::Timestamp;
use syncline_event::{About, Block, ReadError, Source};
use syncline_log::{Log, Options};

#[derive(Clone, Debug, PartialEq)]
struct Line {
    raw: i64,
    tid: Option<i32>,
    comm: Option<String>,
    fields: serde_json::Value,
    text: String,
}

fn open(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Log, ReadError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    Log::open("app.log".as_ref(), file, options)
}

/// Reads the blocks last to first, since none may depend on an earlier read.
fn lines_of(log: &Log) -> Vec<Line> {
    let (mut lines, mut block) = (Vec::new(), Block::default());
    for index in (0..log.block_count()).rev() {
        log.read_block(index, &mut block).unwrap();
        for event in (0..block.records.len()).rev().map(|index| block.event(index)) {
            let (mut fields, mut text) = (serde_json::Map::new(), Vec::new());
            log.visit_fields(event, &mut |name, value| {
                assert_eq!(log.field(event, log.kind(event).field_index(name).unwrap()), value, "{name}");
                fields.insert(name.into(), serde_json::to_value(value).unwrap());
            });
            log.write_text(event, &mut text);
            lines.push(Line {
                raw: event.record.stamp.unwrap().get(),
                tid: event.record.tid,
                comm: log.comm(event).map(String::from),
                fields: fields.into(),
                text: String::from_utf8_lossy(&text).into(),
            });
        }
    }
    lines.reverse();
    lines
}

fn read(bytes: impl AsRef<[u8]>) -> (About, Vec<Line>) {
    let log = open(bytes, &Options::default()).unwrap();
    (log.about().clone(), lines_of(&log))
}

/// The raw stamps as dates in UTC, without the `Z`.
fn times(lines: &[Line]) -> Vec<String> {
    let show =
        |line: &Line| Timestamp::from_nanosecond(line.raw.into()).unwrap().to_string().replace('Z', "");
    lines.iter().map(show).collect()
}
