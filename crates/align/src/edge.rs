//! What is known of one clock against another, and on what grounds.

use std::collections::BTreeMap;

use syncline_clock::windows::NoMatch;
use syncline_clock::{Break, Curve, Evidence, Interval, Jump, Link, Rates, Ticks};
use syncline_event::Tid;

use crate::claim::{Claim, Weight};
use crate::drift::{Drift, STEERING};
use crate::events::{Events, Miss, Tally};
use crate::finding::{Basis, Impossible};
use crate::ids::{InputId, Pair};
use crate::remark::{Note, Remark};

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub pair: Pair,
    pub relation: Relation,
    pub basis: Basis,
    /// For the CPUs that `cpus` does not have.
    pub common: Link,
    pub cpus: BTreeMap<u32, Link>,
    /// `to`'s units per unit of `from`, if it was measured.
    pub rate: Option<f64>,
    /// The readings of `from` that the evidence spans.
    pub extent: Option<Interval>,
    pub breaks: Vec<Break>,
    pub jumps: Vec<Jump>,
    /// The readings around which either clock may have been stepped and stepped back.
    pub undone_steps: Vec<Interval>,
    /// The readings within which messages suggest a step that is too small to measure.
    pub small_steps: Vec<Interval>,
    /// The points that shape the bounds.
    pub evidence: Vec<Evidence>,
    pub grounds: Vec<Grounds>,
    pub claim: Option<Claim>,
    /// What `claim` makes impossible, by CPU.
    pub offenders: Vec<(u32, Miss)>,
    pub impossible: Impossible,
    pub set_aside: u64,
    /// The evidence against it, if that has taken its bounds.
    pub disproof: Option<Remark>,
    pub remarks: Remarks,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    /// `from` is a guest of `to`, with these CPUs on these threads.
    Guest(BTreeMap<u32, Tid>),
    SameMachine,
    /// Or nothing shows them to be of one machine.
    Separate,
}

/// What is said of an edge in the report.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    /// Each kind of evidence, by the name of one piece of it, and how much there is.
    pub counts: Vec<(&'static str, u64)>,
    pub assumptions: Vec<Remark>,
    pub notes: Vec<Remark>,
}

/// All the evidence about one CPU, none left out, for the verifier.
#[derive(Clone, Debug)]
pub(crate) struct Grounds {
    pub cpu: u32,
    pub events: Option<Events>,
    /// Sorted.
    pub pairs: Vec<Evidence>,
    /// What the bounds assume of the rate, and where they say that it does not hold.
    pub rates: Rates,
    pub breaks: Vec<Break>,
    pub jumps: Vec<Jump>,
    /// Where the stamps go back, though the bounds take it for no step.
    pub reversals: Vec<Interval>,
    /// Whether it has no match of its own, and only fits the other CPUs' alignment.
    pub is_borrowed: bool,
}

/// Why a witness that had the events gave no edge.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// No alignment stands out.
    NoMatch(NoMatch),
    /// The rate is not known, and there are too many windows to try every rate in each.
    SearchTooLarge,
    /// The events rule out what the files claim.
    Contradicts { claim: Remark, weight: Weight, tally: Tally },
    /// A match was found, and then disproved by so many of the events.
    Disproved(Tally),
    /// Several CPUs have a match, and each tells against the others.
    CpusDisagree,
    /// A match was found, but both sides hold at least so many keys there and share few or none.
    NoSharedKeys(u64),
    /// A match was found, and the same events have one with this input of another machine.
    FitsAnother(InputId),
    /// They share messages, which give no link for this reason.
    Unusable(Remark),
}

impl Grounds {
    /// Whether the bounds allow for NTP's steering of one clock against the other.
    pub fn is_steered(&self) -> bool {
        self.rates.spread() > STEERING / 2.0
    }
}

/// The readings that keep a bound, if something contradicts it before the `evidence`, after it, or both.
pub(crate) fn short_of_contradictions(evidence: Interval, [is_early, is_late]: [bool; 2]) -> Interval {
    Interval::new(
        if is_early { evidence.start } else { i64::MIN },
        if is_late { evidence.end } else { i64::MAX },
    )
}

impl Edge {
    pub fn new(pair: Pair, relation: Relation, basis: Basis, common: Link) -> Self {
        Self {
            pair,
            relation,
            basis,
            common,
            cpus: BTreeMap::new(),
            rate: None,
            extent: None,
            breaks: Vec::new(),
            jumps: Vec::new(),
            undone_steps: Vec::new(),
            small_steps: Vec::new(),
            evidence: Vec::new(),
            grounds: Vec::new(),
            claim: None,
            offenders: Vec::new(),
            impossible: Impossible::default(),
            set_aside: 0,
            disproof: None,
            remarks: Remarks::default(),
        }
    }

    pub fn link(&self, cpu: u32) -> &Link {
        self.cpus.get(&cpu).unwrap_or(&self.common)
    }

    pub fn links_mut(&mut self) -> impl Iterator<Item = &mut Link> {
        self.cpus.values_mut().chain([&mut self.common])
    }

