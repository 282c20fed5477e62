//! Makes the edge for lanes of which at least one has been matched with windows.

use std::collections::BTreeMap;

use rayon::prelude::*;
use syncline_clock::windows::Margin;

use super::pairing::Pairing;
use super::pool::Fitted;
use super::siblings::drop_doubtful;
use super::stragglers::{Straggler, account_for, likely_candidates};
use super::verdict::{Verdict, count_impossible, steer_into_windows};
use crate::edge::{Edge, Grounds, Relation};
use crate::events::Events;
use crate::remark::Assumption;
use crate::testimony::Lane;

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
    let straggler = |(lane, candidates)| Straggler::of(&pairing, &fitted, allowed, lane, candidates);
    let stragglers: Vec<Straggler<'_>> = unpaired.into_par_iter().map(straggler).collect();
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
        let is_borrowed = stragglers.iter().any(|each| each.lane.cpu == lane.cpu);
        Grounds { reversals: lane.reversals.clone(), is_borrowed, ..grounds }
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
