//! Makes the edge for lanes of which at least one has been matched with windows.

use std::collections::BTreeMap;

use syncline_clock::Link;
use syncline_clock::windows::Margin;
use syncline_event::{SortShort, Tid};

use super::own_clock::suit_another_offset;
use super::pairing::Pairing;
use super::pool::Fitted;
use super::siblings::drop_doubtful;
use super::verdict::{Verdict, count_impossible, steer_into_windows};
use crate::edge::{Edge, Grounds, Relation};
use crate::events::Events;
use crate::remark::{Assumption, Cpus, Note};
use crate::testimony::Lane;
use crate::verify::explained_by;

/// A lane that has no match of its own, as it has too few events or is never out of its windows for long.
struct Straggler<'a> {
    lane: &'a Lane,
    candidate: Option<Tid>,
    /// Whether some candidate's windows hold its events at the others' offset.
    fits: bool,
}

/// `None` if no match stands.
pub(super) fn edge(mut pairing: Pairing<'_>) -> Option<Edge> {
    let Pairing { testimony, windowed, .. } = pairing;
    drop_doubtful(&mut pairing);
    let unpaired: Vec<_> =
        pairing.unpaired().into_iter().map(|lane| (lane, likely_candidates(&pairing, lane))).collect();
    let (mut chosen, mut pairs, mut trials) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let (mut margins, mut keys, mut hints) = (Vec::new(), 0, 0);
    for (lane, paired) in
        windowed.lanes.iter().filter_map(|lane| Some((lane, pairing.paired.remove(&lane.cpu)?)))
    {
        keys += lane.keys.as_ref().filter(|_| paired.margin.is_none()).map_or(0, |keys| keys.count);
        hints += paired.hints as u64;
        margins.push(paired.margin);
        chosen.insert(lane.cpu, paired.candidate);
        pairs.insert(lane.cpu, paired.pairs);
        trials.push((lane.cpu, paired.trial));
    }
    let mut fitted = Fitted::pool(trials, testimony.is_per_cpu)?;

    let claim = testimony.claim.as_ref();
    let allowed = claim.filter(|claim| fitted.allows(claim));
    let stragglers = unpaired.into_iter().map(|(lane, candidates)| {
        let curve = allowed.map_or(&fitted.common.link.estimate, |claim| claim.curve(lane.cpu));
        // Windows that have no record of that time fit any clock, and so do not show that a CPU has the others'.
        let is_telling = |checked: u64| checked > 0 || lane.named.is_some() || !testimony.is_per_cpu;
        let fitting = |checked: &dyn Fn(&Events) -> Option<u64>| -> Vec<(Tid, u64)> {
            let all = candidates.iter().filter_map(|&id| Some((id, checked(&pairing.events(lane, id)?)?)));
            all.filter(|&(_, checked)| is_telling(checked)).take(2).collect()
        };
        let on_estimate = fitting(&|events| {
            Some(events.count_under(curve).0).filter(|tally| tally.impossible == 0).map(|tally| tally.checked)
        });
        let fitting = match on_estimate.is_empty() && allowed.is_none() {
            true => fitting(&|events| explained_by(&fitted.common, events)),
            false => on_estimate,
        };
        let has_own_clock = |&(id, _): &(Tid, u64)| {
            let both = pairing.events(lane, id).zip(fitted.common.link.bounds.as_ref());
            both.is_some_and(|(events, bounds)| suit_another_offset(&events, curve, bounds))
        };
        let is_apart = testimony.is_per_cpu && fitting.iter().all(has_own_clock);
        let only =
            fitting.first().filter(|(_, checked)| fitting.len() == 1 && *checked > 0).map(|(id, _)| *id);
        Straggler {
            lane,
            candidate: lane.named.map(|(id, _)| id).or(only),
            fits: !fitting.is_empty() && fitted.agree && !is_apart,
        }
    });
    let stragglers: Vec<Straggler<'_>> = stragglers.collect();
    chosen.extend(stragglers.iter().filter_map(|each| Some((each.lane.cpu, each.candidate?))));
    let events_of = |lane: &Lane| pairing.events(lane, *chosen.get(&lane.cpu)?);
    let matched: Vec<(u32, Events)> =
        windowed.lanes.iter().filter_map(|lane| Some((lane.cpu, events_of(lane)?))).collect();

    let verdict = claim.map(|claim| (claim, Verdict::on(claim, &matched)));
    let found_impossible = || {
        matched
            .iter()
            .map(|(cpu, events)| events.count_under(&fitted.estimating(*cpu).link.estimate).0.impossible)
            .sum()
    };
    let is_no_worse = |impossible: u64| impossible == 0 || impossible <= found_impossible();
    let agrees = allowed.is_some()
        && verdict.as_ref().is_some_and(|(_, verdict)| is_no_worse(verdict.tally.impossible));
    let steered = if agrees { None } else { steer_into_windows(&mut fitted, &matched) };

    let grounds = |lane: &Lane| {
        let grounds = fitted.grounds(lane.cpu, events_of(lane), pairs.remove(&lane.cpu).unwrap_or_default());
        Grounds { reversals: lane.reversals.clone(), ..grounds }
    };
    let grounds = windowed.lanes.iter().map(grounds).collect();
    let mut edge = fitted.into_edge(testimony, grounds);
    if let Relation::Guest(vcpus) = &mut edge.relation {
        vcpus.extend(chosen);
    }
    // Keys name the match. With none, a search did.
    let best = margins
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .into_iter()
        .flatten()
        .max_by(|a, b| a.best.total_cmp(&b.best));
    edge.remarks
        .assumptions
        .extend(best.map(|Margin { best, runner_up }| Assumption::RightMatch { best, runner_up }.into()));
    account_for(&stragglers, testimony.is_per_cpu, &mut edge);
    claim.iter().for_each(|&claim| edge.weigh(claim.clone(), agrees));
    count_impossible(&mut edge, &matched, verdict, steered);
    let windows = matched.iter().map(|(_, events)| events.windows.allowed().count() as u64).sum();
    let hint = windowed.lanes.first().map_or("", |lane| lane.hints.0);
    edge.remarks.counts = vec![(windowed.names[0], windows), (windowed.names[1], keys), (hint, hints)];
    Some(edge)
}

/// If the matched threads have their CPUs' numbers, those with the lane's number. Another thread can fit it by chance.
fn likely_candidates(pairing: &Pairing<'_>, lane: &Lane) -> Vec<Tid> {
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
fn account_for(stragglers: &[Straggler<'_>], is_per_cpu: bool, edge: &mut Edge) {
    let [borrowing, unexplained] = [true, false].map(|fits| {
        let these = stragglers.iter().filter(|each| is_per_cpu && each.fits == fits);
        let mut cpus: Vec<u32> = these.map(|each| each.lane.cpu).collect();
        cpus.sort_short();
        cpus
    });
    edge.cpus.extend(unexplained.iter().map(|&cpu| (cpu, Link::assumed(edge.common.estimate.clone()))));
    edge.remarks
        .assumptions
        .extend((!borrowing.is_empty()).then(|| Assumption::SharedClock(Cpus(borrowing)).into()));
    edge.remarks
        .notes
        .extend((!unexplained.is_empty()).then(|| Note::UnmatchedCpus(Cpus(unexplained)).into()));
}
