//! Reasons why the chosen stamps may still be misread. Each leads to a refusal or a notice.

use jiff::fmt::strtime::BrokenDownTime;

use super::candidate::Candidate;
use super::seen::Seen;
use super::style::Group;
use super::{neighbours, remnant};
use crate::cursor::{Cursor, decimal};
use crate::header::Header;
use crate::keys::{self, Likelihood};
use crate::layout::Anchor;
use crate::members::{Member, Structure};
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::table::Table;
use crate::units::Framing;
use crate::written::{Day, SECOND, Style};
use crate::{limits, logfmt, time};

/// A stamp, and why the log is refused for it.
pub type Objection<'a> = (&'a Seen<'a>, String);

/// `table` is the one that the log seems to be, even if it is read as text.
pub fn to<'a>(chosen: &'a Candidate, table: Option<&Table>) -> Option<Objection<'a>> {
    if matches!(chosen.layout.notation, Notation::Custom(_)) || chosen.layout.is_journal() {
        return None;
    }
    may_be_dates(chosen).or_else(|| has_unread_rival(chosen)).or_else(|| has_unread_half(chosen)).or_else(
        || {
            let (seen, text) = remnant_of(chosen)
                .or_else(|| neighbours::zone(chosen))
                .or_else(|| neighbours::rest_of_value(chosen, table))?;
            let (text, stamp) = (quoted(text), quoted(seen.stamp_text()));
            let remedy = "Describe the timestamps with --time-format, and give any zone with --log-tz";
            Some((
                seen,
                format!("{text} seems to be part of the time {stamp}, and is not understood. {remedy}"),
            ))
        },
    )
}

fn quoted(text: &[u8]) -> String {
    format!("`{}`", String::from_utf8_lossy(text.trim_ascii()))
}

/// What the user should check, where the evidence did not settle it.
pub fn notice(chosen: &Candidate) -> Option<String> {
    let stamp = quoted(chosen.seen[0].stamp_text());
    let may_be_fraction = |seen: &Seen| {
        seen.written.decimals == 0 && Group::after(seen).is_some_and(|group| group.has_usual_length())
    };
    match chosen.layout.anchor {
        Anchor::Member(..) => None,
        _ if !matches!(chosen.layout.notation, Notation::Custom(_))
            && let Some(word) = neighbours::possible_half_of_day(chosen) =>
        {
            Some(format!("{} after {stamp} was read as part of the message. If it means the afternoon, write PM in its place.", quoted(word)))
        }
        Anchor::Column { index: 1.., .. } if chosen.layout.guesses_unit() && chosen.is_whole_number() => {
            Some(format!("Numbers such as {stamp} were read as Unix times, although they are not at the start of the lines."))
        }
        _ => (chosen.layout.notation.is(|spelling| !spelling.is_number()) && chosen.seen.iter().all(may_be_fraction)).then(|| {
            format!("The digits after {stamp} were read as the next column. If they are a fraction of a second, say so with --time-format.")
        }),
    }
}

fn may_be_dates<'a>(chosen: &'a Candidate) -> Option<Objection<'a>> {
    let first = chosen.seen.first().filter(|_| chosen.layout.guesses_unit())?;
    // From 2009 to 2036.
    let is_day_count = |seen: &Seen| (40_000..50_000).contains(&(seen.nanoseconds / SECOND));
    let cause = if matches!(chosen.layout.framing, Framing::Rows(_))
        && !chosen.is_whole_number()
        && chosen.seen.iter().all(is_day_count)
    {
        "seconds or a spreadsheet's count of days. Give --log-unit s, or save the column as dates".into()
    } else {
        let format = date_format_of_numbers(chosen)?;
        format!(
            "a number or the digits of a date. Say which, with --log-unit or with a --time-format such as '{format}'"
        )
    };
    Some((first, format!("{} could be {cause}", quoted(first.stamp_text()))))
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
        // Seconds since boot would sometimes end in 60 to 99, which a time of day never does.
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

