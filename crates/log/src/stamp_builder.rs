//! Turns the written parts of a time into a stamp, keeping track of passing midnights and new years.

use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use syncline_clock::Stamp;

use crate::date::DateOrder;
use crate::written::{DAY, Day, SECOND, Written};
use crate::zone::Zone;

const EPOCH: Date = date(1970, 1, 1);
/// If a time with no date goes back by more than this, midnight has passed. Daylight saving goes back only one
/// hour.
const SETBACK: i64 = 2 * 3600 * SECOND;

/// How a whole file is read. If a later line shows that a choice was wrong, the file is read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convention {
    pub order: DateOrder,
    /// The placeholder for a missing year.
    pub first_year: i16,
    /// False once a zone cannot be applied, so that `GMT` and `BST` in one file are read alike.
    pub applies_zones: bool,
    /// The number of decimals that fractions would have, if they are printed without their leading zeros.
    pub unpadded: Option<u8>,
}

impl Convention {
    pub fn new(order: DateOrder) -> Self {
        Self { order, first_year: 1970, applies_zones: true, unpadded: None }
    }

    /// `written` with its date in order, its fraction padded, and only a zone that is applied.
    #[inline]
    pub fn settle(self, mut written: Written) -> Option<Written> {
        written.day = self.order.resolve(written.day)?;
        if !self.applies_zones {
            written.zone = Zone::Absent;
        }
        if let Some(missing) = self.unpadded.and_then(|decimals| decimals.checked_sub(written.decimals)) {
            let fraction = written.nanoseconds % SECOND;
            written.nanoseconds += fraction / 10_i64.pow(missing.into()) - fraction;
            written.decimals += missing;
        }
        Some(written)
    }
}

/// What carries over from one record to the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct StampBuilder {
    /// Years or days since the first record.
    turns: i32,
    /// The last month, the last time of day, or in a region the last instant in seconds.
    previous: Option<i64>,
    /// A time in a region's repeated hour was put in the first pass, and no second pass has followed.
    pub guessed_hour: bool,
}

impl StampBuilder {
    /// `written` has been [settled](Convention::settle). `None`, with nothing changed, for a date that does not
    /// exist or is out of range.
    #[inline]
    pub fn stamp(&mut self, written: &Written, convention: Convention) -> Option<Stamp> {
        let mut next = self.after(written);
        let since_epoch = |date: Date| date.duration_since(EPOCH).as_secs();
        let midnight = match written.day {
            Day::Known(date) => since_epoch(date),
            Day::NoYear { month, day } => {
                let year = i32::from(convention.first_year) + next.turns;
                since_epoch(Date::new(year.try_into().ok()?, month, day).ok()?)
            }
            Day::Missing => i64::from(next.turns) * (DAY / SECOND),
            Day::Epoch | Day::Origin => 0,
            Day::Unordered { .. } => return None,
        };
        let offset = match written.zone {
            Zone::Offset(seconds) | Zone::Named(seconds) => seconds,
            Zone::Region(region) => next.offset_in(region, midnight + written.nanoseconds / SECOND)?,
            Zone::Absent | Zone::Shared => 0,
        };
        let seconds = midnight - i64::from(offset);
        let stamp = Stamp::new(seconds.checked_mul(SECOND)?.checked_add(written.nanoseconds)?)?;
        *self = next;
        Some(stamp)
    }

    /// At `local` seconds since 1970. The repeated hour's second pass begins where the time goes back.
    fn offset_in(&mut self, region: &TimeZone, local: i64) -> Option<i32> {
        let civil = Offset::UTC.to_datetime(Timestamp::from_second(local).ok()?);
        let offset = match region.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { before, after } => {
                self.guessed_hour =
                    self.previous.is_none_or(|previous| local - i64::from(before.seconds()) > previous - 60);
                if self.guessed_hour { before } else { after }
            }
            AmbiguousOffset::Gap { .. } => return None,
        };
        self.previous = Some(local - i64::from(offset.seconds()));
        Some(offset.seconds())
    }

    /// The placeholder year for the first record that would put `written` in a leap year.
    pub fn first_year_for_leap_day(self, written: &Written) -> i16 {
        1972 + (-self.after(written).turns).rem_euclid(4) as i16
    }

    #[inline]
    fn after(self, written: &Written) -> Self {
        let (now, ahead, behind) = match written.day {
            // Only a change from January to December counts as an out-of-order line from the previous year.
            Day::NoYear { month, .. } => (i64::from(month), -6, 10),
            Day::Missing => (written.nanoseconds, -SETBACK, DAY - SETBACK),
            _ => return self,
        };
        let step = now - self.previous.unwrap_or(now);
        Self {
            turns: self.turns + i32::from(step < ahead) - i32::from(step > behind),
            previous: Some(now),
            ..self
        }
    }
}
