//! Words next to a stamp that count as a time zone or an AM/PM marker only if nearly every line has them.

use syncline_event::SortShort;

use super::candidate::Candidate;
use super::seen::Seen;
use crate::cursor::{Cursor, decimal};
use crate::header::{Header, is_level};
use crate::layout::Anchor;
use crate::table::Table;
use crate::written::Day;
use crate::zone::{self, Zone};
use crate::{am_pm, date};

/// How many lines are examined.
const LINES: usize = 200;
const MARKS: &[u8] = b" \t,;|[]()<>\"";

/// Words in capitals that end like a zone's abbreviation, and are likelier to start a message.
const NO_ZONES: [&str; 48] = [
    "APT", "BCAST", "BIT", "BOOT", "BOT", "BURST", "CERT", "CHAT", "CRIT", "DUT", "EPT", "EVT", "EXIT",
    "EXT", "FIRST", "GET", "GIT", "GOT", "HALT", "HIT", "HLT", "HOST", "HPET", "INIT", "INT", "IOT", "JWT",
    "LIST", "MCAST", "MGMT", "MQTT", "NAT", "NET", "NOT", "OUT", "PIT", "PORT", "POST", "PUT", "REST",
    "ROOT", "SENT", "SET", "STAT", "TEST", "UART", "UNIT", "WAIT",
];
/// Zone abbreviations that do not have the usual shape.
const ZONES: [&str; 17] = [
    "UT", "ET", "CT", "MT", "PT", "ChST", "MSD", "HAEC", "HNEC", "OEZ", "OESZ", "WEZ", "WESZ", "МСК", "Zulu",
    "Japan", "PRC",
];
/// How the full name of a zone ends.
const ZONE_ENDINGS: [&str; 13] = [
    "Eastern Time",
    "Central Time",
    "Mountain Time",
    "Pacific Time",
    "European Time",
    "Sommerzeit",
    "Normalzeit",
    "标准时间",
    "北京时间",
    "標準時間",
    "標準時",
    "표준시",
    "стандартное время",
];

/// A stamp, and the text beside it.
pub type Neighbour<'a> = (&'a Seen<'a>, &'a [u8]);

fn first_word(text: &[u8]) -> &[u8] {
    text.split(|byte| MARKS.contains(byte)).find(|word| !word.is_empty()).unwrap_or_default()
}

/// What follows the stamp. German puts `Uhr` between a time and its zone.
fn rest<'a>(seen: &Seen<'a>) -> &'a [u8] {
    seen.after().strip_prefix(b" Uhr ").or(seen.after().strip_prefix(b"_")).unwrap_or(seen.after())
}

fn word_after<'a>(seen: &Seen<'a>) -> &'a [u8] {
    first_word(rest(seen))
}

fn word_before<'a>(seen: &Seen<'a>) -> &'a [u8] {
    seen.before().rsplit(|byte| MARKS.contains(byte)).find(|word| !word.is_empty()).unwrap_or_default()
}

/// What `find` gives, if it does on nearly every line and gives no more than two different texts: summer and
/// winter time, or morning and afternoon.
fn recurring<'a>(
    chosen: &'a Candidate,
    find: impl Fn(&Seen<'a>) -> Option<&'a [u8]>,
) -> Option<Vec<Neighbour<'a>>> {
    let seen = &chosen.seen[..chosen.seen.len().min(LINES)];
    let found: Vec<_> = seen.iter().filter_map(|seen| Some((seen, find(seen)?))).collect();
    let mut texts: Vec<_> = found.iter().map(|(_, text)| text).collect();
    texts.sort_short();
    texts.dedup();
    (found.len() * 10 >= seen.len() * 9 && texts.len() <= 2).then_some(found)
}

/// Syslog has the host's name after the stamp, and strace a call.
fn has_free_text(chosen: &Candidate) -> bool {
    !matches!(chosen.layout.anchor, Anchor::Member(..))
        && !matches!(chosen.day(), Day::Epoch | Day::Origin)
        && !matches!(chosen.layout.header, Header::Syslog | Header::Rfc5424 | Header::Strace)
}

fn fits_twelve_hours(chosen: &Candidate) -> bool {
    chosen.seen.iter().all(|seen| am_pm::fits_twelve_hours(&seen.written))
}

/// An AM/PM marker that was not read, and would change a time.
pub fn half_of_day<'a>(chosen: &'a Candidate) -> Option<Neighbour<'a>> {
    if !fits_twelve_hours(chosen) {
        return None;
    }
    let half = |word: &'a [u8]| am_pm::may_be_afternoon(word).map(|_| word);
    let found = if let Anchor::Member(structure, _) = &chosen.layout.anchor {
        recurring(chosen, |seen| {
            let mut found = None;
            // Any column may hold a code such as `CH`, so here only the unambiguous markers count.
            structure.members(seen.line, |_, member| {
                let is_read = am_pm::is_afternoon(&mut Cursor(member.bare())).is_some();
                found = found.or_else(|| half(member.bare()).filter(|_| is_read));
            });
            found
        })
    } else if has_free_text(chosen) && !chosen.layout.style.half_of_day {
        recurring(chosen, |seen| half(word_after(seen)).or_else(|| half(word_before(seen))))
    } else {
        None
    };
    found?.into_iter().find(|(seen, word)| {
        am_pm::may_be_afternoon(word).is_some_and(|is_afternoon| am_pm::changes(&seen.written, is_afternoon))
    })
}

