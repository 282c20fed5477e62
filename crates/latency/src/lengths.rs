//! The lengths of many spans, in memory that follows the number of different lengths.

use crate::{Bucket, Distribution};

/// How often each length occurs.
#[derive(Clone, Debug, Default)]
pub struct Lengths {
    /// Outside this crate, they are in order and no length is there twice.
    counts: Vec<(u64, u64)>,
    /// Those that have yet to be counted.
    pending: Vec<u64>,
    /// How many of `counts` are in order.
    sorted: usize,
}

/// With fewer entries than this out of order, sorting can wait.
const FEWEST_SORTED_AT_ONCE: usize = 1 << 18;

/// Where there are many lengths, those below this are counted in a table, which is quicker than sorting them.
const SHORT: usize = 1 << 16;

impl FromIterator<u64> for Lengths {
    fn from_iter<I: IntoIterator<Item = u64>>(lengths: I) -> Self {
        let mut all = Self::default();
        lengths.into_iter().for_each(|length| all.add(length));
        all.compact();
        all
    }
}

impl Lengths {
    #[inline]
    pub(crate) fn add(&mut self, length: u64) {
        self.pending.push(length);
        if self.pending.len() > self.sorted.max(FEWEST_SORTED_AT_ONCE) {
            self.compact();
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.counts.extend(other.counts);
        self.pending.extend(other.pending);
        if self.counts.len() - self.sorted + self.pending.len() > self.sorted.max(FEWEST_SORTED_AT_ONCE) {
            self.compact();
        }
    }

    pub(crate) fn compact(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        if pending.len() > SHORT / 8 {
            let mut counts = vec![0u32; SHORT];
            pending.retain(|&length| {
                let count = usize::try_from(length).ok().and_then(|length| counts.get_mut(length));
                count.map(|count| *count += 1).is_none()
            });
            self.counts.extend(
                (0..).zip(counts).filter(|&(_, count)| count > 0).map(|(it, count)| (it, count.into())),
            );
        }
        pending.sort_unstable();
        self.counts.extend(pending.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u64)));
        self.counts.sort_by_key(|&(length, _)| length);
        self.counts.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
            next.0 == kept.0
        });
        self.sorted = self.counts.len();
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// How many are longer than `length`.
    pub fn longer_than(&self, length: u64) -> u64 {
        self.counts.iter().filter(|it| it.0 > length).map(|(_, count)| count).sum()
    }

    /// `None` unless there are several.
    pub fn median(&self) -> Option<u64> {
        Some(self.count()).filter(|&count| count > 1).and_then(|count| self.nth_longest(count / 2))
    }

    /// Counted from 0, which gives the longest.
    pub fn nth_longest(&self, mut rank: u64) -> Option<u64> {
        let found = self
            .counts
            .iter()
            .rfind(|&&(_, count)| rank.checked_sub(count).map(|rest| rank = rest).is_none());
        found.map(|&(length, _)| length)
    }

    /// `None` if there are none.
    pub fn distribution(&self) -> Option<Distribution> {
        let (count, &(min, _), &(max, _)) = (self.count(), self.counts.first()?, self.counts.last()?);
        let rank = |thousandths: u64| self.nth_longest(count - (count * thousandths).div_ceil(1000));
        let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let edges: Vec<u64> = [0].into_iter().chain(steps).chain([u64::MAX]).collect();
        let bucket = |&[from, to]: &[u64; 2]| {
            let [first, after] = [from, to].map(|edge| self.counts.partition_point(|it| it.0 < edge));
            Bucket { from, to, count: self.counts[first..after].iter().map(|(_, count)| count).sum() }
        };
        Some(Distribution {
            count,
            total: self.counts.iter().fold(0, |sum, it| sum.saturating_add(it.0.saturating_mul(it.1))),
            min,
            median: rank(500)?,
            p90: rank(900)?,
            p99: rank(990)?,
            p999: rank(999)?,
            max,
            histogram: edges
                .array_windows()
                .filter(|&&[from, to]| to > min && from <= max)
                .map(bucket)
                .collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank_and_the_buckets_hold_every_length() {
        let all = Lengths::from_iter((1..=1000).rev()).distribution().unwrap();
        assert_eq!(
            [all.median, all.p90, all.p99, all.p999, all.max, all.total],
            [500, 900, 990, 999, 1000, 500_500]
        );
        assert_eq!(all.histogram.iter().map(|bucket| bucket.count).sum::<u64>(), 1000);
        assert_eq!(all.histogram.last(), Some(&Bucket { from: 1000, to: 2000, count: 1 }));
        let zero = Lengths::from_iter([0]).distribution().unwrap();
        assert_eq!(zero.histogram, [Bucket { from: 0, to: 1, count: 1 }]);
    }

    #[test]
    fn a_length_that_repeats_is_stored_once_and_counted_each_time() {
        let mut all = Lengths::from_iter((0..600_000).map(|number| number % 3));
        all.append(Lengths::from_iter([2, 7]));
        all.compact();
        assert_eq!(all.counts, [(0, 200_000), (1, 200_000), (2, 200_001), (7, 1)]);
        assert_eq!([0, 1, 200_001, 200_002].map(|rank| all.nth_longest(rank)), [7, 2, 2, 1].map(Some));
    }
}
