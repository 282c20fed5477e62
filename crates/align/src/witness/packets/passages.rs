//! Each packet's way through one machine, where every device that it crosses can record it.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use syncline_event::{Block, Direction, Packet, Segment, Survey, Transport};
use syncline_kernel::{KernelEvent, Topic};

use super::Shared;
use super::turns::Turns;
use crate::collect::{Facts, Reader};
use crate::epochs::{Epochs, Position, Seen};
use crate::facts::delivered_by;

/// In stamps, which for a counter is less time: how long a packet takes through a machine's bridges and bonds.
const PASSAGE: i64 = 1_000_000;
/// In bytes: no window is larger, so a sequence number that is further behind is of a new connection.
const LARGEST_WINDOW: u32 = 1 << 30;
const FIN: u8 = 1;
const SYN: u8 = 2;
const RST: u8 = 4;
const PSH: u8 = 8;

/// Two hosts that talk to each other, and which way a packet goes between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Route {
    pub hosts: u32,
    pub is_ascending: bool,
}

/// `At` is where it lies in its input while it is a single sighting, and then in which epoch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passage<At = Seen> {
    /// What offloading and the translation of addresses leave unchanged.
    key: u64,
    pub detail: Option<u32>,
    /// Sightings that differ in this are of different packets.
    variant: u16,
    /// The earliest sighting.
    pub at: At,
    /// Of the first sighting and of the last.
    pub directions: [Option<Direction>; 2],
    pub route: Option<Route>,
    /// At the first sighting. A kernel's events do not give it.
    pub ttl: Option<u8>,
    /// How long after `at` any capture on this machine had stamped it.
    delivery: Option<u32>,
    pub is_tcp: bool,
    /// Keepalives and bare acknowledgements recur with the same numbers.
    pub can_recur: bool,
    /// A firewall can send one of its own in place of it.
    is_reset: bool,
    /// It was sent again or duplicated, so the other side may have seen another copy.
    is_repeated: bool,
}

pub(super) struct Passages {
    /// Sorted by key.
    pub all: Vec<Passage>,
    /// The [`Route::hosts`] whose two directions seem to be stamped by different clocks.
    pub with_two_clocks: FxHashSet<u32>,
}

/// A captured segment's bytes, in one direction of one connection.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    flow: u64,
    segment: Segment,
}

#[derive(Default)]
pub(super) struct Builder {
    sightings: Vec<Passage<Position>>,
    /// Each flow's next sequence number.
    next: FxHashMap<u64, u32>,
    turns: Turns,
}

impl Extend<(Passage<Position>, Option<Stream>)> for Builder {
    /// Offloading can cut a retransmission unlike its original, so it is known by its place in the stream.
    fn extend<I: IntoIterator<Item = (Passage<Position>, Option<Stream>)>>(&mut self, sightings: I) {
        for (mut sighting, stream) in sightings {
            if let Some(Stream { flow, segment: Segment { seq, flags, length, .. } }) = stream {
                let next = self.next.entry(flow).or_insert(seq);
                let end = seq.wrapping_add(length.unwrap_or(0));
                let is_behind = |number: u32| (1..LARGEST_WINDOW).contains(&next.wrapping_sub(number));
                sighting.is_repeated = is_behind(seq) && flags & SYN == 0;
                *next = if is_behind(end) && flags & SYN == 0 { *next } else { end };
            }
            sighting.route.into_iter().for_each(|route| self.turns.add(route, sighting.at.stamp));
            self.sightings.push(sighting);
        }
    }
}

impl Passage<Position> {
    fn new(key: u64, at: Position, direction: Option<Direction>) -> Self {
        Self {
            key,
            detail: None,
            variant: 0,
            at,
            directions: [direction; 2],
            route: None,
            ttl: None,
            delivery: Some(0),
            is_tcp: false,
            can_recur: false,
            is_reset: false,
            is_repeated: false,
        }
    }

    fn of_segment(segment: Segment, at: Position, direction: Option<Direction>) -> Self {
        let Segment { seq, ack, flags, length, .. } = segment;
        // The first piece of a split segment keeps its numbers, but not its PSH.
        let has_data = length.map_or(flags & PSH != 0, |length| length > 0);
        let kind = u64::from(flags & (FIN | SYN | RST) | if has_data { PSH } else { 0 });
        let key = (u64::from(seq) << 32 | u64::from(ack)) ^ FxBuildHasher.hash_one(kind);
        let can_recur = flags & (SYN | FIN) == 0 && length == Some(0);
        Self { is_tcp: true, can_recur, is_reset: flags & RST != 0, ..Self::new(key, at, direction) }
    }

    fn captured(packet: Packet, at: Position) -> (Self, Option<Stream>) {
        let Packet { direction, source, destination, detail, variant, .. } = packet;
        let ttl = Some(packet.ttl);
        let route = (source != destination).then(|| Route {
            hosts: FxBuildHasher.hash_one((source.min(destination), source.max(destination))) as u32,
            is_ascending: source < destination,
        });
        match packet.transport {
            Transport::Tcp(segment) => {
                let counts = segment.length > Some(0) || segment.flags & SYN != 0;
                let stream =
                    counts.then(|| Stream { flow: FxBuildHasher.hash_one((route, segment.ports)), segment });
                (Self { detail, variant, route, ttl, ..Self::of_segment(segment, at, direction) }, stream)
            }
            Transport::Datagram { digest } => {
                (Self { detail, variant, route, ttl, ..Self::new(digest, at, direction) }, None)
            }
        }
    }
}

