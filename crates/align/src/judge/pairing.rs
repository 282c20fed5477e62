//! Finds whose windows hold each lane's events, such as which host thread ran each of a guest's CPUs, and
//! follows each pair through the recording.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_clock::windows::{Allowed, Found, Margin, Origins};
use syncline_clock::{Curve, Evidence, Fit, Interval, Model, Rates, Ticks, fit};
use syncline_event::{SortShort, Tid};

use super::models::Trial;
use super::pairs::fit_pairs;
use super::search::{Suspect, search_near};
use super::tracking::Tracking;
use crate::claim::Claim;
use crate::drift::Drift;
use crate::events::Events;
use crate::facts::SLOTS;
use crate::testimony::{Lane, Testimony, Windowed};

/// So many of the busiest lanes are tried for the first match.
pub(super) const LANES_TRIED: usize = 6;
/// A lane that is bounded by its own evidence alone gets a slot for so many of its events.
const EVENTS_PER_SLOT: usize = 4;

/// A lane whose events have been matched with a candidate's windows.
pub(super) struct Paired {
    pub candidate: Tid,
    pub trial: Trial,
    /// The ordered pairs that it rests on, and how many of them are hints.
    pub pairs: Vec<Evidence>,
    pub hints: usize,
    /// Set if a search found it.
    pub margin: Option<Margin>,
}

pub(super) struct Pairing<'a> {
    pub testimony: &'a Testimony,
    pub windowed: &'a Windowed,
    /// By CPU.
    pub paired: BTreeMap<u32, Paired>,
}

impl<'a> Pairing<'a> {
    pub fn events(&self, lane: &Lane, candidate: Tid) -> Option<Events> {
        let (_, windows) = self.windowed.candidates.iter().find(|(id, _)| *id == candidate)?;
        Some(Events { stamps: lane.stamps.clone(), windows: windows.clone() })
    }

