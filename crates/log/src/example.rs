//! One line with its stamp marked, by which a user can check how a log was read.

use std::ops::Range;

use syncline_clock::Stamp;

/// How many characters are kept on either side of the stamp.
const CONTEXT: usize = 36;

/// A log's first record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Example {
    pub line: u64,
    /// The line is `before`, `written` and `after`, with an ellipsis where it is cut.
    pub before: String,
    pub written: String,
    pub after: String,
    /// What `written` was read as.
    pub stamp: Stamp,
}

impl Example {
    pub(crate) fn new(line: u64, text: &[u8], range: Range<usize>, stamp: Stamp) -> Self {
        let [before, written, after] =
            [&text[..range.start], &text[range.clone()], &text[range.end..]].map(String::from_utf8_lossy);
        let line = line + before.matches('\n').count() as u64;
        let before = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let after = after.lines().next().unwrap_or_default().trim_end();
        Self {
            line,
            before: before
                .char_indices()
                .nth_back(CONTEXT)
                .map_or(before.into(), |(at, _)| format!("…{}", &before[at..])),
            written: written.into(),
            after: after
                .char_indices()
                .nth(CONTEXT)
                .map_or(after.into(), |(at, _)| format!("{}…", &after[..at])),
            stamp,
        }
    }
}
