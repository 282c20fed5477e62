//! Packets by their lengths alone: a capture's, and those of each of a kernel's devices.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use syncline_event::{Block, Event, Survey};
use syncline_kernel::{Activity, HandlerKind, SocketBuffer};

use super::matching::Match;
use crate::collect::{Facts, Reader};
use crate::epochs::{Epochs, Position, Seen};
use crate::facts::delivered_by;
use crate::ids::InputId;

/// So many events before a sent packet's are searched for its way through stacked devices.
const LOOK_BACK: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Captured {
    pub at: Seen,
    pub length: u32,
}

pub(super) struct Lengths {
    /// Each epoch's, in the order of their stamps.
    pub epochs: BTreeMap<u32, Vec<Captured>>,
    /// With the kernels that have been searched so far.
    pub matches: Mutex<BTreeMap<InputId, Option<Arc<Match>>>>,
}

impl Facts for Lengths {
    type Item = (Position, u32);
    type Builder = Vec<Self::Item>;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Self::Item> {
        let packets = Position::of_events(index, block);
        packets.filter_map(|(at, event)| Some((at, reader.source.packet(event)?.length))).collect()
    }

    fn finish(packets: Self::Builder, _: &Reader<'_>, survey: &Survey, epochs: &Epochs) -> Self {
        let mut all = BTreeMap::<u32, Vec<Captured>>::new();
        for (position, length) in packets {
            let at = epochs.seen(position, survey);
            all.entry(at.epoch).or_default().push(Captured { at, length });
        }
        all.values_mut().for_each(|packets| packets.sort_by_key(|packet| packet.at.stamp));
        Self { epochs: all, matches: Mutex::default() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Traced {
    pub stamp: i64,
    pub length: u32,
    pub is_sent: bool,
    /// The stamp before which no capture on this machine had a packet that it sent, or by which any had one that it
    /// received.
    pub limit: Option<i64>,
    /// How long the driver had it, if the events beside it show that: from then until it was handed over, or since
    /// the softirq began.
    pub in_driver: Option<i64>,
}

pub(super) struct Device {
    pub is_loopback: bool,
    packets: Vec<Traced>,
}

/// By the digest of their names.
pub(super) struct Devices(pub BTreeMap<Option<u64>, Device>);

impl Device {
    /// Its packets with lengths as a capture has them, sorted by length and stamp. The loopback device both sends and
    /// receives each, so its two directions are kept apart.
    pub fn by_length(&self, link_header: u32) -> Vec<Vec<Traced>> {
        let bare = |packet: &Traced| Traced {
            length: packet.length.saturating_sub(if packet.is_sent { link_header } else { 0 }),
            ..*packet
        };
        let mut packets: Vec<Traced> = self.packets.iter().map(bare).collect();
        packets.sort_unstable_by_key(|packet| (packet.length, packet.stamp));
        match self.is_loopback {
            true => <[Vec<_>; 2]>::from(packets.into_iter().partition(|packet| packet.is_sent)).into(),
            false => vec![packets],
        }
    }
}

impl Facts for Devices {
    type Item = (Option<u64>, bool, Traced);
    type Builder = Vec<Self::Item>;

    fn items(reader: &Reader<'_>, index: usize, block: &Block) -> Vec<Self::Item> {
        let packets = Position::of_events(index, block).filter_map(|(at, event)| {
            let Activity::Packet(buffer) = reader.activity(event)? else { return None };
            let beside = if buffer.sent { at.index + 1 } else { at.index.wrapping_sub(1) } as usize;
            let beside = (beside < block.records.len()).then(|| block.event(beside));
            let is_driver = |event: &Event<'_>| match reader.activity(*event) {
                _ if event.record.cpu != at.cpu => false,
                Some(Activity::PacketHandedOver) => buffer.sent,
                Some(Activity::HandlerEntry { kind: HandlerKind::Soft, .. }) => !buffer.sent,
                _ => false,
            };
            let traced = Traced {
                stamp: at.stamp,
                length: buffer.length,
                is_sent: buffer.sent,
                limit: match buffer.sent {
                    true => Some(first_queued(reader, block, at, buffer)),
                    false => delivered_by(reader, block, at),
                },
                in_driver: beside
                    .filter(is_driver)
                    .and_then(|event| Some((event.record.stamp?.get() - at.stamp).abs())),
            };
            Some((buffer.device, buffer.is_loopback, traced))
        });
        packets.collect()
    }

    fn finish(packets: Self::Builder, _: &Reader<'_>, _: &Survey, _: &Epochs) -> Self {
        let mut devices = BTreeMap::new();
        for (name, is_loopback, packet) in packets {
            devices.entry(name).or_insert(Device { is_loopback, packets: Vec::new() }).packets.push(packet);
        }
        Self(devices)
    }
}

/// When the packet `at` was queued for the uppermost of some stacked devices, such as a bond or a VLAN. A capture there sees
/// it before it is queued for the device below.
fn first_queued(reader: &Reader<'_>, block: &Block, at: Position, mut lower: SocketBuffer) -> i64 {
    let (earlier, mut stamp) =
        ((0..at.index as usize).rev().take(LOOK_BACK).map(|index| block.event(index)), at.stamp);
    for event in earlier.filter(|event| event.record.cpu == at.cpu) {
        match (reader.activity(event), event.record.stamp) {
            (Some(Activity::Packet(upper)), Some(queued))
                if upper.sent && upper.address == lower.address && upper.device != lower.device =>
            {
                (lower, stamp) = (upper, queued.get());
            }
            (Some(Activity::Packet(_) | Activity::PacketHandedOver), _) => break,
            _ => {}
        }
    }
    stamp
}
