//! MSR keys: a guest's `write_msr` and its host's `kvm_msr` carry one value, and a timer's deadline is
//! nearly unique. They name the vCPU's thread, the offset and the rate without any search.

use std::collections::BTreeMap;

use syncline_clock::windows::Seed;
use syncline_clock::{Evidence, Fit, Jump, Model};
use syncline_event::Tid;

use crate::case::Case;
use crate::drift::median_slope;
use crate::facts::{GuestKey, HostKey, Lane};
use crate::fitting::fit_loosening;
use crate::witness::windowed::{MOST_LAPSES, Tracked};

const FEWEST_KEYS: usize = 6;

type SharedKey = (GuestKey, HostKey);

pub(super) struct Keyed {
    pub tid: Tid,
    pub fit: Fit,
    /// The model that `fit` started from, which leaves the windows room to narrow it their own way.
    pub model: Model,
    pub keys: u64,
}

/// The thread that carried out most of `lane`'s writes, how many, and the most closely bracketed write
/// of each of so many `slots` of time.
fn shared_keys(lane: &Lane, host_keys: &[HostKey], slots: usize) -> Option<(Tid, u64, Vec<SharedKey>)> {
    let mut next = 0;
    // Deadlines rise, so the next key is most often among those just after the last.
    let mut find = |key: &GuestKey| {
        let near = host_keys[next..].iter().take(8).position(|other| other.value == key.value);
        next = near
            .map(|steps| next + steps)
            .or_else(|| host_keys.binary_search_by_key(&key.value, |other| other.value).ok())?;
        Some(host_keys[next])
    };
    let mut votes: BTreeMap<Tid, u64> = BTreeMap::new();
    lane.keys.iter().filter_map(&mut find).for_each(|other| *votes.entry(other.tid).or_default() += 1);
    let (tid, count) = votes.into_iter().max_by_key(|&(_, count)| count)?;

    let slot = (lane.stamps.last()? - lane.stamps.first()?) / slots as i64 + 1;
    let mut kept: Vec<SharedKey> = Vec::new();
    for (key, other) in
        lane.keys.iter().filter_map(|key| Some((*key, find(key).filter(|other| other.tid == tid)?)))
    {
        match kept.last_mut().filter(|last| last.0.stamp / slot == key.stamp / slot) {
            Some(last) if key.stamp - key.previous < last.0.stamp - last.0.previous => *last = (key, other),
            Some(_) => {}
            None => kept.push((key, other)),
        }
    }
    Some((tid, count, kept))
}

pub(super) fn match_keys(
    case: &Case<'_>,
    guest: usize,
    host: usize,
    lane: &Lane,
    slots: usize,
) -> Option<Keyed> {
    let (tid, keys, matched) = shared_keys(lane, &case.traces[host].host.keys, slots)
        .filter(|shared| shared.2.len() >= FEWEST_KEYS)?;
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
    sound.then_some(Keyed { tid, fit, model, keys })
}

impl Keyed {
    /// Whether what the windows made of the events is possible by the keys.
    pub fn bears_out(&self, tracked: &Tracked) -> bool {
        tracked.lapses.len() + tracked.fit.breaks.len() <= MOST_LAPSES + self.fit.jumps.len()
            && tracked.fit.fit.jumps.iter().all(|jump| self.allows(jump))
    }

    /// Whether the keys leave room for `jump`: they show it too, or it is too small for them or beyond them.
    fn allows(&self, jump: &Jump) -> bool {
        let Some(bounds) = &self.fit.link.bounds else { return true };
        let (after, before) = (jump.after, jump.before);
        let room = (bounds.upper.at(after) - bounds.lower.at(after))
            .saturating_add(bounds.upper.at(before) - bounds.lower.at(before));
        let is_within = self
            .fit
            .evidence
            .first()
            .zip(self.fit.evidence.last())
            .is_some_and(|(first, last)| first.x <= after && before <= last.x);
        !is_within
            || jump.gain.abs() <= room
            || self.fit.jumps.iter().any(|own| own.after <= before && after <= own.before)
    }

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
