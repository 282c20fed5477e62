//! VM windows: a guest's event lies between a `kvm_entry` of its vCPU's host thread and the next `kvm_exit`.

mod keys;
mod pairing;

use std::collections::BTreeMap;

use pairing::Pairing;
use syncline_clock::windows::NoMatch;
use syncline_clock::{Chain, Link};
use syncline_event::{Block, ClockKind, ReadError, Tid};

use super::windowed::{Sequence, Verdict, count_impossible, steer_into_windows};
use super::{Effort, Heard, Testimony};
use crate::Basis;
use crate::case::Case;
use crate::claim::Claim;
use crate::edge::{Edge, Relation};
use crate::facts::Trace;
use crate::fitting::Fitted;

/// In nanoseconds: how far a claim is moved to fit a guest that fits equally well in many places.
const NUDGE: f64 = 2.5e5;
/// Beyond this many, gaps that hold events are not looked into, and count against the alignment.
const MOST_HOLES: usize = 256;

/// Whether the files say that `guest` ran on `host`.
pub(crate) fn is_declared(case: &Case<'_>, guest: usize, host: usize) -> bool {
    Claim::recorded(case, guest, host).is_some() || declaration(case, guest, host).is_some()
}

/// What `host`'s file says of `guest`.
pub(crate) fn declaration<'a>(
    case: &Case<'a>,
    guest: usize,
    host: usize,
) -> Option<&'a syncline_event::Guest> {
    let id = case.traces[guest].about().declared.trace_id.filter(|_| !case.options.blind)?;
    case.traces[host].about().declared.guests.iter().find(|declared| declared.trace_id == id)
}

pub(crate) fn testify(case: &Case<'_>, guest: usize, host: usize, effort: Effort) -> Heard {
    let claim = Claim::given(case, guest, host).or_else(|| Claim::recorded(case, guest, host));
    let mut named: BTreeMap<u32, Tid> =
        declaration(case, guest, host).iter().flat_map(|each| each.vcpus.iter().copied()).collect();
    let given = case.options.vcpus.iter().filter(|(input, ..)| *input == guest);
    named.extend(given.map(|&(_, cpu, tid)| (cpu, tid)));
    let lanes = case.traces[guest].lanes()?;
    let mut pairing =
        Pairing { case, guest, host, lanes, named, paired: BTreeMap::new(), closest: NoMatch::default() };

    if effort == Effort::Clues {
        pairing.by_keys();
        claim.iter().for_each(|claim| pairing.near_claim(claim));
    } else {
        pairing.anywhere(effort);
    }
    if !pairing.paired.is_empty() {
        pairing.near_sibling();
        let own_clocks = case.paces[guest].is_per_cpu() || !lanes.folds.is_empty();
        while own_clocks && !pairing.unpaired().is_empty() && pairing.anywhere(effort.max(Effort::AnyOffset))
        {
            pairing.near_sibling();
        }
        return Ok(matched(pairing, claim)?.map_or(Testimony::Silent, Testimony::from));
    }
    match claim.filter(|_| effort == Effort::AnyOffset) {
        Some(claim) => unmatched(pairing, claim),
        None if effort == Effort::Clues => Ok(Testimony::Silent),
        None => Ok(Testimony::NoMatch(pairing.closest)),
    }
}

