//! The ways to write a date.

use std::str::FromStr;

use jiff::civil::Date;

use crate::cursor::{Cursor, decimal};
use crate::months;
use crate::written::Day;

/// The values that are accepted as a year when nothing else marks them as one.
pub const YEARS: std::ops::Range<u32> = 1970..2100;

pub fn known(year: u32, month: u32, day: u32) -> Option<Day> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok().map(Day::Known)
}

pub fn no_year(month: u32, day: u32) -> Option<Day> {
    const A_LEAP_YEAR: u32 = 1972;
    known(A_LEAP_YEAR, month, day).map(|_| Day::NoYear { month: month as i8, day: day as i8 })
}

/// A year of two digits, as POSIX reads it.
pub fn full_year(year: u32) -> u32 {
    if year < 69 { 2000 + year } else { 1900 + year }
}

pub fn any(text: &mut Cursor) -> Option<Day> {
    text.attempt(year_first).or_else(|| text.attempt(month_name)).or_else(|| text.attempt(numeric))
}

/// `2022-10-03`, `20221003`, `2022 Oct 3`, `2022-276`, `2022年10月3日`.
#[inline]
pub fn year_first(text: &mut Cursor) -> Option<Day> {
    text.skip_weekday();
    let year = text.fixed(4)?;
    if text.one_of(b"-/.").is_some() {
        text.gap();
    } else if !YEARS.contains(&year) {
        return None;
    } else if text.peek().is_ascii_digit() {
        return known(year, text.fixed(2)?, text.fixed(2)?);
    } else {
        between(text)?;
    }
    let month = match text.digits() {
        [] => months::read(text)?,
        digits @ ([_] | [_, _]) => decimal(digits) as u32,
        digits @ [_, _, _] => {
            return Date::new(year as i16, 1, 1)
                .ok()?
                .with()
                .day_of_year(decimal(digits) as i16)
                .build()
                .ok()
                .map(Day::Known);
        }
        _ => return None,
    };
    between(text)?;
    known(year, month, text.number(1, 2)?)
}

/// `Oct  3`, `Mon Oct 3rd, 2022`, `03/Oct/2022`, `3. Okt. 22`, `03OCT2022`.
pub fn month_name(text: &mut Cursor) -> Option<Day> {
    let day_number = |text: &mut Cursor| {
        let day = text.number(1, 2)?;
        if text.peek().is_ascii_alphabetic() {
            text.attempt(|text| {
                text.any_of(&["st", "nd", "rd", "th"]).filter(|_| !text.peek().is_ascii_alphabetic())
            });
        }
        Some(day)
    };
    text.skip_weekday();
    let (month, day) = if let Some(month) = text.attempt(months::read) {
        between(text);
        (month, day_number(text)?)
    } else {
        let day = day_number(text)?;
        between(text);
        (months::read(text)?, day)
    };
    let year = text.attempt(|text| {
        between(text);
        let long = text.attempt(|text| text.number(4, 4));
        long.or_else(|| text.number(2, 2).filter(|_| matches!(text.peek(), b' ' | b',')).map(full_year))
    });
    year.map_or_else(|| no_year(month, day), |year| known(year, month, day))
}

/// `10/3/2022`, `03.10.22`, `3. 10. 2022`.
pub fn numeric(text: &mut Cursor) -> Option<Day> {
    text.skip_weekday();
    let (first, mark) = (text.number(1, 2)?, text.one_of(b"/.-")?);
    let spaced = text.one_of(b" ");
    let (second, _) = (text.number(1, 2)?, text.one_of(&[mark])?);
    (text.one_of(b" ") == spaced).then_some(())?;
    Some(unordered(first, second, Some(text.number(2, 4)?), mark))
}

/// `221003` or `03102022`.
pub fn packed(text: &mut Cursor) -> Option<Day> {
    let (first, second) = (text.fixed(2)?, text.fixed(2)?);
    let short = text.attempt(|text| text.number(2, 2));
    let third = short.or_else(|| text.number(4, 4).filter(|year| YEARS.contains(year)))?;
    Some(unordered(first, second, Some(third), 0)).filter(Day::exists)
}

