//! The TCP segments in LTTng's events.

use syncline_event::{Segment, Value};

/// From the `network_header` of LTTng's packet events. `None` if it is not TCP.
pub(crate) fn from_headers(network_header: &Value<'_>) -> Option<Segment> {
    let ip = holder(network_header, "transport_header")?;
    let tcp = holder(ip.member("transport_header")?, "ack_seq")?;
    let number = |header: &Value<'_>, name| header.member(name)?.as_integer().map(|value| value as u32);
    let after_ip = number(ip, "payload_len")
        .or_else(|| number(ip, "tot_len")?.checked_sub(number(ip, "ihl")?.checked_mul(4)?));
    let port = |name| number(tcp, name).map(|port| port as u16);
    Some(Segment {
        seq: number(tcp, "seq")?,
        ack: number(tcp, "ack_seq")?,
        flags: number(tcp, "flags")? as u8,
        ports: port("source_port").zip(port("dest_port")),
        length: after_ip.and_then(|bytes| bytes.checked_sub(number(tcp, "data_offset")?.checked_mul(4)?)),
    })
}

/// From `inet_sock_local_in` and `_out`, which keep the flags in the high byte with FIN on top.
pub(crate) fn from_socket(seq: i64, ack: i64, flags: i64) -> Segment {
    let flags = ((flags >> 8) as u8).reverse_bits();
    Segment { seq: seq as u32, ack: ack as u32, flags, ports: None, length: None }
}

/// The structure that has this member, looking through the variants that wrap it.
fn holder<'v, 'a>(value: &'v Value<'a>, member: &str) -> Option<&'v Value<'a>> {
    match value {
        _ if value.member(member).is_some() => Some(value),
        Value::Struct(members) if members.len() == 1 => holder(&members[0].1, member),
        _ => None,
    }
}
