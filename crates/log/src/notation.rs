//! The format of a log's timestamps: one that is detected, or the user's.

use crate::cursor::Cursor;
use crate::spelling::{self, Spelling};
use crate::starts::Start;
use crate::written::{Style, Written};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notation {
    Known(Spelling),
    /// The user's `strptime` format.
    Custom(String),
}

impl Notation {
    pub fn is(&self, test: impl FnOnce(Spelling) -> bool) -> bool {
        matches!(*self, Self::Known(spelling) if test(spelling))
    }

    /// The stamp at the front of `text`, and its length.
    #[inline]
    pub fn read(&self, text: &[u8], style: Style) -> Option<(Written, usize)> {
        let mut rest = Cursor(text);
        let written = match self {
            Self::Known(spelling) => spelling.read(&mut rest, style),
            Self::Custom(format) => spelling::read_custom(format, &mut rest),
        };
        Some((written?, text.len() - rest.0.len()))
    }

    #[inline]
    pub fn read_whole(&self, text: &[u8], style: Style) -> Option<Written> {
        self.read(text, style).filter(|(_, length)| *length == text.len()).map(|(written, _)| written)
    }

    /// Only a complete date is accepted in the middle of a word, such as after the line number that grep adds.
    #[inline]
    pub fn may_start_at(&self, start: Start) -> bool {
        !start.is_inside || (start.opener == b':' && self.is(|spelling| !spelling.is_weak()))
    }
}
