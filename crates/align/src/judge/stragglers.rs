//! Decides whether the lanes that have no match of their own can take the bound of the others.

use syncline_clock::{Curve, Link, Ticks};
use syncline_event::{SortShort, Tid};

use super::own_clock::{Borrowed, Starts};
use super::pairing::Pairing;
use super::pool::Fitted;
use crate::claim::Claim;
use crate::edge::Edge;
use crate::events::Events;
use crate::remark::{Assumption, Cpus, Note};
use crate::testimony::Lane;
use crate::verify::explained_by;

/// A lane that has no match of its own, as it has too few events or is never out of its windows for long.
pub(super) struct Straggler<'a> {
    pub lane: &'a Lane,
    pub candidate: Option<Tid>,
    /// How much wider its bound is than the others'. `None` if it has none.
    margin: Option<Ticks>,
}

impl<'a> Straggler<'a> {
    /// `claim` is one that the other lanes allow.
    pub fn of(
        pairing: &Pairing<'_>,
        fitted: &Fitted,
        claim: Option<&Claim>,
        lane: &'a Lane,
        candidates: Vec<Tid>,
    ) -> Self {
        let is_per_cpu = pairing.testimony.is_per_cpu;
        let curve = claim.map_or(&fitted.common.link.estimate, |claim| claim.curve(lane.cpu));
        let all =
            Vec::from_iter(candidates.into_iter().filter_map(|id| Some((id, pairing.events(lane, id)?))));
        // Windows that have no record of that time fit any clock, and so do not show that a CPU has the others'.
        let is_telling = |checked: u64| checked > 0 || lane.named.is_some() || !is_per_cpu;
        let fitting = |checked: &dyn Fn(&Events) -> Option<u64>| -> Vec<(Tid, &Events, u64)> {
            let all = all.iter().filter_map(|(id, events)| Some((*id, events, checked(events)?)));
            all.filter(|&(.., checked)| is_telling(checked)).take(2).collect()
        };
        let on_estimate = fitting(&|events| {
            Some(events.count_under(curve).0).filter(|tally| tally.impossible == 0).map(|tally| tally.checked)
        });
        let fitting = match on_estimate.is_empty() && claim.is_none() {
            true => fitting(&|events| explained_by(&fitted.common, events)),
            false => on_estimate,
        };
        let with_margin = |&(id, events, checked): &(Tid, &Events, u64)| {
            let others = all.iter().filter(|(other, _)| *other != id).map(|(_, events)| events);
            let margin = if is_per_cpu { margin(pairing, fitted, curve, events, others)? } else { Ticks(0) };
            Some((id, checked, margin))
        };
        let fitting = Vec::from_iter(fitting.iter().filter_map(with_margin));
        let only = fitting.first().filter(|&&(_, checked, _)| fitting.len() == 1 && checked > 0);
        Self {
            lane,
            candidate: lane.named.map(|(id, _)| id).or(only.map(|&(id, ..)| id)),
            margin: fitting.iter().map(|&(.., margin)| margin).min().filter(|_| fitted.agree),
        }
    }
}

/// What `events`, which fit their windows under `curve`, add to the bound. `None` if they show a clock of their own,
/// there or among the windows of `others`.
fn margin<'a>(
    pairing: &Pairing<'_>,
    fitted: &Fitted,
    curve: &Curve,
    events: &Events,
    others: impl Iterator<Item = &'a Events>,
) -> Option<Ticks> {
    let Some(bounds) = &fitted.common.link.bounds else { return Some(Ticks(0)) };
    let borrowed = Borrowed { events, curve, bounds };
    let others = Vec::from_iter(others.map(|other| other.windows.allowed()));
    let hidden = match borrowed.starts() {
        Starts::Here(delay) => borrowed.hidden_by(delay)?,
        Starts::Nowhere
            if !borrowed.suit_another_thread(&others, fitted.common.model, pairing.windowed.near) =>
        {
            Ticks(0)
        }
        Starts::Nowhere | Starts::AtAnotherOffset => return None,
    };
    Some(hidden.max(borrowed.better_offset()?))
}

/// If the matched threads have their CPUs' numbers, those with the lane's number. Another thread can fit it by chance.
pub(super) fn likely_candidates(pairing: &Pairing<'_>, lane: &Lane) -> Vec<Tid> {
    let (mut free, _) = pairing.candidates(lane, true);
    let has_number = |id: &Tid, cpu: u32| pairing.windowed.numbers.get(id) == Some(&cpu);
    if pairing.paired.iter().all(|(&cpu, paired)| has_number(&paired.candidate, cpu))
        && free.iter().any(|id| has_number(id, lane.cpu))
    {
        free.retain(|id| has_number(id, lane.cpu) || !pairing.windowed.numbers.contains_key(id));
    }
    free
}

/// A straggler that fits no windows has no bound. Where CPUs can have clocks of their own, one that fits is
/// only taken to share the others'.
pub(super) fn account_for(stragglers: &[Straggler<'_>], is_per_cpu: bool, edge: &mut Edge) {
    let [borrowing, unexplained] = [true, false].map(|fits| {
        let these = stragglers.iter().filter(|each| is_per_cpu && each.margin.is_some() == fits);
        let mut cpus: Vec<u32> = these.map(|each| each.lane.cpu).collect();
        cpus.sort_short();
        cpus
    });
    for each in stragglers {
        if let Some(margin) = each.margin.filter(|&margin| margin > Ticks(0)) {
            edge.cpus.entry(each.lane.cpu).or_insert_with(|| edge.common.clone()).widen(margin);
        }
    }
    edge.cpus.extend(unexplained.iter().map(|&cpu| (cpu, Link::assumed(edge.common.estimate.clone()))));
    edge.remarks
        .assumptions
        .extend((!borrowing.is_empty()).then(|| Assumption::SharedClock(Cpus(borrowing)).into()));
    edge.remarks
        .notes
        .extend((!unexplained.is_empty()).then(|| Note::UnmatchedCpus(Cpus(unexplained)).into()));
}
