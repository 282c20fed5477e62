//! Logs that were stamped by a wall clock. It can be set, even back, so no single link carries their
//! stamps: each line is placed by the stretch of the clock's [`History`] that it belongs to.

mod by_history;
mod by_witnesses;
mod dating;
mod lines;
mod place;
mod reference;
mod witnessed;
mod writes;

use dating::{Choice, Gaps};
pub(crate) use reference::as_timeline;
use syncline_clock::{Chain, Link};
use syncline_event::{ClockKind, Domain};

use crate::Finding;
use crate::case::Case;
use crate::hearing::Hearing;
use crate::routes::Spare;
use crate::wall::History;

/// A log's lines against the raw stamps of the input `on`.
pub(crate) struct LogPlace {
    pub on: usize,
    pub same_machine: bool,
    pub runs: Vec<(u64, Chain)>,
    /// The link, if one serves every line.
    pub single: Option<Link>,
    /// Its `evidence` is still against `on`'s stamps.
    pub finding: Finding,
    /// What the witnesses say of `on` against a kernel trace, if they placed the lines too.
    pub second_way: Option<Spare>,
}

/// Why a log has no place, and what would give it one.
pub(crate) type Refused = (String, String);

pub(crate) fn is_on_wall_clock(case: &Case<'_>, input: usize) -> bool {
    let trace = &case.traces[input];
    trace.about().domain == Domain::Log
        && case.paces[input].kind == ClockKind::Realtime
        && trace.span().is_some()
}

/// Whether a log's stamps, with the user's options, are instants.
pub(crate) fn is_dated(case: &Case<'_>, log: usize) -> bool {
    Gaps::of(case, log).options_needed().is_empty()
}

pub(crate) struct Examiner<'a> {
    pub case: &'a Case<'a>,
    pub hearing: &'a Hearing,
    pub histories: &'a mut Vec<History>,
    /// An input of the machine that a log is taken to be from, if nothing says which.
    pub anchor: usize,
    /// Each log whose gaps the overlap has filled, the input that it was dated against, and how.
    choices: Vec<(usize, usize, Choice)>,
}

impl<'a> Examiner<'a> {
    pub fn new(
        case: &'a Case<'a>,
        hearing: &'a Hearing,
        histories: &'a mut Vec<History>,
        anchor: usize,
    ) -> Self {
        Self { case, hearing, histories, anchor, choices: Vec::new() }
    }

    /// The best of the histories of `input`'s machine that are in UTC, as an index.
    fn best_history(&self, input: usize) -> Option<usize> {
        let own = self
            .histories
            .iter()
            .enumerate()
            .filter(|(_, each)| each.is_utc && self.hearing.machines.together(each.on, input));
        own.min_by_key(|(_, each)| (each.worth, each.on != input)).map(|(index, _)| index)
    }
}