impl Facts for Passages {
    type Item = (Passage<Position>, Option<Stream>);
    type Builder = Builder;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Self::Item> {
        let sightings = Position::of_events(index, block).filter_map(|(at, event)| {
            if !reader.is_kernel() {
                return Some(Passage::captured(reader.source.packet(event)?, at));
            }
            reader.topic(event).filter(|topic| matches!(topic, Topic::TcpSent | Topic::TcpReceived))?;
            let sighting = match reader.read(event)? {
                KernelEvent::TcpSent(segment) => Passage::of_segment(segment, at, Some(Direction::Sent)),
                KernelEvent::TcpReceived(segment) => Passage {
                    delivery: delivered_by(reader, block, at)
                        .and_then(|by| u32::try_from(by - at.stamp).ok()),
                    ..Passage::of_segment(segment, at, Some(Direction::Received))
                },
                _ => return None,
            };
            Some((sighting, None))
        });
        sightings.collect()
    }

    fn finish(
        Builder { mut sightings, turns, .. }: Builder,
        _: &Reader<'_>,
        survey: &Survey,
        epochs: &Epochs,
    ) -> Self {
        sightings.par_sort_unstable_by_key(|each| (each.key, each.detail, each.at.stamp));
        let passage = |same: &[Passage<Position>]| {
            let (first, last) = (same[0], same[same.len() - 1]);
            let took = last.at.stamp - first.at.stamp;
            Passage {
                key: first.key,
                detail: first.detail,
                variant: first.variant,
                at: epochs.seen(first.at, survey),
                directions: [first.directions[0], last.directions[1]],
                // Where the machine translates addresses, the answer crosses the same two routes in reverse.
                route: first.route.min(last.route),
                ttl: first.ttl,
                delivery: last.delivery.and_then(|delivery| delivery.checked_add(u32::try_from(took).ok()?)),
                is_tcp: first.is_tcp,
                can_recur: first.can_recur,
                is_reset: first.is_reset,
                is_repeated: first.is_repeated
                    || took >= PASSAGE
                    || (first.can_recur && same.iter().any(|each| each.variant != first.variant)),
            }
        };
        let all = sightings.chunk_by(|a, b| (a.key, a.detail) == (b.key, b.detail)).map(passage).collect();
        Self { all, with_two_clocks: turns.with_two_clocks() }
    }
}

impl Passage {
    /// Whether a program that asks again sends just the same packet.
    pub fn is_like_its_retry(&self) -> bool {
        !self.is_tcp && self.variant == 0
    }

    /// A stamp by which any capture on this machine had seen it.
    pub fn delivered(&self) -> Option<i64> {
        Some(self.at.stamp + i64::from(self.delivery?))
    }
}

impl Passages {
    /// How many of these packets have the same key as one of `others`, including those that repeat.
    pub fn count_alike(&self, others: &Self) -> usize {
        self.all
            .iter()
            .filter(|own| others.all.binary_search_by_key(&own.key, |each| each.key).is_ok())
            .count()
    }

    /// The packets that each saw just once, in the order of the own stamps.
    pub fn shared<'a>(&'a self, others: &'a Self) -> Vec<Shared<'a>> {
        let (mut found, mut rest) = (Vec::new(), &others.all[..]);
        for own in self.all.chunk_by(|a, b| a.key == b.key) {
            rest = &rest[rest.iter().take_while(|each| each.key < own[0].key).count()..];
            let others = &rest[..rest.iter().take_while(|each| each.key == own[0].key).count()];
            let twin = |own: &'a Passage, is_alone: bool| match others {
                [only] if is_alone && own.detail.and(only.detail).is_none() => Some(only),
                _ => others.get(others.binary_search_by_key(&Some(own.detail?), |each| each.detail).ok()?),
            };
            let both = own.iter().filter_map(|each| Some([each, twin(each, own.len() == 1)?]));
            let once = both.filter(|both| both.iter().all(|each| !each.is_repeated));
            found.extend(once.map(|both| (both[0].at, both)));
        }
        // Unless a middlebox changes them all, one that differs is another acknowledgement with the same numbers.
        let is_alike = |(_, [own, other]): &(Seen, Shared<'_>)| own.variant == other.variant;
        found.retain(|each @ (_, [own, _])| !own.is_reset || is_alike(each));
        let acknowledgements = || found.iter().filter(|(_, [own, _])| own.can_recur);
        if 2 * acknowledgements().filter(|each| is_alike(each)).count() > acknowledgements().count() {
            found.retain(|each @ (_, [own, _])| !own.can_recur || is_alike(each));
        }
        found.par_sort_unstable_by_key(|&(at, _)| (at.epoch, at.stamp));
        found.into_iter().map(|(_, both)| both).collect()
    }
}
