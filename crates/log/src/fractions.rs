//! Finds stamps whose fraction does not belong to their second, because of a mistake in the program that prints them.

use syncline_event::{COARSE_LAG, LINE_DISORDER};

use crate::written::{MILLISECOND, SECOND, Written};

/// In nanoseconds: how far off such a stamp can be. Its second can be from the coarse clock, which is two ticks old.
pub const FAULTY_RESOLUTION: u64 = (SECOND + LAG) as u64;
/// Fewer stamps can all be just after a whole second by chance.
const FEWEST_STAMPS: u64 = 12;
/// A timer's gaps change less often.
const FEWEST_CHANGES: u64 = 4;
/// The ranges that fractions stay in if they are padded with one zero too many, or two or three.
const RANGES: [i64; 3] = [100 * MILLISECOND, 10 * MILLISECOND, MILLISECOND];
/// Of so many late lines or steps, one may go back into another second.
const RARELY: u64 = 32;
const UNLIKELY: f64 = 2e-2;
/// A stamp whose second is from the coarse clock can be a second early if its fraction is less than this.
const LAG: i64 = COARSE_LAG as i64;

#[derive(Default)]
pub struct Fractions {
    count: u64,
    largest: i64,
    /// How many are in the last quarter of each of [`RANGES`].
    near_ends: [u64; 3],
    /// The first, and whether a later one differs from it.
    first: Option<i64>,
    varies: bool,
    /// Whether one does not just repeat the seconds as milliseconds.
    differs_from_seconds: bool,
    /// The latest stamp, the gap before it in whole seconds, and how often that gap has changed.
    latest: i64,
    gap: i64,
    changes_of_gap: u64,
    setbacks: Setbacks,
}

/// The stamps that go far back.
#[derive(Default)]
struct Setbacks {
    within_a_second: u64,
    across_seconds: u64,
    /// The logarithm of the chance that late lines would stay within their seconds as these did.
    log_chance: f64,
    /// Whether the latest stamps went back to the very start of their second, and whether the next ever leapt on again.
    is_at_start: bool,
    has_torn_stamp: bool,
}

impl Fractions {
    #[inline]
    pub fn add(&mut self, written: &Written) {
        let (stamp, setbacks) = (written.nanoseconds, &mut self.setbacks);
        let (second, fraction) = (stamp / SECOND, stamp % SECOND);
        if setbacks.is_at_start {
            setbacks.has_torn_stamp |= stamp - self.latest > SECOND - LAG;
            setbacks.is_at_start = fraction < LAG;
        }
        (self.count, self.largest) = (self.count + 1, self.largest.max(fraction));
        self.varies |= *self.first.get_or_insert(fraction) != fraction;
        // Most logs show at once that none of the rest applies.
        if self.largest < RANGES[0] || !self.varies {
            for (count, range) in self.near_ends.iter_mut().zip(RANGES) {
                *count += u64::from((range / 4 * 3..range).contains(&fraction));
            }
            self.differs_from_seconds |= fraction != second % 60 * MILLISECOND;
            let gap = second - self.latest / SECOND;
            self.changes_of_gap += u64::from(std::mem::replace(&mut self.gap, gap) != gap);
        }
        self.latest = stamp;
    }

    /// Call it after [`add`](Self::add).
    pub fn add_backward(&mut self, written: &Written, setback: i64) {
        let (setbacks, fraction) = (&mut self.setbacks, written.nanoseconds % SECOND);
        match setback {
            ..=LINE_DISORDER => {}
            _ if setback >= SECOND - fraction => setbacks.across_seconds += 1,
            _ => {
                setbacks.within_a_second += 1;
                setbacks.log_chance += (1.0 - setback as f64 / SECOND as f64).ln();
                setbacks.is_at_start = setback > SECOND / 2 && fraction < LAG;
            }
        }
    }

    pub fn are_faulty(&self) -> bool {
        self.never_fill_the_second() || self.setbacks.show_a_fault()
    }

    /// A timer's stamps do not either, but they are regular, and seldom fill a range just to its end.
    fn never_fill_the_second(&self) -> bool {
        let fills = |(range, near_end): (i64, u64)| self.largest < range && 8 * near_end >= self.count;
        let is_constant = !self.varies && self.largest > 0;
        let repeats_seconds = self.varies && self.largest < RANGES[0] && !self.differs_from_seconds;
        let is_suspect = is_constant || repeats_seconds || RANGES.into_iter().zip(self.near_ends).any(fills);
        is_suspect && self.count >= FEWEST_STAMPS && self.changes_of_gap >= FEWEST_CHANGES
    }
}

impl Setbacks {
    /// The fraction has too few digits, was rounded up with no carry, or is from another reading than the second.
    fn show_a_fault(&self) -> bool {
        let stay_within =
            self.across_seconds <= self.within_a_second / RARELY && self.log_chance < UNLIKELY.ln();
        // A single one can be a leap second.
        (stay_within && self.within_a_second > 1) || (self.has_torn_stamp && self.across_seconds == 0)
    }
}
