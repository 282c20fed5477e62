//! The zone that follows a time.

use crate::cursor::Cursor;

/// Abbreviations with one meaning in the time zone database, and their offsets in minutes.
const NAMED: [(&str, i32); 33] = [
    ("WET", 0),
    ("WEST", 60),
    ("CET", 60),
    ("CEST", 120),
    ("MET", 60),
    ("MEST", 120),
    ("EET", 120),
    ("EEST", 180),
    ("MSK", 180),
    ("WAT", 60),
    ("CAT", 120),
    ("SAST", 120),
    ("EAT", 180),
    ("PKT", 300),
    ("HKT", 480),
    ("AWST", 480),
    ("JST", 540),
    ("KST", 540),
    ("ACST", 570),
    ("ACDT", 630),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
    ("NZDT", 780),
    ("HST", -600),
    ("AKST", -540),
    ("AKDT", -480),
    ("PDT", -420),
    ("MST", -420),
    ("MDT", -360),
    ("EST", -300),
    ("EDT", -240),
    ("WIB", 420),
];
/// Abbreviations that more than one zone goes by.
const SHARED: [&str; 11] = ["ADT", "AST", "BST", "CDT", "CST", "IDT", "IST", "NDT", "NST", "PST", "SST"];

/// Abbreviations that could as well be the name of a host or a program, unless they are in capitals.
const WORDS: [&str; 7] = ["AST", "CAT", "EAT", "MET", "WAT", "WEST", "WET"];

/// Offsets are in seconds east of Greenwich.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Absent,
    Offset(i32),
    Named(i32),
    Shared,
}

/// A zone that touches the time: `Z`, `+03:00`, `-0800`.
#[inline]
pub fn attached(text: &mut Cursor) -> Option<Zone> {
    text.attempt(|text| match text.peek() {
        b'+' | b'-' => offset(text).map(Zone::Offset),
        b'Z' | b'z' => (text.letters().len() == 1).then_some(Zone::Offset(0)),
        _ => abbreviation(text),
    })
}

/// A zone after a space, which could also be the start of the message.
pub fn spaced(text: &mut Cursor) -> Option<Zone> {
    text.attempt(|text| {
        text.one_of(b" ")?;
        attached(text)
    })
}

fn offset(text: &mut Cursor) -> Option<i32> {
    let sign = if text.one_of(b"+-")? == b'-' { -1 } else { 1 };
    let hours = text.fixed(2)?;
    let minutes = text.attempt(|text| {
        text.one_of(b":");
        text.fixed(2)
    });
    let minutes = minutes.unwrap_or(0);
    let real =
        hours <= 14 && minutes < 60 && minutes.is_multiple_of(15) && !text.peek().is_ascii_alphanumeric();
    real.then_some(sign * (hours * 3600 + minutes * 60) as i32)
}

fn abbreviation(text: &mut Cursor) -> Option<Zone> {
    let word = text.letters();
    if !(3..=4).contains(&word.len()) {
        return None;
    }
    let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
    if is("UTC") || is("GMT") {
        return Some(match text.attempt(offset) {
            Some(seconds) => Zone::Offset(seconds),
            None if matches!(text.0, [b'+' | b'-', b'0'..=b'9', ..]) => Zone::Shared,
            None => Zone::Named(0),
        });
    }
    if WORDS.into_iter().any(is) && !word.iter().all(u8::is_ascii_uppercase) {
        return None;
    }
    let named = NAMED.iter().find(|(name, _)| is(name)).map(|(_, minutes)| Zone::Named(minutes * 60));
    named.or_else(|| SHARED.into_iter().any(is).then_some(Zone::Shared))
}
