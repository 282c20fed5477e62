//! Finds a log from two clocks whose writers are named anywhere in its lines, or only by what they say.
//!
//! The time goes back where the lines with some word begin, by at most the clocks' difference. Where they end, it always
//! advances by at least that. Lines that were merely written late are late by varying times.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lagging_writers::DISORDER;
use crate::words::words;

/// So many lines are read from where the time first goes back.
const MOST_LINES: u32 = 16_384;
const MOST_CHANGES: usize = 4096;
/// Fewer lines than this can be out of order by chance.
const FEWEST_SETBACKS: u32 = 4;

#[derive(Default)]
pub struct LaggingWords {
    lines: u32,
    /// The hashes of the words of the latest line, sorted.
    latest: Vec<u64>,
    /// For a word, and whether it comes or goes, once the time has gone back there.
    changes: FxHashMap<(u64, bool), Change>,
}

#[derive(Default)]
struct Change {
    setbacks: u32,
    longest_setback: i64,
    /// The least that the time advances where the change is undone.
    least_advance: Option<i64>,
}

impl LaggingWords {
    /// The `line` is `setback` behind the one before.
    #[inline]
    pub fn add(&mut self, line: &[u8], setback: i64) {
        if (1..MOST_LINES).contains(&self.lines) || (self.lines == 0 && setback > DISORDER) {
            self.compare(hashes_of_words(line), setback);
        }
    }

    fn compare(&mut self, words: Vec<u64>, setback: i64) {
        let come = missing_from(&self.latest, &words).map(|word| (word, true));
        let go = missing_from(&words, &self.latest).map(|word| (word, false));
        for (word, comes) in come.chain(go).filter(|_| self.lines > 0) {
            if let Some(Change { least_advance, .. }) = self.changes.get_mut(&(word, !comes)) {
                *least_advance = Some(least_advance.unwrap_or(i64::MAX).min(setback.saturating_neg()));
            }
            if setback > DISORDER
                && (self.changes.len() < MOST_CHANGES || self.changes.contains_key(&(word, comes)))
            {
                let change = self.changes.entry((word, comes)).or_default();
                change.setbacks += 1;
                change.longest_setback = change.longest_setback.max(setback);
            }
        }
        (self.lines, self.latest) = (self.lines + 1, words);
    }

    pub fn are_evident(&self) -> bool {
        self.changes.values().any(|change| {
            let needed = (change.longest_setback - DISORDER).max(DISORDER);
            change.setbacks >= FEWEST_SETBACKS
                && change.least_advance.is_some_and(|advance| advance >= needed)
        })
    }
}

fn hashes_of_words(line: &[u8]) -> Vec<u64> {
    let mut hashes = Vec::from_iter(words(line).map(|word| FxBuildHasher.hash_one(word)));
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

fn missing_from(sorted: &[u64], words: &[u64]) -> impl Iterator<Item = u64> {
    words.iter().copied().filter(|word| sorted.binary_search(word).is_err())
}
