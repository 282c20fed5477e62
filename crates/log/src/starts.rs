//! The places in a line of text where a stamp could start.

use crate::cursor::Cursor;
use crate::limits;

#[derive(Clone, Copy)]
pub struct Start {
    pub at: usize,
    pub column: usize,
    /// The mark before it: a space if there is none.
    pub opener: u8,
    /// It follows a digit and a point or a colon, so it may well be the middle of something else.
    pub is_inside: bool,
}

/// A column is a word that has a letter or a digit, or a dash that marks an empty value. Text in brackets is one
/// word.
pub struct Starts<'a> {
    line: &'a [u8],
    at: usize,
    column: usize,
    previous: u8,
    in_word: bool,
    in_brackets: bool,
}

impl<'a> Starts<'a> {
    #[inline]
    pub fn of(line: &'a [u8]) -> Self {
        let at = priority_length(line).max(strace_pid_length(line));
        let line = &line[..if is_directive(line) { 0 } else { line.len().min(limits::STAMP_COLUMN_BYTES) }];
        Self { line, at, column: 0, previous: b' ', in_word: false, in_brackets: false }
    }
}

impl Iterator for Starts<'_> {
    type Item = Start;

    #[inline]
    fn next(&mut self) -> Option<Start> {
        loop {
            let (at, byte) = (self.at, *self.line.get(self.at)?);
            self.at += 1;
            let opener = self.previous;
            self.previous = if is_separator(byte) || !byte.is_ascii() { b' ' } else { byte };
            self.in_brackets = byte == b'[' || (self.in_brackets && byte != b']');
            if is_separator(byte) && !self.in_brackets {
                self.column += usize::from(std::mem::take(&mut self.in_word));
            }
            self.in_word |= byte.is_ascii_alphanumeric() || byte == b'-';
            let starts_other_letters = !byte.is_ascii() && (at == 0 || self.line[at - 1].is_ascii());
            if (byte.is_ascii_alphanumeric() || byte == b'[' || starts_other_letters)
                && !opener.is_ascii_alphanumeric()
            {
                let is_inside =
                    matches!(opener, b'.' | b':') && at >= 2 && self.line[at - 2].is_ascii_digit();
                return Some(Start { at, column: self.column, opener, is_inside });
            }
        }
    }
}

/// `#Date:` in a W3C log and `#open` in Zeek's describe the file.
#[inline]
pub fn is_directive(line: &[u8]) -> bool {
    matches!(line, [b'#', b'A'..=b'Z' | b'a'..=b'z', ..])
}

/// Whether what follows `before` continues a sentence, as in `expires 2030-01-01` or `Deadline: 2030-01-01`.
pub fn follows_a_word(before: &[u8]) -> bool {
    let Some(before) = before.strip_suffix(b" ") else { return false };
    let word = before.trim_ascii_end().rsplit(|&byte| is_separator(byte)).next().unwrap_or_default();
    let word = word.strip_suffix(b":").unwrap_or(word);
    word.iter().all(u8::is_ascii_alphabetic) && word.iter().any(u8::is_ascii_lowercase)
}

/// The length of syslog's `<34>` or `<34>1 `, with the count of bytes that comes before it over TCP.
#[inline]
pub fn priority_length(line: &[u8]) -> usize {
    let mut rest = Cursor(line);
    let priority = |text: &mut Cursor| {
        text.attempt(|text| text.number(1, 4).and(text.one_of(b" ")));
        Some((text.one_of(b"<")?, text.number(1, 3)?, text.one_of(b">")?))
    };
    if rest.attempt(priority).is_some() {
        rest.0 = rest.0.strip_prefix(b"1 ").unwrap_or(rest.0);
    }
    line.len() - rest.0.len()
}

/// The length of the `[pid  123] ` that strace puts before some of its lines.
#[inline]
fn strace_pid_length(line: &[u8]) -> usize {
    let Some(rest) = line.strip_prefix(b"[pid ") else { return 0 };
    let mut rest = Cursor(rest.trim_ascii_start());
    rest.number(1, 9).and(rest.one_of(b"]")).map_or(0, |_| line.len() - rest.0.len())
}

#[inline]
fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b',' | b';' | b'|')
}
