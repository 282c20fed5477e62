//! Puts packets in their streams' order, and cuts the streams into blocks.

use std::ops::Range;
use std::sync::OnceLock;

use syncline_event::{Block, Loss, SortShort};

use crate::layout::StreamLayout;
use crate::layout::node::low_bits;
use crate::metadata::class::Role;
use crate::packet::Packet;

pub const BLOCK_BITS: u64 = Block::TYPICAL_BYTES as u64 * 8;

/// The packets of one stream, from any number of files.
pub struct Stream {
    pub packets: Vec<Packet>,
}

impl Stream {
    /// Orders the packets of several files, and drops those that overlapping snapshots repeat.
    pub fn new(mut packets: Vec<Packet>) -> Self {
        let several_files = packets.windows(2).any(|pair| pair[0].file != pair[1].file);
        if several_files && packets.iter().all(|packet| packet.begin.is_some()) {
            packets.sort_short_by_key(|packet| (packet.begin, packet.number));
            packets.dedup_by(|later, kept| {
                let same = later.file != kept.file
                    && (later.begin, later.number) == (kept.begin, kept.number)
                    && (later.number.is_some() || later.end == kept.end);
                if same && later.content_bits > kept.content_bits {
                    std::mem::swap(later, kept);
                }
                same
            });
        }
        packets.dedup_by(|packet, previous| ends_snapshot(packet, previous));
        Self { packets }
    }

    /// Small packets share a block. A large one gives a block for the events that begin in each
    /// [`BLOCK_BITS`] of it. `padding_bits` is what a packet takes in a block besides its content.
    pub fn cut(&self, stream: usize, padding_bits: u64, spans: &mut Vec<Span>) {
        let mut room = 0;
        for (index, packet) in self.packets.iter().enumerate() {
            let bits = packet.content_bits.saturating_add(padding_bits);
            match spans.last_mut() {
                Some(span) if bits <= room => {
                    span.packets.end += 1;
                    room -= bits;
                }
                _ => {
                    let span = |part| Span { stream, packets: index..index + 1, part, end: OnceLock::new() };
                    spans.extend((0..packet.content_bits.div_ceil(BLOCK_BITS).max(1)).map(span));
                    room = BLOCK_BITS.saturating_sub(bits);
                }
            }
        }
    }

    /// The losses to report before the events of a packet.
    pub fn losses_before(&self, index: usize, class: &StreamLayout) -> impl Iterator<Item = Loss> {
        let packet = &self.packets[index];
        let missing = index.checked_sub(1).map(|index| &self.packets[index]).and_then(|previous| {
            let step =
                packet.number?.wrapping_sub(previous.number?) & low_bits(class.width(Role::PacketNumber)?);
            let loss =
                Loss { cpu: packet.cpu, after: previous.end, before: packet.begin, position: 0, count: None };
            (step > 1).then_some(loss)
        });
        // A snapshot's buffers wrap at different times, so this stream may start long after the others.
        let overwritten = (index == 0 && packet.number.is_some_and(|number| number > 0)).then_some(Loss {
            cpu: packet.cpu,
            after: None,
            before: packet.begin,
            position: 0,
            count: None,
        });
        overwritten
            .or(missing)
            .into_iter()
            .chain(self.discarded(index, class).filter(|loss| loss.before.is_some()))
    }

    /// The losses to report after the events of a packet, because we do not know when in the packet they happened.
    pub fn losses_after(&self, index: usize, class: &StreamLayout) -> impl Iterator<Item = Loss> {
        let Packet { cpu, last_readable, .. } = self.packets[index];
        let unread =
            last_readable.then_some(Loss { cpu, after: None, before: None, position: 0, count: None });
        self.discarded(index, class).filter(|loss| loss.before.is_none()).into_iter().chain(unread)
    }

    /// The counter is read as a packet ends, so the events were lost since the one before it ended.
    fn discarded(&self, index: usize, class: &StreamLayout) -> Option<Loss> {
        let packet = &self.packets[index];
        let previous = index.checked_sub(1).map(|index| &self.packets[index]);
        let before_packet = previous.map_or(Some(0), |previous| previous.discarded)?;
        let count = packet.discarded?.wrapping_sub(before_packet) & low_bits(class.width(Role::Discarded)?);
        // If the start of the stream is missing, the count may include events from before the recording.
        let counted =
            (previous.is_some() || packet.number.is_none_or(|number| number == 0)) && count >> 62 == 0;
        (count > 0).then(|| Loss {
            cpu: packet.cpu,
            after: previous.map_or(packet.begin, |previous| previous.end.or(previous.begin)),
            before: packet.end.or_else(|| self.packets.get(index + 1)?.begin),
            position: 0,
            count: counted.then_some(count),
        })
    }
}

/// To end a snapshot of an idle stream, LTTng adds an empty packet. Its count of discarded events is zero and its
/// number may be out of sequence, and either would look like a loss.
fn ends_snapshot(packet: &Packet, previous: &Packet) -> bool {
    let is_instant = packet.begin.is_some() && packet.begin == packet.end;
    let is_empty = packet.content_bits == packet.head_bits && !packet.last_readable;
    let is_behind = packet.discarded < previous.discarded
        || (packet.number.is_some() && packet.number <= previous.number);
    is_instant && is_empty && packet.discarded == Some(0) && is_behind
}

/// The packets of one block.
pub struct Span {
    pub stream: usize,
    pub packets: Range<usize>,
    /// Which block of a large packet this is.
    pub part: u64,
    /// Known once the block has been decoded.
    pub end: OnceLock<Resume>,
}

/// What it takes to decode the next block of a stream.
#[derive(Clone, Copy, Default)]
pub struct Resume {
    /// The bit of the packet at which the next event starts.
    pub position: u64,
    pub clock: u64,
}
