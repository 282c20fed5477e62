//! Weighs the matches of one machine's CPUs against each other.
//!
//! Their clocks seldom differ by more than a little, and a CPU that only ticks fits many places. So where two
//! matches disagree, a wrong match is likelier than two clocks.

use std::cmp::Reverse;

use syncline_clock::{Break, Fit, Interval, Ticks};
use syncline_event::SortShort;

use super::models::Trial;
use super::pairing::{LANES_TRIED, Paired, Pairing};
use crate::testimony::Lane;
use crate::verify::explained_by;

/// Two matches are compared at so many times.
const COMPARED: usize = 32;

/// A lane with its match.
#[derive(Clone, Copy)]
struct Sibling<'a> {
    lane: &'a Lane,
    paired: &'a Paired,
}

/// One lane's match, held against another's.
#[derive(Clone, Copy)]
struct Rivals<'a> {
    pairing: &'a Pairing<'a>,
    own: Sibling<'a>,
    other: Sibling<'a>,
}

impl<'a> Sibling<'a> {
    fn fit(self) -> &'a Fit {
        &self.paired.trial.fit
    }
}

impl Rivals<'_> {
    /// Whether the own bounds rule out some of the other's evidence.
    fn conflict(self) -> bool {
        self.own.fit().link.bounds.as_ref().is_some_and(|bounds| {
            let (mut lower, mut upper) = (bounds.lower.cursor(), bounds.upper.cursor());
            let mut evidence =
                self.other.fit().evidence.iter().filter(|point| bounds.valid.contains(point.x));
            evidence
                .any(|point| !point.allowed().overlaps(Interval::new(lower.at(point.x), upper.at(point.x))))
        })
    }

    /// Throughout the other's evidence. After a jump that only one of them shows, two right matches are far apart too.
    fn are_far_apart(self) -> bool {
        self.other.fit().extent().samples(COMPARED).all(|x| {
            let [own, other] = [self.own, self.other].map(|each| each.fit().link.estimate.at(x));
            own.abs_diff(other) > self.pairing.sibling_reach().0.unsigned_abs()
        })
    }

    /// The most of the other's events that the own clock puts in one candidate's windows, with none in a gap.
    fn explained(self) -> Option<u64> {
        let (Self { pairing, own, other }, is_far) = (self, self.are_far_apart());
        // A match at about the same offset is a right one, so where it broke off something did happen.
        let is_known = |each: &Break| own.fit().breaks.iter().any(|known| known.within.overlaps(each.within));
        if !is_far && !other.fit().breaks.iter().all(is_known) {
            return None;
        }
        let free = pairing.candidates(other.lane, false).0.into_iter().filter(|_| is_far);
        let candidates = free.chain([other.paired.candidate]);
        candidates.filter_map(|id| explained_by(own.fit(), &pairing.events(other.lane, id)?)).max()
    }

    /// How much longer the two lanes' recording is by both matches than by the own one alone.
    fn lengthening(self) -> Ticks {
        let times = |lane: &Lane, by: Sibling<'_>| {
            let ends = lane.stamps.first().into_iter().chain(lane.stamps.last());
            Interval::around(ends.map(|x| by.fit().link.estimate.at(x)))
        };
        let length = |by| {
            let both = [times(self.own.lane, self.own), times(self.other.lane, by)];
            both.into_iter().flatten().reduce(Interval::hull).map_or(0, |all| all.length().0)
        };
        Ticks(length(self.other) - length(self.own))
    }

    /// The own clock explains both lanes, under a limit on drift that is no wider. The other's match is at odds
    /// with it, or needs more to explain less.
    fn is_one_clock_better(self) -> bool {
        let [own, other] = [self.own, self.other].map(|each| &each.paired.trial);
        let is_looser = |a: &Trial, b: &Trial| b.model.wander > 0.0 && a.model.wander > 2.0 * b.model.wander;
        !is_looser(own, other)
            && (is_looser(other, own) || other.unexplained > own.unexplained || self.conflict())
            && self.explained().is_some_and(|checked| checked > 0)
    }

    /// The CPUs were recorded at once, which tells against matches that set them apart in time. Or one clock only
    /// moves the other lane out of the windows' reach, and nothing speaks for two.
    fn is_one_clock_as_good(self) -> bool {
        let (lengthening, reach) = (self.lengthening().0, self.pairing.sibling_reach().0);
        self.pairing.testimony.claim.is_none()
            && self.conflict()
            && ((lengthening > reach && self.are_far_apart())
                || (lengthening > -reach && self.explained().is_some()))
    }
}

/// Drops each match that a search found and that one of the best others tells against.
pub(super) fn drop_doubtful(pairing: &mut Pairing<'_>) {
    drop_where(pairing, |rivals| rivals.is_one_clock_better());
    drop_where(pairing, |rivals| rivals.is_one_clock_as_good());
}

fn drop_where(pairing: &mut Pairing<'_>, tells_against: impl Fn(Rivals<'_>) -> bool) {
    let lanes = pairing.windowed.lanes.iter();
    let mut siblings: Vec<_> =
        lanes.filter_map(|lane| Some(Sibling { lane, paired: pairing.paired.get(&lane.cpu)? })).collect();
    siblings.sort_short_by_key(|each| Reverse(each.fit().evidence.len()));
    let is_doubted = |&other: &Sibling<'_>| {
        let mut best = siblings.iter().filter(|own| own.lane.cpu != other.lane.cpu).take(LANES_TRIED);
        other.paired.margin.is_some() && best.any(|&own| tells_against(Rivals { pairing, own, other }))
    };
    let doubted: Vec<u32> = siblings.iter().copied().filter(is_doubted).map(|each| each.lane.cpu).collect();
    pairing.paired.retain(|cpu, _| !doubted.contains(cpu));
}
