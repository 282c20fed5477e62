//! Stops a small file from using much memory or disk.

use crate::fault::{Fault, Result, too_large};
use crate::limits;

#[derive(Default)]
pub struct Budget {
    pub file_bytes_read: u64,
    expanded: u64,
    kept: usize,
}

impl Budget {
    /// The memory that a table entry takes, in addition to its strings.
    const ENTRY_BYTES: usize = 128;

    /// Counts bytes that were unpacked or decoded.
    pub fn expand(&mut self, bytes: usize) -> Result {
        self.expanded += bytes as u64;
        if self.expanded
            > limits::EXPANSION_ALLOWANCE + self.file_bytes_read.saturating_mul(limits::EXPANSION)
        {
            return Err(Fault::Refused(format!(
                "it unpacks to more than {} times its size",
                limits::EXPANSION
            )));
        }
        Ok(())
    }

    /// Counts an entry of a table, and returns what to [`release`](Self::release) for it.
    pub fn keep(&mut self, bytes: usize) -> Result<usize> {
        self.kept += bytes + Self::ENTRY_BYTES;
        if self.kept > limits::TABLE_BYTES {
            return too_large("the memory for its names, tracks and threads", limits::TABLE_BYTES);
        }
        Ok(bytes + Self::ENTRY_BYTES)
    }

    pub fn check_event_size(bytes: usize) -> Result {
        if bytes > limits::EVENT_BYTES { too_large("an event", limits::EVENT_BYTES) } else { Ok(()) }
    }

    pub fn release(&mut self, kept: usize) {
        self.kept -= kept;
    }
}
