//! Writing a timeline. Each thread decodes a few blocks, then formats and writes the events that they
//! release. So an event mostly stays in one core's cache, and threads meet only to merge and to write.

use std::io::Write;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard};

use super::LineFormat;
use super::turns::Turns;
use crate::{Error, Merge, Selection, Timeline};

/// These keep what a thread works on within its core's cache.
const BLOCKS_PER_TURN: usize = 4;
const MOST_EVENTS_PER_TURN: usize = 8 << 10;
/// More would only wait for the merge, and each holds a turn's lines.
const MOST_THREADS: usize = 16;

struct Shared<'t, W> {
    merge: Merge<'t>,
    opening: Turns<()>,
    writing: Turns<W>,
}

impl Timeline<'_> {
    /// Writes the selected events, and returns how many they were.
    pub fn write(
        &self,
        selection: &Selection,
        format: &impl LineFormat,
        out: &mut (impl Write + Send),
    ) -> Result<u64, Error> {
        let shared =
            Shared { merge: self.merge(selection), opening: Turns::new(()), writing: Turns::new(out) };
        let shared = Mutex::new(shared);
        let work = || self.write_share(selection, format, &shared);
        // Not in rayon's pool, whose threads must not wait for one another.
        std::thread::scope(|scope| {
            let count = rayon::current_num_threads().min(MOST_THREADS);
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).sum()
        })
    }

    /// Works until no block is left or some thread has failed, and returns how many events it wrote.
    fn write_share(
        &self,
        selection: &Selection,
        format: &impl LineFormat,
        shared: &Mutex<Shared<impl Write>>,
    ) -> Result<u64, Error> {
        let (mut count, mut lines) = (0, Vec::new());
        loop {
            let mut held = lock(shared);
            let batch = held.merge.take_ready(MOST_EVENTS_PER_TURN);
            let goes_on = if batch.is_empty() {
                drop(batch);
                let (mut blocks, turn) = (held.merge.claim(BLOCKS_PER_TURN), held.opening.take());
                drop(held);
                if blocks.is_empty() {
                    return Ok(count);
                }
                let read = blocks.iter_mut().try_for_each(|block| block.read(self, selection, block.plan));
                turn.run(|()| read.map(|()| lock(shared).merge.open(blocks))).map_err(Error::Read)?
            } else {
                let turn = held.writing.take();
                drop(held);
                count += batch.len() as u64;
                lines.clear();
                format.append(batch.entries(), &mut lines);
                drop(batch);
                turn.run(|out| out.write_all(&lines)).map_err(Error::Write)?
            };
            if !goes_on {
                return Ok(count);
            }
        }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("another thread panicked in the merge")
}
