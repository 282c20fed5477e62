//! The records of both formats, as one sequence.

use std::sync::Arc;

use pcap_parser::nom::Err::Incomplete;
use pcap_parser::traits::PcapNGPacketBlock;
use pcap_parser::{
    Block, InterfaceDescriptionBlock, PcapNGOption, parse_block_be, parse_block_le, parse_pcap_frame,
    parse_pcap_frame_be, parse_pcap_frame_modified, parse_pcap_header,
};
use syncline_clock::Stamp;
use syncline_event::Direction;

const SECOND: u64 = 1_000_000_000;
const SECTION_MAGIC: &[u8] = b"\n\r\r\n";
/// The codes of pcapng's options, each within its kind of block.
const PACKET_FLAGS: u16 = 2;
const DROPPED_BEFORE_PACKET: u16 = 4;
const SECTION_SYSTEM: u16 = 3;
const INTERFACE_SYSTEM: u16 = 12;
const INTERFACE_OFFSET: u16 = 14;
const DROPPED_BY_INTERFACE: u16 = 5;
const DROPPED_BY_KERNEL: u16 = 7;
const EMPTY_BLOCK_BYTES: u32 = 12;
const OBSOLETE_PACKET_BLOCK: u32 = 2;

/// Whether a file that starts with `head` is a capture.
pub fn recognises(head: &[u8]) -> bool {
    let is_section = matches!(head.get(8..12), Some(b"\x4d\x3c\x2b\x1a" | b"\x1a\x2b\x3c\x4d"));
    let magics: [&[u8]; 5] = [
        b"\xd4\xc3\xb2\xa1",
        b"\xa1\xb2\xc3\xd4",
        b"\x4d\x3c\xb2\xa1",
        b"\xa1\xb2\x3c\x4d",
        b"\x34\xcd\xb2\xa1",
    ];
    head.starts_with(SECTION_MAGIC) && is_section || magics.iter().any(|magic| head.starts_with(magic))
}

/// How to read the next record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    Start,
    /// `modified` is the longer record header of some old Linux tools.
    Pcap {
        big_endian: bool,
        modified: bool,
        per_second: u64,
    },
    Pcapng {
        big_endian: bool,
    },
}

pub(crate) enum Frame<'a> {
    /// pcap's header, which describes the one interface.
    Header(Interface),
    /// Starts a section. Interface numbers restart in each section.
    Section {
        big_endian: bool,
        system: Option<System>,
    },
    Interface(Interface),
    Packet(Captured<'a>),
    /// An interface's count so far.
    Dropped {
        interface: u32,
        packets: u64,
    },
    ObsoletePacket,
    Other,
}

pub(crate) struct Captured<'a> {
    /// Within its section.
    pub interface: u32,
    /// In the interface's unit.
    pub ticks: Option<u64>,
    pub direction: Option<Direction>,
    /// On the wire.
    pub length: u32,
    pub data: &'a [u8],
    /// How many packets were dropped since the interface's previous one.
    pub dropped: u64,
}

/// The operating system of a capturing machine, which usually includes its kernel's release.
pub(crate) type System = Arc<[u8]>;

#[derive(Clone, Debug)]
pub(crate) struct Interface {
    pub name: Option<String>,
    pub system: Option<System>,
    pub link_type: u16,
    pub per_second: u64,
    offset_seconds: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The record needs more bytes than it was given.
    Short,
    Damaged,
}

impl<E> From<pcap_parser::nom::Err<E>> for Fault {
    fn from(error: pcap_parser::nom::Err<E>) -> Self {
        if matches!(error, Incomplete(_)) { Self::Short } else { Self::Damaged }
    }
}

impl Interface {
    /// In nanoseconds since 1970, rounded down.
    pub fn stamp(&self, ticks: u64) -> Option<Stamp> {
        let nanoseconds = match self.per_second {
            SECOND => i128::from(ticks),
            1_000_000 => i128::from(ticks) * 1000,
            per_second => i128::from(ticks) * i128::from(SECOND) / i128::from(per_second),
        };
        Stamp::new(nanoseconds + i128::from(self.offset_seconds) * i128::from(SECOND))
    }

    /// In nanoseconds.
    pub fn resolution(&self) -> u64 {
        SECOND.div_ceil(self.per_second)
    }
}

