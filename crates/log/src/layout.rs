//! Where a log keeps its stamps and how it spells them. Both are fixed for a file, since messages hold
//! other dates.

use std::ops::Range;

use crate::cursor::Cursor;
use crate::entry::{Entry, JOURNAL_TIME};
use crate::limits;
use crate::members::Structure;
use crate::origin::Header;
use crate::spelling::{self, Day, Spelling, Trailers, Written};
use crate::units::Framing;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notation {
    Known(Spelling),
    /// The user's `strptime` format.
    Custom(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    /// In the word of this index, after the mark `opener`: a space if there is none.
    Column {
        index: usize,
        opener: u8,
    },
    /// After `key=`.
    Key(Vec<u8>),
    Member(Structure, Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub framing: Framing,
    pub notation: Notation,
    pub anchor: Anchor,
    pub header: Header,
    /// Whether a record's first line may begin with white space.
    pub indented: bool,
    pub trailers: Trailers,
}

/// The first unit of a record.
pub enum Head<'a> {
    /// The stamp takes this range of the line.
    Text(Range<usize>),
    Structured(&'a Entry<'a>),
}

impl Notation {
    #[inline]
    pub fn read(&self, text: &[u8], trailers: Trailers) -> Option<(Written, usize)> {
        let mut rest = Cursor(text);
        let written = match self {
            Self::Known(spelling) => spelling.read(&mut rest, trailers),
            Self::Custom(format) => spelling::read_custom(format, &mut rest),
        };
        Some((written?, text.len() - rest.0.len()))
    }
}

impl Layout {
    pub fn is_journal(&self) -> bool {
        matches!(&self.anchor, Anchor::Member(_, key) if key == JOURNAL_TIME)
    }

    /// Whether the stamps are bare numbers, whose size is all that tells their unit.
    pub fn guesses_unit(&self) -> bool {
        matches!(self.notation, Notation::Known(spelling) if spelling.guesses_unit()) && !self.is_journal()
    }

    pub fn spelled(&self, spelling: Spelling) -> Self {
        Self { notation: Notation::Known(spelling), ..self.clone() }
    }

    /// If `text` begins a record, calls `found` with its stamp. Keys of structured text go to `each_key`.
    #[inline]
    pub fn head<T>(
        &self,
        text: &[u8],
        each_key: impl FnMut(&[u8]),
        found: impl FnOnce(Written, Head) -> Option<T>,
    ) -> Option<T> {
        let read = |at: usize| {
            self.notation.read(&text[at..], self.trailers).map(|(written, length)| (written, at..at + length))
        };
        let (written, range) = match &self.anchor {
            Anchor::Member(structure, key) => {
                let entry = Entry::read(*structure, key, text, each_key)?;
                let time = entry.time()?;
                let written = if entry.is_journal {
                    let nanoseconds = i64::try_from(time.number()?).ok()?.checked_mul(1000)?;
                    Written::count(Day::Epoch, nanoseconds, 6)
                } else {
                    self.notation.read(time.bare(), Trailers::ANY)?.0
                };
                return found(written, Head::Structured(&entry));
            }
            _ if !self.indented && text.first()?.is_ascii_whitespace() => return None,
            Anchor::Column { index, opener } => Starts::of(text)
                .take_while(|start| start.column <= *index)
                .filter(|start| start.column == *index && start.opener == *opener)
                .find_map(|start| read(start.at))?,
            Anchor::Key(key) => read(value_of(key, text)?)?,
        };
        found(written, Head::Text(range))
    }

    /// Appends `line` without the stamp at `stamp`, nor the brackets, quotes or key that go with it.
    #[inline]
    pub fn write_message(&self, line: &[u8], stamp: Range<usize>, out: &mut Vec<u8>) {
        let (mut before, mut after) = (&line[..stamp.start], &line[stamp.end..]);
        if self.header == Header::Glog {
            out.extend_from_slice(&[line[stamp.start].to_ascii_uppercase(), b' ']);
        }
        if let ([inner @ .., open], [close, outer @ ..]) = (before, after)
            && matches!(&[*open, *close], b"[]" | b"()" | b"\"\"" | b"<>")
        {
            (before, after) = (inner, outer);
        }
        if let Anchor::Key(key) = &self.anchor {
            before = &before[..before.len().saturating_sub(key.len() + 1)];
        }
        let lead = priority_length(before);
        before = before[lead..].trim_ascii();
        if !before.is_empty() {
            out.extend_from_slice(before);
            out.push(b' ');
        }
        if let [b':' | b',' | b';' | b'|', rest @ ..] = after {
            after = rest;
        }
        out.extend_from_slice(after.trim_ascii());
    }
}

/// Where the value of `key=` starts, outside quotes.
fn value_of(key: &[u8], text: &[u8]) -> Option<usize> {
    let mut quoted = false;
    let equals = memchr::memchr2_iter(b'=', b'"', text).find(|&at| {
        quoted ^= text[at] == b'"' && !text[..at].ends_with(b"\\");
        text[at] == b'='
            && !quoted
            && key_before(&text[at.saturating_sub(key.len() + 1)..at]).eq_ignore_ascii_case(key)
    })?;
    Some(equals + 1 + usize::from(text.get(equals + 1) == Some(&b'"')))
}

/// The last word of `text`.
pub fn key_before(text: &[u8]) -> &[u8] {
    text.rsplit(|&byte| is_separator(byte)).next().unwrap_or_default()
}

/// The length of syslog's `<34>` or `<34>1 `.
#[inline]
pub fn priority_length(line: &[u8]) -> usize {
    let mut rest = Cursor(line);
    if rest.attempt(|text| Some((text.one_of(b"<")?, text.number(1, 3)?, text.one_of(b">")?))).is_some() {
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

/// A place where a stamp could start.
#[derive(Clone, Copy)]
pub struct Start {
    pub at: usize,
    pub column: usize,
    pub opener: u8,
}

/// The starts of a line. Columns are words with a letter or a digit; what brackets enclose is one word.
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
        let line = &line[..line.len().min(limits::STAMP_COLUMN_BYTES)];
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
            self.in_word |= byte.is_ascii_alphanumeric();
            // Digits after a point or a colon are the middle of something else.
            let inside = matches!(opener, b'.' | b':') && at >= 2 && self.line[at - 2].is_ascii_digit();
            if (byte.is_ascii_alphanumeric() || byte == b'[') && !opener.is_ascii_alphanumeric() && !inside {
                return Some(Start { at, column: self.column, opener });
            }
        }
    }
}
