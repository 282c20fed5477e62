//! VM windows: a guest's event lies between a `kvm_entry` of its vCPU's host thread and the next `kvm_exit`.

mod dark;
mod keys;
mod matched;
mod pairing;

use std::collections::BTreeMap;

use pairing::Pairing;
use syncline_clock::windows::{Allowed, NoMatch};
use syncline_clock::{Chain, Curve, Mapped};
use syncline_event::{ClockKind, Guest, ReadError, Tid};

use super::windowed::{Sequence, Verdict, count_impossible};
use super::{Effort, Heard, Testimony};
use crate::case::Case;
use crate::claim::Claim;
use crate::edge::{Edge, Relation};

/// In nanoseconds: how far a claim is moved to fit a guest that fits equally well in many places.
const NUDGE: f64 = 2.5e5;

/// Whether the files say that `guest` ran on `host`.
pub(crate) fn is_declared(case: &Case<'_>, guest: usize, host: usize) -> bool {
    Claim::recorded(case, guest, host).is_some() || declaration(case, guest, host).is_some()
}

/// What `host`'s file says of `guest`.
pub(crate) fn declaration<'a>(case: &Case<'a>, guest: usize, host: usize) -> Option<&'a Guest> {
    let id = case.traces[guest].about().declared.trace_id.filter(|_| !case.options.blind)?;
    case.traces[host].about().declared.guests.iter().find(|declared| declared.trace_id == id)
}

pub(crate) fn testify(case: &Case<'_>, guest: usize, host: usize, effort: Effort) -> Heard {
    let (logged, mut named) = Claim::logged(case, guest, host)
        .map_or((None, BTreeMap::new()), |(claim, threads)| (Some(claim), threads));
    let claim = Claim::given(case, guest, host).or_else(|| Claim::recorded(case, guest, host)).or(logged);
    named.extend(declaration(case, guest, host).iter().flat_map(|each| each.vcpus.iter().copied()));
    named.retain(|_, tid: &mut Tid| *tid > 0);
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
        while pairing.has_own_clocks()
            && !pairing.unpaired().is_empty()
            && pairing.anywhere(effort.max(Effort::AnyOffset))
        {
            pairing.near_sibling();
        }
        return Ok(matched::edge(pairing, claim)?.map_or(Testimony::Silent, Testimony::from));
    }
    match claim.filter(|_| effort == Effort::AnyOffset) {
        Some(claim) => unmatched(pairing, claim),
        None if effort == Effort::Clues => Ok(Testimony::Silent),
        None => Ok(Testimony::NoMatch(pairing.closest)),
    }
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
        let Some(mut edge) = matched::edge(pairing, Some(claim))? else {
            return Ok(Testimony::Contradicts {
                method,
                checked: verdict.tally.checked,
                impossible: verdict.tally.impossible,
            });
        };
        edge.take_on_trust(format!(
            "of several alignments that fit, the one nearest to the recorded ({method}) is right"
        ));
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
    count_impossible(&mut edge, &sequences, Some(verdict), None);
    Ok(edge.into())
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
        let mut mapped: Vec<_> = lanes.cpus.get(&cpu)?.stamps.iter().copied().map(Mapped::exact).collect();
        to_host(cpu).map_all(&mut mapped);
        let times: Vec<i64> = mapped.into_iter().map(|each| each.estimate).collect();
        let allowed = Allowed::Same(&threads.get(tid)?.windows);
        Some(Sequence::new(cpu, &times, allowed).tally(&Curve::offset(0)).impossible)
    });
    Ok(impossible.sum())
}
