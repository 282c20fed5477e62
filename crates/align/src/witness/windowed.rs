//! What the witnesses that know windows have in common: following a match, and counting the events
//! that an alignment makes impossible.

use std::collections::BTreeMap;
use std::iter::Sum;

use rayon::prelude::*;
use syncline_clock::windows::{Allowed, Lapse, Seed, Spot, Tracker, follow};
use syncline_clock::{Curve, Evidence, Fit, Model, fit, merged};

use crate::Impossible;
use crate::claim::Claim;
use crate::drift::Drift;
use crate::edge::Edge;
use crate::fitting::{CpuFit, Fitted, SUSPICIOUS_JUMPS, preferring};

/// For all of an input's CPUs together. In a recording of ten minutes, thinning then adds up to 9 µs to the
/// bound between steered clocks, and nothing between unsteered ones.
pub(crate) const SLOTS: usize = 1 << 16;
const MOST_OFFENDERS: usize = 10_000;
/// More events than this that fit neither side of a jump show that it was none.
const MOST_STRAYS: usize = 32;
/// Fewer events than this, beyond where the alignment was lost, could fit a looser model by chance.
const MOST_UNEXPLAINED: usize = 256;
/// Windows that miss the events more often than this are not just missing a stretch or two.
pub(super) const MOST_LAPSES: usize = 8;
const STEERING_ROUNDS: usize = 4;

/// A sequence of events, and the windows that they must lie in.
#[derive(Clone)]
pub(super) struct Sequence<'a> {
    pub cpu: u32,
    pub stamps: &'a [i64],
    pub allowed: Allowed<'a>,
    /// See [`Tracker::slots`].
    pub slots: usize,
    /// Gaps that are really holes in the record, sorted: the set, and the gap's ends.
    pub holes: Vec<(usize, (i64, i64))>,
}

pub(super) struct Tracked {
    pub fit: CpuFit,
    /// Still to be taken into account by the witness, which may know them for holes.
    pub lapses: Vec<Lapse>,
    /// A model that is too strict loses the alignment again and again, or for good.
    pub fits_its_model: bool,
}

/// How many events could be checked under some curve, and how many of them it makes impossible.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub checked: u64,
    pub impossible: u64,
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            checked: a.checked + b.checked,
            impossible: a.impossible + b.impossible,
        })
    }
}

struct Count {
    tally: Tally,
    /// The worst of each run of impossible events: its stamp, its time, and the gap that it is in.
    worst: Vec<(i64, i64, (i64, i64))>,
}

fn outside(&(_, time, (after, before)): &(i64, i64, (i64, i64))) -> i64 {
    (time - after).min(before - time)
}

impl<'a> Sequence<'a> {
    pub fn new(cpu: u32, stamps: &'a [i64], allowed: Allowed<'a>) -> Self {
        Self { cpu, stamps, allowed, slots: SLOTS, holes: Vec::new() }
    }

    /// Follows the alignment from `seeds` through all events. `known` is sorted evidence from elsewhere.
    pub fn track(&self, seeds: &[Seed], known: &[Evidence], model: Model, drift: Drift) -> Option<Tracked> {
        let attempts = drift.loosened(model).filter_map(|model| self.track_under(model, seeds, known));
        let tracked = preferring(attempts, |tracked| tracked.fits_its_model)?;
        // Once the rate is known better, more windows can be told from their neighbours.
        let narrowed = tracked.fit.fit.model;
        let width = |model: Model| model.rates.most - model.rates.least;
        if model.nominal.is_some() || width(narrowed) > width(model) / 1.5 {
            return Some(tracked);
        }
        let again = self.track_under(Model { rates: narrowed.rates.widened(1e-6), ..narrowed }, seeds, known);
        let is_no_worse =
            |again: &Tracked| again.fits_its_model && again.fit.breaks.len() <= tracked.fit.breaks.len();
        again.filter(is_no_worse).or(Some(tracked))
    }

    fn track_under(&self, model: Model, seeds: &[Seed], known: &[Evidence]) -> Option<Tracked> {
        let Self { cpu, stamps, allowed, slots, .. } = *self;
        let followed = follow(&Tracker { stamps, allowed, known, rates: model.rates, slots }, seeds)?;
        let evidence = followed.evidence.into_iter().chain(known.iter().copied()).collect();
        let fit = fit(evidence, model, &followed.breaks).filter(|fit| fit.link.bounds.is_some())?;

        let (first, last) = followed.explained.into_inner();
        let index_of = |x: i64| stamps.partition_point(|&stamp| stamp < x);
        let fits_its_model = followed.breaks.len().max(fit.jumps.len()) < SUSPICIOUS_JUMPS
            && index_of(first) + (stamps.len() - index_of(last)) <= MOST_UNEXPLAINED
            && followed.strays <= MOST_STRAYS
            && followed.lapses.len() <= MOST_LAPSES;
        let mut fit = CpuFit { cpu, fit, breaks: followed.breaks };
        let vouched = known.first().zip(known.last()).map_or((first, last), |(a, b)| (a.x, b.x));
        fit.limit_to(first.min(vouched.0)..=last.max(vouched.1));
        Some(Tracked { fit, lapses: followed.lapses, fits_its_model })
    }

