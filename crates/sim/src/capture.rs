//! Packet captures, written as tcpdump and Wireshark write them.

use std::net::{IpAddr, SocketAddr};

use crate::{SECOND, US};

/// A packet, and when one machine's clock saw it.
#[derive(Clone, Debug)]
pub struct Frame {
    pub stamp: i64,
    pub is_sent: bool,
    pub source: SocketAddr,
    pub destination: SocketAddr,
    /// IPv6 has none.
    pub ip_id: u16,
    pub protocol: Protocol,
    pub payload: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    Tcp {
        seq: u32,
        ack: u32,
        flags: u8,
        tsval: Option<u32>,
    },
    Udp,
    /// ICMP's echo, whose id is the source's port.
    Ping {
        is_reply: bool,
        seq: u16,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkType {
    Ethernet,
    Vlan,
    Cooked,
    CookedV2,
    RawIp,
}

#[derive(Clone, Copy, Debug)]
pub struct CaptureStyle {
    pub link: LinkType,
    pub snap_length: usize,
    pub has_nanoseconds: bool,
    pub is_big_endian: bool,
    pub is_pcapng: bool,
}

impl CaptureStyle {
    /// That of `tcpdump -s 96`.
    pub const TCPDUMP: Self = Self {
        link: LinkType::Ethernet,
        snap_length: 96,
        has_nanoseconds: false,
        is_big_endian: false,
        is_pcapng: false,
    };
    pub const LINKS: [LinkType; 5] =
        [LinkType::Ethernet, LinkType::Vlan, LinkType::Cooked, LinkType::CookedV2, LinkType::RawIp];

    /// The file, with `frames` in the order given.
    pub fn write(self, frames: &[Frame]) -> Vec<u8> {
        let link_type = match self.link {
            LinkType::Ethernet | LinkType::Vlan => 1,
            LinkType::Cooked => 113,
            LinkType::CookedV2 => 276,
            LinkType::RawIp => 101,
        };
        let (snap, unit) = (self.snap_length as u32, if self.has_nanoseconds { 1 } else { US });
        let mut file = if self.is_pcapng {
            let section = [self.words(&[0x1a2b_3c4d]), self.halves(&[1, 0]), vec![0xff; 8]].concat();
            let resolution =
                [self.halves(&[9, 1]), vec![if self.has_nanoseconds { 9 } else { 6 }, 0, 0, 0]].concat();
            let interface =
                [self.halves(&[link_type, 0]), self.words(&[snap]), resolution, vec![0; 4]].concat();
            [self.block(0x0a0d_0d0a, &section), self.block(1, &interface)].concat()
        } else {
            let magic = if self.has_nanoseconds { 0xa1b2_3c4d } else { 0xa1b2_c3d4 };
            [self.words(&[magic]), self.halves(&[2, 4]), self.words(&[0, 0, snap, link_type.into()])].concat()
        };
        for frame in frames {
            let wire = [frame.link_header(self.link), frame.ip_packet()].concat();
            let (kept, ticks) = (&wire[..wire.len().min(self.snap_length)], frame.stamp / unit);
            let lengths = self.words(&[kept.len() as u32, wire.len() as u32]);
            file.extend(if self.is_pcapng {
                self.block(
                    6,
                    &[&self.words(&[0, (ticks >> 32) as u32, ticks as u32]), &lengths, kept].concat(),
                )
            } else {
                let time = [frame.stamp / SECOND, frame.stamp % SECOND / unit].map(|part| part as u32);
                [&self.words(&time), &lengths, kept].concat()
            });
        }
        file
    }

    fn words(self, words: &[u32]) -> Vec<u8> {
        words
            .iter()
            .copied()
            .flat_map(if self.is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes })
            .collect()
    }

    fn halves(self, halves: &[u16]) -> Vec<u8> {
        halves
            .iter()
            .copied()
            .flat_map(if self.is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
            .collect()
    }

    fn block(self, kind: u32, body: &[u8]) -> Vec<u8> {
        let padding = &[0; 3][..body.len().next_multiple_of(4) - body.len()];
        let length = (body.len() + padding.len() + 12) as u32;
        [&self.words(&[kind, length]), body, padding, &self.words(&[length])].concat()
    }
}

fn network_order(halves: &[u16]) -> Vec<u8> {
    halves.iter().copied().flat_map(u16::to_be_bytes).collect()
}

impl Frame {
    fn link_header(&self, link: LinkType) -> Vec<u8> {
        let (ethertype, way) =
            (if self.source.is_ipv4() { 0x0800 } else { 0x86dd }, 4 * u16::from(self.is_sent));
        network_order(&match link {
            LinkType::Ethernet => vec![2, 0, 1, 2, 0, 2, ethertype],
            LinkType::Vlan => vec![2, 0, 1, 2, 0, 2, 0x8100, 42, ethertype],
            LinkType::Cooked => vec![way, 1, 6, 2, 0, 1, 0, ethertype],
            LinkType::CookedV2 => vec![ethertype, 0, 0, 2, 1, way << 8 | 6, 2, 0, 1, 0],
            LinkType::RawIp => Vec::new(),
        })
    }

    /// Its checksums are left at zero, as where the adapter fills them in.
    pub fn ip_packet(&self) -> Vec<u8> {
        let (from, to, is_v4) = (self.source.port(), self.destination.port(), self.source.is_ipv4());
        let split = |word: u32| [(word >> 16) as u16, word as u16];
        let (protocol, header) = match self.protocol {
            Protocol::Tcp { seq, ack, flags, tsval } => {
                let option =
                    tsval.map_or(Vec::new(), |tsval| [[0x0101, 0x080a], split(tsval), [0, 0]].concat());
                let size = (5 + option.len() as u16 / 2) << 12;
                (
                    6,
                    [
                        &[from, to][..],
                        &split(seq),
                        &split(ack),
                        &[size | u16::from(flags), 502, 0, 0],
                        &option,
                    ]
                    .concat(),
                )
            }
            Protocol::Udp => (17, vec![from, to, 8 + self.payload.len() as u16, 0]),
            Protocol::Ping { is_reply, seq } => {
                let kind = if is_v4 { [8, 0] } else { [128, 129] }[usize::from(is_reply)];
                (if is_v4 { 1 } else { 58 }, vec![kind << 8, 0, from, seq])
            }
        };
        let length = (2 * header.len() + self.payload.len()) as u16;
        let ip = match is_v4 {
            true => network_order(&[0x4500, 20 + length, self.ip_id, 0x4000, 64 << 8 | protocol, 0]),
            false => network_order(&[0x6000, 0, length, protocol << 8 | 64]),
        };
        let octets = |address: SocketAddr| match address.ip() {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        [ip, octets(self.source), octets(self.destination), network_order(&header), self.payload.clone()]
            .concat()
    }
}