/// The edge for a pairing that has matched at least one CPU.
fn matched(mut pairing: Pairing<'_>, claim: Option<Claim>) -> Result<Option<Edge>, ReadError> {
    let Pairing { case, guest, host, lanes, .. } = pairing;
    let mut vcpus: BTreeMap<u32, Tid> =
        pairing.paired.iter().map(|(&cpu, paired)| (cpu, paired.tid)).collect();
    let mut sequences = Vec::new();
    for (&cpu, paired) in &pairing.paired {
        if let Some(mut sequence) = pairing.sequence(cpu, paired.tid) {
            for &(set, gap) in paired.tracked.occupied_gaps.iter().take(MOST_HOLES) {
                let estimate = &paired.tracked.fit.fit.link.estimate;
                if was_dark(&case.traces[host], &sequence, estimate, gap)? {
                    sequence.holes.push((set, gap));
                }
            }
            sequences.push(sequence);
        }
    }
    let unpaired: Vec<_> =
        pairing.unpaired().into_iter().map(|cpu| (cpu, pairing.candidates(cpu, true).0)).collect();
    let keys = pairing.paired.values().map(|paired| paired.keys).sum();
    let margin = pairing.paired.values().find_map(|paired| paired.margin);
    let models = pairing.paired.values().map(|paired| (paired.tracked.fit.fit.model.wander, paired.model));
    let Some((wander, model)) = models.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(None) };
    let mut fits: Vec<_> =
        std::mem::take(&mut pairing.paired).into_values().map(|paired| paired.tracked.fit).collect();
    fits.iter_mut().for_each(|lane| lane.limit_to_folds(&lanes.folds));
    let model = fits
        .iter()
        .map(|lane| lane.fit.model)
        .find(|own| own.wander == wander && wander > model.wander)
        .unwrap_or(model);
    let own_clocks = case.paces[guest].is_per_cpu() || !lanes.folds.is_empty();
    let Some(mut fitted) = Fitted::pool(fits, model, own_clocks) else { return Ok(None) };

    // A CPU with too few events for a match of its own goes with the others, if some thread allows that.
    let (mut borrowed, mut unexplained) = (Vec::new(), Vec::new());
    for (cpu, tids) in unpaired {
        let curve = claim
            .as_ref()
            .filter(|claim| fitted.allows(claim))
            .map_or(&fitted.common.link.estimate, |claim| claim.curve(cpu));
        let options = tids.iter().filter_map(|&tid| Some((tid, pairing.sequence(cpu, tid)?)));
        let mut fitting = options.filter(|(_, sequence)| sequence.impossible(curve).1 == 0);
        let (first, second) = (fitting.next(), fitting.next());
        let named = pairing.named.get(&cpu).copied();
        if first.is_some() && fitted.agree && lanes.folds.is_empty() {
            &mut borrowed
        } else {
            &mut unexplained
        }
        .push(cpu);
        let tid = named.or(first
            .filter(|(_, only)| second.is_none() && only.impossible(curve).0 > 0)
            .map(|(tid, _)| tid));
        vcpus.extend(tid.map(|tid| (cpu, tid)));
        sequences.extend(tid.and_then(|tid| pairing.sequence(cpu, tid)));
    }
    pairing.named.iter().for_each(|(&cpu, &tid)| _ = vcpus.entry(cpu).or_insert(tid));
    vcpus.retain(|_, tid| *tid > 0 || case.traces[host].host.threads.contains_key(tid));

    let verdict = claim.as_ref().map(|claim| Verdict::on(claim, &sequences));
    let found_impossible =
        || sequences.iter().map(|each| each.impossible(&fitted.estimating(each.cpu).link.estimate).1).sum();
    let agrees = claim.as_ref().zip(verdict.as_ref()).is_some_and(|(claim, verdict)| {
        fitted.allows(claim) && (verdict.impossible == 0 || verdict.impossible <= found_impossible())
    });
    if !agrees {
        steer_into_windows(&mut fitted, &sequences);
    }
    let mut edge = fitted.into_edge(guest, host, Relation::Guest(vcpus));
    let listed = |cpus: &[u32]| cpus.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
    if own_clocks && !borrowed.is_empty() {
        edge.assumptions.push(format!(
            "the CPUs with too few events to tell ({}) share the others' clock",
            listed(&borrowed)
        ));
    }
    if own_clocks && !unexplained.is_empty() {
        edge.notes.push(format!(
            "no thread of the host fits these CPUs, so their times have no bound: {}",
            listed(&unexplained)
        ));
        edge.cpus.extend(unexplained.iter().map(|&cpu| (cpu, Link::assumed(edge.common.estimate.clone()))));
    }
    claim.into_iter().for_each(|claim| edge.weigh(claim, agrees));
    count_impossible(&mut edge, &sequences, verdict);
    let windows = sequences
        .iter()
        .flat_map(|sequence| sequence.allowed.sets())
        .map(|windows| windows.count() as u64)
        .sum();
    edge.witnesses =
        [("VM window", windows), ("MSR key", keys)].into_iter().filter(|(_, count)| *count > 0).collect();
    edge.notes.extend(margin.map(super::searching::describe));
    Ok(Some(edge))
}

