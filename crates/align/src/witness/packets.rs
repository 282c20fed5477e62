//! Packets: a TCP segment was sent before it was received.

use syncline_clock::{Evidence, Side};
use syncline_kernel::Segment;

use super::Testimony;
use crate::case::Case;
use crate::claim::Claim;
use crate::drift::median_slope;
use crate::edge::{Edge, Relation};
use crate::facts::Packet;
use crate::fitting::fit_loosening;

/// In stamps, which for a counter is less time: how long a segment takes through a machine's bridges and bonds.
const PASSAGE: i64 = 1_000_000;
/// In stamps: how long an acknowledgement can be delayed.
const ACKNOWLEDGING: i64 = 200_000_000;
const SYN_OR_FIN: u8 = 0b11;

/// Sequence and acknowledgement numbers. Offloading changes a segment's length and translation its
/// addresses, but the first piece to arrive keeps these.
type Key = (u32, u32, u8);

/// One segment's way through one machine, where each device that it crosses can record it.
struct Passage {
    key: Key,
    /// The earliest.
    stamp: i64,
    arrives: bool,
    leaves: bool,
    /// Keepalives and bare acknowledgements recur with the same numbers.
    can_recur: bool,
}

/// Sorted by key. A segment that was seen again later was sent again or duplicated, and is left out.
fn passages(packets: &[Packet]) -> Vec<Passage> {
    let key = |packet: &Packet| (packet.segment.seq, packet.segment.ack, packet.segment.flags);
    let mut packets = packets.to_vec();
    packets.sort_by_key(|packet| (key(packet), packet.stamp));
    let passage = |sightings: &[Packet]| {
        let (first, last) = (sightings.first()?, sightings.last()?);
        let Segment { flags, length, .. } = first.segment;
        (last.stamp - first.stamp < PASSAGE).then(|| Passage {
            key: key(first),
            stamp: first.stamp,
            arrives: !first.sent,
            leaves: last.sent,
            can_recur: flags & SYN_OR_FIN == 0 && length == Some(0),
        })
    };
    packets.chunk_by(|a, b| key(a) == key(b)).filter_map(passage).collect()
}

/// Each segment that went between the two, with `own`'s stamp as `x`.
fn journeys(own: &[Packet], other: &[Packet]) -> Vec<Evidence> {
    let (own, other) = (passages(own), passages(other));
    let journey = |own: &Passage| {
        let other = &other[other.binary_search_by_key(&own.key, |passage| passage.key).ok()?];
        let evidence = match (own.leaves && other.arrives, other.leaves && own.arrives) {
            (true, false) => Evidence::at_most(own.stamp, other.stamp),
            (false, true) => Evidence::at_least(own.stamp, other.stamp),
            // It stayed in one machine, or both forwarded it and nothing tells which did so first.
            _ => return None,
        };
        Some((evidence, own.can_recur))
    };
    let journeys: Vec<_> = own.iter().filter_map(journey).collect();
    // Each side may have seen another copy of what can recur, unless other segments show that both were recording.
    let certain = || journeys.iter().filter(|(_, can_recur)| !can_recur).map(|(evidence, _)| evidence.x);
    let Some((first, last)) = certain().min().zip(certain().max()) else { return Vec::new() };
    let all = journeys.into_iter().map(|(evidence, _)| evidence);
    all.filter(|evidence| (first..=last + ACKNOWLEDGING).contains(&evidence.x)).collect()
}

pub(crate) fn testify(case: &Case<'_>, from: usize, to: usize) -> Testimony {
    let [own, other] = [from, to].map(|input| &case.traces[input].packets);
    if own.is_empty() || other.is_empty() {
        return Testimony::Silent;
    }
    let mut evidence = journeys(own, other);
    let mut points: Vec<_> = evidence.iter().map(|each| (each.x, each.y)).collect();
    points.sort_unstable();
    let drift = case.drift(from, to).on_two_oscillators();
    let model = drift.models().pop().or_else(|| Some(drift.model_near(median_slope(&points)?, 0.01)));
    let Some(model) = model.filter(|_| !points.is_empty()) else { return Testimony::Silent };

    let slack = case.slack(from, to, model.rates.most);
    evidence.iter_mut().for_each(|each| each.y += if each.side == Side::Upper { slack } else { -slack });
    let Some(fit) =
        fit_loosening(&evidence, model, drift).filter(|fit| fit.set_aside as usize <= evidence.len() / 4)
    else {
        return Testimony::Silent;
    };
    let claim = Claim::given(case, from, to).map(|claim| (fit.allows(&claim.common), claim));
    let mut edge = Edge::found(from, to, Relation::Separate, fit);
    if edge.common.bounds.is_none() {
        edge.take_on_trust("the quickest packet took no time: packets were seen one way only".into());
    }
    claim.into_iter().for_each(|(agrees, claim)| edge.weigh(claim, agrees));
    edge.witnesses.push(("TCP segment", evidence.len() as u64));
    edge.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One segment, seen at each of these stamps: sent if the stamp is odd.
    fn seen(seq: u32, length: u32, stamps: &[i64]) -> Vec<Packet> {
        let segment = Segment { seq, ack: 1, flags: 0x10, ports: None, length: Some(length) };
        stamps.iter().map(|&stamp| Packet { segment, sent: stamp % 2 == 1, stamp }).collect()
    }

    #[test]
    fn a_segment_is_followed_through_bridges_if_its_direction_is_clear() {
        let between = |own: &[i64], other: &[i64]| journeys(&seen(1, 100, own), &seen(1, 100, other));
        assert_eq!(between(&[1, 2, 4, 5], &[50, 51, 53, 54]), [Evidence::at_most(1, 50)], "containers");
        assert_eq!(between(&[50], &[1, 3]), [Evidence::at_least(50, 1)], "a bond");
        assert_eq!(between(&[2, 3], &[50, 51]), [], "both forward it");
        assert_eq!(between(&[1, 2], &[1, 2]), [], "loopback");
        assert_eq!(between(&[1, 200_000_001], &[200_000_050]), [], "sent again");
    }

    #[test]
    fn a_keepalive_counts_only_among_segments_with_data() {
        const LATER: i64 = 15_000_000_000;
        assert_eq!(journeys(&seen(1, 0, &[1]), &seen(1, 0, &[LATER])), []);
        let own = [seen(1, 100, &[1]), seen(2, 0, &[100]), seen(3, 0, &[LATER])].concat();
        let other = [seen(1, 100, &[50]), seen(2, 0, &[51]), seen(3, 0, &[LATER - 49])].concat();
        assert_eq!(journeys(&own, &other), [Evidence::at_most(1, 50), Evidence::at_least(100, 51)]);
    }
}