/// `10-03`, `10/3`, `03.10.`
pub fn month_day(text: &mut Cursor) -> Option<Day> {
    let padded = |text: &mut Cursor| Some((text.fixed(2)?, text.one_of(b"-.")?, text.number(2, 2)?));
    let slashed = |text: &mut Cursor| Some((text.number(1, 2)?, text.one_of(b"/")?, text.number(1, 2)?));
    let (first, mark, second) = text.attempt(padded).or_else(|| slashed(text))?;
    let goes_on = matches!(text.0, [next, b'0'..=b'9', ..] if *next == mark);
    Some(unordered(first, second, None, mark)).filter(|day| !goes_on && day.exists())
}

/// `1003` or `20221003`, as glog and Chromium write it.
pub fn month_first_digits(text: &mut Cursor) -> Option<Day> {
    let digits = text.digits();
    let date = matches!(digits.len(), 4 | 8).then(|| decimal(digits) as u32)?;
    let (month, day) = (date / 100 % 100, date % 100);
    if digits.len() == 4 { no_year(month, day) } else { known(date / 10_000, month, day) }
}

fn unordered(first: u32, second: u32, third: Option<u32>, mark: u8) -> Day {
    Day::Unordered { first: first as u8, second: second as u8, third: third.map(|third| third as u16), mark }
}

/// The separator between two parts of a date.
#[inline]
fn between(text: &mut Cursor) -> Option<()> {
    let length = text.0.len();
    let mark = text.one_of(b"-/,._");
    if !text.peek().is_ascii_alphanumeric() {
        mark.and_then(|_| text.one_of(b"-/,"));
        if !text.peek().is_ascii() {
            text.any_of(&["年", "月", "년", "월"]);
        }
        if text.gap().is_some() && text.peek().is_ascii_alphabetic() {
            text.any_of(&["de ", "of "]);
        }
    }
    (text.0.len() < length).then_some(())
}

/// The separator between a date and its time.
#[inline]
pub fn beside_time(text: &mut Cursor) -> Option<()> {
    if let [b' ' | b'T' | b't' | b':', b'0'..=b'9', ..] = text.0 {
        text.0 = &text.0[1..];
        return Some(());
    }
    let length = text.0.len();
    let skip_marks = |text: &mut Cursor| text.take_while(|byte| b" \t_-:,;|/.@\"'[]()".contains(byte)).len();
    text.any_of(&["日", "일", " г."]);
    skip_marks(text);
    text.any_of(&["at ", "um ", "à ", "às ", "kl. ", "time=", "date="]);
    text.skip_weekday();
    // A day of the week in Chinese, Japanese or Korean.
    text.attempt(|text| text.take_while(|byte| !byte.is_ascii()).first().filter(|_| text.peek() == b')'));
    text.attempt(|text| text.any_of(&["星期"]).map(|_| text.word()));
    skip_marks(text);
    (text.0.len() < length).then_some(())
}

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

    /// `day` with its numbers in this order, if it then exists.
    #[inline]
    pub(crate) fn resolve(self, day: Day) -> Option<Day> {
        let Day::Unordered { first, second, third, .. } = day else { return Some(day) };
        let (first, second) = (first.into(), second.into());
        let (year, month, day) = match (self, third.map(u32::from)) {
            (Self::DayMonthYear, year) => (year, second, first),
            (Self::MonthDayYear, year) | (Self::YearMonthDay, year @ None) => (year, first, second),
            (Self::YearMonthDay, Some(day)) => (Some(first), second, day),
        };
        match year {
            None => no_year(month, day),
            Some(year) => known(if year < 100 { full_year(year) } else { year }, month, day),
        }
    }
}

impl Day {
    /// Whether it is a real date in some order of its numbers.
    pub fn exists(&self) -> bool {
        DateOrder::ALL.iter().any(|order| order.resolve(*self).is_some())
    }
}
