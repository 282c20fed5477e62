//! Traces are spelled out here with Perfetto's own field numbers, apart from the crate's messages.

mod clocks;
mod damage;
mod ftrace;
mod tracks;

use std::io::{Seek, Write};
use std::path::Path;

use prost::encoding::encode_varint;
use syncline_event::{Block, ReadError, Source};
use syncline_perfetto::Perfetto;

const WEB: &[u8] = include_bytes!("../fixtures/web.pftrace");
const BOOT: u64 = 6;

#[derive(Clone, Default)]
struct Message(Vec<u8>);

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Message {
    fn number(mut self, field: u64, value: u64) -> Self {
        encode_varint(field << 3, &mut self.0);
        encode_varint(value, &mut self.0);
        self
    }

    fn bytes(mut self, field: u64, value: impl AsRef<[u8]>) -> Self {
        encode_varint(field << 3 | 2, &mut self.0);
        encode_varint(value.as_ref().len() as u64, &mut self.0);
        self.0.extend(value.as_ref());
        self
    }

    fn packed(self, field: u64, values: &[u64]) -> Self {
        let mut bytes = Vec::new();
        values.iter().for_each(|&value| encode_varint(value, &mut bytes));
        self.bytes(field, bytes)
    }
}

fn number(field: u64, value: u64) -> Message {
    Message::default().number(field, value)
}

fn bytes(field: u64, value: impl AsRef<[u8]>) -> Message {
    Message::default().bytes(field, value)
}

fn trace(packets: impl IntoIterator<Item = Message>) -> Vec<u8> {
    packets.into_iter().fold(Message::default(), |trace, packet| trace.bytes(1, packet)).0
}

/// A packet of kernel events.
fn bundle(cpu: u64, content: Message) -> Message {
    bytes(1, content.number(1, cpu)).number(10, 2)
}

/// A bundle's field for one event.
fn event(stamp: u64, tid: u64, field: u64, message: Message) -> Message {
    bytes(2, number(1, stamp).number(2, tid).bytes(field, message))
}

fn joined(parts: impl IntoIterator<Item = Message>) -> Message {
    Message(parts.into_iter().flat_map(|part| part.0).collect())
}

/// A `ClockSnapshot`.
fn clocks(readings: &[(u64, u64)]) -> Message {
    joined(readings.iter().map(|&(id, value)| bytes(1, number(1, id).number(2, value))))
}

/// The tracing service's.
fn snapshot(readings: &[(u64, u64)]) -> Message {
    bytes(6, clocks(readings)).number(10, 1)
}

fn try_open(trace: &[u8]) -> Result<Vec<Perfetto>, ReadError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(trace).unwrap();
    file.rewind().unwrap();
    Perfetto::open(Path::new("test.pftrace"), file)
}

fn open(packets: impl IntoIterator<Item = Message>) -> Vec<Perfetto> {
    try_open(&trace(packets)).unwrap()
}

/// Each event as `stamp tid name text`, and each loss as `lost`.
fn lines(source: &dyn Source) -> Vec<String> {
    let (mut lines, mut block) = (Vec::new(), Block::default());
    for index in 0..source.block_count() {
        source.read_block(index, &mut block).unwrap();
        let first = lines.len();
        for event in block.events() {
            let mut text = Vec::new();
            source.write_text(event, &mut text);
            let (stamp, tid) =
                (event.record.stamp.unwrap().get(), event.record.tid.map_or("?".into(), |it| it.to_string()));
            let line =
                format!("{stamp} {tid} {} {}", source.kind(event).name, String::from_utf8_lossy(&text));
            lines.push(line.trim_end().into());
        }
        block.losses.iter().rev().for_each(|loss| lines.insert(first + loss.position, "lost".into()));
    }
    lines
}

/// Each edge as `side name`, with a `#` if it has an id.
fn edges(source: &dyn Source) -> Vec<String> {
    let mut block = Block::default();
    source.read_block(0, &mut block).unwrap();
    let edges = block.events().filter_map(|event| source.span_edge(event));
    edges.map(|edge| format!("{:?} {}{}", edge.side, edge.name, edge.id.map_or("", |_| "#"))).collect()
}
