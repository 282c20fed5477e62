//! A packet in one line.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};

use crate::fields::{direction_name, flag_letters};
use crate::headers::{Header, Headers, Ip, Transport};
use crate::link::{ARP, be16, be32};

const ACK: u8 = 0x10;

/// `interface` is its name, if the file has one.
pub(crate) fn write(headers: &Headers<'_>, interface: Option<&str>, out: &mut impl Write) -> io::Result<()> {
    for word in interface.into_iter().chain(headers.direction().map(direction_name)) {
        write!(out, "{word} ")?;
    }
    if let Some(vlan) = headers.link.as_ref().and_then(|link| link.vlan) {
        write!(out, "vlan {vlan} ")?;
    }
    let length = headers.stored.length;
    match (&headers.link, headers.ip, &headers.transport) {
        (_, Some(ip), Some(transport)) => write_transport(ip, transport, out),
        (_, Some(Ip { source, destination, protocol, is_fragment, .. }), None) => {
            let fragment = if is_fragment { " fragment" } else { "" };
            write!(out, "{source} > {destination}{fragment} protocol={protocol} wire_len={length}")
        }
        (Some(link), ..) => match arp(link.payload).filter(|_| link.ethertype == ARP) {
            Some((1, sender, target)) => write!(out, "ARP: {sender} asks for {target}"),
            Some((2, sender, target)) => write!(out, "ARP: {sender} answers {target}"),
            _ => write!(out, "ethertype={:#06x} wire_len={length}", link.ethertype),
        },
        (None, ..) => write!(out, "wire_len={length}"),
    }
}

fn write_transport(ip: Ip, transport: &Transport<'_>, out: &mut impl Write) -> io::Result<()> {
    let ends = |(from, to)| (SocketAddr::new(ip.source, from), SocketAddr::new(ip.destination, to));
    match transport.header {
        Header::Tcp(tcp) => {
            let (from, to) = ends(tcp.ports);
            write!(out, "{from} > {to} [{}] seq={}", flag_letters(tcp.flags), tcp.seq)?;
            if tcp.flags & ACK != 0 {
                write!(out, " ack={}", tcp.ack)?;
            }
            write!(out, " win={}", tcp.window)?;
        }
        Header::Udp { ports } => {
            let (from, to) = ends(ports);
            write!(out, "{from} > {to}")?;
        }
        Header::Icmp { kind, code, echo } => {
            write!(out, "{} > {} ", ip.source, ip.destination)?;
            match echo {
                Some((id, seq)) if matches!(kind, 8 | 128) => write!(out, "echo request id={id} seq={seq}")?,
                Some((id, seq)) => write!(out, "echo reply id={id} seq={seq}")?,
                None => write!(out, "type={kind} code={code}")?,
            }
        }
    }
    write!(out, " len={}", transport.payload_length)
}

/// The operation, the sender and the target, if it is about IPv4 over Ethernet.
fn arp(bytes: &[u8]) -> Option<(u16, Ipv4Addr, Ipv4Addr)> {
    bytes.get(2..6).filter(|sizes| sizes == b"\x08\0\x06\x04")?;
    Some((be16(bytes, 6)?, be32(bytes, 14)?.into(), be32(bytes, 24)?.into()))
}
