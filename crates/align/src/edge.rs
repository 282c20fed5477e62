//! What a witness found out about two inputs.

use std::collections::BTreeMap;

use syncline_clock::{Curve, Evidence, Fit, Jump, Link};
use syncline_event::Tid;

use crate::claim::{Claim, ClaimKind};
use crate::drift::assumption;
use crate::{Basis, Impossible};

/// A link from the stamps of `from` to those of `to`, and the grounds for it.
#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub from: usize,
    pub to: usize,
    pub relation: Relation,
    pub basis: Basis,
    /// For the CPUs that `cpus` does not have.
    pub common: Link,
    pub cpus: BTreeMap<u32, Link>,
    /// `to`'s units per unit of `from`, if it was measured.
    pub rate: Option<f64>,
    pub claim: Option<Claim>,
    /// What `claim` makes impossible: the CPU, the stamp, and how far outside its windows.
    pub offenders: Vec<(u32, i64, i64)>,
    pub impossible: Impossible,
    pub witnesses: Vec<(&'static str, u64)>,
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
    pub set_aside: u64,
    pub jumps: Vec<Jump>,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    /// `from` is a guest of `to`, with these CPUs on these threads.
    Guest(BTreeMap<u32, Tid>),
    SameMachine,
    Separate,
}

impl Edge {
    pub fn new(from: usize, to: usize, relation: Relation, basis: Basis, common: Link) -> Self {
        Self {
            from,
            to,
            relation,
            basis,
            common,
            cpus: BTreeMap::new(),
            rate: None,
            claim: None,
            offenders: Vec::new(),
            impossible: Impossible::default(),
            witnesses: Vec::new(),
            assumptions: Vec::new(),
            notes: Vec::new(),
            set_aside: 0,
            jumps: Vec::new(),
            evidence: Vec::new(),
        }
    }

    pub fn found(from: usize, to: usize, relation: Relation, fit: Fit) -> Self {
        Self {
            rate: Some(fit.rate),
            assumptions: vec![assumption(fit.model)],
            notes: (!fit.doubted.is_empty())
                .then(|| "its bound is wide where events contradict each other".into())
                .into_iter()
                .collect(),
            set_aside: fit.set_aside,
            jumps: fit.jumps,
            evidence: fit.evidence,
            ..Self::new(from, to, relation, Basis::Found, fit.link)
        }
    }

    /// An edge that has only `claim` to go by, and so no bound.
    pub fn assumed(from: usize, to: usize, relation: Relation, claim: Claim, assumption: String) -> Self {
        Self {
            cpus: claim.cpus.iter().map(|(&cpu, curve)| (cpu, Link::assumed(curve.clone()))).collect(),
            assumptions: vec![assumption],
            claim: Some(claim.clone()).filter(|claim| claim.kind == ClaimKind::Offset),
            ..Self::new(from, to, relation, Basis::Assumed, Link::assumed(claim.common))
        }
    }

    /// The two were stamped by the very same clock.
    pub fn same_clock(from: usize, to: usize) -> Self {
        let identity = Link::exact(Curve::offset(0));
        Self { rate: Some(1.0), ..Self::new(from, to, Relation::SameMachine, Basis::SameClock, identity) }
    }

    /// Drops the bounds, as the estimate rests on an `assumption` that nothing can check.
    pub fn take_on_trust(&mut self, assumption: String) {
        self.cpus.values_mut().chain([&mut self.common]).for_each(|link| link.bounds = None);
        (self.basis, self.assumptions) = (Basis::Assumed, vec![assumption]);
    }

    pub fn link(&self, cpu: u32) -> &Link {
        self.cpus.get(&cpu).unwrap_or(&self.common)
    }

    pub fn is_binding(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.binding)
    }

    /// Takes `claim` for the estimate if the evidence `agrees` with it, or if the user insists.
    /// The bounds stay, so the error is right either way.
    pub fn weigh(&mut self, claim: Claim, agrees: bool) {
        if agrees && claim.kind == ClaimKind::SameClock {
            (self.common, self.basis) = (Link::exact(claim.common), Basis::SameClock);
            self.cpus.clear();
            self.assumptions.clear();
            return;
        }
        if agrees || claim.binding {
            for (&cpu, curve) in claim.cpus.iter().filter(|(_, curve)| **curve != claim.common) {
                // The evidence of other CPUs says nothing of a counter that is known to differ from theirs.
                let shared = self.cpus.is_empty().then(|| self.common.clone());
                self.cpus.entry(cpu).or_insert(shared.unwrap_or_else(|| Link::assumed(curve.clone())));
            }
            self.cpus.iter_mut().for_each(|(&cpu, link)| link.estimate = claim.curve(cpu).clone());
            self.common.estimate = claim.common.clone();
        }
        self.basis = match (agrees, claim.binding) {
            (true, _) => Basis::Confirmed,
            (false, false) => Basis::Repaired,
            (false, true) => {
                self.notes.push(format!("the events contradict {}; it is used all the same, and the bound shows how far off it is", claim.method));
                Basis::Assumed
            }
        };
        self.claim = Some(claim);
    }
}