/// An unknown word after each time that has the shape and position of an AM/PM marker.
pub fn possible_half_of_day<'a>(chosen: &'a Candidate) -> Option<&'a [u8]> {
    let is_open = has_free_text(chosen) && !chosen.layout.style.half_of_day && chosen.seen.len() > 2;
    let unknown = |seen: &Seen<'a>| {
        let word = word_after(seen);
        let is_enclosed = matches!(seen.after().get(1 + word.len()), Some(b']' | b')'));
        let has_shape =
            word.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'.' || !byte.is_ascii())
                && (word.len() == 2 || !word.is_ascii() || word.ends_with(b".") || is_enclosed);
        let is_unknown = !is_level(word) && am_pm::may_be_afternoon(word).is_none();
        (seen.written.zone == Zone::Absent && seen.after().starts_with(b" ") && has_shape && is_unknown)
            .then_some(word)
            .filter(|word| !word.is_empty())
    };
    (is_open && fits_twelve_hours(chosen)).then(|| Some(recurring(chosen, unknown)?[0].1))?
}

/// A zone that was not read.
pub fn zone<'a>(chosen: &'a Candidate) -> Option<Neighbour<'a>> {
    let unread = |seen: &Seen<'a>| match seen.written.zone {
        Zone::Absent => zone_after(seen).or(Some(word_before(seen)).filter(|word| is_known_zone(word))),
        // `UTC+02:00` loses its plus in a URL.
        Zone::Named(0) => {
            Some(word_after(seen)).filter(|word| matches!(word, [b'0' | b'1', _, b':', _, b'0']))
        }
        _ => None,
    };
    Some(recurring(chosen, unread).filter(|_| has_free_text(chosen))?[0])
}

fn zone_after<'a>(seen: &Seen<'a>) -> Option<&'a [u8]> {
    let (word, rest) = (word_after(seen), rest(seen));
    let is_among = |words: &[&str], word: &[u8]| words.iter().any(|other| other.as_bytes() == word);
    let name = word.strip_suffix(b":").unwrap_or(word);
    let in_capitals = name.iter().all(u8::is_ascii_uppercase);
    let is_tag = rest.iter().take_while(|byte| MARKS.contains(byte)).any(|byte| b"[]<".contains(byte));
    let is_abbreviation = in_capitals
        && !is_tag
        && matches!(name, [_, _, b'T'] | [_, _, _, b'T'] | [_, _, _, b'S' | b'D', b'T'])
        && !is_among(&NO_ZONES, name);
    // As in `Wed Jun  7 08:09:10 GET 2023`, from Georgia.
    let precedes_year = || {
        let mut text = Cursor(rest);
        text.gap().map(|()| text.letters()).and_then(|_| text.gap());
        let year = text.number(4, 4).filter(|year| date::YEARS.contains(year));
        in_capitals && !is_level(name) && !seen.written.day.has_year() && year.is_some()
    };
    let is_posix = matches!(name, [_, b'S', b'T', b'0'..=b'9', _, b'D', b'T']);
    let is_zone = is_abbreviation
        || is_posix
        || is_among(&ZONES, name)
        || is_known_zone(name)
        || is_loose_offset(name, rest.starts_with(name))
        || precedes_year();
    is_zone.then_some(name).or_else(|| {
        let head = &rest[..rest.len().min(48)];
        let end = |ending: &&str| Some(memchr::memmem::find(head, ending.as_bytes())? + ending.len());
        ZONE_ENDINGS.iter().find_map(end).map(|end| &head[..end])
    })
}

/// Whether it would be read as a zone in the usual position. An offset of only hours is more likely another number.
fn is_known_zone(word: &[u8]) -> bool {
    let mut text = Cursor(word);
    !matches!(word, [_] | [b'+' | b'-', _, _]) && zone::read(&mut text, false).is_some() && text.0.is_empty()
}

/// `+2`, `+530`, or minutes as in Db2's `-180`. After a space, a small negative number is often an error code.
fn is_loose_offset(word: &[u8], touches_time: bool) -> bool {
    let [sign @ (b'+' | b'-'), digits @ ..] = word else { return false };
    digits.iter().all(u8::is_ascii_digit)
        && match digits.len() {
            1 | 2 => (1..=14).contains(&decimal(digits)) && (*sign == b'+' || touches_time),
            3 => decimal(digits).is_multiple_of(15) || matches!(&digits[1..], b"00" | b"30" | b"45"),
            _ => false,
        }
}

/// What is left in the quotes of a pair's value, or in a cell of `table`, after the stamp that it starts with.
pub fn rest_of_value<'a>(chosen: &'a Candidate, table: Option<&Table>) -> Option<Neighbour<'a>> {
    let left = |seen: &Seen<'a>| {
        let end = match (&chosen.layout.anchor, table) {
            (Anchor::Key(_), _) if seen.before().ends_with(b"\"") => b'"',
            (Anchor::Column { .. }, Some(table)) => table.delimiter,
            _ => return None,
        };
        let left =
            seen.after()[..memchr::memchr(end, seen.after()).unwrap_or(seen.after().len())].trim_ascii();
        let left = left.strip_suffix(b"\"").unwrap_or(left);
        left.first().is_some_and(|first| first.is_ascii_alphabetic() || !first.is_ascii()).then_some(left)
    };
    Some(recurring(chosen, left).filter(|_| has_free_text(chosen))?[0])
}
