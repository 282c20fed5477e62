//! Sorts readings that come in long rising runs, such as each CPU's, without ever holding them unpacked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use syncline_clock::Readings;

/// A run is cut at this length, so that its memory is given back while the result grows. The lists of a shorter
/// one would be small enough for the allocator to keep.
const LONGEST_RUN: usize = 1 << 21;

/// The lowest `TAG_BITS` of each reading take no part in the order. Equal readings keep the order that they came in.
#[derive(Default)]
pub(super) struct Sorter<const TAG_BITS: u32> {
    runs: Vec<Readings>,
}

impl<const TAG_BITS: u32> Sorter<TAG_BITS> {
    #[inline]
    pub fn push(&mut self, reading: i64) {
        let goes_on = |run: &&mut Readings| {
            run.len() < LONGEST_RUN && run.last().is_some_and(|last| last >> TAG_BITS <= reading >> TAG_BITS)
        };
        match self.runs.last_mut().filter(goes_on) {
            Some(run) => run.push(reading),
            None => {
                self.runs.last_mut().into_iter().for_each(Readings::shrink);
                self.runs.push(Readings::from_iter([reading]));
            }
        }
    }

    pub fn sorted(mut self) -> impl Iterator<Item = i64> {
        let head = |(run, readings): (usize, &Readings)| Reverse((readings.at(0) >> TAG_BITS, run, 0));
        let mut heads: BinaryHeap<_> = self.runs.iter().enumerate().map(head).collect();
        std::iter::from_fn(move || {
            let mut least = heads.peek_mut()?;
            let Reverse((_, run, index)) = *least;
            let reading = self.runs[run].at(index);
            match self.runs[run].get(index + 1) {
                Some(next) => *least = Reverse((next >> TAG_BITS, run, index + 1)),
                None => {
                    PeekMut::pop(least);
                    self.runs[run] = Readings::default();
                }
            }
            Some(reading)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_a_stable_sort_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut plain: Vec<i64> = (0..5000).map(|step| step % 700 + rng.i64(-4..4)).collect();
        let mut sorter = Sorter::<1>::default();
        plain.iter().for_each(|&reading| sorter.push(reading));
        plain.sort_by_key(|reading| reading >> 1);
        assert!(sorter.sorted().eq(plain));
    }
}
