//! The kernel's tables of symbols, constant strings and thread names.

use std::ops::Range;

use rustc_hash::FxHashMap;
use syncline_event::Tid;

use crate::limits::{STRINGS, TABLE_ENTRIES, THREAD_LINE_BYTES};

pub type ThreadNames = FxHashMap<Tid, String>;

/// Parses `saved_cmdlines`: a thread id and a name on each line.
pub fn parse_thread_names(text: &[u8]) -> ThreadNames {
    let entry = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let (tid, name) = line.split_once(' ')?;
        Some((tid.parse().ok()?, name.to_owned()))
    };
    let lines = text.split(|&byte| byte == b'\n').take(TABLE_ENTRIES);
    lines.filter(|line| line.len() <= THREAD_LINE_BYTES).filter_map(entry).collect()
}

/// The text of `/proc/kallsyms`, indexed by address.
pub(crate) struct Symbols {
    text: Vec<u8>,
    by_address: Vec<(u64, Range<u32>)>,
}

impl Symbols {
    pub fn parse(text: Vec<u8>) -> Self {
        let mut by_address = Vec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &text).chain([text.len()]).take(TABLE_ENTRIES) {
            by_address.extend(symbol_in(&text[start..end], start));
            start = end + 1;
        }
        by_address.sort_by_key(|(address, _)| *address);
        by_address.dedup_by_key(|(address, _)| *address);
        Self { text, by_address }
    }

    /// The name of the symbol that holds `address`, and the offset into it.
    pub fn find(&self, address: u64) -> Option<(&[u8], u64)> {
        let after = self.by_address.partition_point(|(start, _)| *start <= address);
        let (start, name) = &self.by_address[after.checked_sub(1)?];
        // Nothing tells where the last symbol ends.
        (after < self.by_address.len() || *start == address)
            .then(|| (&self.text[name.start as usize..name.end as usize], address - start))
    }
}

/// Parses `ffffffff81000000 T _stext\t[module]`, a line that begins at `offset` of its text.
fn symbol_in(line: &[u8], offset: usize) -> Option<(u64, Range<u32>)> {
    let (address, digits) = hexadecimal(line);
    let [b' ', class, b' ', rest @ ..] = &line[digits..] else { return None };
    // Hidden addresses read as 0. Absolute symbols and Arm's `$x` markers name no code or data.
    if address == 0 || matches!(class, b'a' | b'A') || *rest.first()? == b'$' {
        return None;
    }
    let start = u32::try_from(offset + digits + 3).ok()?;
    Some((address, start..start.checked_add(memchr::memchr(b'\t', rest).unwrap_or(rest.len()) as u32)?))
}

/// The number that `text` starts with, and how many digits it has.
fn hexadecimal(text: &[u8]) -> (u64, usize) {
    let digits = text.iter().map_while(|&digit| char::from(digit).to_digit(16));
    digits.fold((0, 0), |(number, count), digit| (number << 4 | u64::from(digit), count + 1))
}

/// Parses `printk_formats`, whose lines read `0xffffffff82000000 : "text\n"`. Escapes stay as they are.
pub(crate) fn parse_strings(text: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    text.split(|&byte| byte == b'\n').take(STRINGS).filter_map(|line| {
        let line = line.strip_prefix(b"0x")?;
        let (address, digits) = hexadecimal(line);
        let quoted = line[digits..].strip_prefix(b" : ")?;
        Some((
            address,
            quoted.strip_prefix(b"\"").and_then(|text| text.strip_suffix(b"\"")).unwrap_or(quoted),
        ))
    })
}
