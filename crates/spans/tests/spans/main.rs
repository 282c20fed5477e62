//! Files are written as text, opened, and read back.

mod chrome;
mod detect;
mod otlp;
mod rewrite;

use std::fs::File;
use std::io::Write;

use serde_json::{Map, Value, json};
use syncline_event::{Block, Side, Source, SpanId, SpanRole, Tid};
use syncline_spans::{Spans, open_chrome, open_otlp};

fn file(bytes: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn chrome(bytes: impl AsRef<[u8]>) -> Spans {
    open_chrome("trace.json".as_ref(), file(bytes)).unwrap().remove(0)
}

fn otlp(bytes: impl AsRef<[u8]>) -> Vec<Spans> {
    open_otlp("spans.jsonl".as_ref(), file(bytes)).unwrap()
}

/// All that a source tells of an event.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    stream: u32,
    stamp: i64,
    kind: String,
    tid: Option<Tid>,
    comm: Option<String>,
    text: String,
    fields: Value,
    edge: Option<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Edge {
    side: Side,
    id: Option<SpanId>,
    parent: Option<SpanId>,
    role: SpanRole,
    failed: bool,
}

fn events(source: &Spans) -> Vec<Seen> {
    let (mut seen, mut block) = (Vec::new(), Block::default());
    for index in 0..source.block_count() {
        source.read_block(index, &mut block).unwrap();
        for event in block.events() {
            let (mut text, mut fields, kind) = (Vec::new(), Map::new(), source.kind(event));
            source.write_text(event, &mut text);
            source.visit_fields(event, &mut |name, value| {
                assert_eq!(source.field(event, kind.field_index(name).unwrap()), value);
                assert_eq!(fields.insert(name.into(), json!(value)), None);
            });
            let edge = source.span_edge(event).map(|it| {
                assert_eq!(it.name, fields.get("name").and_then(Value::as_str).unwrap_or(""));
                Edge { side: it.side, id: it.id, parent: it.parent, role: it.role, failed: it.failed }
            });
            seen.push(Seen {
                stream: block.stream,
                stamp: event.record.stamp.unwrap().get(),
                kind: kind.name.clone(),
                tid: event.record.tid,
                comm: source.comm(event).map(String::from),
                text: String::from_utf8(text).unwrap(),
                fields: fields.into(),
                edge,
            });
        }
    }
    seen
}

fn stamps(source: &Spans) -> Vec<i64> {
    events(source).iter().map(|event| event.stamp).collect()
}

fn notices(source: &Spans) -> String {
    source.about().notices.join(" ")
}

/// The text as editors and shells save it.
fn saved_forms(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        format!("\n \n{}\n\n", text.replace('\n', "\n\n")).into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
    ]
}

const EPOCH: i64 = 1_800_000_000_000_000_000;

/// OTLP's attributes, from an object of strings and whole numbers.
fn attributes(plain: &Value) -> Value {
    let typed = |value: &Value| match value {
        Value::Number(number) => json!({"intValue": number.to_string()}),
        text => json!({"stringValue": text}),
    };
    plain.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": typed(value)})).collect()
}

/// A span of trace 1 that begins at `1001 * number` after the [`EPOCH`] and takes 77 ns, unless `members` differ.
fn span(number: i64, members: Value) -> Value {
    let start = EPOCH + 1001 * number;
    let mut span = json!({
        "traceId": format!("{:032x}", 1),
        "spanId": format!("{number:016x}"),
        "name": "pay",
        "startTimeUnixNano": start.to_string(),
        "endTimeUnixNano": (start + 77).to_string(),
    });
    span.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    span
}

/// One line of a file.
fn request(resource: Value, spans: &[Value]) -> String {
    let resource =
        json!({"resource": {"attributes": attributes(&resource)}, "scopeSpans": [{"spans": spans}]});
    format!("{}\n", json!({"resourceSpans": [resource]}))
}
