//! Events as lines, formatted on every core and written in order.

mod clock;
mod columns;
mod interleave;
mod json;
mod text;
mod turns;
mod write;

use interleave::Lines;
pub use json::{JsonLines, escape_json_controls, push_fields, push_fields_and_decoded, push_stack};
pub use text::{TextLines, TimeStyle};

use crate::Entry;

/// A way to print events.
pub trait LineFormat: Sync {
    /// Appends a line for each of `entries`, which are all of one input.
    fn append<'a>(&self, entries: impl Iterator<Item = Entry<'a>>, out: &mut Lines);
}

/// Whether every byte is printable ASCII. Pieces of a fixed size, with no early exit, are vectorised.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    let all = |bytes: &[u8]| bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    match bytes.last_chunk::<16>() {
        Some(last) => all(last) && bytes.as_chunks::<16>().0.iter().all(|piece| all(piece)),
        None => all(bytes),
    }
}
