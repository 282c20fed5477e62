//! Stamps that are bare numbers, which do not show their unit or their origin.

use std::ops::Range;
use std::str::FromStr;

use crate::cursor::{Cursor, decimal};
use crate::written::{Day, SECOND, Written};

/// A bare number is a Unix time if it falls between 2001 and 2100.
const UNIX_TIMES: Range<i64> = 1_000_000_000 * SECOND..4_102_444_800 * SECOND;

/// What a log's numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

impl FromStr for TimeUnit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::named(text).ok_or("expected s, ms, us or ns")
    }
}

impl TimeUnit {
    const ALL: [Self; 4] = [Self::Seconds, Self::Milliseconds, Self::Microseconds, Self::Nanoseconds];

    pub(crate) fn named(word: &str) -> Option<Self> {
        const NAMES: [&[&str]; 4] = [
            &["s", "sec", "secs", "second", "seconds"],
            &["ms", "msec", "msecs", "milli", "millis", "millisecond", "milliseconds"],
            &["us", "µs", "μs", "usec", "usecs", "micro", "micros", "microsecond", "microseconds"],
            &["ns", "nsec", "nsecs", "nano", "nanos", "nanosec", "nanosecond", "nanoseconds"],
        ];
        Self::ALL
            .into_iter()
            .find(|&unit| NAMES[unit as usize].iter().any(|name| name.eq_ignore_ascii_case(word)))
    }

    pub(crate) fn name(self) -> &'static str {
        ["seconds", "milliseconds", "microseconds", "nanoseconds"][self as usize]
    }

    /// Which decimal of a second it is.
    pub(crate) fn decimals(self) -> usize {
        3 * self as usize
    }
}

/// `1686125350.379` or `1.686125350379e+09`.
pub struct Number<'a> {
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: usize,
}

impl<'a> Number<'a> {
    /// A number that stands by itself. Its decimal mark may be a comma if `with_comma`.
    #[inline]
    pub fn read(text: &mut Cursor<'a>, with_comma: bool) -> Option<Self> {
        let number = Self::digits(text, with_comma)?;
        let goes_on =
            matches!(text.0, [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'.' | b'-' | b'/', b'0'..=b'9', ..]);
        (!goes_on).then_some(number)
    }

    /// `11.25s`, `150ms`.
    pub fn with_unit(text: &mut Cursor<'a>) -> Option<Written> {
        let number = Self::digits(text, false)?;
        let unit = text.word();
        number
            .counting(TimeUnit::named(str::from_utf8(unit).ok()?).filter(|_| !text.peek().is_ascii_digit())?)
    }

    #[inline]
    fn digits(text: &mut Cursor<'a>, with_comma: bool) -> Option<Self> {
        let whole = Some(text.digits()).filter(|digits| !digits.is_empty())?;
        let fraction = text.attempt(|text| {
            text.one_of(b".,").filter(|&mark| mark == b'.' || with_comma)?;
            Some(text.digits()).filter(|digits| !digits.is_empty())
        });
        let exponent = text.attempt(|text| {
            let _ = (text.one_of(b"eE")?, text.one_of(b"+"));
            text.number(1, 2)
        });
        let (fraction, exponent) = (fraction.unwrap_or_default(), exponent.unwrap_or(0) as usize);
        // A spreadsheet's 1.68613E+09 has too few digits to give even the hour.
        (exponent < fraction.len() + 4).then_some(Self { whole, fraction, exponent })
    }

    pub fn decimals(&self) -> usize {
        self.fraction.len().saturating_sub(self.exponent)
    }

    /// `None` if it is too large.
    #[inline]
    pub fn counting(&self, unit: TimeUnit) -> Option<Written> {
        let mut digits = [b'0'; 19];
        let digits = digits.get_mut(..self.whole.len() + self.exponent + 9 - unit.decimals())?;
        digits.iter_mut().zip(self.whole.iter().chain(self.fraction)).for_each(|(to, from)| *to = *from);
        let nanoseconds = i64::try_from(decimal(digits)).ok()?;
        let day = if UNIX_TIMES.contains(&nanoseconds) { Day::Epoch } else { Day::Origin };
        let decimals = (unit.decimals() + self.decimals()).min(9) as u8;
        Some(Written {
            float: day == Day::Epoch && !self.fraction.is_empty(),
            ..Written::count(day, nanoseconds, decimals)
        })
    }

    /// On a clock that is not the wall clock, whatever its size.
    #[inline]
    pub fn since_start(&self, unit: TimeUnit) -> Option<Written> {
        self.counting(unit).map(|written| Written { day: Day::Origin, float: false, ..written })
    }

    /// In the unit that makes it a Unix time, if one does.
    #[inline]
    pub fn as_unix_time(&self) -> Option<Written> {
        let unit = TimeUnit::ALL
            .into_iter()
            .find(|unit| self.whole.len() + self.exponent == 10 + unit.decimals())?;
        self.counting(unit).filter(|written| written.day == Day::Epoch)
    }
}