    /// Removes the bound from the readings outside `valid`, on every CPU.
    pub fn limit_to(&mut self, valid: Interval) {
        self.links_mut().for_each(|link| link.limit_to(valid));
    }

    /// Removes the bound from all of one CPU's events.
    pub fn withdraw_from(&mut self, cpu: u32) {
        self.cpus.insert(cpu, Link::assumed(self.link(cpu).estimate.clone()));
    }

    /// Leaves only the order of one CPU's events within `stretches`.
    pub fn open(&mut self, cpu: u32, stretches: &[Interval]) {
        let links = self.cpus.get_mut(&cpu).into_iter().chain([&mut self.common]);
        links
            .filter_map(|link| link.bounds.as_mut())
            .for_each(|bounds| bounds.open(stretches.iter().copied()));
    }

    /// Moves the bounds apart by `margin` on each side, in `to`'s units, and says `why` if that changes them.
    pub fn widen(&mut self, margin: Ticks, why: Note) {
        if margin > Ticks(0) && self.common.bounds.is_some() {
            self.links_mut().for_each(|link| link.widen(margin));
            self.remarks.notes.push(why.into());
        }
    }

    /// Whether it needed a far wider limit on the rate than `drift` starts with.
    pub fn was_slewed(&self, drift: Drift) -> bool {
        let is_wider =
            |usual: Rates| self.grounds.iter().any(|each| each.rates.spread() > 2.0 * usual.spread());
        drift.usual_rates().is_some_and(is_wider)
    }

    /// From the reading of its first piece of evidence to that of its last.
    pub fn evidence_span(&self) -> Option<Interval> {
        Some(Interval::new(self.evidence.first()?.x, self.evidence.last()?.x))
    }

    /// The readings within its breaks, in order.
    pub fn merged_breaks(&self) -> Vec<Interval> {
        Interval::merged(self.breaks.iter().map(|each| each.within))
    }

    /// The most breaks of any CPU that no recorded event accounts for.
    pub fn suspected_breaks(&self) -> usize {
        let count = |grounds: &Grounds| grounds.breaks.iter().filter(|each| !each.is_recorded).count();
        self.grounds.iter().map(count).max().unwrap_or(0)
    }

    pub fn is_binding(&self) -> bool {
        self.claim.as_ref().is_some_and(Claim::is_binding)
    }

    pub fn is_hosting(&self) -> bool {
        matches!(self.relation, Relation::Guest(_))
    }

    /// Whether it rests on ordered pairs, and not on windows alone.
    pub fn has_pairs(&self) -> bool {
        self.grounds.iter().any(|each| !each.pairs.is_empty())
    }

    /// Whether `curve` satisfies all of the evidence.
    pub fn allows(&self, curve: &Curve) -> bool {
        let mut curve = curve.cursor();
        self.evidence
            .iter()
            .all(|point| point.allowed().widened(syncline_clock::Ticks(1)).contains(curve.at(point.x)))
    }

    /// Drops the bounds, as the estimate rests on an `assumption` that nothing can check.
    pub fn take_on_trust(&mut self, assumption: impl Into<Remark>) {
        self.links_mut().for_each(|link| link.bounds = None);
        (self.basis, self.remarks.assumptions) = (Basis::Assumed, vec![assumption.into()]);
    }

    /// Drops the bounds, as there is evidence against them.
    pub fn disprove(&mut self, why: impl Into<Remark>) {
        self.links_mut().for_each(|link| link.bounds = None);
        self.remarks.assumptions.clear();
        self.disproof = Some(why.into());
    }

    /// Takes `claim` for the estimate if the evidence `agrees` with it, or if the user insists.
    /// The bounds stay, so the error is right either way.
    pub fn weigh(&mut self, claim: Claim, agrees: bool) {
        if agrees && claim.is_same_clock {
            (self.common, self.basis) = (Link::exact(claim.common), Basis::SameClock);
            self.cpus.clear();
            self.remarks.assumptions.clear();
            return;
        }
        if !agrees && claim.weight == Weight::Suggested {
            return;
        }
        if agrees || claim.is_binding() {
            for (&cpu, curve) in claim.cpus.iter().filter(|(_, curve)| **curve != claim.common) {
                // The evidence of other CPUs says nothing of a counter that is known to differ from theirs.
                let shared = self.cpus.is_empty().then(|| self.common.clone());
                self.cpus.entry(cpu).or_insert(shared.unwrap_or_else(|| Link::assumed(curve.clone())));
            }
            self.cpus.iter_mut().for_each(|(&cpu, link)| link.estimate = claim.curve(cpu).clone());
            self.common.estimate = claim.common.clone();
        }
        self.basis = match (agrees, claim.is_binding()) {
            (true, _) => Basis::Confirmed,
            (false, false) => Basis::Repaired,
            (false, true) => {
                self.remarks.notes.push(Note::Overruled(claim.method.clone()).into());
                Basis::Assumed
            }
        };
        self.claim = Some(claim).filter(|claim| claim.weight > Weight::Suggested);
    }
}
