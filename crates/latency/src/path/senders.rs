//! Which sending each received packet comes from.
//!
//! TCP's sequence numbers tell where a trace or a capture has them. Within one machine the buffer's address
//! does. Otherwise ftrace gives only the length, and a match that is not the only one is marked as doubtful.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_clock::Time;
use syncline_event::{Segment, SortShort, Tid};
use syncline_execution::{Context, Model, Origin, Packet, Period};

use super::leg::Doubt;
use super::packets::{self, PacketId, Traced};

pub(super) const ETHERNET_HEADER: u32 = 14;
/// In nanoseconds: how long before its arrival a packet that has only its length to go by is sought.
const LONGEST_FLIGHT: u64 = 2_000_000_000;
/// How many of the latest sendings with the same length, or the same acknowledgement, are looked at.
const MOST_CANDIDATES: usize = 256;
/// The headers of IPv6 and TCP with timestamps. No shorter packet is likely to carry data.
const LONGEST_BARE_ACK: u32 = 72;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sending {
    id: PacketId,
    pub machine: usize,
    pub origin: Origin,
    pub bytes: u32,
    /// `origin` is the first of several.
    pub resent: bool,
    pub doubt: Option<Doubt>,
    has_data: bool,
}

pub(super) struct Senders {
    /// By the packet that was received.
    sendings: FxHashMap<PacketId, Sending>,
    /// When each of those arrived and when it was sent, in order.
    flights: Vec<(Time, Time)>,
    /// The machine, thread and time of each sending of data to another machine, in order, and that machine.
    peers: Vec<((usize, Tid, Time), usize)>,
}

#[derive(Clone, Copy)]
struct Seen<'a> {
    id: PacketId,
    time: Time,
    packet: &'a Packet,
    segment: Option<Segment>,
    /// How much later its sending can seem to be, given the bounds.
    reach: u64,
}

impl Seen<'_> {
    fn sending(self, received: Self) -> Sending {
        let payload = received.segment.and_then(|it| it.length);
        Sending {
            id: self.id,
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
    /// `traced` is in order of time. `captured` has the headers that packet captures add.
    pub fn of(model: &Model, traced: &[Traced], captured: &FxHashMap<PacketId, Segment>) -> Self {
        let all = traced.iter().map(|&Traced { id, ref packet, error, widest_error }| Seen {
            id,
            time: packet.origin.time,
            packet,
            segment: packet.buffer.segment.or_else(|| captured.get(&id).copied()),
            reach: error.unwrap_or(0).saturating_add(widest_error),
        });
        let all: Vec<Seen> = all.collect();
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
            let last = Time(seen.time.0.saturating_add_unsigned(seen.reach));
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
            mostly_matched(model, traced, true, |id| taken.contains(&id)),
            mostly_matched(model, traced, false, |id| found.contains_key(&id)),
        );
        for (_, matched) in
            by_length_alone.iter().filter(|&(&(from, to), _)| !is_sender[from] && !is_receiver[to])
        {
            matched.iter().for_each(|id| _ = found.remove(id));
        }
        let mut flights: Vec<_> = found.iter().map(|(id, sending)| (id.2, sending.origin.time)).collect();
        flights.sort_unstable();
        let peers = found.iter().filter_map(|(id, sending)| match sending.origin.context {
            Context::Task(tid) if sending.has_data && sending.machine != id.0 => {
                Some(((sending.machine, tid, sending.origin.time), id.0))
            }
            _ => None,
        });
        let mut peers: Vec<_> = peers.collect();
        peers.sort_short();
        Self { sendings: found, flights, peers }
    }

    /// `period`, and the sendings of the packets that arrive in it.
    pub fn with_sendings(&self, period: Period) -> Period {
        let later = &self.flights[self.flights.partition_point(|&(arrival, _)| arrival < period.start)..];
        let sendings = later.iter().take_while(|&&(arrival, _)| arrival < period.end);
        sendings.fold(period, |all, &(_, sent)| all.hull(Period::new(sent, Time(sent.0.saturating_add(1)))))
    }

    /// The other machine that a thread last sent data to before `time`.
    pub fn last_peer(&self, machine: usize, tid: Tid, time: Time) -> Option<usize> {
        let earlier = &self.peers[..self.peers.partition_point(|it| it.0 < (machine, tid, time))];
        earlier.last().filter(|((its, own, _), _)| (*its, *own) == (machine, tid)).map(|&(_, peer)| peer)
    }

    /// The sending of the packet, among a batch, that caused something. `wakeup` is as in a trigger.
    ///
    /// If each packet with data woke one thread, they did so in order. Otherwise it is the last with data from the
    /// woken thread's `peer`, or else the last with data, or else the last.
    pub fn of_batch(
        &self,
        model: &Model,
        machine: usize,
        batch: RangeInclusive<u32>,
        wakeup: Option<(u8, u8)>,
        peer: Option<usize>,
    ) -> Option<Sending> {
        let packets = &model.machines[machine].packets;
        let received = batch.rev().map(|index| index as usize).filter(|&index| !packets[index].buffer.sent);
        // The latest first.
        let all: Vec<(Option<Sending>, bool)> = (received.take(MOST_CANDIDATES))
            .map(|index| {
                let sending = self.sendings.get(&packets::id_of(model, machine, index)).copied();
                (sending, sending.is_none_or(|it| it.has_data))
            })
            .collect();
        let with_data: Vec<_> =
            all.iter().filter(|(_, has_data)| *has_data).map(|&(sending, _)| sending).collect();
        let in_order = wakeup.filter(|&(_, count)| usize::from(count) == with_data.len());
        let from_peer = || with_data.iter().copied().find(|it| it.is_some_and(|it| Some(it.machine) == peer));
        let chosen = match in_order {
            Some((index, count)) => with_data[usize::from(count - 1 - index)],
            None => from_peer().or(with_data.first().copied()).unwrap_or(all.first()?.0),
        }?;
        let sender = |it: Sending| (it.machine, it.origin.context);
        let is_mixed =
            in_order.is_none() && with_data.iter().any(|other| other.map(sender) != Some(sender(chosen)));
        let origin =
            packets::find(model, chosen.id).map_or(Origin { trigger: None, ..chosen.origin }, |it| it.origin);
        Some(Sending { origin, doubt: chosen.doubt.or(is_mixed.then_some(Doubt::Batch)), ..chosen })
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
fn mostly_matched(
    model: &Model,
    traced: &[Traced],
    sent: bool,
    is_matched: impl Fn(PacketId) -> bool,
) -> Vec<bool> {
    let of_machine = |machine: usize| {
        let others =
            model.machines.iter().enumerate().filter(|&(other, it)| other != machine && it.recorded.packets);
        let shared = others.filter_map(|(_, it)| it.span).reduce(Period::hull).unwrap_or(Period::ALWAYS);
        let packets = traced.iter().filter(|Traced { id, packet: it, .. }| {
            id.0 == machine
                && it.buffer.sent == sent
                && !it.buffer.is_loopback
                && (shared.start..shared.end).contains(&it.origin.time)
        });
        packets.map(|it| if is_matched(it.id) { 1 } else { -1 }).sum::<i64>() >= 0
    };
    (0..model.machines.len()).map(of_machine).collect()
}
