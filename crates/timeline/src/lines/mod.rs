//! Events as lines, formatted on every core and written in order.

mod clock;
mod columns;
mod interleave;
mod json;
mod text;
mod write;

use interleave::{BlockEvents, Lines};
pub use json::{JsonLines, escape_json_controls, push_fields_and_decoded, push_stack};
pub use text::{TextLines, TimeStyle};

/// A way to print events.
pub trait LineFormat: Sync {
    /// Each thread that prints gets its own.
    fn formatter(&self) -> Box<dyn Formatter + '_>;
}

/// Prints events, and remembers what it can use again.
pub trait Formatter {
    /// Appends a line for each event.
    fn append(&mut self, events: BlockEvents<'_>, out: &mut Lines);
}

/// Whether every byte is printable ASCII. Pieces of a fixed size, with no early exit, are vectorised.
#[inline(always)]
fn is_plain(bytes: &[u8]) -> bool {
    let all = |bytes: &[u8]| bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    match bytes.last_chunk::<16>() {
        Some(last) => bytes.as_chunks::<16>().0.iter().all(|piece| all(piece)) && all(last),
        None => all(bytes),
    }
}
