//! MSR keys: a guest's `write_msr` and its host's `kvm_msr` carry one value, and a timer's deadline is
//! nearly unique. They name the vCPU's thread, the offset and the rate without any search.

use syncline_clock::windows::Seed;
use syncline_clock::{Evidence, Fit};
use syncline_event::Tid;

use crate::case::Case;
use crate::drift::median_slope;
use crate::facts::{HostKey, Lane, keep_unique};
use crate::fitting::fit_loosening;

const FEWEST_KEYS: usize = 6;

pub(super) struct Keyed {
    pub tid: Tid,
    pub fit: Fit,
    /// The model that `fit` started from, which leaves the windows room to narrow it their own way.
    pub model: syncline_clock::Model,
    pub keys: u64,
}

pub(super) fn match_keys(case: &Case<'_>, guest: usize, host: usize, lane: &Lane) -> Option<Keyed> {
    let host_keys = &case.traces[host].host.keys;
    let mut own = if host_keys.is_empty() { Vec::new() } else { lane.keys.clone() };
    keep_unique(&mut own, |key| key.value);
    let mut rest: &[HostKey] = host_keys;
    let matched = own.into_iter().filter_map(|key| {
        rest = &rest[rest.partition_point(|other| other.value < key.value)..];
        rest.first().filter(|other| other.value == key.value).map(|&other| (key, other))
    });
    let mut matched: Vec<_> = matched.collect();
    matched.sort_unstable_by_key(|(key, other)| (other.tid, key.stamp));
    let matched = matched.chunk_by(|a, b| a.1.tid == b.1.tid).max_by_key(|same| same.len())?;
    if matched.len() < FEWEST_KEYS {
        return None;
    }

    let points: Vec<_> = matched.iter().map(|(key, other)| (key.stamp, other.stamp)).collect();
    let rate = median_slope(&points)?;
    let slack = case.slack(guest, host, rate);
    // The guest stamps its write after it resumes, and other exits can come first. So the host's stamp is
    // before that, and only the guest's previous event is before the host's.
    let evidence = matched.iter().flat_map(|(key, other)| {
        [
            Evidence::at_least(key.stamp, other.stamp - slack),
            Evidence::at_most(key.previous, other.stamp + slack),
        ]
    });
    let mut widths: Vec<i64> = matched.iter().map(|(key, _)| key.stamp - key.previous).collect();
    let width = *widths.select_nth_unstable(matched.len() / 2).1 as f64 + slack as f64 / rate;
    let doubt = 8.0 * width / (points[points.len() - 1].0 - points[0].0) as f64;
    let drift = case.drift(guest, host);
    let model = drift.model_near(rate, doubt.min(0.1));
    let fit = fit_loosening(&evidence.collect::<Vec<_>>(), model, drift)?;
    let sound = fit.link.bounds.is_some()
        && fit.set_aside as usize <= matched.len() / 2
        && fit.jumps.len() <= matched.len() / 16;
    let model = if fit.model.wander > model.wander { fit.model } else { model };
    sound.then_some(Keyed { tid: matched[0].1.tid, fit, model, keys: matched.len() as u64 })
}

impl Keyed {
    /// One for each stretch between jumps, at the middle of its evidence.
    pub fn seeds(&self, stamps: &[i64]) -> Vec<Seed> {
        let Some(bounds) = &self.fit.link.bounds else { return Vec::new() };
        let stretch_of = |point: &Evidence| self.fit.jumps.partition_point(|jump| jump.before <= point.x);
        let seed = |evidence: &[Evidence]| {
            let x = evidence[evidence.len() / 2].x;
            let event = stamps.partition_point(|&stamp| stamp < x).min(stamps.len() - 1);
            Seed { event, earliest: (x, bounds.lower.at(x)), latest: (x, bounds.upper.at(x)) }
        };
        self.fit.evidence.chunk_by(|a, b| stretch_of(a) == stretch_of(b)).map(seed).collect()
    }
}
