//! The position and format of a log's stamps. Both are fixed for a whole file, because messages can contain other
//! dates.

use std::ops::Range;

use syncline_event::Tid;

use crate::entry::{Entry, JOURNAL_TIME};
use crate::header::Header;
use crate::locator::Locator;
use crate::logfmt;
use crate::members::{Member, Structure};
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::starts::{Start, Starts, follows_a_word, priority_length};
use crate::units::Framing;
use crate::written::{Day, Style, Written};

/// How many columns a date may be from its usual one, when a name before it has spaces or is missing.
const COLUMN_SHIFT: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    /// In the word of this index, after the mark `opener`: a space if there is none.
    Column {
        index: usize,
        opener: u8,
    },
    /// After `key=`.
    Key(Vec<u8>),
    Member(Structure, Locator),
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub framing: Framing,
    pub notation: Notation,
    pub anchor: Anchor,
    pub header: Header,
    /// Whether a record's first line may begin with white space.
    pub indented: bool,
    pub style: Style,
    /// Whether the `key=value` pairs of its lines are fields.
    pub has_pairs: bool,
}

/// The first unit of a record.
pub enum Head<'a> {
    /// The stamp takes this range of the line.
    Text(Range<usize>),
    /// With the member that has the time.
    Structured(&'a Entry<'a>, Member<'a>),
}

impl Head<'_> {
    /// Where in `text`, the unit, the stamp is. Of a stamp in several members, this is the one with the time.
    pub fn range(&self, text: &[u8]) -> Range<usize> {
        match self {
            Self::Text(range) => range.clone(),
            Self::Structured(_, time) => range_in(text, time.bare()),
        }
    }
}

/// Where `part`, which is a slice of `text`, lies in it.
#[inline]
fn range_in(text: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

impl Layout {
    pub fn is_journal(&self) -> bool {
        matches!(&self.anchor, Anchor::Member(_, locator) if locator.key == JOURNAL_TIME)
    }

    /// Whether the stamps are plain numbers, whose unit has to be guessed from their size.
    pub fn guesses_unit(&self) -> bool {
        self.notation.is(Spelling::guesses_unit) && !self.is_journal()
    }

    /// The key that holds only the stamp, and is therefore not a field.
    #[inline]
    pub fn stamp_key(&self) -> Option<&[u8]> {
        match &self.anchor {
            Anchor::Column { .. } => None,
            Anchor::Key(key) => Some(key),
            Anchor::Member(_, locator) => (!locator.is_shared).then_some(&locator.key),
        }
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
        let (written, range) = match &self.anchor {
            Anchor::Member(structure, locator) => {
                let entry = Entry::read(structure, &locator.key, text, each_key)?;
                let time = entry.time()?;
                let (written, time) = if entry.is_journal {
                    (
                        Written::count(Day::Epoch, i64::try_from(time.number()?).ok()?.checked_mul(1000)?, 6),
                        time,
                    )
                } else {
                    locator.read(structure, text, time, &self.notation, self.style)?
                };
                return found(written, Head::Structured(&entry, time));
            }
            _ if !self.indented && text.first()?.is_ascii_whitespace() => return None,
            &Anchor::Column { index, opener } => self.in_column(text, index, opener)?,
            Anchor::Key(key) => {
                let at = logfmt::value_of(key, text)?;
                self.at(text, at + usize::from(text.get(at) == Some(&b'"')))?
            }
        };
        found(written, Head::Text(range))
    }

    #[inline]
    fn at(&self, line: &[u8], at: usize) -> Option<(Written, Range<usize>)> {
        self.notation.read(&line[at..], self.style).map(|(written, length)| (written, at..at + length))
    }

    #[inline]
    fn in_column(&self, line: &[u8], index: usize, opener: u8) -> Option<(Written, Range<usize>)> {
        let starts = |last| {
            Starts::of(line)
                .take_while(move |start| start.column <= last)
                .filter(|start| start.opener == opener && self.notation.may_start_at(*start))
        };
        starts(index).filter(|start| start.column == index).find_map(|start| self.at(line, start.at)).or_else(
            || {
                let may_shift = index > 0
                    && self.notation.is(|spelling| !spelling.is_weak() && !spelling.has_weak_date());
                let is_near = |start: &Start| {
                    start.column >= index.saturating_sub(COLUMN_SHIFT).max(1)
                        && !follows_a_word(&line[..start.at])
                };
                may_shift.then(|| {
                    starts(index + COLUMN_SHIFT).filter(is_near).find_map(|start| self.at(line, start.at))
                })?
            },
        )
    }

    /// Appends the text that is kept of a record's first `line`. Gives the thread that it names.
    #[inline]
    pub fn write_record(&self, line: &[u8], head: &Head, out: &mut Vec<u8>) -> Option<Tid> {
        match head {
            Head::Text(stamp) => {
                let start = out.len();
                self.write_message(line, stamp.clone(), out);
                self.header.origin(&out[start..]).tid()
            }
            Head::Structured(entry, _) => {
                out.extend_from_slice(line);
                entry.tid()
            }
        }
    }

    /// Appends `line` without the stamp at `stamp`, nor the brackets, quotes or key that go with it.
    #[inline]
    fn write_message(&self, line: &[u8], stamp: Range<usize>, out: &mut Vec<u8>) {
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
