//! Telling the two formats from each other and from logs in JSON, by the keys of the outermost object.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;

use crate::json::{Cursor, Fault, Items, Members};
use crate::otlp::{OTHER_SIGNALS, RESOURCE_SPANS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detected {
    Otlp,
    Chrome,
    /// More of the file would tell, up to [`PREAMBLE_BYTES`](crate::limits::PREAMBLE_BYTES).
    Undecided,
    Neither,
}

/// What the start of a file says that it is.
pub fn detect(head: &[u8]) -> Detected {
    let mut text = Vec::new();
    if DecodeReaderBytes::new(head).read_to_end(&mut text).is_err() {
        return Detected::Neither;
    }
    match outermost(&mut Cursor::of_bytes(text)) {
        Ok(detected) => detected,
        Err(Fault::Cut) => Detected::Undecided,
        Err(_) => Detected::Neither,
    }
}

fn outermost(cursor: &mut Cursor) -> Result<Detected, Fault> {
    if cursor.eat(b'[')? {
        return first_item(cursor);
    }
    cursor.expect(b'{')?;
    let mut members = Items::default();
    while let Some(key) = members.next_key(cursor)? {
        match (key.as_str(), cursor.peek()?) {
            ("traceEvents", b'[') => return Ok(Detected::Chrome),
            (key, b'[') if RESOURCE_SPANS.contains(&key) => return Ok(Detected::Otlp),
            (key, b'[') if OTHER_SIGNALS.contains(&key) => {
                let has_spans = cursor.find(b"\"resourceSpans\"")?;
                return Ok(if has_spans { Detected::Otlp } else { Detected::Undecided });
            }
            _ => cursor.skip()?,
        }
    }
    Ok(Detected::Neither)
}

fn first_item(cursor: &mut Cursor) -> Result<Detected, Fault> {
    let mut items = Items::default();
    while items.next(cursor, b']')? {
        let start = cursor.offset();
        cursor.expect(b'{')?;
        if Items::default().next_key(cursor)?.is_some_and(|key| RESOURCE_SPANS.contains(&&*key)) {
            return Ok(Detected::Otlp);
        }
        cursor.seek(start)?;
        let event: Members = cursor.parse()?;
        if !event.0.is_empty() {
            let has_phase =
                event.get("ph").is_some_and(|phase| matches!(phase.get().as_bytes(), [b'"', _, b'"']));
            let is_event = has_phase && event.get("ts").or(event.get("pid")).is_some();
            return Ok(if is_event { Detected::Chrome } else { Detected::Neither });
        }
    }
    Ok(Detected::Neither)
}
