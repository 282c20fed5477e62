//! The timestamp formats. Each is parsed into the parts that it has.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

use crate::cursor::{Cursor, decimal};
use crate::number::{Number, TimeUnit};
use crate::written::{Day, SECOND, Style, Written};
use crate::zone::{self, Zone};
use crate::{date, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    YearFirst,
    MonthName,
    Syslog,
    Numeric,
    Packed,
    Glog,
    Chromium,
    MonthDay,
    DateLast,
    Uptime,
    Kmsg,
    TimeOfDay,
    /// Hours, minutes and seconds since some start.
    Elapsed,
    /// A number with its unit.
    Suffixed,
    Epoch,
    Seconds,
    /// A whole number that is no Unix time.
    Count,
    /// Any number, in a unit that is known.
    Number(TimeUnit),
}

impl Spelling {
    /// The formats that are detected automatically, with the more complete ones first.
    pub const ALL: [Self; 16] = [
        Self::YearFirst,
        Self::MonthName,
        Self::Syslog,
        Self::Numeric,
        Self::Packed,
        Self::Glog,
        Self::Chromium,
        Self::MonthDay,
        Self::DateLast,
        Self::Uptime,
        Self::Kmsg,
        Self::TimeOfDay,
        Self::Suffixed,
        Self::Epoch,
        Self::Seconds,
        Self::Count,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::YearFirst => "year-month-day",
            Self::MonthName => "dates with month names",
            Self::Syslog => "syslog dates",
            Self::Numeric | Self::Packed => "numeric dates",
            Self::Glog => "glog dates",
            Self::Chromium => "Chromium dates",
            Self::MonthDay => "month-day",
            Self::DateLast => "times before dates",
            Self::Uptime | Self::Kmsg => "seconds since boot",
            Self::TimeOfDay => "times of day",
            Self::Elapsed | Self::Suffixed => "elapsed times",
            Self::Epoch => "Unix times",
            Self::Seconds => "seconds",
            Self::Count => "whole numbers",
            Self::Number(unit) => unit.name(),
        }
    }

    /// Whether ordinary text often holds something that looks like it.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::TimeOfDay | Self::Elapsed | Self::Suffixed) || self.is_number()
    }

    /// Whether text next to a time of day could look like this kind of date by chance.
    pub fn has_weak_date(self) -> bool {
        matches!(self, Self::Packed | Self::MonthDay | Self::DateLast)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(_)) || self.guesses_unit()
    }

    pub fn guesses_unit(self) -> bool {
        matches!(self, Self::Epoch | Self::Seconds | Self::Count)
    }

    /// Reads a stamp from the front of `text`.
    #[inline]
    pub fn read(self, text: &mut Cursor, style: Style) -> Option<Written> {
        let day = match self {
            Self::YearFirst => date::year_first(text)?,
            Self::MonthName | Self::Syslog => return month_name(text, style, self == Self::MonthName),
            Self::Numeric => date::numeric(text)?,
            Self::Packed => date::packed(text)?,
            Self::Glog => text.one_of(b"IWEFiwef").and_then(|_| date::month_first_digits(text))?,
            Self::Chromium => return chromium(text, style),
            Self::MonthDay => date::month_day(text)?,
            Self::DateLast => return date_last(text, style),
            Self::Uptime => return uptime(text),
            Self::Kmsg => return kmsg(text),
            Self::TimeOfDay => return time::read(text, Day::Missing, style),
            Self::Elapsed => return time::elapsed(text, style),
            Self::Suffixed => return Number::with_unit(text),
            Self::Epoch => return Number::read(text, style.groups > 0)?.as_unix_time(),
            Self::Seconds => {
                return Number::read(text, false)
                    .filter(|number| number.decimals() >= 3)?
                    .since_start(TimeUnit::Seconds);
            }
            Self::Count => {
                return Number::read(text, false)
                    .filter(|number| number.decimals() == 0)?
                    .since_start(TimeUnit::Nanoseconds);
            }
            Self::Number(unit) => return Number::read(text, style.groups > 0)?.counting(unit),
        };
        // Only 20221003214826 has nothing between its date and its time.
        date::beside_time(text).or((self == Self::YearFirst).then_some(()))?;
        time::read(text, day, style)
    }
}

