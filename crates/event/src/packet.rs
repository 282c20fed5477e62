//! What tells one captured packet from the others.

use std::net::IpAddr;

/// The headers of an IP packet in a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// Where the capture says so.
    pub direction: Option<Direction>,
    pub source: IpAddr,
    pub destination: IpAddr,
    /// Bytes on the wire, less the link's header.
    pub length: u32,
    /// IPv6's hop limit, too.
    pub ttl: u8,
    pub transport: Transport,
    /// What else must agree, where two captures both have it: TCP's timestamp option, or a digest of all of a
    /// datagram's payload, or of the TCP segment that it tunnels.
    pub detail: Option<u32>,
    /// A digest of what tells a TCP segment from another with its numbers, as it does duplicate acknowledgements: the IP
    /// id, the window and the latest range that is acknowledged selectively. A middlebox can change it. For a datagram it
    /// is the IP id, or 0.
    pub variant: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Sent,
    Received,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Tcp(Segment),
    /// UDP or ICMP. `digest` is of what translating its addresses and ports leaves unchanged.
    Datagram {
        digest: u64,
    },
}

/// What identifies a TCP segment at both of its ends. Addresses are left out, since they are often translated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment {
    pub seq: u32,
    pub ack: u32,
    /// As on the wire: FIN is 1, SYN 2, RST 4, PSH 8 and ACK 16.
    pub flags: u8,
    /// The source's and the destination's.
    pub ports: Option<(u16, u16)>,
    /// Bytes of payload. Offloading can split or join segments between the two ends.
    pub length: Option<u32>,
}
