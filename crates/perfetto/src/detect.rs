//! Recognises a Perfetto trace from its first bytes.

use crate::limits;
use crate::packet::{PACKET_KEY, Packet, data};
use crate::wire::{self, Wire, take_number};

/// Whether a file that starts with `head` is a Perfetto trace. There is no magic number, so the first packet is parsed.
pub fn recognises(head: &[u8]) -> bool {
    use data::*;
    let Some(mut rest) = head.strip_prefix(&[PACKET_KEY]) else { return false };
    let Some(length) = take_number(&mut rest).and_then(|length| usize::try_from(length).ok()) else {
        return false;
    };
    let is_binary = head.iter().take(256).any(|&byte| byte < b'\t');
    let usual = [
        FTRACE_EVENTS,
        PROCESS_TREE,
        CLOCK_SNAPSHOT,
        TRACK_EVENT,
        TRACE_CONFIG,
        SYNCHRONIZATION_MARKER,
        SYSTEM_INFO,
        DEFLATED_PACKETS,
        TRACK_DESCRIPTOR,
        TRACE_ATTRIBUTES,
        ZSTD_PACKETS,
    ];
    let Some((first, after)) = rest.split_at_checked(length) else {
        // The fields before a long packet's data are numbers.
        while let Some(key) = take_number(&mut rest) {
            let (value, is_data) =
                (take_number(&mut rest), usual.iter().any(|&it| u64::from(it) << 3 | 2 == key));
            if key & 7 != 0 {
                return is_binary
                    && is_data
                    && length <= limits::PACKET_BYTES
                    && value.is_some_and(|it| length.abs_diff(it as usize) < 64);
            }
        }
        return false;
    };
    let is_typical = |(number, value)| match value {
        Wire::Number(_) => number == 10,
        Wire::Bytes(_) => usual.contains(&number) && number > PROCESS_TREE,
    };
    let is_bundle = matches!(
        Packet::parse(first).map(|it| it.data),
        Ok(Some((FTRACE_EVENTS | PROCESS_TREE, [0x08 | 0x0a | 0x12, _, ..])))
    );
    is_binary
        && after.first().is_none_or(|&key| key == PACKET_KEY)
        && Packet::parse(first).is_ok()
        && (is_bundle || wire::fields(first).flatten().any(is_typical))
}