impl Framing {
    /// Takes one record from the front of `bytes`.
    pub fn next<'a>(&mut self, bytes: &mut &'a [u8]) -> Result<Frame<'a>, Fault> {
        let frame;
        (*bytes, frame) = match *self {
            Self::Start if bytes.starts_with(SECTION_MAGIC) => block(bytes, false)?,
            Self::Start => {
                let (rest, header) = parse_pcap_header(bytes)?;
                let per_second = if header.is_nanosecond_precision() { SECOND } else { 1_000_000 };
                let (big_endian, modified) = (header.is_bigendian(), header.is_modified_format());
                *self = Self::Pcap { big_endian, modified, per_second };
                // The upper bits describe the frame check sequence.
                let link_type = header.network.0 as u16;
                (
                    rest,
                    Frame::Header(Interface {
                        name: None,
                        system: None,
                        link_type,
                        per_second,
                        offset_seconds: 0,
                    }),
                )
            }
            Self::Pcap { big_endian, modified, per_second } => {
                let (rest, record) = match (big_endian, modified) {
                    (_, true) => parse_pcap_frame_modified(bytes)?,
                    (true, _) => parse_pcap_frame_be(bytes)?,
                    _ => parse_pcap_frame(bytes)?,
                };
                // pcap records have no magic number, so damage such as a run of zeros shows only as an impossible
                // header.
                if u64::from(record.ts_usec) > per_second || (record.origlen, record.ts_sec) == (0, 0) {
                    return Err(Fault::Damaged);
                }
                let ticks = Some(u64::from(record.ts_sec) * per_second + u64::from(record.ts_usec));
                let (length, data) = (record.origlen.max(record.caplen), record.data);
                (
                    rest,
                    Frame::Packet(Captured {
                        interface: 0,
                        ticks,
                        direction: None,
                        length,
                        data,
                        dropped: 0,
                    }),
                )
            }
            Self::Pcapng { big_endian } => block(bytes, big_endian)?,
        };
        if let Frame::Section { big_endian, .. } = frame {
            *self = Self::Pcapng { big_endian };
        }
        Ok(frame)
    }
}

fn block(bytes: &[u8], big_endian: bool) -> Result<(&[u8], Frame<'_>), Fault> {
    // The parser subtracts this from the length of some kinds of block without a check.
    if bytes
        .get(4..)
        .and_then(|rest| number_at_start(rest, big_endian))
        .is_some_and(|length| length < EMPTY_BLOCK_BYTES)
    {
        return Err(Fault::Damaged);
    }
    let (rest, block) = if big_endian { parse_block_be(bytes)? } else { parse_block_le(bytes)? };
    let number = |options: &[PcapNGOption<'_>], code: u16| {
        let value = option(options, code)?;
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Some(if big_endian { value.iter().fold(0, push) } else { value.iter().rev().fold(0, push) })
    };
    let frame = match block {
        Block::SectionHeader(section) => Frame::Section {
            big_endian: section.big_endian(),
            system: option(&section.options, SECTION_SYSTEM).map(System::from),
        },
        Block::InterfaceDescription(described) => {
            let offset_seconds = number(&described.options, INTERFACE_OFFSET).unwrap_or(0) as i64;
            Frame::Interface(interface(&described, offset_seconds).ok_or(Fault::Damaged)?)
        }
        Block::EnhancedPacket(packet) => Frame::Packet(Captured {
            interface: packet.if_id,
            ticks: Some(u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low)),
            direction: number(&packet.options, PACKET_FLAGS).and_then(|flags| match flags & 0b11 {
                1 => Some(Direction::Received),
                2 => Some(Direction::Sent),
                _ => None,
            }),
            length: packet.origlen.max(packet.caplen),
            data: &packet.data[..packet.packet_data().len()],
            dropped: number(&packet.options, DROPPED_BEFORE_PACKET).unwrap_or(0),
        }),
        Block::SimplePacket(packet) => Frame::Packet(Captured {
            interface: 0,
            ticks: None,
            direction: None,
            length: packet.origlen,
            data: &packet.data[..packet.packet_data().len()],
            dropped: 0,
        }),
        Block::InterfaceStatistics(counts) => {
            let dropped = [DROPPED_BY_INTERFACE, DROPPED_BY_KERNEL].map(|code| number(&counts.options, code));
            let packets = dropped.into_iter().flatten().fold(0, u64::saturating_add);
            Frame::Dropped { interface: counts.if_id, packets }
        }
        Block::Unknown(_) if number_at_start(bytes, big_endian) == Some(OBSOLETE_PACKET_BLOCK) => {
            Frame::ObsoletePacket
        }
        _ => Frame::Other,
    };
    Ok((rest, frame))
}

fn option<'a>(options: &'a [PcapNGOption<'_>], code: u16) -> Option<&'a [u8]> {
    options.iter().find(|option| option.code.0 == code)?.as_bytes().ok()
}

fn number_at_start(bytes: &[u8], big_endian: bool) -> Option<u32> {
    bytes.first_chunk().copied().map(if big_endian { u32::from_be_bytes } else { u32::from_le_bytes })
}

fn interface(described: &InterfaceDescriptionBlock<'_>, offset_seconds: i64) -> Option<Interface> {
    let base: u64 = if described.if_tsresol & 0x80 == 0 { 10 } else { 2 };
    Some(Interface {
        name: described.if_name().and_then(Result::ok).map(|name| name.trim_end_matches('\0').into()),
        system: option(&described.options, INTERFACE_SYSTEM).map(System::from),
        link_type: described.linktype.0 as u16,
        per_second: base.checked_pow(u32::from(described.if_tsresol & 0x7f))?,
        offset_seconds,
    })
}
