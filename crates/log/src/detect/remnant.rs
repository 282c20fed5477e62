//! Detects text next to a stamp that looks like an unread part of it.

use super::seen::Seen;
use super::style::Group;
use crate::cursor::Cursor;
use crate::written::Day;
use crate::zone::{self, Zone};
use crate::{am_pm, date};

/// How many bytes next to the stamp are examined.
const REACH: usize = 40;

pub fn beside<'a>(seen: &Seen<'a>) -> Option<&'a [u8]> {
    if matches!(seen.written.day, Day::Epoch | Day::Origin) {
        return None;
    }
    let (before, after) = (seen.before(), seen.after());
    let (before, after) = (&before[before.len().saturating_sub(REACH)..], &after[..after.len().min(REACH)]);
    // Past the bracket that closes the stamp.
    let mut next = Cursor(after);
    next.take_while(|byte| b" \t])\"([".contains(byte));
    if continues_time(seen, after) {
        Some(first_word(after))
    } else if is_half_of_day(next) || is_zone(next, seen.written.zone) {
        Some(first_word(next.0))
    } else {
        spelled_zone(after).filter(|_| seen.written.zone == Zone::Absent).or(ends_in_date(
            before,
            seen.written.day,
        )
        .then_some(before))
    }
}

fn first_word(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .skip(1)
        .position(|byte| b" \t])\",;|".contains(byte))
        .map_or(text.len(), |length| length + 1)]
}

fn continues_time(seen: &Seen, after: &[u8]) -> bool {
    let is_whole = seen.written.decimals == 0;
    match after {
        [b'A'..=b'Z' | b'a'..=b'z', ..] | [b'+', b'0'..=b'9', ..] => seen.written.zone == Zone::Absent,
        [b'.', b'0'..=b'9', ..] => true,
        [b' ', b'.', b'0'..=b'9', ..] | [b':', b'0'..=b'9', b'0'..=b'9', b'.' | b':', b'0'..=b'9', ..] => {
            is_whole
        }
        _ => is_whole && Group::after(seen).is_some_and(|group| group.mark == b':' && group.is_closed),
    }
}

/// The kernel's lines about power management start with `PM:`.
fn is_half_of_day(mut text: Cursor) -> bool {
    am_pm::is_afternoon(&mut text).is_some() && matches!(text.peek(), 0 | b' ' | b']' | b')')
}

/// Whether `text` starts with a zone, or with the rest of the one that was `read`.
fn is_zone(mut text: Cursor, read: Zone) -> bool {
    let is_signed = |text: Cursor| matches!(text.0, [b'+' | b'-', b'0'..=b'9', ..]);
    match read {
        Zone::Named(0) => is_signed(text),
        Zone::Absent if is_signed(text) => matches!(first_word(text.0), [_, _, _, b':', _, _]),
        Zone::Absent => {
            zone::region_name(&mut { text }).is_some()
                || (text.any_of(&["UTC", "GMT"]).is_some() && is_signed(text))
        }
        _ => false,
    }
}

/// Such as `Pacific Standard Time`.
fn spelled_zone(after: &[u8]) -> Option<&[u8]> {
    let words: Vec<_> = after
        .split(|byte| b" ()".contains(byte))
        .filter(|word| !word.is_empty())
        .take_while(|word| word[0].is_ascii_uppercase())
        .collect();
    words.windows(2).find(|pair| {
        matches!(pair, [b"Standard" | b"Daylight" | b"Summer" | b"Mean" | b"Universal", b"Time"])
    })?;
    Some(&after[..memchr::memmem::find(after, b"Time")? + "Time".len()])
}

/// Whether `before` has the part of a date that the stamp's `day` lacks.
fn ends_in_date(before: &[u8], day: Day) -> bool {
    if day.has_year() {
        return false;
    }
    let words: Vec<&[u8]> =
        before.split(|byte| b" \t,;|=[]()\"".contains(byte)).filter(|word| !word.is_empty()).collect();
    if matches!(before, [.., b'0'..=b'9', b'-' | b'/']) {
        return true;
    } else if day != Day::Missing {
        return words.last().is_some_and(|word| is_year(word));
    }
    let is_day_and_month = match words[..] {
        [.., first, second, year] | [.., year, first, second] if is_year(year) => {
            (is_name(first) && is_day(second)) || (is_day(first) && is_name(second))
        }
        // A month in another language. Other numbers, such as a worker's, are seldom padded.
        [.., name, day @ [b'0', _]] | [day @ [b'0', _], name] if is_name(name) => is_day(day),
        [name, day] | [_, name, day] if is_name(name) && is_day(day) => {
            let is_padded = day.len() == 2 || before.trim_ascii_end().ends_with(&[b"  ", day].concat());
            is_padded && String::from_utf8_lossy(name).chars().count() <= 4
        }
        [.., digits @ [b'0', _, _, _]] => date::month_first_digits(&mut Cursor(digits)).is_some(),
        _ => false,
    };
    is_day_and_month || words.into_iter().any(is_date)
}

fn is_year(word: &[u8]) -> bool {
    word.len() == 4 && Cursor(word).fixed(4).is_some_and(|year| date::YEARS.contains(&year))
}

fn is_day(word: &[u8]) -> bool {
    word.len() <= 3 && Cursor(word).number(1, 2).is_some_and(|day| (1..=31).contains(&day))
}

/// Whether it could be the name of a month, and is not a level or a tag.
fn is_name(word: &[u8]) -> bool {
    !word.iter().any(u8::is_ascii_digit) && !word.ends_with(b":") && !word.iter().all(u8::is_ascii_uppercase)
}

fn is_date(word: &[u8]) -> bool {
    let is_pair = |part: &[u8]| matches!(part, [b'0'..=b'9', b'0'..=b'9']);
    match word.split(|byte| b"-/.".contains(byte)).filter(|part| !part.is_empty()).collect::<Vec<_>>()[..] {
        [first, middle, last] => {
            [first, middle, last].into_iter().all(is_pair)
                || (is_year(first) && is_day(last))
                || (is_day(first) && is_year(last))
        }
        _ => word.get(..4).is_some_and(is_year) && !word.is_ascii(),
    }
}
