//! The figures of many lengths. They are exact: a percentile is one of the lengths, by its nearest rank.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution {
    pub count: u64,
    pub total: u64,
    pub min: u64,
    pub median: u64,
    pub p90: u64,
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
    /// From the first bucket that holds any to the last. Their edges are 1, 2 and 5 times a power of ten.
    pub histogram: Vec<Bucket>,
}

/// The lengths from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bucket {
    pub from: u64,
    pub to: u64,
    pub count: u64,
}

/// One of a distribution's lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Total,
    Mean,
    Median,
    P90,
    P99,
    P999,
    Max,
}

impl Figure {
    pub const ALL: [Self; 7] =
        [Self::Total, Self::Mean, Self::Median, Self::P90, Self::P99, Self::P999, Self::Max];

    pub fn name(self) -> &'static str {
        ["total", "mean", "median", "p90", "p99", "p99.9", "max"][self as usize]
    }
}

impl Distribution {
    /// `None` if there are none.
    pub fn of(mut lengths: Vec<u64>) -> Option<Self> {
        lengths.sort_unstable();
        let (&min, &max) = (lengths.first()?, lengths.last()?);
        let rank = |thousandths: usize| lengths[(lengths.len() * thousandths).div_ceil(1000) - 1];
        let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let edges: Vec<u64> = [0].into_iter().chain(steps).chain([u64::MAX]).collect();
        let below = |edge| lengths.partition_point(|&length| length < edge) as u64;
        let buckets = edges.array_windows().filter(|&&[from, to]| to > min && from <= max);
        Some(Self {
            count: lengths.len() as u64,
            total: lengths.iter().fold(0, |sum, &length| sum.saturating_add(length)),
            min,
            median: rank(500),
            p90: rank(900),
            p99: rank(990),
            p999: rank(999),
            max,
            histogram: buckets
                .map(|&[from, to]| Bucket { from, to, count: below(to) - below(from) })
                .collect(),
        })
    }

    pub fn figure(&self, figure: Figure) -> u64 {
        [self.total, self.total / self.count.max(1), self.median, self.p90, self.p99, self.p999, self.max]
            [figure as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank_and_the_buckets_hold_every_length() {
        let all = Distribution::of((1..=1000).rev().collect()).unwrap();
        assert_eq!(
            [all.median, all.p90, all.p99, all.p999, all.max, all.total],
            [500, 900, 990, 999, 1000, 500_500]
        );
        assert_eq!(all.histogram.iter().map(|bucket| bucket.count).sum::<u64>(), 1000);
        assert_eq!(all.histogram.last(), Some(&Bucket { from: 1000, to: 2000, count: 1 }));
        assert_eq!(Distribution::of(vec![0]).unwrap().histogram, [Bucket { from: 0, to: 1, count: 1 }]);
    }
}
