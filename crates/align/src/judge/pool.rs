//! Makes one link of the fits of several CPUs.

use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_clock::{Break, Evidence, Fit, Interval, Model, Ticks, fit};
use syncline_event::SortShort;

use super::models::Trial;
use crate::claim::Claim;
use crate::drift::LOOSENING;
use crate::edge::{Edge, Grounds};
use crate::events::Events;
use crate::finding::Basis;
use crate::median::median;
use crate::remark::{Assumption, Note};
use crate::testimony::Testimony;

/// Two clocks are compared at about so many points.
const COMPARED: usize = 64;

pub(super) struct Fitted {
    pub common: Fit,
    /// Empty if the CPUs have one clock.
    pub cpus: BTreeMap<u32, Fit>,
    /// Whether one estimate serves every CPU, which keeps their events in the order of their stamps.
    pub agree: bool,
}

impl Fitted {
    /// Pools the CPUs' evidence. If they can have clocks of their own, each keeps the bound from its own
    /// evidence, since the pooled one would be wrong for CPUs that differ by a little.
    pub fn pool(mut lanes: Vec<(u32, Trial)>, is_per_cpu: bool) -> Option<Self> {
        if let [(cpu, Trial { fit, .. })] = &lanes[..] {
            let cpus = is_per_cpu.then(|| (*cpu, fit.clone())).into_iter().collect();
            return Some(Self { cpus, common: lanes.pop()?.1.fit, agree: true });
        }
        let fits = || lanes.iter().map(|(_, trial)| &trial.fit);
        let best = fits().max_by_key(|fit| fit.evidence.len())?;
        let needed = lanes.iter().map(
            |(_, Trial { fit, model, .. })| if fit.model.wander > model.wander { fit.model } else { *model },
        );
        let model = needed.max_by(|a, b| {
            (a.wander, a.rates.spread())
                .partial_cmp(&(b.wander, b.rates.spread()))
                .unwrap_or(std::cmp::Ordering::Equal)
        })?;
        let breaks = shared_breaks(&fits().collect::<Vec<_>>());
        let is_sound = |pooled: &Fit, model: Model| {
            let is_known = |each: &Break| breaks.iter().any(|known| each.within.overlaps(known.within));
            pooled.set_aside == 0 && pooled.breaks.iter().all(is_known) && pooled.model.wander <= model.wander
        };
        let under = |model| {
            let evidence = fits().flat_map(|fit| &fit.evidence).copied().collect();
            fit(evidence, model, &breaks).filter(|pooled| is_sound(pooled, model))
        };
        let pooled = under(model);
        let agree = pooled.is_some();
        // CPUs that agree only under a wider limit may show one slew, which is too brief for either to show alone.
        let looser = Model {
            nominal: model.nominal,
            ..Model::wandering(model.rates.middle(), LOOSENING * model.wander)
        };
        let model = if !agree && model.wander > 0.0 && under(looser).is_some() { looser } else { model };
        let mut common = pooled.unwrap_or_else(|| best.clone());
        common.set_aside = fits().map(|fit| fit.set_aside).sum();

        // What befell one CPU's clock, such as a step or a slew, befell the others' too.
        let own = |(cpu, Trial { fit: own, model: tried, .. }): (u32, Trial)| {
            let shared = if agree { &common.breaks } else { &breaks };
            let is_affected = !shared.is_empty() || tried.wander < model.wander;
            let breaks = [&own.breaks[..], shared].concat();
            match is_affected.then(|| fit(own.evidence.clone(), model, &breaks)) {
                Some(Some(refitted)) => (cpu, refitted),
                Some(None) => (cpu, Fit { link: syncline_clock::Link::assumed(own.link.estimate), ..own }),
                None => (cpu, own),
            }
        };
        let cpus = lanes.into_par_iter().filter(|_| is_per_cpu || !agree).map(own).collect();
        Some(Self { cpus, common, agree })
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

    pub fn grounds(&self, cpu: u32, events: Option<Events>, mut pairs: Vec<Evidence>) -> Grounds {
        let Fit { model, breaks, jumps, .. } = self.cpus.get(&cpu).unwrap_or(&self.common);
        pairs.sort_short();
        let (breaks, jumps) = (breaks.clone(), jumps.clone());
        Grounds {
            cpu,
            events,
            pairs,
            rates: model.rates,
            breaks,
            jumps,
            reversals: Vec::new(),
            is_borrowed: false,
        }
    }

    /// How far a CPU's clock is from the common one, at most.
    fn skew(&self) -> Ticks {
        let apart = |fit: &Fit| {
            let points = fit.evidence.iter().step_by(fit.evidence.len() / COMPARED + 1);
            median(
                points
                    .map(|it| (fit.link.estimate.at(it.x) - self.common.link.estimate.at(it.x)).abs())
                    .collect(),
            )
        };
        Ticks(self.cpus.values().filter_map(apart).max().unwrap_or(0))
    }

    pub fn into_edge(self, testimony: &Testimony, grounds: Vec<Grounds>) -> Edge {
        let skew = if self.agree { Ticks(0) } else { self.skew() };
        let Fit { mut link, model, rate, breaks, jumps, evidence, set_aside } = self.common;
        // Other inputs are aligned with the stamps of any of the CPUs, and then placed by this link.
        link.widen(skew + skew);
        let ends = |each: &Grounds| {
            let stamps =
                each.events.iter().flat_map(|events| [events.stamps.first(), events.stamps.last()]).flatten();
            Interval::around(
                stamps
                    .chain([each.pairs.first(), each.pairs.last()].into_iter().flatten().map(|pair| pair.x)),
            )
        };
        let mut edge = Edge {
            rate: Some(rate),
            extent: grounds.iter().filter_map(ends).reduce(Interval::hull),
            breaks,
            jumps,
            evidence,
            set_aside,
            grounds,
            ..Edge::new(testimony.pair, testimony.relation.clone(), Basis::Found, link)
        };
        for (cpu, Fit { mut link, .. }) in self.cpus {
            if self.agree {
                link.estimate = edge.common.estimate.clone();
            }
            edge.cpus.insert(cpu, link);
        }
        edge.remarks.assumptions.push(Assumption::from(model).into());
        edge.remarks.notes.extend((!self.agree).then(|| Note::CpusDiffer.into()));
        edge
    }
}

/// Every CPU's breaks, but for those that only show less exactly a jump which another CPU has found.
fn shared_breaks(fits: &[&Fit]) -> Vec<Break> {
    let jumps: Vec<Interval> = fits.iter().flat_map(|fit| &fit.jumps).map(|jump| jump.within).collect();
    let is_vaguer = |each: &Break| jumps.iter().any(|&jump| each.within != jump && each.within.covers(jump));
    fits.iter().flat_map(|fit| &fit.breaks).filter(|each| !is_vaguer(each)).copied().collect()
}
