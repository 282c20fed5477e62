//! Reading a whole source on every core, with the results in order and few of them alive at once.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use crate::{Block, ReadError, Source};

/// No thread gets further ahead of the results that have been folded.
const BLOCKS_PER_THREAD: usize = 32;
/// A thread takes consecutive blocks, since a reader may need the end of one to find the start of the next.
const BLOCKS_IN_A_ROW: usize = 4;

/// Runs `work` on every block, in parallel, and gives the results to `fold` in the order of the blocks.
pub fn scan<T: Send>(
    source: &dyn Source,
    work: impl Fn(usize, &Block) -> T + Sync,
    fold: impl FnMut(T) + Send,
) -> Result<(), ReadError> {
    let (batch, spare) = (BLOCKS_PER_THREAD * rayon::current_num_threads(), Mutex::default());
    let results = Vec::from_iter((0..batch.min(source.block_count())).map(|_| Mutex::new(None)));
    let result = |index: usize| results[index % batch].lock().expect("nothing panics with the lock");
    let folding = Mutex::new((0, fold));
    // Whichever thread is free folds what is ready, while that is still in a cache.
    let fold_ready = || {
        let Ok(mut folding) = folding.try_lock() else { return };
        let (next, fold) = &mut *folding;
        while let Some(ready) = (*next < source.block_count()).then(|| result(*next).take()).flatten() {
            fold(ready);
            *next += 1;
        }
    };
    let visit = |index: usize, block: &Block| {
        *result(index) = Some(work(index, block));
        fold_ready();
    };
    for first in (0..source.block_count()).step_by(batch) {
        read_blocks(source, first..source.block_count().min(first + batch), &spare, &visit)?;
        fold_ready();
    }
    Ok(())
}

/// Calls `visit` with each block, roughly in order. It is not generic, since rayon's code is slow to compile.
fn read_blocks(
    source: &dyn Source,
    indices: Range<usize>,
    spare: &Mutex<Vec<Block>>,
    visit: &(dyn Fn(usize, &Block) + Sync),
) -> Result<(), ReadError> {
    let spare = || spare.lock().expect("nothing panics with the lock");
    let threads = rayon::current_num_threads().min(indices.len());
    // A short source has shorter rows, so that every thread gets several.
    let length = (indices.len() / threads / BLOCKS_IN_A_ROW).clamp(1, BLOCKS_IN_A_ROW);
    let errors: Vec<_> = indices.clone().step_by(length).map(|_| OnceLock::new()).collect();
    let next_row = AtomicUsize::new(0);
    (0..threads).into_par_iter().with_max_len(1).for_each(|_| {
        let mut block = spare().pop().unwrap_or_default();
        let rows = std::iter::repeat_with(|| next_row.fetch_add(1, Ordering::Relaxed));
        for row in rows.take_while(|&row| row < errors.len()) {
            for index in indices.clone().skip(row * length).take(length) {
                if let Err(cause) = source.read_block(index, &mut block) {
                    errors[row].get_or_init(|| cause);
                    break;
                }
                visit(index, &block);
            }
        }
        spare().push(block);
    });
    errors.into_iter().find_map(OnceLock::into_inner).map_or(Ok(()), Err)
}
