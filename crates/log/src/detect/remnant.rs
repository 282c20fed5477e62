//! A stamp is read whole or not at all: what looks like more of it, in the text beside it.

use jiff::fmt::strtime::BrokenDownTime;

use super::candidate::{Candidate, Seen};
use super::style::Group;
use crate::cursor::{Cursor, decimal};
use crate::keys::{self, Standing};
use crate::layout::{Anchor, Notation};
use crate::members::{Member, Structure};
use crate::origin::Header;
use crate::spelling::{Day, SECOND, Spelling, Style};
use crate::units::Framing;
use crate::{date, limits, logfmt, time, zone};

/// The first stamp that cannot be read whole and why, if that is so of most.
pub fn beside<'a>(chosen: &'a Candidate) -> Option<(&'a Seen<'a>, String)> {
    let first = &chosen.seen[0];
    let text = String::from_utf8_lossy;
    if matches!(chosen.layout.notation, Notation::Custom(_)) || chosen.layout.is_journal() {
        return None;
    }
    if chosen.layout.guesses_unit()
        && let Some(format) = date_format_of_numbers(chosen)
    {
        let number = text(first.stamp_text());
        return Some((
            first,
            format!(
                "`{number}` could be a number or the digits of a date and time. Say which, with --log-unit or with a --time-format such as '{format}'"
            ),
        ));
    }
    // From 2009 to 2036.
    let is_day_count = |seen: &Seen| (40_000..50_000).contains(&(seen.nanoseconds / SECOND));
    let is_table = matches!(chosen.layout.framing, Framing::Rows(_));
    if is_table
        && chosen.layout.notation == Notation::Known(Spelling::Seconds)
        && chosen.seen.iter().all(is_day_count)
    {
        let number = text(first.stamp_text());
        return Some((
            first,
            format!(
                "`{number}` could be seconds or a spreadsheet's count of days. Give --log-unit s, or save the column as dates"
            ),
        ));
    }
    if let Some((seen, name)) = unread_rival(chosen) {
        let (name, stamp) = (text(name), text(seen.stamp_text()));
        return Some((
            seen,
            format!(
                "`{name}` seems to be its time rather than `{stamp}`, and is not understood. Describe it with --time-format"
            ),
        ));
    }
    if let Anchor::Member(..) = chosen.layout.anchor {
        return None;
    }
    let remnant = |seen: &Seen<'a>| {
        after(seen).or_else(|| before(seen).filter(|_| chosen.layout.header != Header::Strace))
    };
    let (seen, remnant) = chosen.seen.iter().find_map(|seen| Some((seen, remnant(seen)?)))?;
    let (stamp, remnant_text) = (text(seen.stamp_text()), text(remnant.trim_ascii()));
    let cause = format!(
        "`{remnant_text}` seems to be part of the time `{stamp}`, and is not understood. Describe the stamps with --time-format, and give their zone with --log-tz"
    );
    (chosen.count(|seen| after(seen).or_else(|| before(seen)).is_some()) * 2 > chosen.seen.len())
        .then_some((seen, cause))
}

/// What the user should check, where the evidence did not settle it.
pub fn notice(chosen: &Candidate) -> Option<String> {
    let first = &chosen.seen[0];
    let (stamp, is_known) =
        (String::from_utf8_lossy(first.stamp_text()), matches!(chosen.layout.notation, Notation::Known(_)));
    let may_be_fraction = |seen: &Seen| {
        seen.written.decimals == 0 && Group::after(seen).is_some_and(|group| group.has_usual_length())
    };
    match chosen.layout.anchor {
        Anchor::Member(..) => None,
        _ if is_known
            && !chosen.layout.guesses_unit()
            && chosen.count(may_be_fraction) == chosen.seen.len() =>
        {
            Some(format!(
                "The digits after `{stamp}` were read as the next column. If they are a fraction of a second, say so with --time-format."
            ))
        }
        Anchor::Column { index: 1.., .. } if chosen.layout.guesses_unit() && chosen.is_whole_number() => {
            Some(format!(
                "Numbers such as `{stamp}` were taken for Unix times, though its lines do not start with them."
            ))
        }
        _ => None,
    }
}

