//! Chooses a log's layout from its first lines.
//!
//! Every position that could hold the stamp is [proposed](proposal), and each [candidate] is then tried on all the
//! lines. One is [chosen](choice), but the log is refused if there is an [objection] to it.

mod candidate;
mod choice;
mod columns;
mod header;
mod neighbours;
mod objection;
mod proposal;
mod remnant;
mod sample;
mod seen;
mod style;

use self::candidate::Candidate;
use self::sample::Sample;
use self::seen::Seen;
use crate::header::Header;
use crate::keys::{self, Likelihood};
use crate::layout::{Anchor, Layout};
use crate::members::Structure;
use crate::notation::Notation;
use crate::number::TimeUnit;
use crate::spelling::Spelling;
use crate::table::Table;
use crate::units::Framing;
use crate::{Options, logfmt};

pub struct Detected {
    pub layout: Layout,
    /// What the user should check.
    pub notice: Option<String>,
}

pub enum Refusal {
    NoStamps {
        /// Its lines start with numbers, which may be stamps in a spelling that is not known.
        resembles_a_log: bool,
    },
    /// The stamps that were found would be misread.
    Partial { line: u64, cause: String },
}

/// The layout of the log that starts with `bytes`.
pub fn layout(bytes: &[u8], at_end: bool, options: &Options) -> Result<Detected, Refusal> {
    let unit = options.unit.or_else(|| unit_in_heading(bytes));
    let known = Spelling::ALL.map(|spelling| match (spelling, unit) {
        (Spelling::Count, Some(unit)) => Notation::Known(Spelling::Number(unit)),
        _ => Notation::Known(spelling),
    });
    let custom = options.time_format.clone().map(Notation::Custom);
    let table = columns::table(bytes, at_end);
    let as_table = table.clone().map(|table| (Framing::Rows(table.delimiter), Structure::Table(table)));
    let forms: Vec<_> = as_table.into_iter().chain([framing(bytes)]).collect();
    for notations in [custom.as_slice(), &known].into_iter().filter(|notations| !notations.is_empty()) {
        for (framing, structure) in &forms {
            let sample =
                Sample::of(bytes, at_end, *framing, |text| proposal::all(structure, text, notations));
            let mut candidates = Candidate::all_in(&sample);
            if let (Some(table), Structure::Json) = (&table, structure) {
                candidates.retain(|candidate| is_in_time_column(&candidate.seen[0], table));
            }
            if let Some(chosen) = choice::among(candidates) {
                return finish(chosen, &sample, table.as_ref(), unit);
            }
        }
    }
    Err(Refusal::NoStamps { resembles_a_log: resembles_a_log(bytes) })
}

fn finish(
    mut chosen: Candidate,
    sample: &Sample,
    table: Option<&Table>,
    unit: Option<TimeUnit>,
) -> Result<Detected, Refusal> {
    let spelling = match (&chosen.layout.notation, unit) {
        (Notation::Known(Spelling::Seconds), _) if chosen.layout.header == Header::PerfTrace => {
            Some(Spelling::Number(TimeUnit::Milliseconds))
        }
        (Notation::Known(Spelling::Seconds | Spelling::Count), _) if let Some(unit) = unit_after(&chosen) => {
            Some(Spelling::Number(unit))
        }
        (_, Some(unit)) if chosen.layout.guesses_unit() => Some(Spelling::Number(unit)),
        (Notation::Known(Spelling::TimeOfDay), _) if is_elapsed(chosen.seen[0].stamp_text()) => {
            Some(Spelling::Elapsed)
        }
        _ => None,
    };
    chosen.layout.notation = spelling.map_or(chosen.layout.notation, Notation::Known);
    if let Some((seen, cause)) = objection::to(&chosen, table) {
        return Err(Refusal::Partial { line: sample.lines[seen.index].number, cause });
    }
    let has_pairs = |line: &[u8]| logfmt::keys(line).any(|(key, _)| key != b"tid");
    chosen.layout.has_pairs = match chosen.layout.anchor {
        Anchor::Column { .. } => {
            chosen.layout.header != Header::Strace
                && chosen.count(|seen| has_pairs(seen.line)) * 4 >= chosen.seen.len()
        }
        Anchor::Key(_) => true,
        Anchor::Member(..) => false,
    };
    Ok(Detected { notice: objection::notice(&chosen), layout: chosen.layout })
}

/// If a table's cells are not whole stamps it is read as text, but its header still shows where the time is.
fn is_in_time_column(seen: &Seen, table: &Table) -> bool {
    let column = table.names.iter().position(|name| keys::likelihood(name) == Likelihood::Own);
    column.is_none_or(|column| column + 1 == table.width_of(seen.before()))
}

fn first_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()).take(32)
}

fn framing(bytes: &[u8]) -> (Framing, Structure) {
    if first_lines(bytes).any(|line| line.starts_with(b"__REALTIME_TIMESTAMP=")) {
        (Framing::Export, Structure::Export)
    } else if first_lines(bytes).next() == Some(b"{") {
        (Framing::Pretty, Structure::Json)
    } else {
        (Framing::Lines, Structure::Json)
    }
}

/// Tools such as BCC's head their first column `TIME(ms)`.
fn unit_in_heading(bytes: &[u8]) -> Option<TimeUnit> {
    let headings = first_lines(bytes)
        .take_while(|line| !line.trim_ascii_start().first().is_some_and(u8::is_ascii_digit));
    let mut first_words =
        headings.filter_map(|line| line.split(u8::is_ascii_whitespace).find(|word| word.len() > 1));
    let is_name = |word: &[u8]| !word.iter().any(|byte| byte.is_ascii_digit() || b",;|\"=".contains(byte));
    first_words.find_map(|word| {
        (is_name(word) && keys::likelihood(word) == Likelihood::Own).then(|| keys::unit(word))?
    })
}

/// `150.250 ms`, on every line.
fn unit_after(chosen: &Candidate) -> Option<TimeUnit> {
    let word = |seen: &Seen| {
        TimeUnit::named(
            str::from_utf8(seen.after().strip_prefix(b" ")?.split(|byte| b" \t]):".contains(byte)).next()?)
                .ok()?,
        )
    };
    word(&chosen.seen[0]).filter(|&unit| chosen.seen.iter().all(|seen| word(seen) == Some(unit)))
}

/// Zephyr's `00:00:01.250,750` and GStreamer's `0:00:01.250750000` count from their start.
fn is_elapsed(stamp: &[u8]) -> bool {
    matches!(stamp, [b'0', _, b':', .., b'.', _, _, _, b',', _, _, _])
        || matches!(stamp, [b'0', b':', ..] if stamp.len() == 17)
}

fn resembles_a_log(bytes: &[u8]) -> bool {
    let has_numbers = |line: &&[u8]| line.iter().take(40).filter(|byte| byte.is_ascii_digit()).count() >= 4;
    let (with, all) = (first_lines(bytes).filter(has_numbers).count(), first_lines(bytes).count());
    with * 2 > all || with >= 8
}
