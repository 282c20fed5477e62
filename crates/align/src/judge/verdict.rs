//! Counts the events that a claim or an estimate makes impossible, and steers an estimate into the windows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_clock::{Evidence, Fit, Interval};

use super::pool::Fitted;
use crate::claim::Claim;
use crate::edge::Edge;
use crate::events::{Events, Miss, Tally};
use crate::finding::Impossible;

const MOST_OFFENDERS: usize = 10_000;
const STEERING_ROUNDS: usize = 4;

/// Each CPU's events.
pub(super) type Matched = [(u32, Events)];

/// What a claim makes of the events.
pub(super) struct Verdict {
    pub tally: Tally,
    pub offenders: Vec<(u32, Miss)>,
}

impl Verdict {
    pub fn on(claim: &Claim, matched: &Matched) -> Self {
        let counts: Vec<_> =
            matched.par_iter().map(|(cpu, events)| (*cpu, events.count_under(claim.curve(*cpu)))).collect();
        let offenders = counts.iter().flat_map(|(cpu, (_, misses))| misses.iter().map(|&miss| (*cpu, miss)));
        let mut offenders: Vec<_> = offenders.collect();
        if offenders.len() > MOST_OFFENDERS {
            offenders.select_nth_unstable_by_key(MOST_OFFENDERS, |(_, miss)| Reverse(miss.distance()));
            offenders.truncate(MOST_OFFENDERS);
        }
        offenders.sort_unstable_by_key(|(_, miss)| miss.stamp);
        Self { tally: counts.iter().map(|(_, (tally, _))| *tally).sum(), offenders }
    }

    /// Whether it is wrong throughout. A few impossible events are left to the verifier.
    pub fn contradicts(&self) -> bool {
        self.tally.impossible > 2 + self.tally.checked / 200
    }
}

/// Where the evidence leaves it open which window an event is in, the estimate can fall between two.
/// This bends it into the nearer one that the bounds allow. Gives the counts of the result, if it has them.
pub(super) fn steer_into_windows(fitted: &mut Fitted, matched: &Matched) -> Option<Tally> {
    let mut wishes: BTreeMap<u32, Vec<Evidence>> = BTreeMap::new();
    for _ in 0..STEERING_ROUNDS {
        let fresh = matched.par_iter().map(|(cpu, events)| {
            let Fit { link, breaks, .. } = fitted.estimating(*cpu);
            // In a break, the nearest window is no better than any.
            let unsure = Interval::merged(breaks.iter().map(|each| each.within));
            let wish = |Miss { stamp, time, gap }: Miss| {
                let bounds =
                    link.bounds.as_ref().filter(|_| !Interval::at(stamp).overlaps_any(&unsure))?.at(stamp);
                let earlier = (gap.start >= bounds.start).then_some(Evidence::at_most(stamp, gap.start));
                let later = (gap.end <= bounds.end).then_some(Evidence::at_least(stamp, gap.end));
                if time - gap.start <= gap.end - time { earlier.or(later) } else { later.or(earlier) }
            };
            let (tally, misses) = events.count_under(&link.estimate);
            (tally, (*cpu, misses.into_iter().filter_map(wish).collect()))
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

/// Fills in the edge's counts of impossible events. `verdict` is on `claim`, and `steered` on the estimate that
/// the events gave.
pub(super) fn count_impossible(
    edge: &mut Edge,
    matched: &Matched,
    verdict: Option<(&Claim, Verdict)>,
    steered: Option<Tally>,
) {
    let is_kept =
        |claim: &Claim| matched.iter().all(|(cpu, _)| edge.link(*cpu).estimate == *claim.curve(*cpu));
    let kept = verdict.as_ref().filter(|(claim, _)| is_kept(claim)).map(|(_, verdict)| verdict.tally);
    let count =
        || matched.par_iter().map(|(cpu, events)| events.count_under(&edge.link(*cpu).estimate).0).sum();
    let Tally { checked, impossible } = kept.or(steered).unwrap_or_else(count);
    let recorded = verdict.filter(|_| edge.claim.is_some()).map(|(_, verdict)| verdict);
    edge.impossible = Impossible {
        checked,
        aligned: impossible,
        as_recorded: recorded.as_ref().map(|each| each.tally.impossible),
    };
    edge.offenders = recorded.map(|verdict| verdict.offenders).unwrap_or_default();
}
