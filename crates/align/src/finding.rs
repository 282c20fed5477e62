//! How an input came to be placed, and how well: what `check` reports.

use syncline_clock::{Evidence, Stamp, Time};

use crate::placement::Placement;

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub basis: Basis,
    /// The input that this one was aligned with.
    pub via: Option<usize>,
    /// Over its events. `None` if any of them has no bound.
    pub error: Option<ErrorSpread>,
    /// If only some of its events have a bound: how many have none, and the errors of the others.
    pub partly_bounded: Option<(u64, ErrorSpread)>,
    /// What gave evidence, and how much: ("VM window", 18242).
    pub witnesses: Vec<(&'static str, u64)>,
    /// What the bound, or the lack of one, rests on. Each completes "assumes that …".
    pub assumptions: Vec<String>,
    /// Anything else that the user should know, such as a declared rate that is wrong.
    pub notes: Vec<String>,
    /// Those of the notes that every command should show: the input may be the wrong one, or one is missing.
    pub warnings: Vec<String>,
    pub recorded: Option<Recorded>,
    pub impossible: Impossible,
    /// Pieces of evidence that contradicted the rest.
    pub set_aside: u64,
    pub jumps: Vec<Jump>,
    /// The points that shape the bound: this input's stamps against the timeline.
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    /// Its clock is the timeline.
    #[default]
    Reference,
    /// It was stamped by the very clock of another input.
    SameClock,
    /// The events agree with the recorded alignment, which is kept exactly.
    Confirmed,
    /// The events contradict the recorded alignment, and give a better one.
    Repaired,
    /// The events alone gave the alignment.
    Found,
    /// It rests on a claim that nothing could check.
    Assumed,
    /// It could not be placed. Only [`AlignError::Unplaced`](crate::AlignError::Unplaced) holds such inputs.
    Unplaced,
}

impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::SameClock => "same clock",
            Self::Confirmed => "confirmed",
            Self::Repaired => "repaired",
            Self::Found => "found",
            Self::Assumed => "assumed",
            Self::Unplaced => "unplaced",
        }
    }
}

/// In the timeline's unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ErrorSpread {
    pub median: u64,
    pub max: u64,
}

/// The alignment that the files, or the user, claimed.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// For people: "ptp, 2 samples".
    pub method: String,
    pub placement: Placement,
    /// Its greatest distance from the alignment in use, in the timeline's unit.
    pub worst_off: u64,
    /// Events that it makes impossible: the worst of each run of them, in time order, and not all if
    /// there are very many.
    pub offenders: Vec<Offender>,
}

/// An event that lies outside all of its windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offender {
    pub cpu: u32,
    pub stamp: Stamp,
    /// Where the recorded alignment puts it.
    pub recorded: Time,
    /// Where it is now.
    pub aligned: Time,
    /// How far it was from the nearest window, in the timeline's unit.
    pub outside: u64,
}

/// Counts of events that lie in none of their windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Impossible {
    pub checked: u64,
    /// `None` without a recorded alignment.
    pub as_recorded: Option<u64>,
    pub aligned: u64,
}

impl std::iter::Sum for Impossible {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, each| Self {
            checked: sum.checked + each.checked,
            as_recorded: [sum.as_recorded, each.as_recorded].into_iter().flatten().reduce(|a, b| a + b),
            aligned: sum.aligned + each.aligned,
        })
    }
}

/// A break in how a clock lies against the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    /// It happened between these times.
    pub after: Time,
    pub before: Time,
    /// How far the input's clock leapt ahead, in the timeline's unit; negative if it stood still or
    /// was set back. `None` if nothing tells.
    pub size: Option<i64>,
}