/// A time that would have been chosen instead if it could be read: its key, or else its text.
fn unread_rival<'a>(chosen: &'a Candidate) -> Option<(&'a Seen<'a>, &'a [u8])> {
    let is_rival = |key: &[u8], value: &[u8]| {
        let standing = keys::standing(key);
        let is_read = Spelling::ALL
            .iter()
            .any(|&spelling| Notation::Known(spelling).read_whole(value, Style::LONGEST).is_some());
        let resembles_a_time =
            value.len() < 100 && value.iter().filter(|byte| byte.is_ascii_digit()).count() >= 6;
        standing < chosen.standing
            && !is_read
            && (resembles_a_time || (standing == Standing::Own && chosen.standing == Standing::Collector))
    };
    let in_line = |seen: &Seen<'a>| match &chosen.layout.anchor {
        Anchor::Member(structure, _) => key_where(structure, seen.line, limits::STAMP_DEPTH, &is_rival),
        Anchor::Key(_) => logfmt::pairs(seen.line)
            .find(|(key, value)| is_rival(key, Member::of_pair(value).bare()))
            .map(|(key, _)| key),
        Anchor::Column { .. } => seen.before().split(|byte| b" _[]".contains(byte)).find(|word| {
            // Without a date that is understood, a time with points is not read. An IP address has one more.
            matches!(
                word,
                [_, _, b'.', _, _, b'.', _, _] | [_, _, b'.', _, _, b'.', _, _, b',' | b'+' | b'-', ..]
            ) && time::read(&mut Cursor(word), Day::Epoch, Style::LONGEST).is_some()
        }),
    };
    let mut rivals = chosen
        .seen
        .iter()
        .take(32)
        .filter(|_| chosen.standing != Standing::Own)
        .map(|seen| in_line(seen).map(|name| (seen, name)));
    let first = rivals.next()??;
    rivals.all(|rival| rival.is_some()).then_some(first)
}

/// The first key of `record` that passes `test` with its value, to `depth` levels of objects.
fn key_where<'a>(
    structure: &'a Structure,
    record: &'a [u8],
    depth: usize,
    test: &impl Fn(&[u8], &[u8]) -> bool,
) -> Option<&'a [u8]> {
    let mut found = None;
    structure.members(record, |key, member| {
        let inside = || key_where(&Structure::Json, member.object().filter(|_| depth > 1)?, depth - 1, test);
        found = found.or_else(|| test(key, &member.unescaped()).then_some(key).or_else(inside));
    });
    found
}