    /// The lanes with no match yet, busiest first.
    pub fn unpaired(&self) -> Vec<&'a Lane> {
        let mut lanes: Vec<_> =
            self.windowed.lanes.iter().filter(|lane| !self.paired.contains_key(&lane.cpu)).collect();
        lanes.sort_short_by_key(|lane| Reverse(lane.stamps.len()));
        lanes
    }

    /// Those that `lane` may have. The user's word is final; a file's is only the first guess.
    pub fn candidates(&self, lane: &Lane, trust_file: bool) -> (Vec<Tid>, Vec<Allowed<'a>>) {
        let only = lane.named.filter(|&(_, is_given)| is_given || trust_file).map(|(id, _)| id);
        let is_free = |id: Tid| self.paired.values().all(|paired| paired.candidate != id);
        let open = self
            .windowed
            .candidates
            .iter()
            .filter(|(id, _)| only.is_none_or(|only| only == *id) && is_free(*id));
        open.map(|(id, windows)| (*id, windows.allowed())).unzip()
    }

    /// Lanes that share a clock share their evidence too, so each needs only its part of the slots.
    fn slots(&self, lane: &Lane) -> usize {
        let events: usize = self.windowed.lanes.iter().map(|lane| lane.stamps.len()).sum();
        let share = (SLOTS as f64 * lane.stamps.len() as f64 / events as f64) as usize;
        let own = if self.testimony.is_per_cpu { lane.stamps.len() / EVENTS_PER_SLOT } else { 0 };
        share.max(own).clamp(SLOTS / 64, SLOTS)
    }

    pub fn follow(&self, lane: &Lane, candidate: Tid, found: Found, model: Model) -> Option<Paired> {
        let (testimony, events, slots) = (self.testimony, self.events(lane, candidate)?, self.slots(lane));
        let under = |known: &[Evidence]| {
            Tracking { testimony, events: events.clone(), known, keyed: None, slots }
                .follow(found.seed, model)
        };
        let mut pairs = lane.pairs.clone();
        pairs.sort_short();
        let (mut trial, mut hints) = (under(&pairs)?, 0);
        if let Some(agreeing) = agreeing(&lane.hints.1, &trial.fit) {
            let mut both = [&pairs[..], &agreeing].concat();
            both.sort_short();
            if let Some(better) = under(&both).filter(|better| better.unexplained <= trial.unexplained) {
                (trial, pairs, hints) = (better, both, agreeing.len());
            }
        }
        Some(Paired { candidate, trial, pairs, hints, margin: Some(found.margin) })
    }

    /// Tries `attempt` on every lane that has no match yet. Two lanes never get one candidate.
    fn pair_each(&mut self, attempt: impl Fn(&Self, &Lane) -> Option<Paired> + Sync) {
        let found: Vec<_> = self
            .unpaired()
            .into_par_iter()
            .filter_map(|lane| Some((lane.cpu, attempt(self, lane)?)))
            .collect();
        for (cpu, paired) in found {
            if self.paired.values().all(|other| other.candidate != paired.candidate) {
                self.paired.insert(cpu, paired);
            }
        }
    }

    pub fn by_keys(&mut self) {
        self.pair_each(|this, lane| {
            let keys = lane
                .keys
                .as_ref()
                .filter(|keys| lane.named.is_none_or(|(id, is_given)| !is_given || id == keys.candidate))?;
            let keyed = fit_pairs(&keys.evidence, this.testimony.drift, &[], &this.testimony.settings)
                .filter(|keyed| keyed.fit.link.bounds.is_some())?;
            let model =
                if keyed.fit.model.wander > keyed.model.wander { keyed.fit.model } else { keyed.model };
            let followed = this.events(lane, keys.candidate).and_then(|events| {
                let (testimony, slots) = (this.testimony, this.slots(lane));
                let tracking = Tracking {
                    testimony,
                    events,
                    known: &keyed.fit.evidence,
                    keyed: Some(&keyed.fit),
                    slots,
                };
                tracking.follow(tracking.seed_among(0..lane.stamps.len())?, model)
            });
            let set_aside = keyed.fit.set_aside;
            let mut trial = followed.unwrap_or(keyed);
            trial.fit.set_aside = trial.fit.set_aside.max(set_aside);
            Some(Paired {
                candidate: keys.candidate,
                trial,
                pairs: keys.evidence.clone(),
                hints: 0,
                margin: None,
            })
        });
    }

    /// Looks for `lane` among some candidates, in the `origins` that each event's place by `expected` gives.
    pub fn near(
        &self,
        lane: &Lane,
        expected: &Curve,
        models: &[Model],
        origins: impl Fn(Interval) -> Origins,
        (ids, candidates): (Vec<Tid>, Vec<Allowed<'_>>),
    ) -> Option<Paired> {
        models.iter().find_map(|&model| {
            let found = search_near(
                Suspect { stamps: &lane.stamps, candidates: &candidates },
                model,
                expected,
                &origins,
            )?;
            self.follow(lane, ids[found.candidate], found, model)
        })
    }

    /// Looks in the `origins` that each event's place by `claim` gives.
    pub fn near_claim(&mut self, claim: &Claim, origins: impl Fn(Interval) -> Origins + Sync) {
        let models = self.models_along(&claim.common);
        self.pair_each(|this, lane| {
            this.near(lane, claim.curve(lane.cpu), &models, &origins, this.candidates(lane, true))
        });
    }

    /// Looks where other evidence has put the lanes' clock.
    pub fn near_expected(&mut self, expected: &Curve) {
        self.near_curve(expected, &self.models_along(expected));
    }

    fn models_along(&self, curve: &Curve) -> Vec<Model> {
        let (slope, drift) = (curve.end_rates().1.to_f64(), self.testimony.drift);
        let (seen, mut models) = (Rates::around(slope, 1e-3), drift.models());
        if models.iter().all(|model| !model.rates.overlaps(seen)) {
            models = [Drift::same_counter(slope)].into_iter().chain(drift.models_near(seen)).collect();
        }
        models
    }

    /// How far from a sibling's match a lane is looked for first.
    pub fn sibling_reach(&self) -> Ticks {
        Ticks(self.windowed.near.0 / 10)
    }

    /// Looks for the other lanes where the best matched one is.
    pub fn near_sibling(&mut self) {
        let Some(best) = self.paired.values().max_by_key(|paired| paired.trial.fit.evidence.len()) else {
            return;
        };
        let (expected, model) = (best.trial.fit.link.estimate.clone(), best.trial.model);
        self.near_curve(&expected, &[model]);
    }

    fn near_curve(&mut self, expected: &Curve, models: &[Model]) {
        let reach = self.sibling_reach();
        self.pair_each(|this, lane| {
            this.near(
                lane,
                expected,
                models,
                |at| Origins::Within(at.widened(reach)),
                this.candidates(lane, false),
            )
        });
    }
}

/// Those of `hints` that shape a bound, if they overlap `found` and agree with it.
fn agreeing(hints: &[Evidence], found: &Fit) -> Option<Vec<Evidence>> {
    let own = fit(hints.to_vec(), found.model, &[]).filter(|own| own.link.bounds.is_some())?;
    let both = fit([&own.evidence[..], &found.evidence].concat(), found.model, &[])?;
    (both.set_aside == 0 && both.breaks.is_empty() && own.extent().overlaps(found.extent()))
        .then_some(own.evidence)
}
