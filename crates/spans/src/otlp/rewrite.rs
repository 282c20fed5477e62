//! Writes a file of spans again, one request to a line, with other times. All else keeps its text.

use std::io::{self, Write};

use serde_json::json;
use serde_json::value::RawValue;
use syncline_clock::{Placed, Stamp};
use syncline_event::{Place, ReadError};

use super::span::{Span, stamp};
use super::walk::{Step, walk};
use crate::json::{Members, compact, text};
use crate::limits::VALUE_BYTES;
use crate::otlp_file::OtlpFile;
use crate::sorter::Timing;

/// The prefix of our own attributes. Those from an earlier export are out of date, and are replaced.
const PREFIX: &str = "syncline.";
const START_KEYS: [&str; 2] = ["startTimeUnixNano", "start_time_unix_nano"];
const OTHER_TIME_KEYS: [&str; 4] =
    ["endTimeUnixNano", "end_time_unix_nano", "timeUnixNano", "time_unix_nano"];

pub struct Correction<'a> {
    /// The Unix time of a stamp of the host with this index.
    pub place: &'a dyn Fn(usize, Stamp) -> Placed,
    /// Whether to write the span with this [serial number](crate::Spans::serial). `None` keeps every span, and
    /// what holds no spans too.
    pub keeps: Option<&'a dyn Fn(u64) -> bool>,
    /// The name of the machine whose clock the new times are on.
    pub reference: &'a str,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rewritten {
    /// The begins and the ends of the spans.
    pub events: u64,
    /// Spans with no bound.
    pub unbounded: u64,
    /// Requests with logs or metrics, which keep their times.
    pub other_signals: u64,
    /// Members that were too large to copy.
    pub left_out: u64,
}

#[derive(Debug)]
pub enum RewriteError {
    Read(ReadError),
    Write(io::Error),
}

impl OtlpFile {
    /// What was left out as damaged when the file was opened is left out here too.
    pub fn rewrite(&self, correction: &Correction, out: &mut dyn Write) -> Result<Rewritten, RewriteError> {
        let changed = || io::Error::other("the file changed while it was being read");
        let mut writer =
            Writer { out, pending: Vec::new(), open: Vec::new(), written: Vec::new(), failed: false };
        let (mut counts, mut host, mut serial) = (Rewritten::default(), None, 0);
        let walked = walk(&self.file, self.length, &mut |step| {
            match step {
                Step::EnterObject => writer.enter(None),
                Step::EnterArray(key) => writer.enter(Some(key)),
                Step::Leave => writer.leave(correction.keeps.is_none())?,
                Step::Abandon => writer.abandon()?,
                Step::Resource(resource) => host = self.hosts.get(&resource),
                Step::Member(_, None) => counts.left_out += 1,
                Step::Member(key, Some(value)) => {
                    counts.other_signals += u64::from(super::OTHER_SIGNALS.contains(&key));
                    push_key(key, &mut writer.pending);
                    compact(value.get(), &mut writer.pending);
                }
                Step::Span { span: Span { timing, .. }, stored, .. } => {
                    if correction.keeps.is_none_or(|keeps| keeps(serial)) {
                        let host = usize::from(*host.ok_or_else(changed)?);
                        let mut span = SpanWriter { correction, host, error: Some(0), shift: 0 };
                        span.write(stored, &mut writer.pending)?;
                        counts.events += if let Timing::Span { .. } = timing { 2 } else { 1 };
                        counts.unbounded += u64::from(span.error.is_none());
                        writer.flush()?;
                    }
                    serial += 1;
                }
            }
            if writer.pending.len() > 2 * VALUE_BYTES { writer.flush() } else { Ok(()) }
        });
        match walked.and_then(|_| if serial == self.spans { Ok(counts) } else { Err(changed()) }) {
            Err(error) if writer.failed => Err(RewriteError::Write(error)),
            result => {
                result.map_err(|error| RewriteError::Read(ReadError::new(&self.path, Place::File, error)))
            }
        }
    }
}

/// Buffers text until a span follows it. That lets it drop an object that ends up with no spans, and close a
/// damaged request after its last span.
struct Writer<'a> {
    out: &'a mut dyn Write,
    /// It begins with the last byte that was written, which tells whether a comma is due.
    pending: Vec<u8>,
    /// The closing bracket of each open object or array, and where in `pending` that begins, if it does.
    open: Vec<(u8, Option<usize>)>,
    /// The closing brackets that the written text lacks.
    written: Vec<u8>,
    failed: bool,
}

