//! Where a trace.dat keeps the events of one ftrace instance.

use std::ops::Range;

use super::compression::Compression;

/// One ftrace instance.
#[derive(Clone, Debug)]
pub(super) struct Buffer {
    /// Empty for the top instance.
    pub name: String,
    pub clock: Option<String>,
    pub page_bytes: u64,
    pub compression: Compression,
    /// Each CPU's number, and where its data claims to be.
    pub cpus: Vec<(u32, Range<u64>)>,
}

impl Buffer {
    /// What a message adds to say where something is. Nothing for the top instance.
    pub fn mention(&self) -> String {
        if self.name.is_empty() { String::new() } else { format!(" in buffer {}", self.name) }
    }
}