/// Whether each line has another time that would have been chosen, if its format were understood.
fn has_unread_rival<'a>(chosen: &'a Candidate) -> Option<Objection<'a>> {
    const LINES: usize = 32;
    let is_rival = |key: &[u8], member: Member| {
        let (likelihood, value) = (keys::likelihood(key), member.unescaped());
        let is_read = || {
            Spelling::ALL
                .iter()
                .any(|&spelling| Notation::Known(spelling).read_whole(&value, Style::LONGEST).is_some())
        };
        let resembles_a_time =
            member.object().is_none() && value.iter().filter(|byte| byte.is_ascii_digit()).count() >= 6;
        let is_passed_over = likelihood == Likelihood::Own && chosen.likelihood == Likelihood::Collector;
        likelihood < chosen.likelihood && (resembles_a_time || is_passed_over) && !is_read()
    };
    // A time written with dots is normally read only after a date. An IP address has one more dot.
    let is_dotted_time = |word: &&[u8]| {
        matches!(
            word,
            [_, _, b'.', _, _, b'.', _, _] | [_, _, b'.', _, _, b'.', _, _, b',' | b'+' | b'-', ..]
        ) && time::read(&mut Cursor(word), Day::Epoch, Style::LONGEST).is_some()
    };
    let rival = |seen: &Seen<'a>| match &chosen.layout.anchor {
        Anchor::Member(structure, _) => key_where(structure, seen.line, limits::STAMP_DEPTH, &is_rival),
        Anchor::Key(_) => logfmt::pairs(seen.line)
            .find(|(key, value)| is_rival(key, Member::of_pair(value)))
            .map(|(key, _)| key),
        Anchor::Column { .. } => seen.before().split(|byte| b" _[]".contains(byte)).find(is_dotted_time),
    };
    let first = chosen.seen.first().filter(|_| chosen.likelihood != Likelihood::Own)?;
    let (name, stamp) = (quoted(rival(first)?), quoted(first.stamp_text()));
    let cause = format!(
        "{name} seems to be its time rather than {stamp}, and is not understood. Describe it with --time-format"
    );
    chosen.seen.iter().take(LINES).all(|seen| rival(seen).is_some()).then_some((first, cause))
}

/// The first key of `record` that passes `test` with its value, to `depth` levels of objects.
fn key_where<'a>(
    structure: &'a Structure,
    record: &'a [u8],
    depth: usize,
    test: &impl Fn(&[u8], Member) -> bool,
) -> Option<&'a [u8]> {
    let mut found = None;
    structure.members(record, |key, member| {
        let inside = || key_where(&Structure::Json, member.object().filter(|_| depth > 1)?, depth - 1, test);
        found = found.or_else(|| test(key, member).then_some(key).or_else(inside));
    });
    found
}

fn has_unread_half<'a>(chosen: &'a Candidate) -> Option<Objection<'a>> {
    let (seen, word) = neighbours::half_of_day(chosen)?;
    let (word, stamp) = (quoted(word), quoted(seen.stamp_text()));
    let remedy = "Write AM or PM right after each time, or describe the timestamps with --time-format if they use a 24-hour clock";
    Some((seen, format!("{word} seems to mean AM or PM for {stamp}, but is not understood. {remedy}")))
}

fn remnant_of<'a>(chosen: &'a Candidate) -> Option<neighbours::Neighbour<'a>> {
    const LINES: usize = 200;
    let is_text =
        !matches!(chosen.layout.anchor, Anchor::Member(..)) && chosen.layout.header != Header::Strace;
    let seen = &chosen.seen[..if is_text { chosen.seen.len().min(LINES) } else { 0 }];
    let remnants: Vec<_> = seen.iter().filter_map(|seen| Some((seen, remnant::beside(seen)?))).collect();
    remnants.first().copied().filter(|_| remnants.len() * 2 > seen.len())
}
