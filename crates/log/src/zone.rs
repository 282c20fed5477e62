//! The zone that follows a time.

use std::sync::{LazyLock, OnceLock};

use jiff::tz::{Offset, TimeZone};
use syncline_event::SortShort;

use crate::cursor::{Cursor, decimal};

/// Abbreviations with one meaning, and their offsets in minutes.
const NAMED: [(&str, i32); 45] = [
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
    ("WITA", 480),
    ("MEZ", 60),
    ("MESZ", 120),
    ("TRT", 180),
    ("IRST", 210),
    ("NPT", 345),
    ("ICT", 420),
    ("MYT", 480),
    ("PHT", 480),
    ("SGT", 480),
    ("BRT", -180),
    ("BRST", -120),
];
/// Abbreviations that more than one zone uses.
const SHARED: [&str; 11] = ["ADT", "AST", "BST", "CDT", "CST", "IDT", "IST", "NDT", "NST", "PST", "SST"];

/// Abbreviations that could as well be the name of a host or a program, unless they are in capitals.
const WORDS: [&str; 8] = ["AST", "CAT", "EAT", "ICT", "MET", "WAT", "WEST", "WET"];

/// How the names of the time zone database start, before a slash.
const AREAS: [&str; 16] = [
    "Africa/",
    "America/",
    "Antarctica/",
    "Arctic/",
    "Asia/",
    "Atlantic/",
    "Australia/",
    "Brazil/",
    "Canada/",
    "Chile/",
    "Etc/",
    "Europe/",
    "Indian/",
    "Mexico/",
    "Pacific/",
    "US/",
];

/// Every zone of the database by its name in lower case, in order. Each is loaded when a log first names it.
static REGIONS: LazyLock<Vec<(String, OnceLock<Option<TimeZone>>)>> = LazyLock::new(|| {
    let mut names: Vec<String> =
        jiff::tz::db().available().map(|name| name.as_str().to_ascii_lowercase()).collect();
    names.sort_short();
    names.into_iter().map(|name| (name, OnceLock::new())).collect()
});

/// Offsets are in seconds east of Greenwich.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Absent,
    Offset(i32),
    Named(i32),
    Shared,
    /// Such as Europe/Berlin.
    Region(&'static TimeZone),
}

impl Zone {
    pub fn time_zone(self) -> Option<TimeZone> {
        match self {
            Self::Offset(seconds) | Self::Named(seconds) => {
                Offset::from_seconds(seconds).ok().map(TimeZone::fixed)
            }
            Self::Region(region) => Some(region.clone()),
            Self::Absent | Self::Shared => None,
        }
    }
}

/// A zone that touches the time: `Z`, `+03:00`, `-0800`.
#[inline]
pub fn attached(text: &mut Cursor) -> Option<Zone> {
    match text.0 {
        [] | [b' ' | b']' | b'"' | b',', ..] => None,
        _ => text.attempt(|text| read(text, true)),
    }
}

/// A zone after a space, which could also be the start of the message. An abbreviation must be in capitals
/// unless `in_any_case`.
pub fn spaced(text: &mut Cursor, in_any_case: bool) -> Option<Zone> {
    text.attempt(|text| text.gap().and_then(|()| read(text, in_any_case))).or_else(|| text.attempt(set_apart))
}

/// `(+0200)`, or `UTC` as the next column. There, another abbreviation or a number could be anything.
fn set_apart(text: &mut Cursor) -> Option<Zone> {
    if text.one_of(b",;|_").is_some() {
        let is_universal = text.clone().any_of(&["UTC", "GMT"]).is_some();
        return is_universal.then(|| name(text, false))?;
    }
    text.any_of(&[" (", " ["])?;
    let length = text.0.len();
    let seconds = offset(text, 2).filter(|_| length - text.0.len() >= 5)?;
    text.one_of(b")]").map(|_| Zone::Offset(seconds))
}

#[inline]
pub fn read(text: &mut Cursor, in_any_case: bool) -> Option<Zone> {
    let zone = match text.0 {
        [b'+' | b'-', ..] | [0xe2, 0x88, 0x92, ..] => Zone::Offset(offset(text, 2)?),
        [b'Z' | b'z', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphabetic) => {
            text.0 = rest;
            Zone::Offset(0)
        }
        _ => return enclosed(text, |text| name(text, in_any_case)),
    };
    // Java adds the region to the offset.
    if text.peek() == b'[' {
        enclosed(text, |text| name(text, false));
    }
    Some(zone)
}

