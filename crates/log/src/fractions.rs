//! Finds stamps whose fraction does not belong to their second, because of a mistake in the program that prints them.

use crate::written::{MILLISECOND, SECOND, Written};

/// Fewer stamps can all be just after a whole second by chance.
const FEWEST_STAMPS: u64 = 30;
/// Threads write their lines out of order by less than this.
const DISORDER: i64 = 100 * MILLISECOND;
/// A timer's gaps change at its start, and at midnight.
const FEWEST_CHANGES: u64 = 8;
const FEWEST_SETBACKS: u64 = 3;

#[derive(Default)]
pub struct Fractions {
    count: u64,
    /// How many are under a millisecond, and how many of those are in its last quarter.
    small: [u64; 2],
    /// The latest second with a small fraction, the gap before it, and how often that gap has changed.
    latest: Option<(i64, i64)>,
    changes_of_gap: u64,
    /// How many go far back, and how many of those go back to the first fifth of the same second.
    setbacks: [u64; 2],
}

impl Fractions {
    #[inline]
    pub fn add(&mut self, written: &Written) {
        let fraction = written.nanoseconds % SECOND;
        self.count += 1;
        if fraction < MILLISECOND {
            self.small = [self.small[0] + 1, self.small[1] + u64::from(4 * fraction >= 3 * MILLISECOND)];
            let second = written.nanoseconds / SECOND;
            let (before, gap) = self.latest.unwrap_or((second, 0));
            self.changes_of_gap += u64::from(second - before != gap);
            self.latest = Some((second, second - before));
        }
    }

    pub fn add_backward(&mut self, written: &Written, setback: i64) {
        let fraction = written.nanoseconds % SECOND;
        if setback > DISORDER {
            let is_to_start = fraction < SECOND / 5 && setback < SECOND - fraction;
            self.setbacks = [self.setbacks[0] + 1, self.setbacks[1] + u64::from(is_to_start)];
        }
    }

    pub fn are_faulty(&self) -> bool {
        // Milliseconds were padded to six digits. A timer would be regular, or not fill that range just to its end.
        let is_too_wide = self.count >= FEWEST_STAMPS
            && self.small[0] == self.count
            && 8 * self.small[1] >= self.count
            && self.changes_of_gap >= FEWEST_CHANGES;
        // The fraction was padded to two digits of three, rounded up with no carry, or read after the second.
        let wraps = self.setbacks[1] >= FEWEST_SETBACKS && 4 * self.setbacks[1] > 3 * self.setbacks[0];
        is_too_wide || wraps
    }
}
