//! Cutting a file into units: lines, or the entries of a journal that take several lines.

use std::fs::File;
use std::io;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memmem};
use syncline_event::read_at;

use crate::members::export_field;
use crate::{limits, table};

const READ_BYTES: usize = 256 << 10;
pub const ESCAPE: u8 = 0x1b;
/// Text that was pasted from a page has these for spaces, and Java puts the narrow one before AM and PM.
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Lines,
    /// The journal's export format: fields, and then an empty line.
    Export,
    /// JSON objects whose braces have lines to themselves.
    Pretty,
    /// A table's rows, with this delimiter.
    Rows(u8),
}

pub struct Unit<'a> {
    /// Without its line ending and, unless it is an exported entry, valid UTF-8 with no colour codes.
    pub text: &'a [u8],
    /// Its length in the file.
    pub stored: usize,
    pub lines: u64,
    /// False if the file ends inside it.
    pub ended: bool,
}

impl Framing {
    /// The unit at the front of `bytes`. `None` if there is none, or if more bytes could extend it.
    #[inline]
    pub fn unit<'a>(self, bytes: &'a [u8], at_end: bool, scratch: &'a mut Vec<u8>) -> Option<Unit<'a>> {
        let mut is_one_line = self == Self::Lines;
        let end = match self {
            Self::Pretty if bytes.starts_with(b"{\n") || bytes.starts_with(b"{\r") => {
                memmem::find(bytes, b"\n}").map(|at| (at + 2, at + 2))
            }
            Self::Lines | Self::Pretty => line_end(bytes, at_end),
            Self::Rows(delimiter) => {
                let from = table::last_line_of_row(bytes, delimiter, at_end)?;
                is_one_line = from == 0;
                line_end(&bytes[from..], at_end).map(|(length, stored)| (from + length, from + stored))
            }
            Self::Export => entry_end(bytes),
        };
        let (length, stored) = end.or((at_end && !bytes.is_empty()).then_some((bytes.len(), bytes.len())))?;
        let text = if self == Self::Export { &bytes[..length] } else { clean(&bytes[..length], scratch) };
        let lines = if is_one_line { 1 } else { memchr_iter(b'\n', &bytes[..stored]).count().max(1) as u64 };
        Some(Unit { text, stored, lines, ended: end.is_some() })
    }
}

#[inline]
fn line_end(bytes: &[u8], at_end: bool) -> Option<(usize, usize)> {
    let at = memchr2(b'\n', b'\r', bytes)?;
    match bytes[at..] {
        [b'\r', b'\n', ..] => Some((at, at + 2)),
        [b'\r'] if !at_end => None,
        _ => Some((at, at + 1)),
    }
}

fn entry_end(bytes: &[u8]) -> Option<(usize, usize)> {
    let mut rest = bytes;
    loop {
        let length = bytes.len() - rest.len();
        if let Some(after) = rest.strip_prefix(b"\n").or_else(|| rest.strip_prefix(b"\r\n")) {
            return Some((length, bytes.len() - after.len()));
        }
        export_field(&mut rest)?;
    }
}

/// Drops colour codes, byte-order marks and the zeros that a crash leaves, and replaces invalid bytes.
#[inline]
pub fn clean<'a>(text: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    // No early exit, so that the loop is vectorised.
    if !text.iter().fold(false, |unusual, &byte| unusual | (byte as i8 <= 0) | (byte == ESCAPE)) {
        return text;
    }
    let mut text = String::from_utf8_lossy(text);
    if text.contains(NO_BREAK_SPACES) {
        text = text.replace(NO_BREAK_SPACES, " ").into();
    }
    let mut rest = text.trim_start_matches(['\0', '\u{feff}']).as_bytes();
    scratch.clear();
    while let Some(at) = memchr(ESCAPE, rest) {
        let code = match &rest[at + 1..] {
            [b'[', after @ ..] => {
                let parameters = after.iter().take_while(|byte| (0x30..0x40).contains(*byte)).count();
                after.get(parameters).filter(|last| last.is_ascii_alphabetic()).map(|_| parameters + 3)
            }
            [b'(', b'B', ..] => Some(3),
            _ => None,
        };
        scratch.extend_from_slice(&rest[..at + usize::from(code.is_none())]);
        rest = &rest[at + code.unwrap_or(1)..];
    }
    scratch.extend_from_slice(rest);
    scratch
}

/// Why a walk through a file ended early.
pub enum Stop<T> {
    Io(io::Error),
    /// The unit on this line passes [`limits::UNIT_BYTES`].
    TooLong(u64),
    Asked(T),
}

/// Calls `visit` with each unit in the range `bytes`, its offset and its line number.
pub fn walk<T>(
    file: &File,
    bytes: Range<u64>,
    framing: Framing,
    mut visit: impl FnMut(&Unit, u64, u64) -> Result<(), T>,
) -> Result<(), Stop<T>> {
    let (mut buffer, mut scratch) = (Vec::new(), Vec::new());
    let (mut offset, length, mut line) = (bytes.start, bytes.end, 1);
    while offset < length {
        let wanted = READ_BYTES.max(buffer.len());
        buffer.resize((length - offset).min(wanted as u64) as usize, 0);
        read_at(file, &mut buffer, offset).map_err(Stop::Io)?;
        let at_end = offset + buffer.len() as u64 == length;
        let mut used = 0;
        while let Some(unit) = framing.unit(&buffer[used..], at_end, &mut scratch) {
            visit(&unit, offset + used as u64, line).map_err(Stop::Asked)?;
            used += unit.stored;
            line += unit.lines;
        }
        if used == 0 {
            if buffer.len() >= limits::UNIT_BYTES {
                return Err(Stop::TooLong(line));
            }
            buffer.resize(buffer.len() * 2, 0);
        }
        offset += used as u64;
    }
    Ok(())
}
