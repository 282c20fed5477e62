//! The median and the greatest of any number of errors, in constant memory.

use crate::finding::ErrorSpread;

/// Errors are counted to this many bits, so the median is at most 0.4% too high. The greatest is exact.
const BITS: u32 = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Spread {
    counts: Vec<u64>,
    max: u64,
    pub unbounded: u64,
}

fn bucket(error: u64) -> usize {
    let shift = error.checked_ilog2().unwrap_or(0).saturating_sub(BITS);
    ((u64::from(shift) << BITS) + (error >> shift)) as usize
}

fn greatest_in(bucket: usize) -> u64 {
    let shift = (bucket as u64 >> BITS).saturating_sub(1);
    ((bucket as u64 - (shift << BITS)) << shift) + ((1 << shift) - 1)
}

impl Extend<Option<u64>> for Spread {
    fn extend<I: IntoIterator<Item = Option<u64>>>(&mut self, errors: I) {
        errors.into_iter().for_each(|error| match error {
            Some(error) => {
                let bucket = bucket(error);
                if self.counts.len() <= bucket {
                    self.counts.resize(bucket + 1, 0);
                }
                self.counts[bucket] += 1;
                self.max = self.max.max(error);
            }
            None => self.unbounded += 1,
        });
    }
}

impl FromIterator<Option<u64>> for Spread {
    fn from_iter<I: IntoIterator<Item = Option<u64>>>(errors: I) -> Self {
        let mut spread = Self::default();
        spread.extend(errors);
        spread
    }
}

impl Spread {
    pub fn merged(mut self, other: Self) -> Self {
        self.counts.resize(self.counts.len().max(other.counts.len()), 0);
        self.counts.iter_mut().zip(other.counts).for_each(|(own, other)| *own += other);
        Self {
            counts: self.counts,
            max: self.max.max(other.max),
            unbounded: self.unbounded + other.unbounded,
        }
    }

    pub fn bounded(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Of the errors that are known.
    pub fn summary(&self) -> ErrorSpread {
        let (total, mut seen) = (self.bounded(), 0);
        let middle = self.counts.iter().position(|count| {
            seen += count;
            2 * seen > total
        });
        ErrorSpread { median: middle.map_or(0, greatest_in).min(self.max), max: self.max }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_never_understated_and_the_greatest_is_exact() {
        for median in [0, 7, 511, 512, 22_437, 1 << 40, u64::MAX - 1] {
            let spread = Spread::from_iter([0, median, u64::MAX].map(Some)).summary();
            assert!(
                (median..=median.saturating_add(median / 256)).contains(&spread.median),
                "{median}: {spread:?}"
            );
            assert_eq!(spread.max, u64::MAX);
        }
    }

    #[test]
    fn unknown_errors_are_counted_apart() {
        let spread = Spread::from_iter([Some(1), None, None]);
        assert_eq!((spread.summary().median, spread.bounded(), spread.unbounded), (1, 1, 2));
    }
}
