//! Roughly when some events happened, in one bit for each quarter of a millisecond that has any.

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::SortShort;

use crate::Period;

/// A slot is 2 to the power of this long.
const SHIFT: u32 = 18;
pub(crate) const SLOT_LENGTH: u64 = 1 << SHIFT;
/// So many slots share an entry of the map.
const SLOTS_PER_PAGE: i64 = 512;

#[derive(Debug, Default)]
pub(crate) struct Slots(FxHashMap<i64, [u64; SLOTS_PER_PAGE as usize / 64]>);

impl Slots {
    /// It is quickest if the items are in order of time.
    #[inline]
    pub fn mark<T>(&mut self, mut items: &[T], time: impl Fn(&T) -> Time) {
        let slot = |item: &T| time(item).0 >> SHIFT;
        while let Some(first) = items.first() {
            let number = slot(first).div_euclid(SLOTS_PER_PAGE);
            let page = self.0.entry(number).or_default();
            while let Some(index @ 0..SLOTS_PER_PAGE) =
                items.first().map(|it| slot(it) - number * SLOTS_PER_PAGE)
            {
                let (start, mut bits) = (slot(&items[0]) & !63, 0);
                while let [item, rest @ ..] = items
                    && let bit @ 0..64 = slot(item) - start
                {
                    (bits, items) = (bits | 1 << bit, rest);
                }
                page[index as usize / 64] |= bits;
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        for (&number, page) in &other.0 {
            self.0.entry(number).or_default().iter_mut().zip(page).for_each(|(word, bits)| *word |= bits);
        }
    }

    /// In order. A burst may go on across so many empty slots, but need not.
    pub fn bursts(&self, bridged: u32) -> impl Iterator<Item = Burst> {
        let mut pages = Vec::from_iter(&self.0);
        pages.sort_short_by_key(|&(&number, _)| number);
        let words =
            pages.into_iter().flat_map(|(number, page)| (number * SLOTS_PER_PAGE..).step_by(64).zip(page));
        words.flat_map(move |(first, &(mut bits))| {
            let start_of = move |slot: u32| Time((first + i64::from(slot)) << SHIFT);
            std::iter::from_fn(move || {
                let start = (bits != 0).then(|| bits.trailing_zeros())?;
                let mut end = start;
                while bits != 0 && bits.trailing_zeros() <= end + bridged {
                    end = bits.trailing_zeros() + (bits >> bits.trailing_zeros()).trailing_ones();
                    bits &= u64::MAX.unbounded_shl(end);
                }
                let slot = |slot| Period::new(start_of(slot), start_of(slot + 1));
                Some(Burst { first: slot(start), last: slot(end - 1) })
            })
        })
    }
}

/// Slots with events that are close together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Burst {
    pub first: Period,
    pub last: Period,
}

impl Burst {
    pub fn times_mut(&mut self) -> [&mut Time; 4] {
        [&mut self.first.start, &mut self.first.end, &mut self.last.start, &mut self.last.end]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bursts_cover_the_slots_that_have_events_and_only_the_gaps_allowed() {
        let (mut slots, marked) = (Slots::default(), [700, -1, 0, 1, 2, 62, 63, 64, 66]);
        slots.mark(&marked, |slot| Time((slot << SHIFT) + 5));
        let bursts = |bridged| {
            let all = slots.bursts(bridged).map(|it| (it.first.start.0 >> SHIFT, it.last.start.0 >> SHIFT));
            Vec::from_iter(all)
        };
        assert_eq!(bursts(0), [(-1, -1), (0, 2), (62, 63), (64, 64), (66, 66), (700, 700)]);
        assert_eq!(bursts(1), [(-1, -1), (0, 2), (62, 63), (64, 66), (700, 700)]);
    }
}
