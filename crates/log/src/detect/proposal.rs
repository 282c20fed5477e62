//! The places in one line that could hold its stamp.

use std::cell::LazyCell;

use syncline_event::SortShort;

use crate::entry::JOURNAL_TIME;
use crate::header::is_call;
use crate::keys::{self, Likelihood};
use crate::layout::Anchor;
use crate::locator::Locator;
use crate::members::{Member, Structure};
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::starts::{Start, Starts};
use crate::written::{Day, Style, Written};
use crate::zone::Zone;
use crate::{limits, logfmt};

/// A longer value cannot be a stamp.
const VALUE_BYTES: usize = 100;
/// No more than this many values of one record are tried.
const MEMBERS: usize = 32;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Proposal {
    pub notation: Notation,
    pub anchor: Anchor,
    /// By its key, if it has one.
    pub likelihood: Option<Likelihood>,
}

pub fn all(structure: &Structure, text: &[u8], notations: &[Notation]) -> Vec<Proposal> {
    if !text.iter().any(u8::is_ascii_digit) {
        return Vec::new();
    }
    let mut search = Search { structure, record: text, notations, found: Vec::new(), tried: 0 };
    let is_structured = search.members(structure, text, &[]).is_some();
    match structure {
        // Whatever collected the log may have put a stamp before the object.
        Structure::Json if is_structured => search.text(&text[..memchr::memchr(b'{', text).unwrap_or(0)]),
        Structure::Json if !text.starts_with(b"{") => search.text(text),
        _ => {}
    }
    search.found
}

struct Search<'a> {
    structure: &'a Structure,
    record: &'a [u8],
    notations: &'a [Notation],
    found: Vec<Proposal>,
    /// How many members have been tried.
    tried: usize,
}

impl Search<'_> {
    fn text(&mut self, line: &[u8]) {
        let mut end = 0;
        for start in Starts::of(line) {
            if start.at < end {
                continue;
            }
            let before = &line[..start.at];
            let key = before
                .strip_suffix(b"=\"")
                .or(before.strip_suffix(b"="))
                .map(logfmt::key_before)
                .filter(|key| !key.is_empty());
            let read = |notation: &Notation| {
                let notation = with_unit_of(key.unwrap_or_default(), notation);
                let fits =
                    notation.may_start_at(start) && (key.is_some() || may_stand_at(&notation, before, start));
                let (_, length) = fits.then(|| notation.read(&line[start.at..], Style::LONGEST))??;
                // strace's thread id can look like a date.
                let is_thread = notation == Notation::Known(Spelling::Packed)
                    && is_call(line[start.at + length..].trim_ascii_start());
                let likelihood = key.map(keys::likelihood);
                (suits(&notation, likelihood) && !is_thread).then_some((notation, length, likelihood))
            };
            if let Some((notation, length, likelihood)) = self.notations.iter().find_map(read) {
                let column = Anchor::Column { index: start.column, opener: start.opener };
                self.found.push(Proposal {
                    notation,
                    anchor: key.map_or(column, |key| Anchor::Key(key.to_vec())),
                    likelihood,
                });
                end = start.at + length;
            }
        }
    }

    /// Searches `object`, which the keys of `path` lead to. `None` if it is malformed.
    fn members(&mut self, structure: &Structure, object: &[u8], path: &[&[u8]]) -> Option<()> {
        let mut members = Vec::new();
        structure.members(object, |key, member| {
            members.extend((members.len() < limits::KEYS).then_some((key, member)))
        })?;
        if path.is_empty() && members.iter().any(|(key, _)| *key == JOURNAL_TIME) {
            let anchor = Anchor::Member(structure.clone(), Locator::at(JOURNAL_TIME));
            self.found.push(Proposal {
                notation: Notation::Known(Spelling::Epoch),
                anchor,
                likelihood: Some(Likelihood::Own),
            });
            return Some(());
        }
        // The likeliest keys go first, in case there are too many.
        members.sort_short_by_key(|(key, _)| keys::rank(key));
        let companions = LazyCell::new(|| {
            let may_complete =
                |key: &&[u8]| keys::names_a_date(key) || keys::names_a_zone(key) || keys::unit(key).is_some();
            members.iter().map(|(key, _)| *key).filter(may_complete).take(MEMBERS).collect::<Vec<_>>()
        });
        for &(key, member) in &members {
            let path = [path, &[key]].concat();
            if let Some(inner) = member.object().filter(|_| path.len() < limits::STAMP_DEPTH) {
                self.members(&Structure::Json, inner, &path);
            } else if self.tried < MEMBERS
                && let Some(written) = self.by_itself(&path, member)
            {
                self.tried += 1;
                self.found.extend(self.completed(&path, written, &companions));
            }
        }
        Some(())
    }

    /// The stamp that `value` is, if it could be one.
    fn by_itself(&self, path: &[&[u8]], value: Member) -> Option<Written> {
        let text = (value.bare().len() <= VALUE_BYTES).then(|| value.unescaped())?;
        self.notations.iter().find_map(|notation| {
            notation
                .read_whole(text.trim_ascii(), Style::LONGEST)
                .filter(|_| suits(notation, Some(likelihood_of(path))))
        })
    }

    /// The member at `path`, together with any `companions` that hold the missing parts of its stamp.
    fn completed(&self, path: &[&[u8]], written: Written, companions: &[&[u8]]) -> Option<Proposal> {
        let (key, likelihood) = (path[path.len() - 1], Some(likelihood_of(path)));
        let others = || companions.iter().copied().filter(|&other| other != key);
        let locator = Locator {
            inner: path[1..].iter().map(|key| key.to_vec()).collect(),
            is_shared: path.len() > 1 && keys::likelihood(path[0]) == Likelihood::Unlikely,
            date: others()
                .find(|other| written.day == Day::Missing && keys::names_a_date(other))
                .map(Vec::from),
            ..Locator::at(path[0])
        };
        let fraction = others().find_map(|other| Some((other.to_vec(), keys::fraction_unit(key, other)?)));
        let zone =
            others().find(|other| written.zone == Zone::Absent && keys::names_a_zone(other)).map(Vec::from);
        let outer = self.structure.member(self.record, path[0])?;
        // A key such as `zone` or `nanos` may hold something else.
        [(&fraction, &zone), (&fraction, &None), (&None, &zone), (&None, &None)].into_iter().find_map(
            |(fraction, zone)| {
                let locator = Locator { fraction: fraction.clone(), zone: zone.clone(), ..locator.clone() };
                let reads = |notation: &Notation| {
                    locator.read(self.structure, self.record, outer, notation, Style::LONGEST).is_some()
                };
                let notation =
                    self.notations.iter().map(|notation| with_unit_of(key, notation)).find(reads)?;
                Some(Proposal {
                    notation,
                    anchor: Anchor::Member(self.structure.clone(), locator),
                    likelihood,
                })
            },
        )
    }
}

