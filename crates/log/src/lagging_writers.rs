//! Finds a log whose writers have different clocks, as the ranks of a job on several machines do.
//!
//! Lines that were held back are late whoever wrote them, and the last line of a buffer is not late at all. But only the
//! writer with the slower clock goes back, and it stays behind to its last line.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::header::is_address;

/// In nanoseconds: the loggers of one program write their lines out of order by less than this.
pub const DISORDER: i64 = 1_000_000;
const MOST_WRITERS: usize = 256;
/// A writer's clock is the fastest if so many of its turns are all in order.
const FEWEST_IN_ORDER: u64 = 16;
/// Another's is slower if so many of its turns are behind, and one in so many.
const FEWEST_BEHIND: u64 = 8;

#[derive(Default)]
pub struct LaggingWriters {
    /// `None` until the time first goes back.
    turn: Option<Turn>,
    writers: FxHashMap<u64, Turns>,
}

/// Successive lines of one writer.
struct Turn {
    writer: u64,
    /// How far its last line is behind the line before the turn.
    lag: i64,
}

#[derive(Default)]
struct Turns {
    count: u64,
    behind: u64,
}

impl LaggingWriters {
    /// A line has this text `before` its stamp and `after` it, and is `setback` behind the one before.
    #[inline]
    pub fn add(&mut self, before: &[u8], after: &[u8], setback: i64) {
        if self.turn.is_none() && setback <= DISORDER {
            return;
        }
        let writer = writer(before, after);
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.writer == writer) {
            turn.lag = turn.lag.saturating_add(setback);
        } else if let Some(ended) = self.turn.replace(Turn { writer, lag: setback })
            && (self.writers.len() < MOST_WRITERS || self.writers.contains_key(&ended.writer))
        {
            let turns = self.writers.entry(ended.writer).or_default();
            turns.count += 1;
            turns.behind += u64::from(ended.lag > DISORDER);
        }
    }

    pub fn are_evident(&self) -> bool {
        self.writers.values().any(|it| it.count >= FEWEST_IN_ORDER && it.behind == 0)
            && self.writers.values().any(|it| it.behind >= FEWEST_BEHIND.max(it.count / FEWEST_BEHIND))
    }
}

/// A writer is known by its prefix and the first word after the stamp. An access log starts with its client's address.
fn writer(before: &[u8], after: &[u8]) -> u64 {
    fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text.split(u8::is_ascii_whitespace)
    }
    if words(before).next().is_some_and(is_address) {
        return 0;
    }
    FxBuildHasher.hash_one((before, words(after).nth(1)))
}
