//! Reading a whole source on every core, with the results in order and few of them alive at once.

use rayon::prelude::*;

use crate::{Block, ReadError, Source};

const BLOCKS_PER_THREAD: usize = 16;

/// Runs `work` on every block, in parallel, and gives the results to `fold` in the order of the blocks.
pub fn scan<T: Send>(
    source: &dyn Source,
    work: impl Fn(usize, &Block) -> T + Sync,
    mut fold: impl FnMut(T) + Send,
) -> Result<(), ReadError> {
    let batch = BLOCKS_PER_THREAD * rayon::current_num_threads();
    let read = |first: usize| -> Result<Vec<T>, ReadError> {
        (first..source.block_count().min(first + batch))
            .into_par_iter()
            .with_min_len(4)
            .map_init(Block::default, |block, index| {
                source.read_block(index, block).map(|()| work(index, block))
            })
            .collect()
    };
    let mut ready = Vec::new();
    for first in (0..source.block_count()).step_by(batch) {
        ready = rayon::join(|| ready.into_iter().for_each(&mut fold), || read(first)).1?;
    }
    ready.into_iter().for_each(fold);
    Ok(())
}
