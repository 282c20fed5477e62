//! One JSON object per event.

use std::io::Write;

use jiff::tz::TimeZone;
use serde_json::json;
use syncline_event::digits::{push_signed, push_unsigned};
use syncline_event::text::{lossy, printable};
use syncline_event::{Frame, Value};

use super::clock::Calendar;
use super::{BlockEvents, Formatter, LineFormat, Lines, is_plain};
use crate::{Entry, FieldCache, Timeline};

pub struct JsonLines {
    /// For each input, the members that all of its events share.
    shared: Vec<String>,
    stacks: bool,
}

impl JsonLines {
    /// With `stacks`, a sample that has a call chain gets the key `stack`.
    pub fn new(timeline: &Timeline, stacks: bool) -> Self {
        let shared = timeline.inputs.iter().zip(&timeline.alignment.inputs).map(|(input, aligned)| {
            let machine = &timeline.alignment.machines[aligned.machine].name;
            let part = input.about().part.as_ref().map(|part| format!(r#","part":{}"#, json!(part)));
            format!(
                r#","input":{}{},"machine":{}"#,
                json!(input.name),
                part.unwrap_or_default(),
                json!(machine)
            )
        });
        Self { shared: shared.collect(), stacks }
    }
}

struct JsonFormatter<'a> {
    format: &'a JsonLines,
    calendar: Calendar<'a>,
    /// The members from `event` to `text`.
    contents: FieldCache,
    scratch: Vec<u8>,
}

impl JsonFormatter<'_> {
    fn push_object(&mut self, entry: &Entry, out: &mut Vec<u8>) {
        let (source, record, thread) = (entry.source(), entry.event.record, entry.thread());
        push_member(out, r#"{"time":"#, entry.placed.map(|placed| placed.time.0));
        push_member(out, r#","error":"#, entry.placed.and_then(|placed| placed.error));
        match entry.time_of_day() {
            Some(wall) => {
                out.extend_from_slice(br#","wall":""#);
                self.calendar.push(out, wall);
                out.push(b'"');
            }
            None => out.extend_from_slice(br#","wall":null"#),
        }
        out.extend_from_slice(self.format.shared[entry.position.input].as_bytes());
        push_member(out, r#","raw":"#, record.stamp.map(|stamp| stamp.get()));
        push_member(out, r#","cpu":"#, record.cpu);
        push_member(out, r#","tid":"#, thread.tid);
        push_member(out, r#","pid":"#, thread.process);
        out.extend_from_slice(br#","comm":"#);
        push_json(out, &thread.comm);
        if thread.uncertain {
            out.extend_from_slice(br#","thread_uncertain":true"#);
        }
        self.contents.append(entry, out, |out| push_contents(entry, &mut self.scratch, out));
        let frames = if self.format.stacks { source.stack(entry.event) } else { Vec::new() };
        if !frames.is_empty() {
            out.extend_from_slice(br#","stack":"#);
            push_stack(&frames, out);
        }
        out.push(b'}');
    }
}

fn push_contents(entry: &Entry, scratch: &mut Vec<u8>, out: &mut Vec<u8>) {
    out.extend_from_slice(br#","event":"#);
    push_json(out, &entry.kind().name);
    out.extend_from_slice(br#","fields":"#);
    scratch.clear();
    push_fields_and_decoded(entry, out, scratch);
    out.extend_from_slice(br#","decoded":"#);
    out.append(scratch);
    out.extend_from_slice(br#","text":"#);
    entry.source().write_text(entry.event, scratch);
    push_json(out, &lossy(scratch));
}

impl LineFormat for JsonLines {
    fn formatter(&self) -> Box<dyn Formatter + '_> {
        static UTC: TimeZone = TimeZone::UTC;
        let calendar = Calendar::new(Some(&UTC));
        Box::new(JsonFormatter {
            format: self,
            calendar,
            contents: FieldCache::default(),
            scratch: Vec::new(),
        })
    }
}

impl Formatter for JsonFormatter<'_> {
    fn append(&mut self, events: BlockEvents<'_>, out: &mut Lines) {
        for entry in events.entries() {
            let start = out.text.len();
            self.push_object(&entry, &mut out.text);
            escape_json_controls(&mut out.text, start);
            out.end_line();
        }
    }
}

/// Appends two JSON objects: the event's fields, and the names that its text shows in place of their numbers.
pub fn push_fields_and_decoded(entry: &Entry, fields: &mut Vec<u8>, decoded: &mut Vec<u8>) {
    let source = entry.source();
    fields.push(b'{');
    decoded.push(b'{');
    source.visit_fields(entry.event, &mut |name, value: Value| {
        push_key(fields, name);
        match value {
            Value::Signed(number) => push_signed(fields, number),
            Value::Unsigned(number) => push_unsigned(fields, number),
            _ => push_json(fields, &value),
        }
        if let Value::Labelled { label, .. } = &value {
            push_key(decoded, name);
            push_json(decoded, label);
        }
    });
    for (index, name) in entry.kind().fields.iter().enumerate() {
        if let Some(label) = entry.decoded(index) {
            push_key(decoded, name);
            push_json(decoded, &label);
        }
    }
    fields.push(b'}');
    decoded.push(b'}');
}

/// Starts a member of the object that `out` ends inside.
#[inline]
fn push_key(out: &mut Vec<u8>, name: &str) {
    if out.last() != Some(&b'{') {
        out.push(b',');
    }
    push_json(out, name);
    out.push(b':');
}

/// Appends a call chain as a JSON array.
pub fn push_stack(frames: &[Frame], out: &mut Vec<u8>) {
    let frames = frames.iter().map(|frame| {
        json!({"address": frame.address, "function": frame.function, "module": frame.module, "offset": frame.module_offset})
    });
    push_json(out, &frames.collect::<Vec<_>>());
}

#[inline]
fn push_member(out: &mut Vec<u8>, key: &str, number: Option<impl itoa::Integer>) {
    out.extend_from_slice(key.as_bytes());
    match number {
        Some(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        None => out.extend_from_slice(b"null"),
    }
}

#[inline]
fn push_json(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("every key is a string, and a vector takes any write");
}

/// Spells out, in the JSON from `start` on, what JSON allows in a string though it can steer a terminal.
pub fn escape_json_controls(json: &mut Vec<u8>, start: usize) {
    if is_plain(&json[start..]) {
        return;
    }
    for character in String::from_utf8_lossy(&json.split_off(start)).chars() {
        let mut buffer = [0; 4];
        let text = &*character.encode_utf8(&mut buffer);
        if character > '~' && printable(text) != text {
            write!(json, "\\u{:04x}", u32::from(character)).expect("a vector takes any write");
        } else {
            json.extend_from_slice(text.as_bytes());
        }
    }
}
