//! The columns of a picture.

use serde::Deserialize;
use syncline_clock::partition_point_near;

use crate::limits::MOST_COLUMNS;

/// A time as the page has it: counted from the first event, so that a double holds it exactly.
pub type Offset = i64;
pub type Span = (Offset, Offset);

/// Columns of equal width. No sum of its times overflows.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(try_from = "Unchecked")]
pub struct Grid {
    pub from: Offset,
    pub step: i64,
    pub columns: u32,
}

#[derive(Deserialize)]
struct Unchecked {
    from: Offset,
    step: i64,
    columns: u32,
}

impl TryFrom<Unchecked> for Grid {
    type Error = &'static str;

    fn try_from(Unchecked { from, step, columns }: Unchecked) -> Result<Self, Self::Error> {
        let end = step.checked_mul(i64::from(columns)).and_then(|length| from.checked_add(length));
        let sound = step > 0 && columns <= MOST_COLUMNS && end.is_some();
        sound.then_some(Self { from, step, columns }).ok_or("the picture is too large")
    }
}

impl Grid {
    /// Where a column starts.
    pub fn edge(self, column: u32) -> Offset {
        self.from + self.step * i64::from(column)
    }

    pub fn end(self) -> Offset {
        self.edge(self.columns)
    }

    /// The column of a time before the end; the first, if it is before the start.
    pub fn column_of(self, time: Offset) -> u32 {
        ((time.max(self.from) - self.from) / self.step) as u32
    }
}

/// `partition_point`, at a cost that follows how far off `guess` is and not the length of `items`.
/// Neighbouring columns hold about as many items, so the last result is a good guess.
pub fn leading<T>(items: &[T], guess: usize, holds: impl Fn(&T) -> bool) -> usize {
    partition_point_near(items.len(), guess, |index| holds(&items[index]))
}
