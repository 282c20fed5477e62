//! One pass over the records in a range of a file.

use std::ops::Range;

use syncline_event::ReadError;
use syncline_tracepoint::ByteOrder;

use crate::header::DataFile;
use crate::record::{HEADER_BYTES, RawRecord};

/// Holds several of the largest records, and stays in the CPU's cache.
const BUFFER_BYTES: u64 = 256 << 10;

/// How a walk ended.
pub enum End {
    Whole,
    /// The range ends inside the record at this offset.
    Cut(u64),
    /// The record at this offset has an impossible size, so the next cannot be found.
    Damaged(u64),
}

/// Calls `visit` with each record and its offset.
pub fn walk(
    data: &DataFile,
    range: Range<u64>,
    order: ByteOrder,
    mut visit: impl FnMut(u64, RawRecord) -> Result<(), ReadError>,
) -> Result<End, ReadError> {
    let mut buffer = Vec::new();
    let mut next = range.start;
    while next < range.end {
        let start = next;
        buffer.resize(BUFFER_BYTES.min(range.end - start) as usize, 0);
        data.read_into(start, &mut buffer)?;
        let rest = |next: u64| buffer.get(usize::try_from(next - start).ok()?..);
        while let Some(record) = rest(next).and_then(|rest| RawRecord::first(rest, order)) {
            let end = (next + record.size() as u64).saturating_add(record.trailing_bytes());
            if end > range.end {
                return Ok(End::Cut(next));
            }
            visit(next, record)?;
            next = end;
        }
        if next == start {
            let too_small = RawRecord::claimed_size(&buffer, order).is_some_and(|size| size < HEADER_BYTES);
            return Ok(if too_small { End::Damaged(next) } else { End::Cut(next) });
        }
    }
    Ok(End::Whole)
}
