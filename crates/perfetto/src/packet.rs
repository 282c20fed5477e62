//! A packet, before its messages are decoded.

use syncline_event::Tid;

use crate::fault::Result;
use crate::proto::TracePacket;
use crate::wire::{self, Wire};

/// What every packet starts with: the key of field 1.
pub const PACKET_KEY: u8 = b'\n';

/// The fields of `TracePacket` that can be its data.
pub mod data {
    pub const FTRACE_EVENTS: u32 = 1;
    pub const PROCESS_TREE: u32 = 2;
    pub const CLOCK_SNAPSHOT: u32 = 6;
    pub const TRACK_EVENT: u32 = 11;
    pub const TRACE_CONFIG: u32 = 33;
    pub const FTRACE_STATS: u32 = 34;
    pub const TRACE_STATS: u32 = 35;
    pub const SYNCHRONIZATION_MARKER: u32 = 36;
    pub const ANDROID_LOG: u32 = 39;
    pub const THREAD_DESCRIPTOR: u32 = 44;
    pub const SYSTEM_INFO: u32 = 45;
    pub const DEFLATED_PACKETS: u32 = 50;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const REMOTE_CLOCK_SYNC: u32 = 107;
    pub const TRACE_ATTRIBUTES: u32 = 126;
    pub const ZSTD_PACKETS: u32 = 133;

    /// The name of a kind of data that we do not read, if users might want to know that it was skipped.
    pub fn unread(number: u32) -> Option<&'static str> {
        Some(match number {
            7 | 9 => "system and process counters",
            37 | 54 | 66 | 135 => "profile samples",
            ANDROID_LOG | 132 => "log records",
            52 | 53 => "GPU events",
            76 => "frame timelines",
            95 | 117 => "scheduling from a kernel other than Linux",
            _ => return None,
        })
    }
}

/// A `TracePacket`.
#[derive(Default)]
pub struct Packet<'a> {
    pub timestamp: Option<u64>,
    pub clock: Option<u32>,
    pub sequence: u32,
    pub machine: u32,
    /// `trusted_pid`.
    pub producer: Option<Tid>,
    pub flags: u32,
    pub follows_a_drop: bool,
    pub interned: Option<&'a [u8]>,
    pub defaults: Option<&'a [u8]>,
    pub data: Option<(u32, &'a [u8])>,
}

impl<'a> Packet<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut packet = Self::default();
        for field in wire::fields(bytes) {
            match field? {
                (8, Wire::Number(timestamp)) => packet.timestamp = Some(timestamp),
                (10, Wire::Number(id)) => packet.sequence = id as u32,
                (12, Wire::Bytes(interned)) => packet.interned = Some(interned),
                (13, Wire::Number(flags)) => packet.flags |= flags as u32,
                (41, Wire::Number(1..)) => packet.flags |= TracePacket::STATE_CLEARED,
                (42, Wire::Number(reasons)) => packet.follows_a_drop = reasons != 0,
                (58, Wire::Number(id @ 1..)) => packet.clock = Some(id as u32),
                (59, Wire::Bytes(defaults)) => packet.defaults = Some(defaults),
                (79, Wire::Number(pid @ 1..)) => packet.producer = Some(pid as Tid),
                (98, Wire::Number(id)) => packet.machine = id as u32,
                (number, Wire::Bytes(data)) => packet.data = Some((number, data)),
                _ => {}
            }
        }
        Ok(packet)
    }
}