/// With no match, a claim is all there is. It stands unless the windows rule it out.
fn unmatched(mut pairing: Pairing<'_>, claim: Claim) -> Heard {
    let Pairing { case, guest, host, .. } = pairing;
    let sequences: Vec<_> =
        pairing.named.iter().filter_map(|(&cpu, &tid)| pairing.sequence(cpu, tid)).collect();
    let verdict = Verdict::on(&claim, &sequences);
    if verdict.contradicts() && !claim.binding {
        pairing.within(&claim, NUDGE);
        let method = claim.method.clone();
        let Some(mut edge) = matched(pairing, Some(claim))? else {
            return Ok(Testimony::Contradicts {
                method,
                checked: verdict.checked,
                impossible: verdict.impossible,
            });
        };
        edge.cpus.values_mut().chain([&mut edge.common]).for_each(|link| link.bounds = None);
        edge.assumptions = vec![format!(
            "of several alignments that fit, the one nearest to the recorded ({method}) is right"
        )];
        edge.basis = Basis::Assumed;
        return Ok(edge.into());
    }
    if !is_declared(case, guest, host) && pairing.named.is_empty() {
        return Ok(Testimony::NoMatch(pairing.closest));
    }
    let assumption = if sequences.is_empty() {
        format!(
            "the given offsets ({}) are right: {} has no kvm_entry and kvm_exit of this guest to check them by",
            claim.method,
            case.name(host)
        )
    } else {
        format!("the given offsets ({}) are right: the events cannot tell them from others", claim.method)
    };
    let mut edge = Edge::assumed(guest, host, Relation::Guest(pairing.named.clone()), claim, assumption);
    count_impossible(&mut edge, &sequences, Some(verdict));
    Ok(edge.into())
}

/// Whether the host recorded nothing at all while the guest's events fell in `gap`, as when tracing is
/// switched off, which leaves no notice.
fn was_dark(
    host: &Trace<'_>,
    sequence: &Sequence<'_>,
    estimate: &syncline_clock::Curve,
    gap: (i64, i64),
) -> Result<bool, ReadError> {
    let index_of = |time: i64| sequence.stamps.partition_point(|&stamp| estimate.at(stamp) < time);
    let inside = &sequence.stamps[index_of(gap.0 + 1)..index_of(gap.1).max(index_of(gap.0 + 1))];
    if inside.len() < 2 {
        return Ok(false);
    }
    // The first and the last of them may have come before and after the dark.
    let (from, to) =
        (estimate.at(inside[inside.len() / 8]), estimate.at(inside[inside.len() - 1 - inside.len() / 8]));
    let mut block = Block::default();
    for (index, survey) in host.survey.blocks.iter().enumerate() {
        if survey.span.is_some_and(|(first, last)| first.get() <= to && from <= last.get()) {
            host.input.source.read_block(index, &mut block)?;
            if block
                .records
                .iter()
                .filter_map(|record| record.stamp)
                .any(|stamp| (from..=to).contains(&stamp.get()))
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Whether an input could be a guest at all.
pub(crate) fn can_be_guest(case: &Case<'_>, input: usize) -> bool {
    let trace = &case.traces[input];
    trace.is_kernel() && !trace.survey.cpus.is_empty() && case.paces[input].kind != ClockKind::Sequence
}

/// How many of a guest's events lie in no window when `to_host` gives each CPU's way to the host's stamps.
pub(crate) fn recount(
    case: &Case<'_>,
    edge: &Edge,
    to_host: impl Fn(u32) -> Chain,
) -> Result<u64, ReadError> {
    let Relation::Guest(vcpus) = &edge.relation else { return Ok(0) };
    let (lanes, threads) = (case.traces[edge.from].lanes()?, &case.traces[edge.to].host.threads);
    let impossible = vcpus.iter().filter_map(|(&cpu, tid)| {
        let (chain, mut hints) = (to_host(cpu), syncline_clock::Hints::default());
        let times: Vec<i64> = lanes
            .cpus
            .get(&cpu)?
            .stamps
            .iter()
            .map(|&stamp| chain.map_near(stamp, &mut hints).estimate)
            .collect();
        let allowed = syncline_clock::windows::Allowed::Same(&threads.get(tid)?.windows);
        Some(Sequence::new(cpu, &times, allowed).impossible(&syncline_clock::Curve::offset(0)).1)
    });
    Ok(impossible.sum())
}