impl Writer<'_> {
    fn enter(&mut self, array_key: Option<&str>) {
        self.open.push((if array_key.is_some() { b']' } else { b'}' }, Some(self.pending.len())));
        match array_key {
            Some(key) => push_key(key, &mut self.pending),
            None => push_comma(&mut self.pending),
        }
        self.pending.push(if array_key.is_some() { b'[' } else { b'{' });
    }

    fn leave(&mut self, keeps_empty: bool) -> io::Result<()> {
        match self.open.pop() {
            Some((_, Some(start))) if !keeps_empty => self.pending.truncate(start),
            Some((bracket, _)) => {
                self.pending.push(bracket);
                if self.open.is_empty() {
                    self.pending.push(b'\n');
                    return self.flush();
                }
            }
            None => {}
        }
        Ok(())
    }

    fn abandon(&mut self) -> io::Result<()> {
        self.open.clear();
        if self.written.is_empty() {
            self.pending.clear();
            return Ok(());
        }
        self.pending.truncate(1);
        self.pending.extend(self.written.iter().rev().chain(b"\n"));
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.out.write_all(&self.pending[usize::from(!self.written.is_empty())..]);
        self.failed = result.is_err();
        self.written.clear();
        for (bracket, start) in &mut self.open {
            self.written.push(*bracket);
            *start = None;
        }
        self.pending.drain(..self.pending.len() - usize::from(!self.written.is_empty()));
        result
    }
}

fn push_comma(out: &mut Vec<u8>) {
    if !matches!(out.last(), None | Some(b'[' | b'{')) {
        out.push(b',');
    }
}

fn push_key(key: &str, out: &mut Vec<u8>) {
    push_comma(out);
    out.extend_from_slice(json!(key).to_string().as_bytes());
    out.push(b':');
}

fn items(array: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(array.get()).unwrap_or_default()
}

struct SpanWriter<'a> {
    correction: &'a Correction<'a>,
    host: usize,
    /// The largest of its times so far.
    error: Option<u64>,
    /// What was added to its start.
    shift: i64,
}

impl SpanWriter<'_> {
    fn write(&mut self, span: &RawValue, out: &mut Vec<u8>) -> io::Result<()> {
        let members = Members::of(span).unwrap_or_default();
        // The attributes hold the bound of every time, and can come before some of them.
        let (mut before, mut after, mut is_after) = (vec![b'{'], vec![b' '], false);
        for (key, value) in &members.0 {
            let text = if is_after { &mut after } else { &mut before };
            match &**key {
                "attributes" => is_after = true,
                "events" if value.get().starts_with('[') => self.write_events(value, text)?,
                _ => self.write_member(key, value, text)?,
            }
        }
        push_comma(out);
        out.append(&mut before);
        self.write_attributes(members.get("attributes"), out);
        out.extend_from_slice(&after[1..]);
        out.push(b'}');
        Ok(())
    }

    fn write_events(&mut self, events: &RawValue, out: &mut Vec<u8>) -> io::Result<()> {
        push_key("events", out);
        out.push(b'[');
        for event in items(events) {
            push_comma(out);
            out.push(b'{');
            for (key, value) in Members::of(event).unwrap_or_default().0 {
                self.write_member(&key, value, out)?;
            }
            out.push(b'}');
        }
        out.push(b']');
        Ok(())
    }

    fn write_member(&mut self, key: &str, value: &RawValue, out: &mut Vec<u8>) -> io::Result<()> {
        push_key(key, out);
        let is_start = START_KEYS.contains(&key);
        let Some(stamp) = stamp(value).filter(|_| is_start || OTHER_TIME_KEYS.contains(&key)) else {
            compact(value.get(), out);
            return Ok(());
        };
        let Placed { time, error } = (self.correction.place)(self.host, stamp);
        if time.0 <= 0 {
            return Err(io::Error::other("a span's corrected time is before 1970, which OTLP cannot hold"));
        }
        self.error = self.error.zip(error).map(|(a, b)| a.max(b));
        if is_start {
            self.shift = time.0 - stamp.get();
        }
        let quote = if value.get().starts_with('"') { "\"" } else { "" };
        write!(out, "{quote}{}{quote}", time.0)
    }

    fn write_attributes(&self, stored: Option<&RawValue>, out: &mut Vec<u8>) {
        push_key("attributes", out);
        out.push(b'[');
        for attribute in stored.map(items).unwrap_or_default() {
            let key = Members::of(attribute).and_then(|members| members.get("key"));
            if !key.is_some_and(|key| text(key.get()).starts_with(PREFIX)) {
                push_comma(out);
                compact(attribute.get(), out);
            }
        }
        let bound = match self.error {
            Some(error) => ("error_ns", json!({"intValue": error.min(i64::MAX as u64).to_string()})),
            None => ("unbounded", json!({"boolValue": true})),
        };
        let shift = ("shift_ns", json!({"intValue": self.shift.to_string()}));
        for (name, value) in [bound, shift, ("reference", json!({"stringValue": self.correction.reference}))]
        {
            push_comma(out);
            out.extend_from_slice(
                json!({"key": format!("{PREFIX}{name}"), "value": value}).to_string().as_bytes(),
            );
        }
        out.push(b']');
    }
}
