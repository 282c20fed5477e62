//! The gaps between a log's stamps, for the whole file and for each writer, because threads and services can read
//! different clocks.

use rustc_hash::FxHashMap;
use syncline_event::{Gaps, Tid};

const MOST_WRITERS: usize = 2048;
/// Finding a line's writer takes time. So it is done for the first so many lines, and then for one part in 16.
const LINES_BY_WRITER: u64 = 1 << 16;
const LINES_OF_A_PART: u64 = 1 << 10;

#[derive(PartialEq, Eq, Hash)]
pub enum Writer {
    Thread(Tid),
    /// A hash of its name.
    Service(u64),
    Unnamed,
}

pub struct Samples {
    file: Gaps,
    writers: FxHashMap<Writer, Gaps>,
    lines: u64,
}

impl Samples {
    pub fn new() -> Self {
        Self { file: Gaps::of_a_file(), writers: FxHashMap::default(), lines: 0 }
    }

    #[inline]
    pub fn add(&mut self, stamp: i64, writer: impl FnOnce() -> Writer) {
        self.file.add(stamp);
        if self.lines < LINES_BY_WRITER || (self.lines / LINES_OF_A_PART).is_multiple_of(16) {
            let writer = writer();
            if self.writers.len() < MOST_WRITERS || self.writers.contains_key(&writer) {
                self.writers.entry(writer).or_insert_with(Gaps::of_a_part).add(stamp);
            }
        }
        self.lines += 1;
    }

    /// The file's, and then each writer's.
    pub fn gaps(&self) -> impl Iterator<Item = &Gaps> {
        let writers = (self.writers.len() > 1).then(|| self.writers.values());
        [&self.file].into_iter().chain(writers.into_iter().flatten())
    }
}
