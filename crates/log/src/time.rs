//! The formats for a time of day, with its fraction, AM/PM marker and zone.

use crate::am_pm::is_afternoon;
use crate::cursor::{Cursor, decimal};
use crate::written::{Day, SECOND, Style, Written};
use crate::zone::{self, Zone};

/// `21:48:26.123 +0200`, `9:48:26 PM`, `오후 9:48:26`. After a date, the marks may be others or left out.
#[inline]
pub fn read(text: &mut Cursor, day: Day, style: Style) -> Option<Written> {
    let mut half = None;
    if !text.peek().is_ascii_digit() {
        half = Some(is_afternoon(text)?);
        text.gap();
    }
    let hours = text.digits();
    let (mut hour, minute, second, (fraction, decimals)) = if let [_] | [_, _] = hours {
        let mark = text.peek();
        let (minute, second) = minute_and_second(text, day != Day::Missing)?;
        (decimal(hours) as u32, minute, second, fraction(text, mark, style))
    } else {
        let is_packed = matches!(day, Day::Known(_) | Day::Unordered { mark: 0, .. });
        let (whole, rest) =
            hours.split_at_checked(6).filter(|(_, rest)| is_packed && matches!(rest.len(), 0 | 3 | 6 | 9))?;
        let all = decimal(whole) as u32;
        (
            all / 10_000,
            all / 100 % 100,
            all % 100,
            if rest.is_empty() { fraction(text, b'_', style) } else { nanoseconds(rest) },
        )
    };
    if style.half_of_day && half.is_none() {
        half = text.attempt(|text| {
            text.gap();
            is_afternoon(text)
        });
    }
    match (half, hour) {
        (Some(afternoon), 0..=12) => hour = hour % 12 + if afternoon { 12 } else { 0 },
        (Some(false), _) => return None,
        _ => {}
    }
    // The kernel repeats second 59 for a leap second.
    let seconds =
        (hour < 24 && minute < 60 && second <= 60).then(|| hour * 3600 + minute * 60 + second.min(59))?;
    // Syslog has the host's name here, which may well be `msk`.
    let in_any_case = !matches!(day, Day::NoYear { .. });
    let spaced = |text: &mut Cursor| style.zone.then(|| zone::spaced(text, in_any_case))?;
    let zone = zone::attached(text).or_else(|| spaced(text)).unwrap_or(Zone::Absent);
    if style.zone && matches!(zone, Zone::Offset(_)) {
        zone::skip_comment(text);
    }
    Some(Written { zone, ..Written::count(day, i64::from(seconds) * SECOND + fraction, decimals) })
}

/// `123:48:26.5`, as Zephyr and GStreamer print the time since they started.
pub fn elapsed(text: &mut Cursor, style: Style) -> Option<Written> {
    let (hours, (minute, second)) = (text.number(1, 5)?, minute_and_second(text, false)?);
    let (fraction, decimals) = fraction(text, b':', style);
    let seconds = (minute < 60 && second < 60).then(|| hours * 3600 + minute * 60 + second)?;
    Some(Written::count(Day::Origin, i64::from(seconds) * SECOND + fraction, decimals))
}

#[inline]
fn minute_and_second(text: &mut Cursor, has_date: bool) -> Option<(u32, u32)> {
    if let Some(mark) = text.one_of(b":.-_") {
        let least = if has_date && mark == b':' { 1 } else { 2 };
        let (minute, _, second) = (text.number(least, 2)?, text.one_of(&[mark])?, text.number(least, 2)?);
        return (has_date || mark == b':').then_some((minute, second));
    }
    let mut part = |marks: &[&str]| {
        text.any_of(marks)?;
        text.gap();
        text.number(1, 2)
    };
    let both = (part(&["時", "时", "시"])?, part(&["分", "분"])?);
    text.any_of(&["秒", "초"]).map(|_| both)
}

/// `.25`, `,250`, `:250`, or in groups as in `.250,750`. The mark may also be that of the time.
#[inline]
fn fraction(text: &mut Cursor, time_mark: u8, style: Style) -> (i64, u8) {
    let mut groups = style.groups;
    let first = text.attempt(|text| {
        let (mark, digits) = (text.one_of(&[b'.', b',', b':', time_mark])?, text.digits());
        groups = groups.checked_sub(u8::from(mark != b'.'))?;
        match (mark, digits.len()) {
            (_, 0) | (b'-' | b'_', 1 | 2 | 4) => None,
            (b':', 1 | 2) => style.unpadded_milliseconds.then(|| (decimal(digits) as i64 * 1_000_000, 3)),
            _ => Some(nanoseconds(digits)),
        }
    });
    let (mut value, mut decimals) = first.unwrap_or((0, 0));
    while groups > 0
        && let 3 | 6 = decimals
        && let Some(group) = text.attempt(|text| text.one_of(b".,:_'").and_then(|_| text.number(3, 3)))
    {
        value += i64::from(group) * if decimals == 3 { 1000 } else { 1 };
        (decimals, groups) = (decimals + 3, groups - 1);
    }
    (value, decimals)
}

/// The value of the digits after a decimal point, and how many of them count.
#[inline]
pub fn nanoseconds(digits: &[u8]) -> (i64, u8) {
    const SCALE: [i64; 10] = [SECOND, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    let count = digits.len().min(9);
    (decimal(&digits[..count]) as i64 * SCALE[count], count as u8)
}