/// The outermost key decides, unless it names no time.
fn likelihood_of(path: &[&[u8]]) -> Likelihood {
    let inner = || path[1..].iter().map(|key| keys::likelihood(key).max(Likelihood::Possible)).min();
    match keys::likelihood(path[0]) {
        Likelihood::Unlikely => inner().unwrap_or(Likelihood::Unlikely),
        outer => outer,
    }
}

/// A key such as `time_ms` leaves nothing to guess.
fn with_unit_of(key: &[u8], notation: &Notation) -> Notation {
    let unit = (!key.is_empty() && notation.is(Spelling::is_number)).then(|| keys::unit(key)).flatten();
    unit.map_or_else(|| notation.clone(), |unit| Notation::Known(Spelling::Number(unit)))
}

/// A number is a stamp only under a key that names a time.
fn suits(notation: &Notation, likelihood: Option<Likelihood>) -> bool {
    likelihood != Some(Likelihood::Unlikely) || !notation.is(Spelling::is_weak)
}

/// A number that is not a Unix time must come first in the line, or after a program name or a line number.
fn may_stand_at(notation: &Notation, before: &[u8], start: Start) -> bool {
    let is_word = b" [(<\"".contains(&start.opener);
    match notation {
        Notation::Known(Spelling::Kmsg) => start.column == 0,
        Notation::Known(Spelling::Count) => start.column == 0 && is_word,
        Notation::Known(Spelling::Seconds | Spelling::Number(_)) => {
            is_word && (start.column == 0 || before.trim_ascii().iter().all(u8::is_ascii_digit))
        }
        Notation::Known(Spelling::Suffixed) => {
            start.column == 0 || (start.column == 1 && before.trim_ascii_end().ends_with(b":"))
        }
        _ => true,
    }
}