/// What `read` reads, by itself or in brackets.
fn enclosed(text: &mut Cursor, read: impl Fn(&mut Cursor) -> Option<Zone>) -> Option<Zone> {
    text.attempt(|text| {
        let opener = text.one_of(b"[(");
        let zone = read(text)?;
        (opener.is_none() || text.one_of(b"])").is_some()).then_some(zone)
    })
}

/// Go and JavaScript add the abbreviation to the offset, as in `+0200 CEST` and `GMT+0200 (Central European Time)`.
pub fn skip_comment(text: &mut Cursor) {
    if text.peek() != b' ' {
        return;
    }
    text.attempt(|text| text.one_of(b" ").and_then(|_| enclosed(text, |text| name(text, false))));
    text.attempt(|text| {
        text.any_of(&[" ("])?;
        text.take_while(|&byte| byte != b')').ends_with(b" Time").then(|| text.one_of(b")"))?
    });
}

/// The hours need `least` digits, unless a colon follows them.
fn offset(text: &mut Cursor, least: usize) -> Option<i32> {
    let is_east =
        text.one_of(b"+-").map(|sign| sign == b'+').or_else(|| text.any_of(&["−"]).map(|_| false))?;
    let sign = if is_east { 1 } else { -1 };
    let digits = text.digits();
    let after_colon =
        |text: &mut Cursor| text.attempt(|text| text.one_of(b":").and_then(|_| text.number(2, 2)));
    let (hours, minutes) = match digits.len() {
        4 => (decimal(&digits[..2]) as u32, decimal(&digits[2..]) as u32),
        1 | 2 => (decimal(digits) as u32, after_colon(text).or((digits.len() >= least).then_some(0))?),
        _ => return None,
    };
    let goes_on = text.peek().is_ascii_alphanumeric() || matches!(text.0, [b'.', b'0'..=b'9', ..]);
    let is_real = hours <= 14 && minutes < 60 && minutes.is_multiple_of(15) && !goes_on;
    is_real.then_some(sign * (hours * 3600 + minutes * 60) as i32)
}

/// The name that `text` starts with, if it has the form of a region's.
pub fn region_name<'a>(text: &mut Cursor<'a>) -> Option<&'a [u8]> {
    text.clone().any_of(&AREAS)?;
    Some(text.take_while(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte)))
}

pub fn region(name: &[u8]) -> Option<Zone> {
    let order = |(known, _): &(String, _)| known.bytes().cmp(name.iter().map(u8::to_ascii_lowercase));
    let (name, zone) = &REGIONS[REGIONS.binary_search_by(order).ok()?];
    zone.get_or_init(|| TimeZone::get(name).ok()).as_ref().map(Zone::Region)
}

fn name(text: &mut Cursor, in_any_case: bool) -> Option<Zone> {
    if !text.peek().is_ascii_alphabetic() {
        return None;
    }
    let mut rest = *text;
    let word = rest.letters();
    if rest.peek() == b'/' {
        return region(region_name(text)?);
    }
    *text = rest;
    let capitals = match *word {
        [a, b, c] => [a, b, c, 0],
        [a, b, c, d] => [a, b, c, d],
        _ => return None,
    }
    .map(|letter| letter.to_ascii_uppercase());
    let is = |name: &str| {
        name.as_bytes().first_chunk() == capitals.first_chunk::<3>()
            && name.as_bytes().get(3).unwrap_or(&0) == &capitals[3]
    };
    let in_capitals = word.iter().all(u8::is_ascii_uppercase);
    if !in_capitals && (!in_any_case || WORDS.into_iter().any(is)) {
        return None;
    }
    let is_universal = is("UTC") || is("GMT");
    let named = NAMED.iter().find(|(name, _)| is(name)).map(|(_, minutes)| Zone::Named(minutes * 60));
    let zone = named
        .or(is_universal.then_some(Zone::Named(0)))
        .or_else(|| SHARED.into_iter().any(is).then_some(Zone::Shared))?;
    let offset = text.attempt(|text| {
        let is_spaced = text.one_of(b" ").is_some();
        let length = text.0.len();
        // After a space, an offset of only hours is part of the message. In POSIX's `CET-1` it counts westwards.
        offset(text, 1).filter(|_| (is_universal && !is_spaced) || length - text.0.len() >= 5)
    });
    let goes_on =
        matches!(text.0, [b'0'..=b'9' | b'_', ..] | [b'+' | b'-' | b'.', b'0'..=b'9' | b'a'..=b'z', ..]);
    offset.map(Zone::Offset).or((!goes_on).then_some(zone))
}
