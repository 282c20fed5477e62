//! From the parts that are written to a stamp, unwinding midnights and turns of the year.

use std::str::FromStr;

use jiff::civil::{Date, date};
use syncline_clock::Stamp;

use crate::spelling::{DAY, Day, SECOND, Written, full_year};
use crate::zone::Zone;

const EPOCH: Date = date(1970, 1, 1);
/// The most that a time with no date goes back without passing midnight. Daylight saving takes an hour.
const SETBACK: i64 = 2 * 3600 * SECOND;

/// The order of the numbers in a date such as 01/02/03.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayMonthYear,
    MonthDayYear,
    YearMonthDay,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayMonthYear),
            "mdy" => Ok(Self::MonthDayYear),
            "ymd" => Ok(Self::YearMonthDay),
            _ => Err("expected dmy, mdy or ymd"),
        }
    }
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::MonthDayYear, Self::DayMonthYear, Self::YearMonthDay];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::DayMonthYear => "day, month, year",
            Self::MonthDayYear => "month, day, year",
            Self::YearMonthDay => "year, month, day",
        }
    }

    pub(crate) fn date(self, [first, second, third]: [u16; 3]) -> Option<Date> {
        let (year, month, day) = match self {
            Self::DayMonthYear => (third, second, first),
            Self::MonthDayYear => (third, first, second),
            Self::YearMonthDay => (first, second, third),
        };
        let year = if year < 100 { full_year(year.into()) as i16 } else { year as i16 };
        Date::new(year, month as i8, day.try_into().ok()?).ok()
    }
}

/// How a whole file is read. A late line can show that a choice was wrong, and the file is then read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convention {
    pub order: DateOrder,
    /// The placeholder for a missing year.
    pub first_year: i16,
    /// False once a shared abbreviation is seen, so that `GMT` and `BST` in one file are read alike.
    pub named_zones: bool,
}

impl Convention {
    /// The offset that is applied to a stamp, if it has a usable one.
    #[inline]
    pub fn offset(self, written: &Written) -> Option<i32> {
        match (written.day, written.zone) {
            (Day::Epoch, _) => Some(0),
            (Day::NoYear { .. } | Day::Missing | Day::Origin, _) => None,
            (_, Zone::Offset(seconds)) => Some(seconds),
            (_, Zone::Named(seconds)) if self.named_zones => Some(seconds),
            _ => None,
        }
    }
}

/// What carries over from one record to the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reckoner {
    /// Years or days since the first record.
    turns: i32,
    /// The last month, or the last time of day.
    previous: Option<i64>,
}

impl Reckoner {
    /// `None`, with nothing changed, for a date that does not exist or is out of range.
    #[inline]
    pub fn stamp(&mut self, written: &Written, convention: Convention) -> Option<Stamp> {
        let next = self.after(written);
        let since_epoch = |date: Date| date.duration_since(EPOCH).as_secs();
        let midnight = match written.day {
            Day::Known(date) => since_epoch(date),
            Day::Unordered(numbers, _) => since_epoch(convention.order.date(numbers)?),
            Day::NoYear { month, day } => {
                let year = i32::from(convention.first_year) + next.turns;
                since_epoch(Date::new(year.try_into().ok()?, month, day).ok()?)
            }
            Day::Missing => i64::from(next.turns) * (DAY / SECOND),
            Day::Epoch | Day::Origin => 0,
        };
        let seconds = midnight - i64::from(convention.offset(written).unwrap_or(0));
        let stamp = Stamp::new(seconds.checked_mul(SECOND)?.checked_add(written.nanoseconds)?)?;
        *self = next;
        Some(stamp)
    }

    /// The placeholder for the first year that would put `written` in a leap year.
    pub fn first_year_for_leap_day(self, written: &Written) -> i16 {
        1972 + (-self.after(written).turns).rem_euclid(4) as i16
    }

    #[inline]
    fn after(self, written: &Written) -> Self {
        let (now, ahead, behind) = match written.day {
            // Only January to December is a late line from the year before.
            Day::NoYear { month, .. } => (i64::from(month), -6, 10),
            Day::Missing => (written.nanoseconds, -SETBACK, DAY - SETBACK),
            _ => return self,
        };
        let step = now - self.previous.unwrap_or(now);
        Self { turns: self.turns + i32::from(step < ahead) - i32::from(step > behind), previous: Some(now) }
    }
}
