//! The gaps between a log's stamps, for the whole file and for each thread, because threads can read different clocks.

use rustc_hash::FxHashMap;
use syncline_event::{Gaps, Tid};

const MOST_THREADS: usize = 2048;
/// Finding a line's thread takes time. So it is done for the first so many lines, and then for one part in 16.
const LINES_BY_THREAD: u64 = 1 << 16;
const LINES_OF_A_PART: u64 = 1 << 10;

pub struct Samples {
    file: Gaps,
    /// `None` stands for the lines that name no thread.
    threads: FxHashMap<Option<Tid>, Gaps>,
    lines: u64,
}

impl Samples {
    pub fn new() -> Self {
        Self { file: Gaps::of_a_file(), threads: FxHashMap::default(), lines: 0 }
    }

    #[inline]
    pub fn add(&mut self, stamp: i64, thread: impl FnOnce() -> Option<Tid>) {
        self.file.add(stamp);
        if self.lines < LINES_BY_THREAD || (self.lines / LINES_OF_A_PART).is_multiple_of(16) {
            let thread = thread();
            if self.threads.len() < MOST_THREADS || self.threads.contains_key(&thread) {
                self.threads.entry(thread).or_insert_with(Gaps::of_a_part).add(stamp);
            }
        }
        self.lines += 1;
    }

    /// The file's, and then each thread's.
    pub fn gaps(&self) -> impl Iterator<Item = &Gaps> {
        let threads = (self.threads.len() > 1).then(|| self.threads.values());
        [&self.file].into_iter().chain(threads.into_iter().flatten())
    }
}
