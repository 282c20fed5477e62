//! A sample's fields and call chain in `perf script`'s text, as a perf.data would give them.

use std::io::Write;

use syncline_event::{Frame, Value};

use super::columns::{Columns, unsigned};

pub(super) const FIELDS: [&str; 4] = ["ip", "function", "module", "period"];

/// `address [function[+offset]] [(module)]`.
fn frame(line: &[u8]) -> Option<Frame<'_>> {
    let mut columns = Columns(line);
    let address = unsigned(columns.word(), 16)?;
    let rest = columns.0.trim_ascii_end();
    // A function's name may end in its arguments, and a module's in ` (deleted)`.
    let starts = memchr::memmem::rfind_iter(rest, b" (").filter(|_| rest.ends_with(b")"));
    let start = starts.into_iter().find(|&start| !rest[start..].starts_with(b" (deleted)"));
    let (function, module) =
        start.map_or((rest, &b""[..]), |start| (&rest[..start], &rest[start + 2..rest.len() - 1]));
    let function = &function[..memchr::memmem::rfind(function, b"+0x").unwrap_or(function.len())];
    let known =
        |name| str::from_utf8(name).ok().map(str::trim).filter(|name| !matches!(*name, "" | "[unknown]"));
    Some(Frame { address, function: known(function), module: known(module), module_offset: None })
}

/// A frame that has lost its indentation is known by its module.
pub(super) fn is_frame(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b")") && frame(line).is_some()
}

/// The frames on the lines after the event's own.
pub(super) fn call_chain(text: &[u8]) -> impl Iterator<Item = Frame<'_>> {
    text.split(|&byte| byte == b'\n').skip(1).filter_map(frame)
}

/// The period, and the text that says where the sample was taken: on its own line, or as the first frame.
fn period_and_place(text: &[u8]) -> (Option<u64>, &[u8]) {
    let mut lines = text.split(|&byte| byte == b'\n');
    let (period, _, rest) = period_and_name(lines.next().unwrap_or_default());
    let place = [rest].into_iter().chain(lines).map(<[u8]>::trim_ascii).find(|place| !place.is_empty());
    (period, place.unwrap_or_default())
}

/// `index` is into [`FIELDS`].
pub(super) fn field(text: &[u8], index: usize) -> Option<Value<'_>> {
    let (period, place) = period_and_place(text);
    // With `perf record -d` the address of the data comes first.
    let mut after_first = Columns(place);
    let has_two_addresses = unsigned(after_first.word(), 16).is_some()
        && frame(after_first.0)
            .is_some_and(|frame| frame.function.is_some() || after_first.0.starts_with(b"  "));
    let frame = frame(if has_two_addresses { after_first.0 } else { place });
    match *FIELDS.get(index)? {
        "ip" => Some(Value::Unsigned(frame?.address)),
        "function" => Some(Value::Text(frame?.function?.into())),
        "module" => Some(Value::Text(frame?.module?.into())),
        _ => period.map(Value::Unsigned),
    }
}

pub(super) fn write_text(text: &[u8], out: &mut Vec<u8>) {
    let (period, place) = period_and_place(text);
    out.extend_from_slice(place);
    if let Some(period) = period {
        write!(out, "{}period={period}", if place.is_empty() { "" } else { " " })
            .expect("a vector takes any write");
    }
}

/// A sample's period and its event's name, each if it is printed, and the text after them.
pub(super) fn period_and_name(body: &[u8]) -> (Option<u64>, Option<&[u8]>, &[u8]) {
    let mut columns = Columns(body);
    let first = columns.word();
    if let Some(name) = first.strip_suffix(b":") {
        return (None, Some(name), columns.0);
    }
    match (unsigned(first, 10), columns.word().strip_suffix(b":")) {
        (period @ Some(_), name @ Some(_)) => (period, name, columns.0),
        _ => (None, None, body),
    }
}
