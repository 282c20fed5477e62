//! Packets: a TCP segment was sent before it was received.

use syncline_clock::Evidence;

use super::Testimony;
use crate::case::Case;
use crate::claim::Claim;
use crate::drift::median_slope;
use crate::edge::{Edge, Relation};
use crate::facts::{Packet, keep_unique};
use crate::fitting::fit_loosening;

/// Sequence and acknowledgement numbers. Offloading changes a segment's length and translation its
/// addresses, but the first piece to arrive keeps these.
fn key(packet: &Packet) -> (u32, u32, u8) {
    (packet.segment.seq, packet.segment.ack, packet.segment.flags)
}

/// The stamps of each segment's sending and receipt. A segment that either side saw twice was sent again
/// or duplicated, and nothing tells which copy arrived, so it is left out.
fn journeys(sender: &[Packet], receiver: &[Packet]) -> Vec<(i64, i64)> {
    let [sent, received] = [(sender, true), (receiver, false)].map(|(packets, sent)| {
        let mut packets: Vec<Packet> = packets.iter().filter(|packet| packet.sent == sent).copied().collect();
        keep_unique(&mut packets, key);
        packets
    });
    let arrival = |packet: &Packet| {
        Some((packet.stamp, received[received.binary_search_by_key(&key(packet), key).ok()?].stamp))
    };
    sent.iter().filter_map(arrival).collect()
}

pub(crate) fn testify(case: &Case<'_>, from: usize, to: usize) -> Testimony {
    let [own, other] = [from, to].map(|input| &case.traces[input].packets);
    if own.is_empty() || other.is_empty() {
        return Testimony::Silent;
    }
    let (out, back) = (journeys(own, other), journeys(other, own));
    let mut points: Vec<_> =
        out.iter().copied().chain(back.iter().map(|&(sent, received)| (received, sent))).collect();
    points.sort_unstable();
    let drift = case.drift(from, to).on_two_oscillators();
    let model = drift.models().pop().or_else(|| Some(drift.model_near(median_slope(&points)?, 0.01)));
    let Some(model) = model.filter(|_| !points.is_empty()) else { return Testimony::Silent };

    let slack = case.slack(from, to, model.rates.most);
    let out = out.iter().map(|&(sent, received)| Evidence::at_most(sent, received + slack));
    let evidence: Vec<_> =
        out.chain(back.iter().map(|&(sent, received)| Evidence::at_least(received, sent - slack))).collect();
    let Some(fit) =
        fit_loosening(&evidence, model, drift).filter(|fit| fit.set_aside as usize <= evidence.len() / 4)
    else {
        return Testimony::Silent;
    };
    let claim = Claim::given(case, from, to).map(|claim| (fit.allows(&claim.common), claim));
    let mut edge = Edge::found(from, to, Relation::Separate, fit);
    if edge.common.bounds.is_none() {
        edge.basis = crate::Basis::Assumed;
        edge.assumptions = vec!["the quickest packet took no time: packets were seen one way only".into()];
    }
    claim.into_iter().for_each(|(agrees, claim)| edge.weigh(claim, agrees));
    edge.witnesses.push(("TCP segment", evidence.len() as u64));
    edge.into()
}
