//! The ways to write a stamp, each read into the parts that it has.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

use crate::cursor::{Cursor, decimal};
use crate::number::{Number, TimeUnit};
use crate::zone::{self, Zone};

pub const SECOND: i64 = 1_000_000_000;
pub const DAY: i64 = 86_400 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    YearFirst,
    MonthName,
    Syslog,
    Numeric,
    Glog,
    Logcat,
    Uptime,
    Kmsg,
    TimeOfDay,
    Epoch,
    Seconds,
    /// A whole number that is no Unix time.
    Count,
    /// Any number, in a unit that is known.
    Number(TimeUnit),
}

/// The day that [`Written::nanoseconds`] count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    Known(Date),
    NoYear {
        month: i8,
        day: i8,
    },
    /// Three numbers in the order written, and the first mark between them.
    Unordered([u16; 3], u8),
    Missing,
    Epoch,
    /// Not a day: the start of some other clock.
    Origin,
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

/// The words after a time that belong to it. They are fixed for a file, since a message can start alike.
#[derive(Clone, Copy, Debug)]
pub struct Trailers {
    pub meridiem: bool,
    pub zone: bool,
}

impl Trailers {
    pub const ANY: Self = Self { meridiem: true, zone: true };
}

impl Spelling {
    /// Those that say more come first.
    pub const ALL: [Self; 12] = [
        Self::YearFirst,
        Self::MonthName,
        Self::Syslog,
        Self::Numeric,
        Self::Glog,
        Self::Logcat,
        Self::Uptime,
        Self::Kmsg,
        Self::TimeOfDay,
        Self::Epoch,
        Self::Seconds,
        Self::Count,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::YearFirst => "year-month-day",
            Self::MonthName => "dates with month names",
            Self::Syslog => "syslog dates",
            Self::Numeric => "numeric dates",
            Self::Glog => "glog dates",
            Self::Logcat => "month-day",
            Self::Uptime | Self::Kmsg => "seconds since boot",
            Self::TimeOfDay => "times of day",
            Self::Epoch => "Unix times",
            Self::Seconds => "seconds",
            Self::Count => "whole numbers",
            Self::Number(unit) => unit.name(),
        }
    }

    /// Whether ordinary text often holds something that looks like it.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::TimeOfDay | Self::Number(_)) || self.guesses_unit()
    }

    pub fn guesses_unit(self) -> bool {
        matches!(self, Self::Epoch | Self::Seconds | Self::Count)
    }

    /// Reads a stamp from the front of `text`.
    #[inline]
    pub fn read(self, text: &mut Cursor, trailers: Trailers) -> Option<Written> {
        let day = match self {
            Self::YearFirst => year_first(text)?,
            Self::MonthName | Self::Syslog => {
                let written = month_name(text, trailers, self == Self::MonthName)?;
                return (matches!(written.day, Day::Known(_)) == (self == Self::MonthName))
                    .then_some(written);
            }
            Self::Numeric => numeric(text)?,
            Self::Glog => glog(text)?,
            Self::Logcat => {
                let (month, _, day, ()) = (text.fixed(2)?, text.one_of(b"-")?, text.fixed(2)?, text.gap()?);
                no_year(month, day)?
            }
            Self::TimeOfDay => Day::Missing,
            Self::Uptime => return uptime(text),
            Self::Kmsg => return kmsg(text),
            Self::Epoch => return Number::read(text)?.as_unix_time(),
            Self::Count => {
                let is_whole = |number: &Number| number.decimals() == 0;
                let written = Number::read(text).filter(is_whole)?.counting(TimeUnit::Nanoseconds)?;
                return Some(Written { day: Day::Origin, ..written });
            }
            Self::Number(unit) => return Number::read(text)?.counting(unit),
            Self::Seconds => return seconds(text).filter(|written| written.decimals >= 3),
        };
        time(text, day, trailers)
    }
}

