//! What a witness says of two clocks. It holds no fit and no verdict: those are the driver's.

use std::collections::BTreeMap;
use std::sync::Arc;

use syncline_clock::{Break, Curve, Evidence, Interval, Link, Point, Readings, Ticks};
use syncline_event::Tid;

use crate::claim::Claim;
use crate::drift::Drift;
use crate::edge::{Relation, Remarks};
use crate::events::WindowSets;
use crate::ids::Pair;
use crate::inputs::Inputs;
use crate::remark::Remark;

/// Witnesses are asked in rounds: the cheap and sure first, and the dear or weak only about what is still apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Round {
    /// Events that need no search through the whole recording.
    Clues,
    /// A search of every offset, at the rates that the files declare.
    AnyOffset,
    /// A search of every offset at every plausible rate.
    AnyRate,
    /// What the user says, and what each input says of its own wall clock.
    Stated,
    /// What the files say of each other.
    Claims,
    /// Messages between inputs. They must not keep those from being tied to their own machines first.
    Messages,
    /// What follows from all the above for inputs that a wall clock stamped.
    WallClock,
}

pub(crate) struct Testimony {
    pub pair: Pair,
    /// If so, it takes no account of either clock being set back, and `pair` stands for all of their epochs.
    pub ignores_epochs: bool,
    pub relation: Relation,
    pub drift: Drift,
    pub observed: Observed,
    pub claim: Option<Claim>,
    /// Where `from` is known or seen to have jumped, on its own readings.
    pub breaks: Vec<Break>,
    pub settings: Settings,
    /// The readings of `from` that it speaks of, if its evidence does not show them.
    pub extent: Option<Interval>,
    /// Whether each CPU can have a clock of its own.
    pub is_per_cpu: bool,
    /// Messages show a step of a wall clock only while they flow.
    pub is_of_messages: bool,
    /// How long after they were sent some of these seem to have been stamped.
    pub lateness: Ticks,
    /// What it takes on trust, if that leaves it no bound.
    pub unchecked: Option<Remark>,
    pub remarks: Remarks,
}

/// When the clock `from` is known to have been set.
#[derive(Default)]
pub(crate) struct Settings {
    /// On the readings of `to`.
    pub times: Vec<Interval>,
    /// The readings of `from` at which its epoch begins or ends. A setting there is the one that set it back.
    pub epoch_ends: Vec<i64>,
}

impl Settings {
    /// For an input on the wall clock of the kernel that is `to`.
    pub fn of(inputs: &Inputs<'_>, pair: Pair) -> Self {
        let ((own, kernel), epoch) = (inputs.both(pair), pair.from.epoch as usize);
        let steps = &own.read.epochs.set_backs;
        let start = epoch.checked_sub(1).map(|previous| steps[previous].first_after);
        let epoch_ends = start.into_iter().chain(steps.get(epoch).map(|step| step.last_before)).collect();
        Self { times: kernel.clock_settings().to_vec(), epoch_ends }
    }
}

pub(crate) enum Observed {
    /// No events: the link follows from what the inputs declare.
    Declared(Link),
    /// Pairs of stamps whose order is known.
    Pairs(Vec<Pairs>),
    /// Events that lie in some window of the other clock.
    Windows(Windowed),
}

/// The ordered pairs of one CPU, or of all if they have one clock.
#[derive(Clone, Default)]
pub(crate) struct Pairs {
    pub cpu: u32,
    pub evidence: Vec<Evidence>,
    /// Stamps that were taken at nearly one instant, if there are any. They give a better estimate than the
    /// middle of the bounds does.
    pub twins: Vec<Point>,
}

pub(crate) struct Windowed {
    pub lanes: Vec<Lane>,
    /// Each lane lies in the windows of one of these, and no two lanes in the same.
    pub candidates: Vec<(Tid, WindowSets)>,
    /// The CPU that a candidate says it runs. A guest can number its CPUs otherwise, so it only breaks a tie.
    pub numbers: BTreeMap<Tid, u32>,
    /// What to call one window and one key in the report.
    pub names: [&'static str; 2],
    /// How far a claim is searched around before every offset is, on the clock of the windows.
    pub near: Ticks,
    /// An alignment that other evidence gave. The search looks there first.
    pub expected: Option<Curve>,
    /// Whether the claim stands where the events can neither confirm nor contradict it.
    pub is_declared: bool,
    /// Whether the rate may be any that is plausible, and not only the one that `drift` gives.
    pub may_have_any_rate: bool,
}

/// The events of one CPU.
#[derive(Default)]
pub(crate) struct Lane {
    pub cpu: u32,
    /// Sorted.
    pub stamps: Arc<Readings>,
    /// The candidate that a file or the user names for it, and whether the user does.
    pub named: Option<(Tid, bool)>,
    /// Pairs that were matched by a key, which name the candidate and the offset with no search.
    pub keys: Option<Keys>,
    /// Where the stamps go back, which may or may not be a step.
    pub reversals: Vec<Interval>,
    /// Pairs that hold if the lane is matched at all.
    pub pairs: Vec<Evidence>,
    /// Pairs that may be of other clocks, and so count only if they agree with a match. With the name of one.
    pub hints: (&'static str, Vec<Evidence>),
}

pub(crate) struct Keys {
    pub candidate: Tid,
    pub evidence: Vec<Evidence>,
    pub count: u64,
}

impl Testimony {
    /// About the very epochs that `pair` names.
    pub fn new(inputs: &Inputs<'_>, pair: Pair, relation: Relation, observed: Observed) -> Self {
        Self {
            pair,
            ignores_epochs: false,
            relation,
            drift: inputs.drift(pair),
            observed,
            claim: None,
            breaks: Vec::new(),
            settings: Settings::default(),
            extent: None,
            is_per_cpu: false,
            is_of_messages: false,
            lateness: Ticks(0),
            unchecked: None,
            remarks: Remarks::default(),
        }
    }

    /// About two inputs' stamps as they are.
    pub fn of_inputs(inputs: &Inputs<'_>, pair: Pair, relation: Relation, observed: Observed) -> Self {
        Self { ignores_epochs: true, ..Self::new(inputs, pair, relation, observed) }
    }

    /// Whether its messages crossed a network. Within one machine a limit can be any distance from its event, so the
    /// delays say nothing.
    pub fn has_delays(&self) -> bool {
        self.is_of_messages && self.relation == Relation::Separate
    }

    pub fn assuming(mut self, assumption: impl Into<Remark>) -> Self {
        self.remarks.assumptions.push(assumption.into());
        self
    }

    pub fn noting(mut self, note: Option<impl Into<Remark>>) -> Self {
        self.remarks.notes.extend(note.map(Into::into));
        self
    }

    /// Says that it rests on `count` pieces of evidence, of which one is called `name`.
    pub fn counting(mut self, name: &'static str, count: usize) -> Self {
        self.remarks.counts.push((name, count as u64));
        self
    }
}

impl Observed {
    /// Ordered pairs of clocks that are the same on every CPU.
    pub fn pairs(evidence: Vec<Evidence>) -> Self {
        Self::Pairs(vec![Pairs { evidence, ..Pairs::default() }])
    }
}
