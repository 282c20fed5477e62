//! An opened clock log, as a source of events.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use syncline_event::{About, Block, Event, EventKind, Place, ReadError, Record, Source, Value, read_at};

use crate::entry::{Entry, KINDS};

/// Each entry is an event on `CLOCK_MONOTONIC`, stamped with the end of its span.
pub struct ClockLog {
    pub(crate) about: About,
    pub(crate) path: PathBuf,
    pub(crate) file: File,
    pub(crate) blocks: Vec<Range<u64>>,
}

/// Every kind has a last field for the length of its span.
const WITHIN: &str = "within";

pub fn kinds() -> Vec<EventKind> {
    let kind = |&(name, values): &(&str, &[&str])| EventKind {
        system: String::new(),
        name: name.to_owned(),
        fields: values.iter().chain([&WITHIN]).map(|&name| name.to_owned()).collect(),
    };
    KINDS.iter().map(kind).collect()
}

fn parse(line: &[u8]) -> Option<Entry> {
    Entry::parse(str::from_utf8(line).ok()?)
}

impl Source for ClockLog {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let Range { start, end } = self.blocks[index];
        block.reset(0);
        block.bytes.resize((end - start) as usize, 0);
        read_at(&self.file, &mut block.bytes, start)
            .map_err(|error| ReadError::new(&self.path, Place::Byte(start), error))?;
        let mut offset = 0;
        for line in block.bytes.split_inclusive(|&byte| byte == b'\n') {
            let payload = offset..offset + line.len() as u32;
            offset = payload.end;
            if let Some(Entry { to, fact, .. }) = parse(line) {
                block.records.push(Record {
                    stamp: Some(to),
                    kind: fact.kind(),
                    cpu: None,
                    tid: None,
                    payload,
                });
            }
        }
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        match parse(event.payload()) {
            Some(entry) if index + 1 == self.kind(event).fields.len() => {
                Value::Signed(entry.to.get() - entry.from.get())
            }
            entry => entry.and_then(|entry| entry.fact.value(index)).unwrap_or(Value::Null),
        }
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        let Some(Entry { from, to, fact }) = parse(event.payload()) else { return };
        // Writing to a vector cannot fail.
        for (name, word) in fact.words() {
            _ = write!(out, "{name}={word} ");
        }
        _ = write!(out, "{WITHIN}={}", to.get() - from.get());
    }
}
