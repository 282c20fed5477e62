//! A long sequence of one clock's readings, at about three bytes each.
//!
//! Readings that follow each other lie near a line. So each frame of 64 stores that line once, and each reading as its
//! distance from it, in as many bits as the greatest needs. Any reading is still found in constant time.

use std::ops::Range;

const FRAME: usize = 64;
/// Enough that a short recording pays nothing for packing.
const USUALLY_UNPACKED: usize = 1 << 17;
/// A distance is read with one 8-byte load, of which up to 7 bits belong to the distance before it.
const WIDEST_SHARED: u32 = 57;

/// The newest readings stay unpacked until there are `UNPACKED` of them, which is a multiple of 64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed<const UNPACKED: usize> {
    frames: Vec<Frame>,
    /// Ends in 8 spare bytes, for the last load.
    distances: Vec<u8>,
    newest: Vec<i64>,
}

/// For the few long sequences that an input has.
pub type Readings = Packed<USUALLY_UNPACKED>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Frame {
    /// The line is `base + index * (step << step_shift)`.
    base: i64,
    step: u16,
    step_shift: u8,
    /// Where its distances start, in units of 8 bytes.
    start: u32,
    /// The bits of each distance.
    width: u8,
}

impl Frame {
    #[inline(always)]
    fn line(self, index: usize) -> i64 {
        self.base.wrapping_add((index as i64 * i64::from(self.step)) << self.step_shift)
    }
}

