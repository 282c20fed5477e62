//! The gaps between a log's stamps, for the whole file and for each writer, because threads and services can read
//! different clocks.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_event::{Gaps, SlowCounter, Tid};

use crate::words::words;

const MOST_WRITERS: usize = 2048;
/// Finding a line's writer takes time. So it is done for the first so many lines, and then for one part in 16.
const LINES_BY_WRITER: u64 = 1 << 16;
const LINES_OF_A_PART: u64 = 1 << 10;
/// Each of so many words is taken for a writer's name, in the first part and in one in so many of the lines by writer.
const PARTS_BY_WORD: u64 = 4;
const MOST_WORDS: usize = 256;

#[derive(PartialEq, Eq, Hash)]
pub enum Writer {
    Thread(Tid),
    /// A hash of its name.
    Service(u64),
    Unnamed,
}

/// The lines that have some word.
struct Word {
    gaps: Gaps,
    count: u64,
    /// The number of the latest among the lines by word.
    latest: u64,
}

pub struct Samples {
    file: Gaps,
    writers: FxHashMap<Writer, Gaps>,
    /// By their hashes.
    words: FxHashMap<u64, Word>,
    lines_by_word: u64,
    pub counter: SlowCounter,
    lines: u64,
}

impl Samples {
    pub fn new() -> Self {
        Self {
            file: Gaps::of_a_file(),
            writers: FxHashMap::default(),
            words: FxHashMap::default(),
            lines_by_word: 0,
            counter: SlowCounter::default(),
            lines: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, stamp: i64, line: &[u8], writer: impl FnOnce() -> Writer) {
        self.file.add(stamp);
        self.counter.add(stamp);
        if self.lines < LINES_BY_WRITER && (self.lines / LINES_OF_A_PART).is_multiple_of(PARTS_BY_WORD) {
            self.add_to_words(stamp, line);
        }
        if self.lines < LINES_BY_WRITER || (self.lines / LINES_OF_A_PART).is_multiple_of(16) {
            let writer = writer();
            if self.writers.len() < MOST_WRITERS || self.writers.contains_key(&writer) {
                self.writers.entry(writer).or_insert_with(Gaps::of_a_part).add(stamp);
            }
        }
        self.lines += 1;
    }

    fn add_to_words(&mut self, stamp: i64, line: &[u8]) {
        self.lines_by_word += 1;
        for word in words(line).filter(|word| !word.iter().any(u8::is_ascii_digit)) {
            let word = FxBuildHasher.hash_one(word);
            if self.words.len() < MOST_WORDS || self.words.contains_key(&word) {
                let word = self.words.entry(word).or_insert_with(|| Word {
                    gaps: Gaps::of_a_part(),
                    count: 0,
                    latest: 0,
                });
                if std::mem::replace(&mut word.latest, self.lines_by_word) != self.lines_by_word {
                    word.gaps.add(stamp);
                    word.count += 1;
                }
            }
        }
    }

    /// Those of the lines that share a word which other lines lack.
    pub fn gaps_by_word(&self) -> impl Iterator<Item = &Gaps> {
        self.words
            .values()
            .filter(|word| (2..self.lines_by_word).contains(&word.count))
            .map(|word| &word.gaps)
    }

    /// The file's, and then each writer's.
    pub fn gaps(&self) -> impl Iterator<Item = &Gaps> {
        let writers = (self.writers.len() > 1).then(|| self.writers.values());
        [&self.file].into_iter().chain(writers.into_iter().flatten())
    }
}
