//! Slices that a program writes to ftrace's `trace_marker`, as Android's atrace does.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use syncline_event::{EventKind, Side, SpanEdge, SpanId};

use crate::row::{self, Cell};

/// `B|PID|NAME` and `E` on one thread, or `S|PID|NAME|COOKIE` and the same with `F` on any.
pub fn edge<'a>(kind: &EventKind, row: &'a [u8]) -> Option<SpanEdge<'a>> {
    let buffer = (kind.name == "print").then(|| kind.field_index("buf"))??;
    let Cell::Text([phase, rest @ ..]) = row::cell(row, buffer)? else { return None };
    let mut parts = rest.splitn(3, |&byte| byte == b'|');
    let (gap, process, name) = (parts.next()?, parts.next().unwrap_or_default(), parts.next());
    (gap.is_empty() && process.iter().all(u8::is_ascii_digit)).then_some(())?;
    let (name, id) = match phase {
        b'B' => (name?, None),
        b'E' => (&[][..], None),
        b'S' | b'F' => {
            let name = name?.rsplitn(2, |&byte| byte == b'|').nth(1)?;
            (name, Some(SpanId { trace: 0, span: FxBuildHasher.hash_one(rest) }))
        }
        _ => return None,
    };
    let side = if matches!(phase, b'B' | b'S') { Side::Begin } else { Side::End };
    Some(SpanEdge::of_slice(side, String::from_utf8_lossy(name), id))
}
