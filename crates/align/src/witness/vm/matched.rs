//! Makes the edge for a guest of which at least one CPU has been matched.

use std::collections::BTreeMap;

use syncline_clock::Link;
use syncline_event::{ReadError, Tid};

use super::dark::was_dark;
use super::pairing::{Paired, Pairing};
use crate::claim::Claim;
use crate::edge::{Edge, Relation};
use crate::fitting::Fitted;
use crate::witness::searching::describe;
use crate::witness::windowed::{Sequence, Tally, Verdict, count_impossible, steer_into_windows};

/// Beyond this many, gaps that hold events are not looked into, and count against the alignment.
const MOST_HOLES: usize = 256;

/// A CPU that has no match of its own, as it has too few events or is never out of the guest for long.
struct Straggler {
    cpu: u32,
    tid: Option<Tid>,
    /// Whether some thread's windows hold its events at the others' offset.
    fits: bool,
}

pub(super) fn edge(mut pairing: Pairing<'_>, claim: Option<Claim>) -> Result<Option<Edge>, ReadError> {
    let mut sequences = matched_sequences(&mut pairing)?;
    let mut vcpus: BTreeMap<u32, Tid> =
        pairing.paired.iter().map(|(&cpu, paired)| (cpu, paired.tid)).collect();
    let unpaired: Vec<_> =
        pairing.unpaired().into_iter().map(|cpu| (cpu, pairing.candidates(cpu, true).0)).collect();
    let keys = pairing.paired.values().map(|paired| paired.keys).sum();
    let margin = pairing.paired.values().find_map(|paired| paired.margin);
    let Some(mut fitted) = pool(&mut pairing) else { return Ok(None) };

    let allowed = claim.as_ref().filter(|claim| fitted.allows(claim));
    let stragglers = unpaired.into_iter().map(|(cpu, tids)| {
        let curve = allowed.map_or(&fitted.common.link.estimate, |claim| claim.curve(cpu));
        let counts = tids.into_iter().filter_map(|tid| Some((tid, pairing.sequence(cpu, tid)?.tally(curve))));
        let fitting: Vec<_> = counts.filter(|(_, tally)| tally.impossible == 0).take(2).collect();
        let only = if let [(tid, Tally { checked: 1.., .. })] = fitting[..] { Some(tid) } else { None };
        let fits = !fitting.is_empty() && fitted.agree && pairing.lanes.folds.is_empty();
        Straggler { cpu, tid: pairing.named.get(&cpu).copied().or(only), fits }
    });
    let stragglers: Vec<Straggler> = stragglers.collect();
    sequences.extend(stragglers.iter().filter_map(|each| pairing.sequence(each.cpu, each.tid?)));
    for (cpu, tid) in
        stragglers.iter().filter_map(|each| Some((each.cpu, each.tid?))).chain(pairing.named.clone())
    {
        vcpus.entry(cpu).or_insert(tid);
    }

    let verdict = claim.as_ref().map(|claim| Verdict::on(claim, &sequences));
    let found_impossible = || {
        sequences.iter().map(|each| each.tally(&fitted.estimating(each.cpu).link.estimate).impossible).sum()
    };
    let is_no_worse =
        |Verdict { tally, .. }: &Verdict| tally.impossible == 0 || tally.impossible <= found_impossible();
    let agrees = allowed.is_some() && verdict.as_ref().is_some_and(is_no_worse);
    let steered = if agrees { None } else { steer_into_windows(&mut fitted, &sequences) };
    let mut edge = fitted.into_edge(pairing.guest, pairing.host, Relation::Guest(vcpus));
    if pairing.has_own_clocks() {
        account_for(&stragglers, &mut edge);
    }
    claim.into_iter().for_each(|claim| edge.weigh(claim, agrees));
    count_impossible(&mut edge, &sequences, verdict, steered);
    let windows = sequences.iter().flat_map(|each| each.allowed.sets()).map(|set| set.count() as u64).sum();
    edge.witnesses = vec![("VM window", windows), ("MSR key", keys)];
    edge.witnesses.retain(|(_, count)| *count > 0);
    if edge.impossible.aligned > edge.impossible.checked / 50 && !edge.is_binding() {
        edge.notes
            .push("so many events are in no window that the host's trace may lack some of its CPUs".into());
    }
    edge.notes.extend(margin.map(describe));
    Ok(Some(edge))
}

/// Also settles each lapse: it is a hole in the host's record, or else it opens the bound.
fn matched_sequences<'a>(pairing: &mut Pairing<'a>) -> Result<Vec<Sequence<'a>>, ReadError> {
    let host = &pairing.case.traces[pairing.host];
    let sequences = pairing.paired.iter().filter_map(|(&cpu, paired)| pairing.sequence(cpu, paired.tid));
    let mut sequences: Vec<Sequence<'a>> = sequences.collect();
    for sequence in &mut sequences {
        let Some(Paired { tracked, .. }) = pairing.paired.get_mut(&sequence.cpu) else { continue };
        let mut doubted = Vec::new();
        for (number, lapse) in tracked.lapses.iter().enumerate() {
            for &(set, gap) in lapse.gaps.iter().filter(|_| number < MOST_HOLES) {
                if was_dark(host, sequence, &tracked.fit.fit.link.estimate, gap)? {
                    sequence.holes.push((set, gap));
                }
            }
            let is_hole = !lapse.gaps.is_empty() && lapse.gaps.iter().all(|gap| sequence.holes.contains(gap));
            doubted.extend((!is_hole).then_some(lapse.stretch));
        }
        sequence.holes.sort_unstable();
        tracked.fit.fit.doubt(doubted);
    }
    Ok(sequences)
}

/// Takes the matched CPUs' fits, and pools them under the loosest model that any of them needed.
fn pool(pairing: &mut Pairing<'_>) -> Option<Fitted> {
    let paired = std::mem::take(&mut pairing.paired);
    let needed = paired.values().map(|each| (each.model, each.tracked.fit.fit.model));
    let models = needed.map(|(tried, fitted)| if fitted.wander > tried.wander { fitted } else { tried });
    let model = models.max_by(|a, b| a.wander.total_cmp(&b.wander))?;
    let mut fits: Vec<_> = paired.into_values().map(|each| each.tracked.fit).collect();
    fits.iter_mut().for_each(|lane| lane.limit_to_folds(&pairing.lanes.folds));
    Fitted::pool(fits, model, pairing.has_own_clocks())
}

/// Where CPUs can have clocks of their own, the others' evidence says nothing of a straggler's.
fn account_for(stragglers: &[Straggler], edge: &mut Edge) {
    let [borrowing, unexplained] = [true, false].map(|fits| {
        let cpus = stragglers.iter().filter(|each| each.fits == fits).map(|each| each.cpu.to_string());
        cpus.collect::<Vec<_>>().join(", ")
    });
    if !borrowing.is_empty() {
        edge.assumptions
            .push(format!("the CPUs with too few events to tell ({borrowing}) share the others' clock"));
    }
    if !unexplained.is_empty() {
        edge.notes.push(format!(
            "no thread of the host fits these CPUs, so their times have no bound: {unexplained}"
        ));
    }
    let unbounded = stragglers.iter().filter(|each| !each.fits);
    edge.cpus.extend(unbounded.map(|each| (each.cpu, Link::assumed(edge.common.estimate.clone()))));
}
