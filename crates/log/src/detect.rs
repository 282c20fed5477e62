//! Choosing a log's layout by a vote of its first lines.

use std::collections::BTreeMap;

use crate::Options;
use crate::entry::JOURNAL_TIME;
use crate::layout::{Anchor, Head, Layout, Notation, Starts, key_before, priority_length};
use crate::members::Structure;
use crate::origin::{Header, thread_id};
use crate::spelling::{Spelling, Trailers, Written};
use crate::units::Framing;

/// The vote ends when this many lines have had a stamp.
const VOTERS: usize = 1000;
/// JSON keys that hold a record's own time, best first.
const TIME_KEYS: [&str; 13] = [
    "__REALTIME_TIMESTAMP",
    "@timestamp",
    "timestamp",
    "time",
    "ts",
    "@t",
    "t",
    "datetime",
    "asctime",
    "date",
    "timeMillis",
    "timeUnixNano",
    "created",
];

/// The layout of the log that starts with `sample`, if it has stamps.
pub fn layout(sample: &[u8], at_end: bool, options: &Options) -> Option<Layout> {
    let among = |notations: &[Notation]| best(sample, at_end, notations);
    let custom = options.time_format.as_ref().and_then(|format| among(&[Notation::Custom(format.clone())]));
    // A whole number is the last resort, since many logs start with a line number or a process id.
    let [usual @ .., count] = Spelling::ALL.map(Notation::Known);
    let stated = options.unit.map(Spelling::Number);
    let layout =
        custom.or_else(|| among(&usual)).or_else(|| among(&[stated.map_or(count, Notation::Known)]))?;
    Some(stated.filter(|_| layout.guesses_unit()).map_or(layout.clone(), |stated| layout.spelled(stated)))
}

fn best(sample: &[u8], at_end: bool, notations: &[Notation]) -> Option<Layout> {
    let framing = framing(sample);
    let mut votes = BTreeMap::<_, Vec<Vec<u8>>>::new();
    let (mut rest, mut scratch, mut units, mut voters) = (sample, Vec::new(), 0, 0);
    while let Some(unit) = framing.unit(rest, at_end, &mut scratch).filter(|_| voters < VOTERS) {
        // A last line may be cut short, so it votes only if it must.
        if !unit.ended && voters > 1 {
            break;
        }
        rest = &rest[unit.stored..];
        units += usize::from(!unit.text.trim_ascii().is_empty());
        if let Some(vote) = vote(framing, unit.text, notations) {
            voters += 1;
            votes.entry(vote).or_default().push(unit.text.to_vec());
        }
    }
    let candidates = votes.into_iter().filter_map(|((notation, anchor), lines)| {
        let indented = is_indented(&notation, &anchor, &lines);
        let mut layout =
            Layout { framing, notation, anchor, header: Header::Free, indented, trailers: Trailers::ANY };
        let score = score(&layout, &stamps(&layout, &lines), units)?;
        layout.trailers = trailers(&layout, &lines);
        layout.header = header(&layout, &lines);
        Some((score, layout))
    });
    candidates.rev().max_by_key(|(score, _)| *score).map(|(_, layout)| layout)
}

fn framing(sample: &[u8]) -> Framing {
    let lines = || sample.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).take(32);
    if lines().any(|line| line.starts_with(b"__REALTIME_TIMESTAMP=")) {
        Framing::Export
    } else if lines().find(|line| !line.is_empty()) == Some(b"{") {
        Framing::Pretty
    } else {
        Framing::Lines
    }
}

fn vote(framing: Framing, text: &[u8], notations: &[Notation]) -> Option<(Notation, Anchor)> {
    let journal =
        |structure| (Notation::Known(Spelling::Epoch), Anchor::Member(structure, JOURNAL_TIME.to_vec()));
    if framing == Framing::Export {
        return (!text.is_empty()).then(|| journal(Structure::Export));
    }
    let mut times = Vec::new();
    let is_json = Structure::Json.members(text, |key, value| {
        let rank = TIME_KEYS.iter().position(|known| key.eq_ignore_ascii_case(known.as_bytes()));
        let reads = |notation: &&Notation| {
            let whole = notation
                .read(value.bare(), Trailers::ANY)
                .is_some_and(|(_, length)| length == value.bare().len());
            whole && (rank.is_some() || !is_weak(notation) || key.to_ascii_lowercase().ends_with(b"time"))
        };
        if key == JOURNAL_TIME {
            times.push((0, journal(Structure::Json)));
        } else if let Some(notation) = notations.iter().find(reads) {
            let anchor = Anchor::Member(Structure::Json, key.to_ascii_lowercase());
            times.push((rank.unwrap_or(TIME_KEYS.len()), (notation.clone(), anchor)));
        }
    });
    let member = is_json.and(times.into_iter().min_by_key(|(rank, _)| *rank)).map(|(_, vote)| vote);
    let prefix = is_json.and(memchr::memchr(b'{', text)).map_or(text, |object| &text[..object]);
    let is_broken_json = is_json.is_none() && text.starts_with(b"{");
    leftmost(prefix, notations).filter(|_| !is_broken_json).or(member)
}

/// The first stamp in a line of text.
fn leftmost(line: &[u8], notations: &[Notation]) -> Option<(Notation, Anchor)> {
    let (notation, start) = Starts::of(line).find_map(|start| {
        let reads = |notation: &&Notation| {
            let only_first = matches!(
                notation,
                Notation::Known(Spelling::Seconds | Spelling::Kmsg | Spelling::Count | Spelling::Number(_))
            );
            (start.column == 0 || !only_first) && notation.read(&line[start.at..], Trailers::ANY).is_some()
        };
        notations.iter().find(reads).map(|notation| (notation, start))
    })?;
    let before = &line[..start.at];
    let anchor = match before.strip_suffix(b"=\"").or(before.strip_suffix(b"=")) {
        Some(before) => Anchor::Key(key_before(before).to_ascii_lowercase()),
        None => Anchor::Column { index: start.column, opener: start.opener },
    };
    Some((notation.clone(), anchor))
}

