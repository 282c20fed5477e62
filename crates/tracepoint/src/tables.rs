//! The kernel's tables of symbols, constant strings and thread names.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use syncline_event::Tid;

use crate::limits::{STRINGS, TABLE_ENTRIES, THREAD_LINE_BYTES};

/// The lines of kallsyms are longer on average.
const SHORT_SYMBOL_LINE_BYTES: usize = 32;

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
    /// Each address, and where its name starts.
    by_address: Vec<(u64, usize)>,
}

impl Symbols {
    pub fn parse(text: Vec<u8>) -> Self {
        let mut by_address = Vec::with_capacity(TABLE_ENTRIES.min(text.len() / SHORT_SYMBOL_LINE_BYTES));
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &text).chain([text.len()]).take(TABLE_ENTRIES) {
            by_address.extend(symbol_in(&text[start..end]).map(|(address, name)| (address, start + name)));
            start = end + 1;
        }
        by_address.sort_by_key(|(address, _)| *address);
        by_address.dedup_by_key(|(address, _)| *address);
        Self { text, by_address }
    }

    /// The name of the symbol that holds `address`, and the offset into it.
    pub fn find(&self, address: u64) -> Option<(&[u8], u64)> {
        let after = self.by_address.partition_point(|(start, _)| *start <= address);
        let (start, name) = self.by_address[after.checked_sub(1)?];
        let name = &self.text[name..];
        let name = &name[..memchr::memchr2(b'\t', b'\n', name).unwrap_or(name.len())];
        // Nothing tells where the last symbol ends.
        (after < self.by_address.len() || start == address).then_some((name, address - start))
    }
}

/// The address in `ffffffff81000000 T _stext\t[module]`, and where the name starts.
fn symbol_in(line: &[u8]) -> Option<(u64, usize)> {
    let (address, digits) = hexadecimal(line);
    let [b' ', class, b' ', first, ..] = line[digits..] else { return None };
    // Hidden addresses read as 0. Absolute symbols and Arm's `$x` markers name no code or data.
    (address != 0 && !matches!(class, b'a' | b'A') && first != b'$').then_some((address, digits + 3))
}

/// The number that `text` starts with, and how many digits it has.
fn hexadecimal(text: &[u8]) -> (u64, usize) {
    // A table, since a branch on whether each digit is a letter is mispredicted most of the time.
    const NO_DIGIT: u8 = 16;
    static VALUES: LazyLock<[u8; 256]> = LazyLock::new(|| {
        std::array::from_fn(|byte| char::from(byte as u8).to_digit(16).map_or(NO_DIGIT, |value| value as u8))
    });
    let values = &*VALUES;
    // Nearly every address has 16 digits, and a loop of a fixed length is unrolled.
    if let Some((digits, [b' ', ..])) = text.split_first_chunk::<16>() {
        let (number, all) = digits
            .iter()
            .map(|&digit| values[usize::from(digit)])
            .fold((0, 0), |(number, all), value| (number << 4 | u64::from(value), all | value));
        if all < NO_DIGIT {
            return (number, 16);
        }
    }
    let digits = text.iter().map(|&digit| values[usize::from(digit)]).take_while(|&value| value < NO_DIGIT);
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
