//! One pass over a capture, which cuts it into blocks and finds its interfaces.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;

use syncline_clock::Stamp;
use syncline_event::{Block, Clock, Gaps, read_at};

use crate::frames::{Fault, Frame, Framing, Interface, System};

/// Far above the 256 KiB that tcpdump keeps of a packet.
pub(crate) const LONGEST_RECORD: usize = 16 << 20;
pub(crate) const MOST_INTERFACES: usize = 65_536;
const READ_AT_ONCE: usize = 1 << 20;
/// With fewer stamps than this, they could all be whole microseconds or milliseconds by chance.
const STAMPS_FOR_A_GRID: u64 = 4;

/// Whole records, all of one section.
pub(crate) struct Chunk {
    pub bytes: Range<u64>,
    pub framing: Framing,
    /// The index of its section's first interface.
    pub first_interface: usize,
}

/// Why the rest of the file is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    CutShort,
    Damaged,
    TooLong,
    TooManyInterfaces,
}

pub(crate) struct Index {
    pub chunks: Vec<Chunk>,
    pub interfaces: Vec<Interface>,
    pub framing: Framing,
    pub packets: u64,
    pub obsolete_packets: u64,
    pub first_stamp: Option<Stamp>,
    /// Where the valid records end, if that is before the end of the file.
    pub ending: Option<(u64, Ending)>,
    /// The latest count of dropped packets in the statistics of each interface.
    dropped: BTreeMap<usize, u64>,
    /// The sum of the counts that single packets carry.
    dropped_between_packets: u64,
    /// These two are of the current section.
    first_interface: usize,
    system: Option<System>,
    /// The greatest power of 1000, up to a millisecond, that divides every stamp.
    grid: i64,
    gaps: Gaps,
}

impl Index {
    pub fn of(file: &File) -> io::Result<Self> {
        let mut index = Self {
            chunks: Vec::new(),
            interfaces: Vec::new(),
            framing: Framing::Start,
            packets: 0,
            obsolete_packets: 0,
            dropped: BTreeMap::new(),
            first_stamp: None,
            ending: None,
            dropped_between_packets: 0,
            first_interface: 0,
            system: None,
            grid: 1_000_000,
            gaps: Gaps::of_a_file(),
        };
        let (length, mut buffer, mut offset, mut wanted) =
            (file.metadata()?.len(), Vec::new(), 0, READ_AT_ONCE);
        while offset < length && index.ending.is_none() {
            buffer.resize((length - offset).min(wanted as u64) as usize, 0);
            read_at(file, &mut buffer, offset)?;
            let (used, ending) = index.add_records(&buffer, offset);
            let ending = match ending {
                Some(Ending::CutShort) if offset + (buffer.len() as u64) < length => {
                    (used == 0 && wanted == LONGEST_RECORD).then_some(Ending::TooLong)
                }
                ending => ending,
            };
            (offset, wanted) = (offset + used, if used == 0 { LONGEST_RECORD } else { READ_AT_ONCE });
            index.ending = ending.map(|ending| (offset, ending));
        }
        Ok(index)
    }

    /// `clock` with the resolution of the stamps. A converted file can be coarser than it declares, and so can the clock.
    pub fn with_resolution(&self, mut clock: Clock) -> Clock {
        let seen = if self.packets >= STAMPS_FOR_A_GRID { self.grid as u64 } else { 1 };
        clock.resolution = self.interfaces.iter().map(Interface::resolution).fold(seen, u64::max);
        self.gaps.tick(clock.resolution).into_iter().for_each(|tick| clock.allow_for_tick(tick));
        clock
    }

    /// A file can count the same drops in both ways.
    pub fn dropped(&self) -> u64 {
        self.dropped.values().copied().fold(0, u64::saturating_add).max(self.dropped_between_packets)
    }

    /// Whether its interfaces name different operating systems, as when captures of several machines were merged.
    pub fn has_several_systems(&self) -> bool {
        let mut systems = self.systems();
        systems.next().is_some_and(|first| systems.any(|other| other != first))
    }

