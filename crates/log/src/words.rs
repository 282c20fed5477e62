//! The words of a line, any of which can tell its writer from others.

/// So many bytes of a line are read.
const MOST_BYTES: usize = 512;

/// A word can be a dotted name, such as a host's or a class's.
#[inline]
pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_mark = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte);
    line[..line.len().min(MOST_BYTES)].split(is_mark).filter(|word| !word.is_empty())
}
