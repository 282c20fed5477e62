//! Identifies a packet by the parts that NAT does not change, so that it can be found in another capture.

use std::hash::{DefaultHasher, Hash, Hasher};

use syncline_event::{Packet, Segment, Transport};

use crate::headers::{Header, Headers, Stored};
use crate::link::Layout;

/// This much of a datagram's payload fits in a snap length of 96, with any link header and with IPv6.
const ALWAYS_CAPTURED: usize = 24;
/// The UDP ports of VXLAN, which are IANA's and Linux's default, and that of Geneve.
const VXLAN: [u16; 2] = [4789, 8472];
const GENEVE: u16 = 6081;
/// In bytes: the header of either, without Geneve's options.
const TUNNEL_HEADER: usize = 8;

pub(crate) fn packet(headers: &Headers<'_>) -> Option<Packet> {
    let (ip, transport) = headers.ip.zip(headers.transport.as_ref())?;
    let (header, length, payload) = (transport.header, transport.payload_length, transport.payload);
    let datagram = |icmp: Option<(u8, u8, Option<u16>)>| {
        let start = &payload[..payload.len().min(ALWAYS_CAPTURED)];
        let whole = (payload.len() == length as usize).then(|| digest(payload) as u32);
        (Transport::Datagram { digest: digest((icmp, ip.id, length, start)) }, whole)
    };
    let (transport, detail) = match header {
        Header::Tcp(tcp) => {
            let (seq, ack, flags, ports) = (tcp.seq, tcp.ack, tcp.flags, Some(tcp.ports));
            (Transport::Tcp(Segment { seq, ack, flags, ports, length: Some(length) }), tcp.tsval())
        }
        Header::Udp { ports: (_, port) } => {
            let (transport, whole) = datagram(None);
            (transport, tunnelled_segment(port, payload).or(whole))
        }
        // NAT rewrites a ping's id, as it does a port.
        Header::Icmp { kind, code, echo } => datagram(Some((kind, code, echo.map(|(_, sequence)| sequence)))),
    };
    let variant = match header {
        Header::Tcp(tcp) => digest((ip.id, tcp.window, tcp.selective_acknowledgement())) as u16,
        _ => ip.id.unwrap_or(0),
    };
    Some(Packet {
        direction: headers.direction(),
        source: ip.source,
        destination: ip.destination,
        length: headers.network_length(),
        transport,
        detail,
        variant,
        ttl: ip.ttl,
    })
}

/// A digest of the TCP segment that a datagram to `port` carries. The start of its `payload` is then the same each time.
fn tunnelled_segment(port: u16, payload: &[u8]) -> Option<u32> {
    let options = match port {
        GENEVE => usize::from(payload.first()? & 0x3f) * 4,
        _ if VXLAN.contains(&port) => 0,
        _ => return None,
    };
    let data = payload.get(TUNNEL_HEADER + options..)?;
    let stored = Stored { interface: 0, direction: None, length: data.len() as u32, data };
    let inner = Headers::parse(Some(Layout::Ethernet), stored);
    let Header::Tcp(tcp) = inner.header()? else { return None };
    Some(digest((inner.ip?.id, tcp.seq, tcp.ack)) as u32)
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