impl<const UNPACKED: usize> Packed<UNPACKED> {
    pub const fn new() -> Self {
        Self { frames: Vec::new(), distances: Vec::new(), newest: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.frames.len() * FRAME + self.newest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.newest.is_empty()
    }

    /// Panics if there is none at `index`, as a slice does.
    #[inline(always)]
    pub fn at(&self, index: usize) -> i64 {
        let Some(frame) = self.frames.get(index / FRAME) else {
            return self.newest[index - self.frames.len() * FRAME];
        };
        let bit = index % FRAME * frame.width as usize;
        let byte = frame.start as usize * 8 + bit / 8;
        let word = u64::from_le_bytes(self.distances[byte..byte + 8].try_into().expect("8 bytes"));
        frame.line(index % FRAME).wrapping_add_unsigned(word >> (bit % 8) & u64::MAX >> (64 - frame.width))
    }

    pub fn get(&self, index: usize) -> Option<i64> {
        (index < self.len()).then(|| self.at(index))
    }

    pub fn first(&self) -> Option<i64> {
        self.get(0)
    }

    #[inline]
    pub fn last(&self) -> Option<i64> {
        self.newest.last().copied()
    }

    #[inline]
    pub fn last_mut(&mut self) -> Option<&mut i64> {
        self.newest.last_mut()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = i64> + ExactSizeIterator + '_ {
        self.range(0..self.len())
    }

    pub fn range(
        &self,
        indices: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = i64> + ExactSizeIterator + '_ {
        indices.map(|index| self.at(index))
    }

    /// The index of the first that is not `is_before`, as for a slice.
    pub fn partition_point(&self, is_before: impl Fn(i64) -> bool) -> usize {
        partition_point(0..self.len(), |index| is_before(self.at(index)))
    }

    /// How many are less than `limit`, if they are in order. It is quickest if `hint` is close to the answer.
    pub fn count_below(&self, limit: i64, hint: usize) -> usize {
        // The frames' lines tell about where the limit is, and take far less memory than the readings.
        let frames = partition_point_near(self.frames.len(), hint / FRAME, |it| self.frames[it].base < limit);
        let guess = frames.checked_sub(1).map_or(0, |last| {
            let Frame { base, step, step_shift, .. } = self.frames[last];
            let steps = (limit.abs_diff(base) >> step_shift) / u64::from(step.max(1));
            last * FRAME + steps.min(FRAME as u64) as usize
        });
        partition_point_near(self.len(), guess, |index| self.at(index) < limit)
    }

    #[inline]
    pub fn push(&mut self, reading: i64) {
        if self.newest.len() == UNPACKED {
            self.pack();
        }
        self.newest.push(reading);
    }

    /// Gives back the room that was kept for more.
    pub fn shrink(&mut self) {
        self.newest.shrink_to_fit();
    }

    #[cold]
    fn pack(&mut self) {
        const { assert!(UNPACKED.is_multiple_of(FRAME)) };
        self.distances.truncate(self.distances.len().saturating_sub(8));
        for readings in self.newest.as_chunks::<FRAME>().0 {
            let start =
                u32::try_from(self.distances.len() / 8).expect("under 32 GiB of one clock's readings");
            let step = readings[FRAME - 1].saturating_sub(readings[0]).max(0) / (FRAME as i64 - 1);
            let step_shift = (step | 1).ilog2().saturating_sub(u16::BITS - 1) as u8;
            let frame = Frame { base: 0, step: (step >> step_shift) as u16, step_shift, start, width: 0 };
            let offsets: [i64; FRAME] =
                std::array::from_fn(|index| readings[index].wrapping_sub(frame.line(index)));
            let (least, most) = offsets.iter().fold((i64::MAX, i64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
            let needed = most.abs_diff(least).max(1).ilog2() + 1;
            let width = if needed > WIDEST_SHARED { 64 } else { needed };
            self.frames.push(Frame { base: least, width: width as u8, ..frame });
            let (mut pending, mut bits) = (0u128, 0);
            for offset in offsets {
                (pending, bits) = (pending | u128::from(offset.abs_diff(least)) << bits, bits + width);
                if bits >= 64 {
                    self.distances.extend((pending as u64).to_le_bytes());
                    (pending, bits) = (pending >> 64, bits - 64);
                }
            }
        }
        self.distances.extend([0; 8]);
        self.newest.clear();
    }
}

/// The first of `indices` that is not `is_before`. All that are must come first.
#[inline]
pub(crate) fn partition_point(indices: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    let Range { mut start, mut end } = indices;
    while start < end {
        let middle = start.midpoint(end);
        (start, end) = if is_before(middle) { (middle + 1, end) } else { (start, middle) };
    }
    start
}

/// The first index below `count` that is not `is_before`, at a cost that follows how far off `guess` is.
#[inline]
pub fn partition_point_near(count: usize, guess: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let guess = guess.min(count);
    let (mut least, mut most, mut stride) = (guess, guess, 1);
    while most < count && is_before(most) {
        (least, most, stride) = (most + 1, count.min(most + stride), stride * 4);
    }
    while least > 0 && least <= guess && !is_before(least - 1) {
        (most, least, stride) = (least - 1, least.saturating_sub(stride), stride * 4);
    }
    partition_point(least..most, is_before)
}

impl<const UNPACKED: usize> Extend<i64> for Packed<UNPACKED> {
    fn extend<I: IntoIterator<Item = i64>>(&mut self, readings: I) {
        readings.into_iter().for_each(|reading| self.push(reading));
    }
}

impl<const UNPACKED: usize> FromIterator<i64> for Packed<UNPACKED> {
    fn from_iter<I: IntoIterator<Item = i64>>(readings: I) -> Self {
        let mut all = Self::default();
        all.extend(readings);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reading_comes_back_whatever_its_distance_from_its_neighbours() {
        let mut rng = fastrand::Rng::with_seed(1);
        let frame = |number: usize| {
            let (base, bits) = (rng.i64(..), number % 65);
            std::array::from_fn::<_, FRAME, _>(|_| base ^ rng.u64(..).unbounded_shr(64 - bits as u32) as i64)
        };
        let plain: Vec<i64> = (0..200).flat_map(frame).collect();
        let readings: Packed<256> = plain.iter().copied().collect();
        assert!(readings.iter().eq(plain.iter().copied()));
        assert_eq!((readings.last(), readings.get(plain.len())), (plain.last().copied(), None));
    }

    #[test]
    fn sorted_readings_are_counted_as_a_binary_search_does_whatever_the_hint() {
        let mut rng = fastrand::Rng::with_seed(5);
        for bits in 0..64 {
            let mut plain: Vec<i64> = (0..rng.usize(..1500)).map(|_| rng.i64(..) >> bits).collect();
            plain.sort_unstable();
            let packed: Packed<128> = plain.iter().copied().collect();
            for (limit, hint) in (0..200).map(|_| (rng.i64(..) >> bits, rng.usize(..1600))) {
                assert_eq!(packed.count_below(limit, hint), plain.partition_point(|&it| it < limit));
            }
        }
    }

    #[test]
    fn events_a_tenth_of_a_millisecond_apart_take_about_three_bytes_each() {
        let mut rng = fastrand::Rng::with_seed(1);
        let stamps = std::iter::successors(Some(1 << 50), |stamp| Some(stamp + rng.i64(1..200_000)));
        let readings: Readings = stamps.take(8 * USUALLY_UNPACKED + 1).collect();
        let bytes = readings.distances.len() + size_of_val(&readings.frames[..]);
        assert!(bytes * 10 < readings.len() * 30, "{bytes}");
        assert_eq!(readings.partition_point(|x| x < readings.at(200_000)), 200_000);
    }
}