/// Reads a stamp by a `strptime` format.
pub fn read_custom(format: &str, text: &mut Cursor) -> Option<Written> {
    let (parts, length) = BrokenDownTime::parse_prefix(format, text.0).ok()?;
    text.0 = &text.0[length..];
    let float = parts.timestamp().is_some();
    let (day, nanoseconds) = if let Some(instant) = parts.timestamp() {
        let fraction = i128::from(parts.subsec_nanosecond().unwrap_or(0));
        (Day::Epoch, (instant.as_nanosecond() + fraction).try_into().ok()?)
    } else {
        let day = match (parts.to_date(), parts.year(), parts.month(), parts.day()) {
            (Ok(date), ..) => Day::Known(date),
            (_, None, Some(month), Some(day)) => no_year(month as u32, day as u32)?,
            (_, None, None, None) => Day::Missing,
            _ => return None,
        };
        parts.second()?;
        (day, parts.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_nanos() as i64)
    };
    let zone = parts.offset().map_or(Zone::Absent, |offset| Zone::Offset(offset.seconds()));
    Some(Written { day, nanoseconds, decimals: 9, float, zone })
}

fn known(year: u32, month: u32, day: u32) -> Option<Day> {
    Date::new(year as i16, month as i8, day as i8).ok().map(Day::Known)
}

fn no_year(month: u32, day: u32) -> Option<Day> {
    const A_LEAP_YEAR: u32 = 1972;
    known(A_LEAP_YEAR, month, day).map(|_| Day::NoYear { month: month as i8, day: day as i8 })
}

/// What parts a date from its time.
#[inline]
fn before_time(text: &mut Cursor) -> Option<()> {
    let mark = text.one_of(b"Tt_-:,;");
    text.gap().or(mark.map(drop))?;
    text.attempt(|text| text.one_of(b"-").and(text.gap()));
    Some(())
}

#[inline]
fn year_first(text: &mut Cursor) -> Option<Day> {
    text.skip_weekday();
    let year = text.fixed(4)?;
    let (month, day) = if text.one_of(b"-/.").is_some() {
        let month = if text.peek().is_ascii_digit() { text.number(1, 2)? } else { text.month()? };
        text.one_of(b"-/.")?;
        (month, text.number(1, 2)?)
    } else {
        (text.fixed(2).filter(|_| (1970..2100).contains(&year))?, text.fixed(2)?)
    };
    before_time(text)?;
    known(year, month, day)
}

fn numeric(text: &mut Cursor) -> Option<Day> {
    text.skip_weekday();
    let (first, mark, second) = (text.number(1, 2)?, text.one_of(b"/.-")?, text.number(1, 2)?);
    text.one_of(&[mark])?;
    let third = text.number(2, 4)?;
    before_time(text)?;
    Some(Day::Unordered([first, second, third].map(|number| number as u16), mark))
}

fn glog(text: &mut Cursor) -> Option<Day> {
    text.one_of(b"IWEFiwef")?;
    let digits = text.digits();
    text.gap()?;
    let date = matches!(digits.len(), 4 | 8).then(|| decimal(digits) as u32)?;
    let (month, day) = (date / 100 % 100, date % 100);
    if digits.len() == 4 { no_year(month, day) } else { known(date / 10_000, month, day) }
}

/// `Oct  3 21:48:26`, `Mon Oct 3 21:48:26 UTC 2022`, `Oct 3, 2022 9:48:26 PM`, `03/Oct/2022:21:48:26`.
fn month_name(text: &mut Cursor, trailers: Trailers, has_year: bool) -> Option<Written> {
    let between = |text: &mut Cursor| {
        let mark = text.one_of(b"-/,.");
        text.gap().or(mark.map(drop))
    };
    text.skip_weekday();
    let (month, day) = if text.peek().is_ascii_digit() {
        let (day, ()) = (text.number(1, 2)?, between(text)?);
        (text.month()?, day)
    } else {
        let (month, ()) = (text.month()?, between(text)?);
        (month, text.number(1, 2)?)
    };
    let year = text.attempt(|text| {
        between(text)?;
        let long = text.attempt(|text| text.number(4, 4));
        long.or_else(|| text.number(2, 2).filter(|_| text.peek() == b' ').map(full_year))
    });
    before_time(text)?;
    let mut written = time(text, no_year(month, day)?, trailers)?;
    let year = year.or_else(|| {
        has_year.then_some(())?;
        text.attempt(|text| {
            let zone = zone::spaced(text);
            text.one_of(b" ")?;
            let year = text.number(4, 4).filter(|year| (1970..2100).contains(year))?;
            written.zone = zone.unwrap_or(written.zone);
            matches!(text.peek(), 0 | b' ' | b'\t' | b']' | b':' | b')' | b'"' | b',' | b'|').then_some(year)
        })
    });
    if let Some(year) = year {
        written.day = known(year, month, day)?;
    }
    Some(written)
}

