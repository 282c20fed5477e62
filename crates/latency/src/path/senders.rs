//! Which sending each received packet comes from.
//!
//! TCP's sequence numbers tell where a trace or a capture has them. Within one machine the buffer's address
//! does. Otherwise ftrace gives only the length, and a match that is not the only one is marked as doubtful.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Time;
use syncline_event::Segment;
use syncline_execution::{Machine, Model, Origin, Packet, Period};

use super::leg::Doubt;

/// A machine, and an index into its packets.
pub(super) type PacketId = (usize, u32);

pub(super) const ETHERNET_HEADER: u32 = 14;
/// In nanoseconds: how long before its arrival a packet that has only its length to go by is sought.
const LONGEST_FLIGHT: u64 = 2_000_000_000;
/// How many of the latest sendings with the same length, or the same acknowledgement, are looked at.
const MOST_CANDIDATES: usize = 256;
/// The headers of IPv6 and TCP with timestamps. No shorter packet is likely to carry data.
const LONGEST_BARE_ACK: u32 = 72;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sending {
    pub machine: usize,
    pub origin: Origin,
    pub bytes: u32,
    /// `origin` is the first of several.
    pub resent: bool,
    pub doubt: Option<Doubt>,
    has_data: bool,
}

pub(super) struct Senders(FxHashMap<PacketId, Sending>);

#[derive(Clone, Copy)]
struct Seen<'a> {
    id: PacketId,
    time: Time,
    packet: &'a Packet,
    segment: Option<Segment>,
}

impl Seen<'_> {
    fn sending(self, received: Self) -> Sending {
        let payload = received.segment.and_then(|it| it.length);
        Sending {
            machine: self.id.0,
            origin: self.packet.origin,
            bytes: payload.unwrap_or(self.packet.buffer.length),
            resent: false,
            doubt: None,
            has_data: payload.map_or(received.packet.buffer.length > LONGEST_BARE_ACK, |it| it > 0),
        }
    }
}

/// The latest few that were sent by `time`, the latest first.
fn latest<'s, 'a>(sent: Option<&'s Vec<Seen<'a>>>, time: Time) -> impl Iterator<Item = &'s Seen<'a>> {
    let sent = sent.map_or(&[][..], Vec::as_slice);
    sent[..sent.partition_point(|it| it.time <= time)].iter().rev().take(MOST_CANDIDATES)
}

impl Senders {
    /// `captured` has the headers that packet captures add.
    pub fn of(model: &Model, captured: &FxHashMap<PacketId, Segment>) -> Self {
        let mut all = Vec::new();
        for (machine, own) in model.machines.iter().enumerate() {
            all.extend((0..).zip(&own.packets).map(|(index, packet)| {
                let segment = packet.buffer.segment.or_else(|| captured.get(&(machine, index)).copied());
                Seen { id: (machine, index), time: packet.origin.time, packet, segment }
            }));
        }
        all.sort_by_key(|seen| seen.time);
        let (mut by_ack, mut by_length) =
            (FxHashMap::<u32, Vec<Seen>>::default(), FxHashMap::<u32, Vec<Seen>>::default());
        for &seen in all.iter().filter(|seen| seen.packet.buffer.sent) {
            seen.segment.into_iter().for_each(|segment| by_ack.entry(segment.ack).or_default().push(seen));
            // A device such as a tunnel has no link-layer header.
            for header in [0, ETHERNET_HEADER].into_iter().filter(|_| !seen.packet.buffer.is_loopback) {
                by_length.entry(seen.packet.buffer.length.wrapping_sub(header)).or_default().push(seen);
            }
        }
        let (mut found, mut taken) = (FxHashMap::default(), FxHashSet::default());
        let (mut by_address, mut by_length_alone) =
            (FxHashMap::default(), FxHashMap::<_, Vec<PacketId>>::default());
        for &seen in &all {
            let (buffer, machine) = (seen.packet.buffer, seen.id.0);
            if buffer.sent {
                by_address.extend(buffer.address.map(|address| ((machine, address), seen)));
                continue;
            }
            let local =
                buffer.address.and_then(|address| by_address.remove(&(machine, address))).filter(|sent| {
                    let its = sent.packet.buffer;
                    (its.is_loopback || its.device != buffer.device)
                        && [0, ETHERNET_HEADER].contains(&its.length.wrapping_sub(buffer.length))
                });
            let error = |machine, time| model.error(machine, &[Period::new(time, time)]).unwrap_or(0);
            let own_error = error(machine, seen.time);
            let reach = (0..model.machines.len()).map(|it| error(it, seen.time)).max().unwrap_or(0);
            let last = Time(seen.time.0.saturating_add_unsigned(own_error.saturating_add(reach)));
            let sending = if let Some(sending) =
                seen.segment.and_then(|it| by_segment(seen, latest(by_ack.get(&it.ack), last)))
            {
                Some(sending)
            } else if let Some(sent) = local {
                taken.insert(sent.id);
                Some(sent.sending(seen))
            } else {
                let candidates = latest(by_length.get(&buffer.length), last).filter(|sent| {
                    sent.id.0 != machine
                        && !buffer.is_loopback
                        && sent.segment.and(seen.segment).is_none()
                        && sent.time.0.abs_diff(seen.time.0) <= LONGEST_FLIGHT
                        && !taken.contains(&sent.id)
                });
                let candidates: Vec<&Seen> = candidates.collect();
                candidates.iter().find(|sent| sent.time <= seen.time).or(candidates.last()).map(|sent| {
                    taken.insert(sent.id);
                    by_length_alone.entry((sent.id.0, machine)).or_default().push(seen.id);
                    let doubt = if candidates[0].time > seen.time { Doubt::Order } else { Doubt::SameLength };
                    Sending { doubt: (candidates.len() > 1).then_some(doubt), ..sent.sending(seen) }
                })
            };
            found.extend(sending.map(|sending| (seen.id, sending)));
        }
        let (is_sender, is_receiver) = (
            mostly_matched(model, true, |id| taken.contains(&id)),
            mostly_matched(model, false, |id| found.contains_key(&id)),
        );
        for (_, matched) in
            by_length_alone.iter().filter(|&(&(from, to), _)| !is_sender[from] && !is_receiver[to])
        {
            matched.iter().for_each(|id| _ = found.remove(id));
        }
        Self(found)
    }

