//! The sections that a trace.dat of version 7 consists of.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;

use syncline_tracepoint::{Malformed, Scanner};

pub(super) type FileScanner<'a> = Scanner<BufReader<&'a File>>;

/// The header of a section of version 7.
pub(super) struct Section {
    pub id: u16,
    pub compressed: bool,
    pub body: Range<u64>,
}

impl Section {
    pub fn read(scanner: &mut FileScanner, offset: u64, what: &str) -> Result<Self, Malformed> {
        scanner.seek(offset, what)?;
        let id = scanner.number(2, what)? as u16;
        let compressed = scanner.number(2, what)? & 1 == 1;
        scanner.number(4, what)?;
        let size = scanner.number(8, what)?;
        Ok(Self { id, compressed, body: scanner.position()..scanner.position().saturating_add(size) })
    }
}