    /// Whether one of several interfaces is another machine's, which stamps its packets itself.
    pub fn has_a_remote_interface(&self) -> bool {
        let mut hosts = self.interfaces.iter().map(|it| remote_host(it.name.as_deref().unwrap_or_default()));
        hosts.next().is_some_and(|first| hosts.any(|other| other != first))
    }

    /// Those that its interfaces name.
    pub fn systems(&self) -> impl Iterator<Item = &System> {
        self.interfaces.iter().filter_map(|interface| interface.system.as_ref())
    }

    /// Returns the length of the valid records, and why reading stopped if that was before the end of `buffer`.
    fn add_records(&mut self, buffer: &[u8], offset: u64) -> (u64, Option<Ending>) {
        let mut rest = buffer;
        while !rest.is_empty() {
            let start = (buffer.len() - rest.len()) as u64;
            let added = match self.framing.next(&mut rest) {
                Ok(frame) => self.add(frame, offset + start..offset + (buffer.len() - rest.len()) as u64),
                Err(Fault::Short) => Err(Ending::CutShort),
                Err(Fault::Damaged) => Err(Ending::Damaged),
            };
            if let Err(ending) = added {
                return (start, Some(ending));
            }
        }
        (buffer.len() as u64, None)
    }

    fn add(&mut self, frame: Frame<'_>, bytes: Range<u64>) -> Result<(), Ending> {
        match frame {
            Frame::Section { system, .. } => {
                (self.first_interface, self.system) = (self.interfaces.len(), system)
            }
            Frame::Interface(_) if self.interfaces.len() == MOST_INTERFACES => {
                return Err(Ending::TooManyInterfaces);
            }
            Frame::Header(mut interface) | Frame::Interface(mut interface) => {
                interface.system = interface.system.or(self.system.clone());
                self.interfaces.push(interface);
            }
            Frame::Packet(packet) => {
                let interface = self.interfaces.get(self.first_interface + packet.interface as usize);
                let interface = interface.ok_or(Ending::Damaged)?;
                if let Some(ticks) = packet.ticks {
                    let stamp = interface.stamp(ticks).ok_or(Ending::Damaged)?;
                    self.first_stamp.get_or_insert(stamp);
                    self.gaps.add(stamp.get());
                    while self.grid > 1 && stamp.get() % self.grid != 0 {
                        self.grid /= 1000;
                    }
                }
                self.packets += 1;
                self.dropped_between_packets = self.dropped_between_packets.saturating_add(packet.dropped);
                self.add_to_chunk(bytes);
            }
            Frame::Dropped { interface, packets } => {
                self.dropped.insert(self.first_interface + interface as usize, packets);
            }
            Frame::ObsoletePacket => self.obsolete_packets += 1,
            Frame::Other => {}
        }
        Ok(())
    }

    fn add_to_chunk(&mut self, bytes: Range<u64>) {
        let (framing, first_interface) = (self.framing, self.first_interface);
        let has_room = |chunk: &&mut Chunk| {
            chunk.first_interface == first_interface
                && bytes.start - chunk.bytes.start < Block::TYPICAL_BYTES as u64
        };
        match self.chunks.last_mut().filter(has_room) {
            Some(chunk) => chunk.bytes.end = bytes.end,
            None => self.chunks.push(Chunk { bytes, framing, first_interface }),
        }
    }
}

/// The part of an interface's `name` that tells where Wireshark gets its packets from. Empty for a local interface.
fn remote_host(name: &str) -> &str {
    const TOOLS: [&str; 5] = ["sshdump", "ciscodump", "wifidump", "android-", "TCP@"];
    match name.split_once("://") {
        Some((_, path)) => path.split('/').next().unwrap_or_default(),
        None if TOOLS.iter().any(|tool| name.contains(tool)) => name,
        None => "",
    }
}
