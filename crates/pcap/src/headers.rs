//! A packet's headers, as far as they were captured.

use std::net::IpAddr;

use etherparse::{IpNumber, LaxIpSlice, TcpOptionElement, TcpOptionsIterator};
use syncline_event::Direction;

use crate::link::{IPV4, IPV6, Layout, Link, be16, be32};

const TCP_HEADER: usize = 20;
/// UDP's header, and ICMP's with the four bytes that depend on its type.
const DATAGRAM_HEADER: usize = 8;

/// A packet as its file holds it.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    /// Its index among all of the file's interfaces.
    pub interface: u32,
    pub direction: Option<Direction>,
    /// On the wire.
    pub length: u32,
    pub data: &'a [u8],
}

pub(crate) struct Headers<'a> {
    pub stored: Stored<'a>,
    pub link: Option<Link<'a>>,
    pub ip: Option<Ip>,
    pub transport: Option<Transport<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Ip {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub ttl: u8,
    /// IPv4's only.
    pub id: Option<u16>,
    pub protocol: u8,
    pub is_fragment: bool,
}

pub(crate) struct Transport<'a> {
    pub header: Header<'a>,
    /// On the wire.
    pub payload_length: u32,
    pub payload: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) enum Header<'a> {
    Tcp(Tcp<'a>),
    Udp {
        ports: (u16, u16),
    },
    /// `echo` has the id and the sequence number of a ping or its reply.
    Icmp {
        kind: u8,
        code: u8,
        echo: Option<(u16, u16)>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Tcp<'a> {
    pub ports: (u16, u16),
    pub seq: u32,
    pub ack: u32,
    pub flags: u8,
    pub window: u16,
    options: &'a [u8],
}

impl<'a> Headers<'a> {
    pub fn parse(layout: Option<Layout>, stored: Stored<'a>) -> Self {
        let link = layout.and_then(|layout| Link::parse(layout, stored.data));
        let mut headers = Self { stored, link, ip: None, transport: None };
        let network = headers.link.as_ref().filter(|link| [IPV4, IPV6].contains(&link.ethertype));
        let Some((Ok((slice, _)), bytes)) =
            network.map(|link| (LaxIpSlice::from_slice(link.payload), link.payload))
        else {
            return headers;
        };
        let (ttl, id, stated) = match &slice {
            LaxIpSlice::Ipv4(ip) => {
                (ip.header().ttl(), Some(ip.header().identification()), u32::from(ip.header().total_len()))
            }
            LaxIpSlice::Ipv6(ip) => {
                let length = u32::from(ip.header().payload_length());
                (ip.header().hop_limit(), None, if length == 0 { 0 } else { length + 40 })
            }
        };
        let payload = slice.payload();
        // With segmentation offload, a segment that the adapter has not yet split can have a length of 0.
        let length = if stated == 0 { headers.network_length() } else { stated };
        let before = bytes.element_offset(payload.payload.first().unwrap_or(&0)).unwrap_or(bytes.len());
        headers.transport = (!payload.fragmented)
            .then(|| transport(payload.ip_number, payload.payload, length.saturating_sub(before as u32)))
            .flatten();
        let (source, destination) = (slice.source_addr(), slice.destination_addr());
        let (protocol, is_fragment) = (payload.ip_number.0, payload.fragmented);
        Self { ip: Some(Ip { source, destination, ttl, id, protocol, is_fragment }), ..headers }
    }

    /// Bytes on the wire, less the link's header.
    pub fn network_length(&self) -> u32 {
        let header = self.link.as_ref().map_or(0, |link| self.stored.data.len() - link.payload.len());
        self.stored.length.saturating_sub(header as u32)
    }

    pub fn direction(&self) -> Option<Direction> {
        self.stored.direction.or(self.link.as_ref()?.direction)
    }

    pub fn header(&self) -> Option<Header<'a>> {
        Some(self.transport.as_ref()?.header)
    }

    pub fn ports(&self) -> Option<(u16, u16)> {
        match self.header()? {
            Header::Tcp(Tcp { ports, .. }) | Header::Udp { ports } => Some(ports),
            Header::Icmp { .. } => None,
        }
    }
}

/// `bytes` is what was captured of `length`. A short snap length often ends within TCP's options.
fn transport(protocol: IpNumber, bytes: &[u8], length: u32) -> Option<Transport<'_>> {
    let ports = be16(bytes, 0).zip(be16(bytes, 2))?;
    let (header, size) = match protocol {
        IpNumber::TCP => {
            let size = usize::from(bytes.get(12)? >> 4) * 4;
            let options = bytes.get(TCP_HEADER..size.min(bytes.len())).unwrap_or_default();
            let (seq, ack, window) = (be32(bytes, 4)?, be32(bytes, 8)?, be16(bytes, 14)?);
            (Header::Tcp(Tcp { ports, seq, ack, flags: bytes[13], window, options }), size.max(TCP_HEADER))
        }
        IpNumber::UDP => (Header::Udp { ports }, DATAGRAM_HEADER),
        IpNumber::ICMP | IpNumber::IPV6_ICMP => {
            let echoes = if protocol == IpNumber::ICMP { [8, 0] } else { [128, 129] };
            let echo = be16(bytes, 4).zip(be16(bytes, 6)).filter(|_| echoes.contains(&bytes[0]));
            (Header::Icmp { kind: bytes[0], code: bytes[1], echo }, DATAGRAM_HEADER)
        }
        _ => return None,
    };
    let payload = bytes.get(size..).unwrap_or_default();
    Some(Transport { header, payload_length: length.saturating_sub(size as u32), payload })
}

impl Tcp<'_> {
    /// The sender's own value in the timestamp option.
    pub fn tsval(&self) -> Option<u32> {
        self.options().find_map(|option| match option {
            TcpOptionElement::Timestamp(value, _) => Some(value),
            _ => None,
        })
    }

    /// The first range in its SACK option, which is the one that was received last.
    pub fn selective_acknowledgement(&self) -> Option<(u32, u32)> {
        self.options().find_map(|option| match option {
            TcpOptionElement::SelectiveAcknowledgement(first, _) => Some(first),
            _ => None,
        })
    }

    fn options(&self) -> impl Iterator<Item = TcpOptionElement> {
        TcpOptionsIterator::from_slice(self.options).map_while(Result::ok)
    }
}