    /// For the last of some packets that carries data, or else the last.
    pub fn of_batch(&self, model: &Model, machine: usize, batch: RangeInclusive<u32>) -> Option<Sending> {
        let packets = &model.machines[machine].packets;
        let received =
            batch.rev().filter(|&index| !packets[index as usize].buffer.sent).take(MOST_CANDIDATES);
        let all: Vec<Option<Sending>> =
            received.map(|index| self.0.get(&(machine, index)).copied()).collect();
        let mut with_data = all.iter().filter(|it| it.is_none_or(|it| it.has_data));
        let chosen = (*with_data.next().or(all.first())?)?;
        let sender = |it: Sending| (it.machine, it.origin.context);
        let is_mixed = with_data.any(|other| other.map(sender) != Some(sender(chosen)));
        Some(Sending { doubt: chosen.doubt.or(is_mixed.then_some(Doubt::Batch)), ..chosen })
    }
}

/// The first sending of its last byte, since hosts on the way and retransmissions send it again.
fn by_segment<'s>(received: Seen, candidates: impl Iterator<Item = &'s Seen<'s>>) -> Option<Sending> {
    let own = received.segment?;
    let length = own.length.unwrap_or(0);
    let mut same = candidates.filter(|sent| {
        sent.segment.is_some_and(|its| match its.length.filter(|_| length > 0) {
            Some(sent) => own.seq.wrapping_add(length - 1).wrapping_sub(its.seq) < sent,
            None => (its.seq, its.flags) == (own.seq, own.flags) && its.length.unwrap_or(0) == length,
        })
    });
    let last = same.next()?;
    // Acknowledgements repeat without being the same packet.
    let earlier: Vec<&Seen> = same.filter(|_| length > 0).collect();
    let first = earlier.last().copied().unwrap_or(last);
    let is_again = |it: &Seen| {
        it.id != first.id && (it.id.0, it.packet.buffer.device) == (first.id.0, first.packet.buffer.device)
    };
    Some(Sending {
        resent: is_again(last) || earlier.iter().any(|it| is_again(it)),
        ..first.sending(received)
    })
}

/// Lengths agree by chance too, so they count only where half of a machine's packets match. This tells for each
/// machine whether they do, of those that it sent or received while another machine's were recorded.
fn mostly_matched(model: &Model, sent: bool, is_matched: impl Fn(PacketId) -> bool) -> Vec<bool> {
    let of_machine = |(machine, own): (usize, &Machine)| {
        let others = model
            .machines
            .iter()
            .enumerate()
            .filter(|&(other, it)| other != machine && !it.packets.is_empty());
        let shared = others.filter_map(|(_, it)| it.span).reduce(Period::hull).unwrap_or(Period::ALWAYS);
        let packets = (0..).zip(&own.packets).filter(|(_, it)| {
            it.buffer.sent == sent
                && !it.buffer.is_loopback
                && (shared.start..shared.end).contains(&it.origin.time)
        });
        packets.map(|(index, _)| if is_matched((machine, index)) { 1 } else { -1 }).sum::<i64>() >= 0
    };
    model.machines.iter().enumerate().map(of_machine).collect()
}
