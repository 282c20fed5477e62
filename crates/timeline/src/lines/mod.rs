//! Events as lines, formatted on every core and written in order.

mod clock;
mod columns;
mod json;
mod text;

use std::io::Write;

use rayon::prelude::*;

pub use json::{JsonLines, escape_json_controls, push_fields, push_stack};
pub use text::{TextLines, TimeStyle};

use crate::{Entry, Error, Selection, Timeline};

const EVENTS_PER_TASK: usize = 1024;

/// A way to print events.
pub trait LineFormat: Sync {
    /// Appends a line for each of `entries`.
    fn append(&self, entries: &[Entry], out: &mut Vec<u8>);
}

impl Timeline<'_> {
    /// Writes the selected events, and returns how many they were.
    pub fn write(
        &self,
        selection: &Selection,
        format: &impl LineFormat,
        out: &mut (impl Write + Send),
    ) -> Result<u64, Error> {
        let mut write_out = |chunks: &mut [Vec<u8>]| {
            chunks
                .iter_mut()
                .try_for_each(|chunk| out.write_all(chunk).map(|()| chunk.clear()))
                .map_err(Error::Write)
        };
        let mut merge = self.merge(selection);
        let (mut filling, mut filled) = (Vec::new(), Vec::new());
        let mut count = 0;
        // In the pool, so that each round hands no work from one thread to another.
        rayon::scope(|_| {
            let mut next = merge.next();
            while let Some(Ok(batch)) = &next {
                count += batch.len() as u64;
                let tasks = batch.len().div_ceil(EVENTS_PER_TASK);
                filling.resize_with(filling.len().max(tasks), Vec::new);
                let fill = || {
                    filling[..tasks].par_iter_mut().enumerate().for_each(|(task, chunk)| {
                        let first = task * EVENTS_PER_TASK;
                        // Another core may have decoded these. Gathered in one loop, their cache misses overlap.
                        let entries: Vec<Entry> =
                            batch.slice(first..batch.len().min(first + EVENTS_PER_TASK)).collect();
                        format.append(&entries, chunk);
                    });
                };
                next = rayon::join(|| write_out(&mut filled).map(|()| merge.next()), fill).0?;
                std::mem::swap(&mut filling, &mut filled);
            }
            write_out(&mut filled)?;
            next.transpose().map(|_| count).map_err(Error::Read)
        })
    }
}

fn push_number(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Whether every byte is printable ASCII. Pieces of a fixed size, with no early exit, are vectorised.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    let all = |bytes: &[u8]| bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    match bytes.last_chunk::<16>() {
        Some(last) => all(last) && bytes.as_chunks::<16>().0.iter().all(|piece| all(piece)),
        None => all(bytes),
    }
}
