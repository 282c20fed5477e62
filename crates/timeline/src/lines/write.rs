//! Writing a timeline. Each worker decodes a few blocks and formats the events that they release, so an
//! event mostly stays in one core's cache. The calling thread writes the lines in order.

use std::io::Write;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Mutex, MutexGuard};

use syncline_event::ReadError;

use super::turns::Turns;
use super::{LineFormat, Lines};
use crate::{Error, Merge, Selection, Timeline};

/// These keep what a worker has in hand within its core's cache.
const BLOCKS_PER_TURN: usize = 4;
const MOST_EVENTS_PER_BATCH: usize = 4 << 10;
/// More would only wait for the merge.
const MOST_WORKERS: usize = 16;
/// So that the workers go on during a slow write.
const SPARE_BATCHES: usize = 6;

/// A batch's lines, which some worker may still be formatting.
type Promised = Receiver<Vec<u8>>;

struct Shared<'t> {
    merge: Merge<'t>,
    opening: Turns,
    /// How many more events are wanted.
    wanted: u64,
    /// Buffers that have been written.
    emptied: Receiver<Vec<u8>>,
}

impl Timeline<'_> {
    /// Writes the selected events, and returns how many they were.
    pub fn write(
        &self,
        selection: &Selection,
        format: &impl LineFormat,
        out: &mut impl Write,
    ) -> Result<u64, Error> {
        self.write_first(u64::MAX, selection, format, out)
    }

    /// [`write`](Self::write), which stops after `wanted` events.
    pub fn write_first(
        &self,
        wanted: u64,
        selection: &Selection,
        format: &impl LineFormat,
        out: &mut impl Write,
    ) -> Result<u64, Error> {
        let count = rayon::current_num_threads().min(MOST_WORKERS);
        let ((promise, promised), (empty, emptied)) = (sync_channel(count + SPARE_BATCHES), channel());
        let shared =
            &Mutex::new(Shared { merge: self.merge(selection), opening: Turns::new(), wanted, emptied });
        // Not in rayon's pool, whose threads must not wait for one another.
        std::thread::scope(|scope| {
            let spawn = |promise| scope.spawn(move || self.work(selection, format, shared, promise));
            let workers: Vec<_> = std::iter::repeat_n(promise, count).map(spawn).collect();
            write_in_order(promised, empty, out).map_err(Error::Write)?;
            let counts = workers.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
            counts.sum::<Result<_, _>>().map_err(Error::Read)
        })
    }

    /// Goes on until no block is left or some thread has failed. Returns how many events it formatted.
    fn work(
        &self,
        selection: &Selection,
        format: &impl LineFormat,
        shared: &Mutex<Shared>,
        promise: SyncSender<Promised>,
    ) -> Result<u64, ReadError> {
        let (mut count, mut scratch) = (0, Lines::default());
        loop {
            let mut held = lock(shared);
            if held.wanted == 0 {
                return Ok(count);
            } else if let Some(mut batch) = held.merge.take_ready(MOST_EVENTS_PER_BATCH) {
                batch.items.truncate(held.wanted.try_into().unwrap_or(usize::MAX));
                held.wanted -= batch.len() as u64;
                // Promised under the lock, so in the order of the batches.
                let (deliver, promised) = sync_channel(1);
                if promise.send(promised).is_err() {
                    return Ok(count);
                }
                let mut lines = held.emptied.try_recv().unwrap_or_default();
                drop(held);
                scratch.format(&batch, format, &mut lines);
                count += batch.len() as u64;
                _ = deliver.send(lines);
            } else {
                let (mut blocks, turn) = (held.merge.claim(BLOCKS_PER_TURN), held.opening.take());
                drop(held);
                blocks.iter_mut().try_for_each(|block| block.read(self, selection, block.plan))?;
                if blocks.is_empty() || !turn.run(|| lock(shared).merge.open(blocks)) {
                    return Ok(count);
                }
            }
        }
    }
}

/// Drops `promised` when it ends, which stops the workers.
fn write_in_order(
    promised: Receiver<Promised>,
    empty: Sender<Vec<u8>>,
    out: &mut impl Write,
) -> std::io::Result<()> {
    for mut lines in promised.iter().map_while(|lines| lines.recv().ok()) {
        out.write_all(&lines)?;
        lines.clear();
        _ = empty.send(lines);
    }
    Ok(())
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("another thread panicked in the merge")
}