/// Reads a stamp by a `strptime` format.
pub fn read_custom(format: &str, text: &mut Cursor) -> Option<Written> {
    let (parts, length) = BrokenDownTime::parse_prefix(format, text.0).ok()?;
    text.0 = &text.0[length..];
    // It has read the start of a longer number.
    if text.peek().is_ascii_digit() {
        return None;
    }
    let float = parts.timestamp().is_some();
    let (day, nanoseconds) = if let Some(instant) = parts.timestamp() {
        let fraction = i128::from(parts.subsec_nanosecond().unwrap_or(0));
        (Day::Epoch, (instant.as_nanosecond() + fraction).try_into().ok()?)
    } else {
        let day = match (parts.to_date(), parts.year(), parts.month(), parts.day()) {
            (Ok(date), ..) => Day::Known(date),
            (_, None, Some(month), Some(day)) => date::no_year(month as u32, day as u32)?,
            (_, None, None, None) => Day::Missing,
            _ => return None,
        };
        parts.second()?;
        (day, parts.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_nanos() as i64)
    };
    let region = || zone::region(parts.iana_time_zone()?.as_bytes());
    let zone =
        parts.offset().map(|offset| Zone::Offset(offset.seconds())).or_else(region).unwrap_or(Zone::Absent);
    Some(Written { day, nanoseconds, decimals: 9, float, zone })
}

/// The year may also follow the time, as in `Mon Oct 3 21:48:26 UTC 2022`.
fn month_name(text: &mut Cursor, style: Style, has_year: bool) -> Option<Written> {
    let (day, ()) = (date::month_name(text)?, date::beside_time(text)?);
    let written = time::read(text, day, style)?;
    let Day::NoYear { month, day } = day else { return has_year.then_some(written) };
    if !has_year {
        return Some(written);
    }
    let zone = zone::spaced(text, true).unwrap_or(written.zone);
    text.one_of(b",");
    text.gap()?;
    let year = text.number(4, 4).filter(|year| date::YEARS.contains(year))?;
    let zone =
        if zone == Zone::Absent && style.zone { zone::spaced(text, false).unwrap_or(zone) } else { zone };
    matches!(text.peek(), 0 | b' ' | b'\t' | b']' | b':' | b')' | b'"' | b',' | b'|' | b';' | b'>')
        .then_some(())?;
    Some(Written { day: date::known(year, month as u32, day as u32)?, zone, ..written })
}

/// `1003/214826.123456`.
fn chromium(text: &mut Cursor, style: Style) -> Option<Written> {
    let (day, _) = (date::month_first_digits(text)?, text.one_of(b"/")?);
    time::read(text, Day::Known(Date::ZERO), style).map(|time| Written { day, ..time })
}

/// `21:48:26 03/10/2022`, `21:48:26.123 UTC Mon Oct 3 2022`.
fn date_last(text: &mut Cursor, style: Style) -> Option<Written> {
    let (time, ()) = (time::read(text, Day::Missing, style)?, date::beside_time(text)?);
    let day = date::any(text)?;
    let mut ahead = *text;
    let has_own_time =
        date::beside_time(&mut ahead).and_then(|()| time::read(&mut ahead, day, style)).is_some();
    let zone = if time.zone == Zone::Absent && style.zone { zone::spaced(text, false) } else { None };
    (!has_own_time && !text.peek().is_ascii_alphanumeric()).then_some(Written {
        day,
        zone: zone.unwrap_or(time.zone),
        ..time
    })
}

/// `[ 1564.184904]`, or with the time since the last line: `[ 1564.184904 <    0.000012>]`.
fn uptime(text: &mut Cursor) -> Option<Written> {
    text.one_of(b"[")?;
    text.gap();
    let (whole, _) = (text.number(1, 9)?, text.one_of(b".")?);
    let (fraction, decimals) = time::nanoseconds(text.digits());
    text.attempt(|text| {
        text.gap().and(text.one_of(b"<"))?;
        text.take_while(|byte| b" .0123456789>*".contains(byte));
        Some(())
    });
    text.one_of(b"]").filter(|_| decimals > 0)?;
    Some(Written::count(Day::Origin, i64::from(whole) * SECOND + fraction, decimals))
}

/// `/dev/kmsg`: priority, sequence number, microseconds and flags, as in `6,339,5140900,-;`.
fn kmsg(text: &mut Cursor) -> Option<Written> {
    let _ = (text.number(1, 4)?, text.one_of(b",")?, text.number(1, 9)?, text.one_of(b",")?);
    let microseconds = Some(text.digits()).filter(|digits| (1..=15).contains(&digits.len()))?;
    let _ =
        (text.one_of(b",")?, text.one_of(b"-c+")?, text.take_while(|&byte| byte != b';'), text.one_of(b";")?);
    Some(Written::count(Day::Origin, decimal(microseconds) as i64 * 1000, 6))
}
