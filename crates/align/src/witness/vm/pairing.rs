//! Finds which host thread ran each of a guest's CPUs, and follows each pair through the recording.

use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_clock::windows::{Allowed, Found, Margin, NoMatch};
use syncline_clock::{Curve, Model};
use syncline_event::Tid;

use super::keys::match_keys;
use crate::case::Case;
use crate::claim::Claim;
use crate::drift::Drift;
use crate::facts::Lanes;
use crate::fitting::CpuFit;
use crate::witness::searching::{Effort, Suspect, search_anywhere, search_near};
use crate::witness::windowed::{SLOTS, Sequence, Tracked};

/// In nanoseconds: how far from a claimed alignment, or from another CPU's, to look before looking anywhere.
const NEAR: f64 = 5e7;
/// So many of the busiest CPUs are tried for the first match.
const CPUS_TRIED: usize = 6;

/// A guest CPU whose events have been matched with a thread's windows.
pub(super) struct Paired {
    pub tid: Tid,
    pub tracked: Tracked,
    pub model: Model,
    pub keys: u64,
    /// Set if a search through the whole recording found it.
    pub margin: Option<Margin>,
}

pub(super) struct Pairing<'a> {
    pub case: &'a Case<'a>,
    pub guest: usize,
    pub host: usize,
    pub lanes: &'a Lanes,
    /// The threads that the user or the host's file names.
    pub named: BTreeMap<u32, Tid>,
    pub paired: BTreeMap<u32, Paired>,
    pub closest: NoMatch,
}

impl<'a> Pairing<'a> {
    fn drift(&self) -> Drift {
        self.case.drift(self.guest, self.host)
    }

    /// Whether each CPU has to be aligned by its own events.
    pub fn has_own_clocks(&self) -> bool {
        self.case.paces[self.guest].is_per_cpu() || !self.lanes.folds.is_empty()
    }

    /// Each CPU's share of the evidence that is kept.
    fn slots(&self) -> usize {
        (SLOTS / self.lanes.cpus.len()).max(1024)
    }

