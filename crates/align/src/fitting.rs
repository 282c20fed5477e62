//! Fits a link to evidence that was gathered CPU by CPU.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rayon::prelude::*;
use syncline_clock::{Break, Evidence, Fit, Model, fit};

use crate::claim::Claim;
use crate::drift::Drift;
use crate::edge::{Edge, Relation};
use crate::facts::{FOLD_GAP, Fold};

/// A clock that seems to jump this often is more likely being slewed faster than was allowed for.
pub(crate) const SUSPICIOUS_JUMPS: usize = 3;

/// So many points can be set aside around one jump that is too near an end to measure.
const MOST_IN_RUNS: u64 = 12;

/// The fit of `evidence` under the first of `model` and its looser forms that explains it.
pub(crate) fn fit_loosening(evidence: &[Evidence], model: Model, drift: Drift) -> Option<Fit> {
    let explains = |fit: &Fit| {
        // Outliers are scattered. Contradictions that come in runs are a rate beyond the limit.
        let is_strained = !fit.doubted.is_empty() && fit.set_aside > MOST_IN_RUNS;
        fit.jumps.len() < SUSPICIOUS_JUMPS && fit.set_aside <= evidence.len() as u64 / 20 + 2 && !is_strained
    };
    preferring(drift.loosened(model).filter_map(|model| fit(evidence.to_vec(), model, &[])), explains)
}

/// The first of `results` that is good, or else the very first.
pub(crate) fn preferring<T>(mut results: impl Iterator<Item = T>, is_good: impl Fn(&T) -> bool) -> Option<T> {
    let first = results.next()?;
    Some(if is_good(&first) { first } else { results.find(is_good).unwrap_or(first) })
}

fn shared(a: &RangeInclusive<i64>, b: &RangeInclusive<i64>) -> RangeInclusive<i64> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

/// One CPU's fit, with what the witness knew beyond the evidence.
pub(crate) struct CpuFit {
    pub cpu: u32,
    pub fit: Fit,
    pub breaks: Vec<Break>,
}

impl CpuFit {
    /// Takes the bound from the stamps that no alignment explains.
    pub fn limit_to(&mut self, explained: RangeInclusive<i64>) {
        self.fit.link.bounds.iter_mut().for_each(|bounds| bounds.valid = shared(&bounds.valid, &explained));
    }

    /// Takes the bound from beyond each place where the clock was set back and the alignment not found again.
    pub fn limit_to_folds(&mut self, folds: &[Fold]) {
        let own = folds.iter().filter(|fold| fold.cpu == self.cpu).filter_map(|fold| fold.set_back);
        for (at, _) in own.collect::<Vec<_>>() {
            if !self.fit.jumps.iter().any(|jump| jump.after <= at && at + FOLD_GAP <= jump.before) {
                let is_later = self.fit.evidence.first().is_some_and(|first| first.x > at);
                self.limit_to(if is_later { at + FOLD_GAP..=i64::MAX } else { i64::MIN..=at });
            }
        }
    }
}

pub(crate) struct Fitted {
    pub common: Fit,
    /// Empty if the CPUs have one clock.
    pub cpus: BTreeMap<u32, Fit>,
    /// Whether one estimate serves every CPU, which keeps their events in the order of their stamps.
    pub agree: bool,
}

impl Fitted {
    /// Pools the CPUs' evidence. If they can have clocks of their own (`per_cpu`), each keeps the bound
    /// from its own evidence, since the pooled one would be wrong for CPUs that differ by a little.
    pub fn pool(mut lanes: Vec<CpuFit>, model: Model, per_cpu: bool) -> Option<Self> {
        let best = lanes.iter().max_by_key(|lane| lane.fit.evidence.len())?;
        let pooled = if lanes.len() == 1 {
            None
        } else {
            let mut breaks: Vec<Break> = lanes.iter().flat_map(|lane| lane.breaks.iter().copied()).collect();
            breaks.sort_unstable_by_key(|each| each.after);
            breaks.dedup_by(|next, kept| {
                let overlaps = next.after <= kept.before;
                if overlaps {
                    let shared = (kept.likely.0.max(next.likely.0), kept.likely.1.min(next.likely.1));
                    kept.likely = if shared.0 <= shared.1 { shared } else { kept.likely };
                    kept.before = kept.before.max(next.before);
                }
                overlaps
            });
            fit(lanes.iter().flat_map(|lane| lane.fit.evidence.iter().copied()).collect(), model, &breaks)
        };
        let most_jumps = lanes.iter().map(|lane| lane.fit.jumps.len()).max()?;
        let kept_model = |pooled: &Fit| pooled.model.wander <= best.fit.model.wander;
        let pooled = pooled
            .filter(|pooled| pooled.set_aside == 0 && pooled.jumps.len() <= most_jumps && kept_model(pooled));
        let agree = pooled.is_some() || lanes.len() == 1;
        let mut common = pooled.unwrap_or_else(|| best.fit.clone());
        common.doubt(lanes.iter().flat_map(|lane| lane.fit.doubted.iter().copied()).collect());
        common.set_aside = lanes.iter().map(|lane| lane.fit.set_aside).sum();
        if let Some(bounds) = &mut common.link.bounds {
            let valid =
                lanes.iter().filter_map(|lane| lane.fit.link.bounds.as_ref()).map(|own| own.valid.clone());
            bounds.valid = valid.fold(bounds.valid.clone(), |a, b| shared(&a, &b));
        }
        // What one CPU's events cannot explain, such as a pause, befell the others too.
        if let Some(bounds) = common.link.bounds.as_ref().filter(|_| agree || !per_cpu) {
            lanes.iter_mut().for_each(|lane| lane.limit_to(bounds.valid.clone()));
        }
        let cpus = lanes.into_iter().filter(|_| per_cpu || !agree).map(|lane| (lane.cpu, lane.fit));
        Some(Self { cpus: cpus.collect(), common, agree })
    }

    /// The fit whose estimate serves this CPU.
    pub fn estimating(&self, cpu: u32) -> &Fit {
        self.cpus.get(&cpu).filter(|_| !self.agree).unwrap_or(&self.common)
    }

    /// Bends the estimates to satisfy each CPU's `wishes`.
    pub fn steer(&mut self, wishes: BTreeMap<u32, Vec<Evidence>>) {
        if self.agree {
            self.common.steer(&wishes.into_values().flatten().collect::<Vec<_>>());
        } else {
            self.cpus
                .par_iter_mut()
                .for_each(|(cpu, fit)| fit.steer(wishes.get(cpu).map_or(&[], Vec::as_slice)));
        }
    }

    /// Whether `claim` satisfies all of the evidence.
    pub fn allows(&self, claim: &Claim) -> bool {
        if self.cpus.is_empty() {
            return claim.cpus.values().chain([&claim.common]).all(|curve| self.common.allows(curve));
        }
        self.cpus.iter().all(|(&cpu, fit)| fit.allows(claim.curve(cpu)))
    }

    pub fn into_edge(self, from: usize, to: usize, relation: Relation) -> Edge {
        let mut edge = Edge::found(from, to, relation, self.common);
        for (cpu, Fit { mut link, .. }) in self.cpus {
            if self.agree {
                link.estimate = edge.common.estimate.clone();
            }
            edge.cpus.insert(cpu, link);
        }
        if !self.agree {
            edge.notes.push("its CPUs' clocks differ, so each is aligned by itself".into());
        }
        edge
    }
}