fn is_weak(notation: &Notation) -> bool {
    matches!(notation, Notation::Known(spelling) if spelling.is_weak())
}

/// Indented lines that start with a date are part of a record, unless the log begins with one. White space
/// before anything else is padding.
fn is_indented(notation: &Notation, anchor: &Anchor, lines: &[Vec<u8>]) -> bool {
    let starts_with_date = matches!(anchor, Anchor::Column { index: 0, .. }) && !is_weak(notation);
    lines
        .iter()
        .take(if starts_with_date { 1 } else { lines.len() })
        .any(|line| line[0].is_ascii_whitespace())
}

/// Each trailer that lengthens most of the stamps.
fn trailers(layout: &Layout, lines: &[Vec<u8>]) -> Trailers {
    let ends = |meridiem, zone| -> Vec<_> {
        let layout = Layout { trailers: Trailers { meridiem, zone }, ..layout.clone() };
        let end = |_, head: Head| if let Head::Text(stamp) = head { Some(stamp.end) } else { None };
        lines.iter().map(|line| layout.head(line, |_| (), end)).collect()
    };
    let with_both = ends(true, true);
    let is_usual =
        |without: Vec<_>| without.iter().zip(&with_both).filter(|(a, b)| a != b).count() * 2 > lines.len();
    Trailers { meridiem: is_usual(ends(false, true)), zone: is_usual(ends(true, false)) }
}

fn stamps(layout: &Layout, lines: &[Vec<u8>]) -> Vec<Written> {
    lines.iter().filter_map(|line| layout.head(line, |_| (), |written, _| Some(written))).collect()
}

/// `None` for what is more likely to be text that mentions a time, among `units` lines, than a log.
fn score(layout: &Layout, stamps: &[Written], units: usize) -> Option<usize> {
    let count = stamps.len();
    let leads = match layout.anchor {
        Anchor::Column { index, opener } => index == 0 && !layout.indented && b" [(\"".contains(&opener),
        Anchor::Key(_) => count * 2 > units,
        // One indented object is a JSON document.
        Anchor::Member(_, ref key)
            if layout.framing == Framing::Pretty && count < 2 && key != JOURNAL_TIME =>
        {
            return None;
        }
        Anchor::Member(..) => true,
    };
    let believable = match (&layout.notation, leads) {
        // `strace -r` prints the time since the previous line in the same way.
        (Notation::Known(spelling @ (Spelling::Seconds | Spelling::Count | Spelling::Number(_))), _) => {
            let backwards =
                stamps.windows(2).filter(|pair| pair[1].nanoseconds < pair[0].nanoseconds).count();
            count >= 2
                && count * 2 > units
                && backwards * 10 < count
                && !(layout.indented && stamps[0].nanoseconds == 0)
                && (*spelling != Spelling::Count || !resemble_ids(stamps))
        }
        (Notation::Custom(_), _) => true,
        (notation, true) => !is_weak(notation) || count * 50 > units,
        (notation, false) if is_weak(notation) => count * 2 >= units,
        (_, false) => count * 4 >= units || (count >= 3 && count * 50 > units),
    };
    let weight = if leads {
        8
    } else if layout.indented {
        1
    } else {
        2
    } * if is_weak(&layout.notation) { 1 } else { 2 };
    (believable && count > 0).then_some(count * weight)
}

/// Line numbers and ids are small, or go up by little or not at all.
fn resemble_ids(numbers: &[Written]) -> bool {
    let leaps = numbers.windows(2).filter(|pair| pair[1].nanoseconds - pair[0].nanoseconds > 2).count();
    numbers[numbers.len() / 2].nanoseconds < 10_000 || leaps < 2 || leaps * 4 < numbers.len()
}

fn header(layout: &Layout, lines: &[Vec<u8>]) -> Header {
    let of_line = |line: &Vec<u8>| {
        layout.head(
            line,
            |_| (),
            |_, head| {
                let Head::Text(stamp) = head else { return None };
                let (before, after) = (&line[..stamp.start], line[stamp.end..].trim_ascii_start());
                let numbers =
                    after.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).map_while(thread_id);
                let pid_first = before.starts_with(b"[pid ") || thread_id(before.trim_ascii()).is_some();
                Some(match layout.notation {
                    Notation::Known(Spelling::Glog) => Header::Glog,
                    Notation::Known(Spelling::Logcat) if numbers.count() >= 2 => Header::Logcat,
                    _ if priority_length(before) > 0 && before.ends_with(b">1 ") => Header::Rfc5424,
                    _ if pid_first && is_call(after) => Header::Strace,
                    _ if priority_length(before) == before.len() => Header::of(after),
                    _ => Header::Free,
                })
            },
        )
    };
    let headers: Vec<Header> = lines.iter().filter_map(of_line).collect();
    let share = |header| headers.iter().filter(|&&other| other == header).count();
    let common = [Header::Glog, Header::Logcat, Header::Rfc5424, Header::Syslog, Header::Tagged]
        .into_iter()
        .find(|&header| share(header) * 2 > headers.len());
    // strace names no thread while there is only one.
    common.unwrap_or(if share(Header::Strace) > 0 { Header::Strace } else { Header::Free })
}

/// Whether `text` starts like `openat(`.
fn is_call(text: &[u8]) -> bool {
    text.iter().find(|&&byte| !byte.is_ascii_alphanumeric() && byte != b'_') == Some(&b'(')
}
