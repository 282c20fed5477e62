//! Identifies a packet by the parts that NAT does not change, so that it can be found in another capture.

use std::hash::{DefaultHasher, Hash, Hasher};

use syncline_event::{Packet, Segment, Transport};

use crate::headers::{Header, Headers};

/// This much of a datagram's payload fits in a snap length of 96, with any link header and with IPv6.
const ALWAYS_CAPTURED: usize = 24;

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
        Header::Udp { .. } => datagram(None),
        // NAT rewrites a ping's id, as it does a port.
        Header::Icmp { kind, code, echo } => datagram(Some((kind, code, echo.map(|(_, sequence)| sequence)))),
    };
    let variant = match header {
        Header::Tcp(tcp) => digest((ip.id, tcp.window, tcp.selective_acknowledgement())) as u16,
        _ => 0,
    };
    Some(Packet {
        direction: headers.direction(),
        source: ip.source,
        destination: ip.destination,
        length: headers.network_length(),
        transport,
        detail,
        variant,
    })
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