    fn count(&self, curve: &Curve) -> Count {
        let (mut tally, mut worst) = (Tally::default(), Vec::<(i64, i64, (i64, i64))>::new());
        let (mut curve, mut hints, mut in_run) = (curve.cursor(), vec![0; self.allowed.sets().len()], false);
        for (event, &stamp) in self.stamps.iter().enumerate() {
            let (time, (set, windows)) = (curve.at(stamp), self.allowed.of(event));
            match windows.spot(time, &mut hints[set]) {
                Spot::Window => (tally.checked, in_run) = (tally.checked + 1, false),
                Spot::Gap { after, before } if self.holes.binary_search(&(set, (after, before))).is_err() => {
                    (tally.checked, tally.impossible) = (tally.checked + 1, tally.impossible + 1);
                    let this = (stamp, time, (after, before));
                    match worst.last_mut().filter(|worst| in_run && worst.2 == this.2) {
                        Some(worst) => *worst = std::cmp::max_by_key(*worst, this, outside),
                        None => worst.push(this),
                    }
                    in_run = true;
                }
                _ => {}
            }
        }
        Count { tally, worst }
    }

    pub fn tally(&self, curve: &Curve) -> Tally {
        self.count(curve).tally
    }
}

/// Where the evidence leaves it open which window an event is in, the estimate can fall between two.
/// This bends it into the nearer one that the bounds allow. Gives the counts of the result, if it has them.
pub(super) fn steer_into_windows(fitted: &mut Fitted, sequences: &[Sequence<'_>]) -> Option<Tally> {
    let mut wishes: BTreeMap<u32, Vec<Evidence>> = BTreeMap::new();
    for _ in 0..STEERING_ROUNDS {
        let fresh = sequences.par_iter().map(|sequence| {
            let Fit { link, doubted, jumps, .. } = fitted.estimating(sequence.cpu);
            // Where events contradict each other or the clock jumps, the nearest window is no better than any.
            let unsure = merged(
                jumps.iter().map(|jump| (jump.after, jump.before)).chain(doubted.iter().copied()).collect(),
            );
            let is_sure = |stamp: i64| {
                unsure.get(unsure.partition_point(|each| each.1 < stamp)).is_none_or(|each| stamp < each.0)
            };
            let wish = |(stamp, time, (after, before)): (i64, i64, (i64, i64))| {
                let bounds =
                    link.bounds.as_ref().filter(|bounds| bounds.valid.contains(&stamp) && is_sure(stamp))?;
                let earlier = (after >= bounds.lower.at(stamp)).then_some(Evidence::at_most(stamp, after));
                let later = (before <= bounds.upper.at(stamp)).then_some(Evidence::at_least(stamp, before));
                if time - after <= before - time { earlier.or(later) } else { later.or(earlier) }
            };
            let Count { tally, worst } = sequence.count(&link.estimate);
            (tally, (sequence.cpu, worst.into_iter().filter_map(wish).collect()))
        });
        let (tallies, fresh): (Vec<Tally>, Vec<(u32, Vec<Evidence>)>) = fresh.unzip();
        if fresh.iter().all(|(_, wishes)| wishes.is_empty()) {
            return Some(tallies.into_iter().sum());
        }
        fresh.into_iter().for_each(|(cpu, fresh)| wishes.entry(cpu).or_default().extend(fresh));
        fitted.steer(wishes.clone());
    }
    None
}

/// What a claim makes of the events.
pub(super) struct Verdict {
    pub tally: Tally,
    offenders: Vec<(u32, i64, i64)>,
}

impl Verdict {
    pub fn on(claim: &Claim, sequences: &[Sequence<'_>]) -> Self {
        let counts: Vec<Count> =
            sequences.par_iter().map(|sequence| sequence.count(claim.curve(sequence.cpu))).collect();
        let each = sequences.iter().zip(&counts);
        let offenders = each.flat_map(|(sequence, count)| {
            count.worst.iter().map(|worst| (sequence.cpu, worst.0, outside(worst)))
        });
        let mut offenders: Vec<_> = offenders.collect();
        if offenders.len() > MOST_OFFENDERS {
            offenders.select_nth_unstable_by_key(MOST_OFFENDERS, |offender| std::cmp::Reverse(offender.2));
            offenders.truncate(MOST_OFFENDERS);
        }
        offenders.sort_unstable_by_key(|offender| offender.1);
        Self { tally: counts.iter().map(|count| count.tally).sum(), offenders }
    }

    /// A thread can move to another CPU in the midst of writing an event, so a few mean nothing.
    pub fn contradicts(&self) -> bool {
        self.tally.impossible > 2 + self.tally.checked / 200
    }
}

/// Fills in the edge's counts of impossible events. `verdict` is on its claim, and `steered` on the estimate
/// that the events gave.
pub(super) fn count_impossible(
    edge: &mut Edge,
    sequences: &[Sequence<'_>],
    verdict: Option<Verdict>,
    steered: Option<Tally>,
) {
    let kept = edge.claim.as_ref().is_some_and(|claim| {
        sequences.iter().all(|each| edge.link(each.cpu).estimate == *claim.curve(each.cpu))
    });
    let claimed = verdict.as_ref().map(|verdict| verdict.tally);
    let count = || sequences.par_iter().map(|each| each.tally(&edge.link(each.cpu).estimate)).sum();
    let Tally { checked, impossible } = if kept { claimed } else { steered }.unwrap_or_else(count);
    edge.impossible =
        Impossible { checked, aligned: impossible, as_recorded: claimed.map(|tally| tally.impossible) };
    edge.offenders = verdict.map(|verdict| verdict.offenders).unwrap_or_default();
}
