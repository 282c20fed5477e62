//! The parts of a timestamp, as far as a log writes them.

use jiff::civil::Date;

use crate::zone::Zone;

pub const MILLISECOND: i64 = 1_000_000;
pub const SECOND: i64 = 1_000_000_000;
pub const DAY: i64 = 86_400 * SECOND;

/// The day that [`Written::nanoseconds`] count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    Known(Date),
    NoYear {
        month: i8,
        day: i8,
    },
    /// The numbers of a date as written, and the mark between them: 0 if there is none.
    Unordered {
        first: u8,
        second: u8,
        third: Option<u16>,
        mark: u8,
    },
    Missing,
    Epoch,
    /// Not a day: the start of some other clock.
    Origin,
}

impl Day {
    pub fn has_year(self) -> bool {
        !matches!(self, Self::Missing | Self::NoYear { .. } | Self::Unordered { third: None, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    pub day: Day,
    pub nanoseconds: i64,
    /// How many decimals of a second are printed, nine at most.
    pub decimals: u8,
    /// It may have been through a floating-point number.
    pub float: bool,
    pub zone: Zone,
}

impl Written {
    pub fn count(day: Day, nanoseconds: i64, decimals: u8) -> Self {
        Self { day, nanoseconds, decimals, float: false, zone: Zone::Absent }
    }
}

/// How much of the text after the seconds belongs to a stamp. It is fixed for a file, because a message or the next
/// column can look the same.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub half_of_day: bool,
    /// After a space.
    pub zone: bool,
    /// How many groups of digits are part of the fraction, apart from one after a decimal point.
    pub groups: u8,
    /// `:5` is 5 ms.
    pub unpadded_milliseconds: bool,
}

impl Style {
    pub const LONGEST: Self = Self { half_of_day: true, zone: true, groups: 3, unpadded_milliseconds: false };
}
