//! Decides how to look for a match among windows, and what stands if there is none.

use std::collections::BTreeMap;

use syncline_clock::windows::Origins;
use syncline_clock::{Link, Rates, Ticks};

use super::pairing::Pairing;
use super::verdict::{Verdict, count_impossible};
use super::{contest, matched};
use crate::claim::{Claim, Weight};
use crate::edge::{Edge, Failure, Grounds};
use crate::events::Events;
use crate::finding::Basis;
use crate::remark::Assumption;
use crate::testimony::{Round, Testimony, Windowed};

/// With fewer events than this among the windows, a shift of the clock could hide.
const FEWEST_CHECKED: u64 = 16;

pub(super) fn judge(
    testimony: &Testimony,
    windowed: &Windowed,
    round: Round,
) -> Result<Edge, Option<Failure>> {
    let mut pairing = Pairing { testimony, windowed, paired: BTreeMap::new() };
    let claim = testimony.claim.as_ref();
    if let Some(edge) = claim.and_then(|claim| borne_out(&pairing, claim)) {
        return Ok(edge);
    }
    let any_rate = round == Round::AnyRate && windowed.may_have_any_rate;
    let failure = if round == Round::Clues {
        pairing.by_keys();
        claim
            .iter()
            .for_each(|claim| pairing.near_claim(claim, |at| Origins::Around(at.widened(windowed.near))));
        None
    } else {
        windowed.expected.iter().for_each(|expected| pairing.near_expected(expected));
        pairing.paired.is_empty().then(|| pairing.anywhere(any_rate).err()).flatten()
    };
    if pairing.paired.is_empty() {
        return match claim.filter(|_| round == Round::AnyOffset) {
            Some(claim) => unmatched(pairing, claim).map_err(|contradiction| contradiction.or(failure)),
            None => Err(failure),
        };
    }
    pairing.near_sibling();
    while testimony.is_per_cpu && !pairing.unpaired().is_empty() && pairing.anywhere(any_rate).is_ok() {
        pairing.near_sibling();
    }
    contest::settle(&mut pairing)?;
    matched::edge(pairing).ok_or(Some(Failure::CpusDisagree))
}

/// The events of the lanes whose windows are known with no search.
fn named(pairing: &Pairing<'_>) -> Vec<(u32, Events)> {
    let lanes = pairing.windowed.lanes.iter();
    lanes.filter_map(|lane| Some((lane.cpu, pairing.events(lane, lane.named?.0)?))).collect()
}

/// The exact link, if both inputs name one clock of one boot and the events agree.
fn borne_out(pairing: &Pairing<'_>, claim: &Claim) -> Option<Edge> {
    let named = (claim.weight == Weight::Identified).then(|| named(pairing))?;
    let verdict = Some(Verdict::on(claim, &named))
        .filter(|each| each.tally.checked >= FEWEST_CHECKED && !each.contradicts())?;
    let Testimony { pair, relation, .. } = pairing.testimony;
    let mut edge = Edge::new(*pair, relation.clone(), Basis::SameClock, Link::exact(claim.common.clone()));
    count_impossible(&mut edge, &named, Some((claim, verdict)), None);
    let grounds = |(cpu, events)| Grounds {
        cpu,
        events: Some(events),
        pairs: Vec::new(),
        rates: Rates::around(1.0, 0.0),
        breaks: Vec::new(),
        jumps: Vec::new(),
        reversals: Vec::new(),
        is_borrowed: false,
    };
    Some(Edge { rate: Some(1.0), grounds: named.into_iter().map(grounds).collect(), ..edge })
}

/// With no match, a claim is all there is. It stands, with no bound, unless the windows rule it out.
fn unmatched(mut pairing: Pairing<'_>, claim: &Claim) -> Result<Edge, Option<Failure>> {
    let named = named(&pairing);
    let verdict = Verdict::on(claim, &named);
    if verdict.contradicts() && !claim.is_binding() {
        let contradiction =
            Failure::Contradicts { claim: claim.method.clone(), weight: claim.weight, tally: verdict.tally };
        // Several alignments may fit. The nearest is about as far away as the events are from their windows.
        let mut misses: Vec<i64> = verdict.offenders.iter().map(|(_, miss)| miss.distance()).collect();
        let usual = *misses.select_nth_unstable(verdict.offenders.len() / 2).1;
        for reach in [2, 4, 8].into_iter().filter(|_| claim.weight == Weight::Recorded) {
            if pairing.paired.is_empty() {
                pairing
                    .near_claim(claim, |at| Origins::Within(at.widened(Ticks(usual.saturating_mul(reach)))));
            }
        }
        let mut edge = matched::edge(pairing).ok_or(contradiction)?;
        edge.take_on_trust(Assumption::NearestToClaim(claim.method.clone()));
        return Ok(edge);
    }
    let Pairing { testimony, windowed, .. } = pairing;
    let stands = windowed.is_declared || (claim.is_binding() && !named.is_empty());
    if !stands {
        return Err(None);
    }
    let mut edge = Edge {
        cpus: claim.cpus.iter().map(|(&cpu, curve)| (cpu, Link::assumed(curve.clone()))).collect(),
        claim: Some(claim.clone()),
        ..Edge::new(
            testimony.pair,
            testimony.relation.clone(),
            Basis::Assumed,
            Link::assumed(claim.common.clone()),
        )
    };
    let assumption = if named.is_empty() { Assumption::ClaimUnchecked } else { Assumption::ClaimUnresolved };
    edge.take_on_trust(assumption(claim.method.clone()));
    count_impossible(&mut edge, &named, Some((claim, verdict)), None);
    Ok(edge)
}