/// More digits, or a zone.
fn after<'a>(seen: &Seen<'a>) -> Option<&'a [u8]> {
    if matches!(seen.written.day, Day::Epoch | Day::Origin) {
        return None;
    }
    let after = seen.after();
    let word = |text: &'a [u8]| {
        let length = text.iter().skip(1).position(|byte| b" \t])\",;|".contains(byte));
        &text[..length.map_or(text.len(), |length| length + 1)]
    };
    let unzoned = seen.written.zone == zone::Zone::Absent;
    let mut spaced = Cursor(after.trim_ascii_start());
    spaced.one_of(b"([");
    let is_zone = matches!(spaced.0, [b'+' | b'-', b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', ..] if word(spaced.0).len() == 6)
        || zone::region_name(&mut { spaced }).is_some()
        || (spaced.any_of(&["UTC", "GMT"]).is_some() && matches!(spaced.0, [b'+' | b'-', b'0'..=b'9', ..]));
    let is_group = Group::after(seen).is_some_and(|group| {
        group.mark == b'.' || (group.is_closed && seen.written.decimals == 0 && group.mark == b':')
    });
    let is_more = match after {
        [b'A'..=b'Z' | b'a'..=b'z', ..] | [b'+', b'0'..=b'9', ..] => unzoned,
        [b':', b'0'..=b'9', b'0'..=b'9', b'.', b'0'..=b'9', ..] => seen.written.decimals == 0,
        _ => false,
    };
    if is_more || is_group || (is_zone && unzoned) {
        return Some(word(after));
    }
    // Windows spells zones out.
    let spelled =
        [&b" Standard Time"[..], b" Daylight Time", b" Summer Time", b" Mean Time", b" Universal Time"];
    let end = spelled
        .iter()
        .find_map(|name| Some(memchr::memmem::find(&after[..after.len().min(40)], name)? + name.len()))?;
    let is_name = after[..end]
        .split(|&byte| byte == b' ')
        .all(|word| word.first().is_none_or(|&first| first == b'(' || first.is_ascii_uppercase()));
    (unzoned && is_name).then(|| &after[..end])
}

/// A date that a time of day has before it.
fn before<'a>(seen: &Seen<'a>) -> Option<&'a [u8]> {
    let before = seen.before();
    let words: Vec<&[u8]> =
        before.split(|byte| b" \t,;|=[]()\"".contains(byte)).filter(|word| !word.is_empty()).collect();
    let is_year = |word: &[u8]| {
        word.len() == 4 && Cursor(word).number(4, 4).is_some_and(|year| date::YEARS.contains(&year))
    };
    let is_day =
        |word: &[u8]| word.len() <= 3 && Cursor(word).number(1, 2).is_some_and(|day| (1..=31).contains(&day));
    let is_name = |word: &[u8]| !word.iter().any(u8::is_ascii_digit) && !word.ends_with(b":");
    let is_date = |word: &[u8]| {
        let parts: Vec<_> =
            word.split(|byte| b"-/.".contains(byte)).filter(|part| !part.is_empty()).collect();
        let is_numeric = parts.iter().all(|part| part.len() == 2 && part.iter().all(u8::is_ascii_digit));
        (matches!(parts[..], [first, _, last] if is_numeric || (is_year(first) && is_day(last)) || (is_day(first) && is_year(last))))
            || Cursor(word).number(4, 4).is_some_and(|_| !word.is_ascii() && is_year(&word[..4]))
    };
    let is_remnant = match (seen.written.day, &words[..]) {
        (Day::Missing, _) if words.iter().any(|word| is_date(word)) => true,
        (Day::Missing, [.., name, day, year] | [.., day, name, year])
            if is_name(name) && is_day(day) && is_year(year) =>
        {
            true
        }
        (Day::Missing, [.., day, name, year] | [.., year, name, day])
            if is_name(name) && is_day(day) && is_year(year) =>
        {
            true
        }
        // As syslog pads the day, after a month in another language.
        (Day::Missing, [.., name, day]) if is_name(name) && is_day(day) => {
            let is_short = String::from_utf8_lossy(name).chars().count() <= 5
                && !name.iter().all(u8::is_ascii_uppercase);
            is_short
                && words.len() <= 3
                && (day.len() == 2 || before.trim_ascii_end().ends_with(&[b"  ", *day].concat()))
        }
        (Day::Missing | Day::NoYear { .. } | Day::Unordered { third: None, .. }, _) => {
            matches!(before, [.., b'0'..=b'9', b'-' | b'/'])
                || (seen.written.day != Day::Missing && matches!(words[..], [.., year] if is_year(year)))
        }
        _ => false,
    };
    is_remnant.then(|| &before[before.len().saturating_sub(40)..])
}

/// A format by which every one of the numbers is a date or a time.
fn date_format_of_numbers(chosen: &Candidate) -> Option<&'static str> {
    const FORMATS: [(usize, &str); 7] = [
        (6, "%H%M%S"),
        (8, "%Y%m%d"),
        (10, "%Y%m%d%H"),
        (10, "%y%m%d%H%M"),
        (12, "%y%m%d%H%M%S"),
        (12, "%Y%m%d%H%M"),
        (15, "%y%m%d%H%M%S%3f"),
    ];
    let numbers: Vec<&[u8]> = chosen.seen.iter().map(|seen| Cursor(seen.stamp_text()).digits()).collect();
    let (first, last) = (numbers[0], numbers[numbers.len() - 1]);
    let is_telling = match first {
        // Seconds since boot would also end in 60 to 99.
        [b'0', b'1'..=b'9', _, _, _, _] => true,
        [_, _, _, _, _, _] => {
            numbers.len() >= 20 && last.len() == 6 && decimal(last).abs_diff(decimal(first)) > 100
        }
        _ => first.starts_with(b"2"),
    };
    let fits = |&(length, format): &(usize, &str)| {
        let is_real = |parts: BrokenDownTime| {
            parts.year().is_none() || parts.to_date().is_ok_and(|date| date.year() < 2040)
        };
        numbers
            .iter()
            .all(|number| number.len() == length && BrokenDownTime::parse(format, number).is_ok_and(is_real))
    };
    FORMATS.into_iter().find(|format| is_telling && fits(format)).map(|(_, format)| format)
}
