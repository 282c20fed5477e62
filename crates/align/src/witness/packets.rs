//! Packets: a TCP segment was sent before it was received.

use syncline_clock::Evidence;
use syncline_event::{Block, Segment, Survey};
use syncline_kernel::{KernelEvent, Topic};

use super::contract::{Context, Pairs, Witness};
use crate::claim::Claim;
use crate::collect::{Facts, Plan, Reader};
use crate::edge::Relation;
use crate::epochs::Epochs;
use crate::ids::Pair;
use crate::inputs::Inputs;
use crate::testimony::{Observed, Round, Testimony};

/// In stamps, which for a counter is less time: how long a segment takes through a machine's bridges and bonds.
const PASSAGE: i64 = 1_000_000;
/// In stamps: how long an acknowledgement can be delayed.
const ACKNOWLEDGING: i64 = 200_000_000;
const SYN_OR_FIN: u8 = 0b11;

/// Sequence and acknowledgement numbers. Offloading changes a segment's length and translation its
/// addresses, but the first piece to arrive keeps these.
type Key = (u32, u32, u8);

pub(super) struct Packets;

#[derive(Clone, Copy, Debug)]
struct Packet {
    segment: Segment,
    sent: bool,
    stamp: i64,
}

struct Segments(Vec<Packet>);

impl Facts for Segments {
    type Item = Packet;
    type Builder = Vec<Packet>;

    fn items(reader: &Reader<'_>, _: usize, block: &Block) -> Vec<Packet> {
        let events = block
            .events()
            .filter(|&event| matches!(reader.topic(event), Some(Topic::TcpSent | Topic::TcpReceived)));
        let packets = events.filter_map(|event| {
            let (segment, sent) = match reader.read(event)? {
                KernelEvent::TcpSent(segment) => (segment, true),
                KernelEvent::TcpReceived(segment) => (segment, false),
                _ => return None,
            };
            Some(Packet { segment, sent, stamp: event.record.stamp?.get() })
        });
        packets.collect()
    }

    fn finish(packets: Vec<Packet>, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        Self(packets)
    }
}

impl Witness for Packets {
    fn collect(&self, plan: &mut Plan<'_>) {
        let knows = |topic| plan.input.vocabulary.knows(topic);
        plan.add::<Segments>(knows(Topic::TcpSent) || knows(Topic::TcpReceived));
    }

    fn rounds(&self) -> &'static [Round] {
        &[Round::Clues]
    }

    fn pairs<'a>(&self, inputs: &'a Inputs<'a>) -> Pairs<'a> {
        Box::new(
            inputs.pairs(|trace| trace.facts::<Segments>().is_some_and(|segments| !segments.0.is_empty())),
        )
    }

    fn is_wanted(&self, context: Context<'_>, pair: Pair) -> bool {
        !context.graph.are_one_machine(pair)
    }

    fn testify(&self, Context { inputs, .. }: Context<'_>, pair: Pair) -> Vec<Testimony> {
        let (from, to) = inputs.both(pair);
        let Some((Segments(own), Segments(other))) = from.facts().zip(to.facts()) else { return Vec::new() };
        let drift = inputs.drift(pair).on_two_oscillators();
        let slack = inputs.slack(pair, drift.nominal.unwrap_or(1.0));
        let evidence: Vec<Evidence> =
            journeys(own, other).into_iter().map(|each| each.loosened(slack)).collect();
        let count = evidence.len();
        let testimony = Testimony::of_inputs(inputs, pair, Relation::Separate, Observed::pairs(evidence));
        vec![Testimony {
            drift,
            claim: Claim::given(inputs, pair),
            ..testimony.counting("TCP segment", count)
        }]
    }
}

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