/// A year of two digits, as POSIX reads it.
pub fn full_year(year: u32) -> u32 {
    if year < 69 { 2000 + year } else { 1900 + year }
}

#[inline]
fn time(text: &mut Cursor, day: Day, trailers: Trailers) -> Option<Written> {
    let hours = text.digits();
    let (mut hour, minute, second) = match hours.len() {
        1 | 2 => {
            let mark = text.one_of(b":.-").filter(|&mark| mark == b':' || day != Day::Missing)?;
            let (minute, _, second) = (text.fixed(2)?, text.one_of(&[mark])?, text.number(2, 2)?);
            (decimal(hours) as u32, minute, second)
        }
        6 if matches!(day, Day::Known(_)) => {
            let all = decimal(hours) as u32;
            (all / 10_000, all / 100 % 100, all % 100)
        }
        _ => return None,
    };
    let fraction = text.attempt(|text| {
        let (mark, digits) = (text.one_of(b".,:")?, text.digits());
        // After a comma or a colon, other lengths are the next column.
        (if mark == b'.' { !digits.is_empty() } else { matches!(digits.len(), 3 | 6 | 9) }).then_some(digits)
    });
    let (fraction, decimals) = fraction.map_or((0, 0), nanoseconds);
    if let Some(afternoon) =
        text.attempt(|text| (trailers.meridiem && (1..=12).contains(&hour)).then(|| meridiem(text))?)
    {
        hour = hour % 12 + if afternoon { 12 } else { 0 };
    }
    // The kernel repeats second 59 for a leap second.
    let seconds =
        (hour < 24 && minute < 60 && second <= 60).then(|| hour * 3600 + minute * 60 + second.min(59))?;
    let zone =
        zone::attached(text).or_else(|| trailers.zone.then(|| zone::spaced(text))?).unwrap_or(Zone::Absent);
    Some(Written { day, nanoseconds: i64::from(seconds) * SECOND + fraction, decimals, float: false, zone })
}

/// Whether the next word is PM and not AM.
#[inline]
fn meridiem(text: &mut Cursor) -> Option<bool> {
    text.one_of(b" ");
    let (half, _) = (text.one_of(b"APap")?, text.one_of(b"Mm")?);
    (!text.peek().is_ascii_alphanumeric()).then_some(half.eq_ignore_ascii_case(&b'p'))
}

/// The value of the digits after a decimal point, and how many of them count.
#[inline]
fn nanoseconds(digits: &[u8]) -> (i64, u8) {
    const SCALE: [i64; 10] = [SECOND, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    let count = digits.len().min(9);
    (decimal(&digits[..count]) as i64 * SCALE[count], count as u8)
}

fn seconds(text: &mut Cursor) -> Option<Written> {
    let (whole, _) = (text.number(1, 9)?, text.one_of(b".")?);
    let (fraction, decimals) = nanoseconds(text.digits());
    (decimals > 0 && text.peek() != b'.')
        .then(|| Written::count(Day::Origin, i64::from(whole) * SECOND + fraction, decimals))
}

/// `[ 1564.184904]`, or with the time since the last line: `[ 1564.184904 <    0.000012>]`.
fn uptime(text: &mut Cursor) -> Option<Written> {
    text.one_of(b"[")?;
    text.gap();
    let written = seconds(text)?;
    text.attempt(|text| {
        text.gap().and(text.one_of(b"<"))?;
        text.take_while(|byte| b" .0123456789>*".contains(byte));
        Some(())
    });
    text.one_of(b"]").map(|_| written)
}

/// `/dev/kmsg`: priority, sequence number, microseconds and flags, as in `6,339,5140900,-;`.
fn kmsg(text: &mut Cursor) -> Option<Written> {
    let _ = (text.number(1, 4)?, text.one_of(b",")?, text.number(1, 9)?, text.one_of(b",")?);
    let microseconds = Some(text.digits()).filter(|digits| (1..=15).contains(&digits.len()))?;
    let _ =
        (text.one_of(b",")?, text.one_of(b"-c+")?, text.take_while(|&byte| byte != b';'), text.one_of(b";")?);
    Some(Written::count(Day::Origin, decimal(microseconds) as i64 * 1000, 6))
}