    pub fn sequence(&self, cpu: u32, tid: Tid) -> Option<Sequence<'a>> {
        let thread = self.case.traces[self.host].host.threads.get(&tid)?;
        let sequence = Sequence::new(cpu, &self.lanes.cpus.get(&cpu)?.stamps, Allowed::Same(&thread.windows));
        Some(Sequence { slots: self.slots(), ..sequence })
    }

    /// The CPUs with no match yet, busiest first.
    pub fn unpaired(&self) -> Vec<u32> {
        let mut cpus: Vec<u32> =
            self.lanes.cpus.keys().copied().filter(|cpu| !self.paired.contains_key(cpu)).collect();
        cpus.sort_by_key(|cpu| std::cmp::Reverse(self.lanes.cpus[cpu].stamps.len()));
        cpus
    }

    fn is_given(&self, cpu: u32) -> bool {
        self.case.options.vcpus.iter().any(|&(input, number, _)| (input, number) == (self.guest, cpu))
    }

    /// The threads that may have run `cpu`. The user's word is final; a file's is only the first guess.
    pub fn candidates(&self, cpu: u32, trust_file: bool) -> (Vec<Tid>, Vec<Allowed<'a>>) {
        let only = self.named.get(&cpu).filter(|_| self.is_given(cpu) || trust_file);
        let is_free = |tid: &Tid| self.paired.values().all(|paired| paired.tid != *tid);
        let threads = self.case.traces[self.host].host.threads.iter();
        let threads = threads.filter(|(tid, _)| only.is_none_or(|only| only == *tid) && is_free(tid));
        threads.map(|(&tid, thread)| (tid, Allowed::Same(&thread.windows))).unzip()
    }

    fn follow(&self, cpu: u32, tid: Tid, found: Found, model: Model) -> Option<Paired> {
        let tracked = self.sequence(cpu, tid)?.track(&[found.seed], &[], model, self.drift())?;
        Some(Paired { tid, tracked, model, keys: 0, margin: None })
    }

    /// Tries `attempt` on every CPU that has no match yet. Two CPUs never get one thread.
    fn pair_each(&mut self, attempt: impl Fn(&Self, u32) -> Option<Paired> + Sync) {
        let found: Vec<_> =
            self.unpaired().into_par_iter().filter_map(|cpu| Some((cpu, attempt(self, cpu)?))).collect();
        for (cpu, paired) in found {
            if self.paired.values().all(|other| other.tid != paired.tid) {
                self.paired.insert(cpu, paired);
            }
        }
    }

    pub fn by_keys(&mut self) {
        self.pair_each(|this, cpu| {
            let lane = &this.lanes.cpus[&cpu];
            let keyed = match_keys(this.case, this.guest, this.host, lane, this.slots())
                .filter(|keyed| !this.is_given(cpu) || this.named[&cpu] == keyed.tid)?;
            let tracked = this.sequence(cpu, keyed.tid).and_then(|sequence| {
                sequence.track(&keyed.seeds(&lane.stamps), &keyed.fit.evidence, keyed.model, this.drift())
            });
            let (set_aside, doubted) = (keyed.fit.set_aside, keyed.fit.doubted.clone());
            let mut tracked = match tracked {
                Some(tracked) if keyed.bears_out(&tracked) => tracked,
                // Keys are certain, so the host cannot have recorded all windows, and the keys stand alone.
                other => {
                    let mut fit = CpuFit { cpu, fit: keyed.fit, breaks: Vec::new() };
                    other
                        .and_then(|other| other.fit.fit.link.bounds)
                        .into_iter()
                        .for_each(|bounds| fit.limit_to(bounds.valid));
                    Tracked { fit, lapses: Vec::new(), fits_its_model: true }
                }
            };
            tracked.fit.fit.doubt(doubted);
            tracked.fit.fit.set_aside = tracked.fit.fit.set_aside.max(set_aside);
            Some(Paired { tid: keyed.tid, tracked, model: keyed.model, keys: keyed.keys, margin: None })
        });
    }

    fn near(
        &self,
        cpu: u32,
        expected: &Curve,
        models: &[Model],
        reach: f64,
        trust_file: bool,
    ) -> Option<Paired> {
        let (tids, candidates) = self.candidates(cpu, trust_file);
        let suspect = Suspect { stamps: &self.lanes.cpus[&cpu].stamps, candidates: &candidates };
        let reach = reach / self.case.paces[self.host].rate.map_or(1.0, |rate| rate.to_f64());
        models.iter().find_map(|&model| {
            let found = search_near(&suspect, model, expected, reach as i64).ok()?;
            self.follow(cpu, tids[found.candidate], found, model)
        })
    }

    pub fn near_claim(&mut self, claim: &Claim) {
        self.within(claim, NEAR);
    }

    /// Looks within `reach` nanoseconds of `claim`.
    pub fn within(&mut self, claim: &Claim, reach: f64) {
        let slope = claim.common.end_rates().1.to_f64();
        let mut models = self.drift().models();
        if models.iter().all(|model| !model.rates.widened(1e-3).contains(slope)) {
            models = vec![Drift::same_counter(slope), self.drift().model_near(slope, 1e-3)];
        }
        self.pair_each(|this, cpu| this.near(cpu, claim.curve(cpu), &models, reach, true));
    }

    /// Looks for the other CPUs where the best matched one is.
    pub fn near_sibling(&mut self) {
        let Some(best) = self.paired.values().max_by_key(|paired| paired.tracked.fit.fit.evidence.len())
        else {
            return;
        };
        let (expected, model) = (best.tracked.fit.fit.link.estimate.clone(), best.model);
        self.pair_each(|this, cpu| this.near(cpu, &expected, &[model], NEAR / 10.0, false));
    }

    /// Searches the whole recording for one more CPU. Returns whether it found one.
    pub fn anywhere(&mut self, effort: Effort) -> bool {
        let cpus: Vec<u32> = self.unpaired().into_iter().take(CPUS_TRIED).collect();
        let candidates: Vec<_> = cpus.iter().map(|&cpu| self.candidates(cpu, false)).collect();
        let each = cpus.iter().zip(&candidates);
        let suspects: Vec<_> = each
            .map(|(cpu, (_, candidates))| Suspect { stamps: &self.lanes.cpus[cpu].stamps, candidates })
            .collect();
        match search_anywhere(&suspects, self.drift(), effort) {
            Ok((index, found, model)) => {
                let paired = self.follow(cpus[index], candidates[index].0[found.candidate], found, model);
                paired
                    .map(|paired| {
                        self.paired.insert(cpus[index], Paired { margin: Some(found.margin), ..paired })
                    })
                    .is_some()
            }
            Err(failure) => {
                self.closest = self.closest.or(failure);
                false
            }
        }
    }
}
