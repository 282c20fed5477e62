//! Stamps that are bare numbers, which do not show their unit or their origin.

use std::ops::Range;
use std::str::FromStr;

use crate::cursor::{Cursor, decimal};
use crate::spelling::{Day, SECOND, Written};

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
        match text.to_ascii_lowercase().as_str() {
            "s" => Ok(Self::Seconds),
            "ms" => Ok(Self::Milliseconds),
            "us" | "µs" | "μs" => Ok(Self::Microseconds),
            "ns" => Ok(Self::Nanoseconds),
            _ => Err("expected s, ms, us or ns"),
        }
    }
}

impl TimeUnit {
    const ALL: [Self; 4] = [Self::Seconds, Self::Milliseconds, Self::Microseconds, Self::Nanoseconds];

    pub(crate) fn name(self) -> &'static str {
        ["seconds", "milliseconds", "microseconds", "nanoseconds"][self as usize]
    }

    /// Which decimal of a second it is.
    fn decimals(self) -> usize {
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
    #[inline]
    pub fn read(text: &mut Cursor<'a>) -> Option<Self> {
        let whole = text.digits();
        let fraction =
            text.attempt(|text| text.one_of(b".").map(|_| text.digits()).filter(|digits| !digits.is_empty()));
        let exponent = text.attempt(|text| {
            let _ = (text.one_of(b"eE")?, text.one_of(b"+"));
            text.number(1, 2)
        });
        let goes_on =
            matches!(text.0, [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'.' | b'-' | b'/', b'0'..=b'9', ..]);
        (!whole.is_empty() && !goes_on).then(|| Self {
            whole,
            fraction: fraction.unwrap_or_default(),
            exponent: exponent.unwrap_or(0) as usize,
        })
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

    /// In the unit that makes it a Unix time, if one does.
    #[inline]
    pub fn as_unix_time(&self) -> Option<Written> {
        let unit = TimeUnit::ALL
            .into_iter()
            .find(|unit| self.whole.len() + self.exponent == 10 + unit.decimals())?;
        self.counting(unit).filter(|written| written.day == Day::Epoch)
    }
}
