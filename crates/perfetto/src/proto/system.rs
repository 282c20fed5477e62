//! What a trace says of a machine: its clocks, kernel, processes and log.

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<Clock>,
    #[prost(uint32, optional, tag = "2")]
    pub primary_trace_clock: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Clock {
    #[prost(uint32, optional, tag = "1")]
    pub clock_id: Option<u32>,
    #[prost(uint64, optional, tag = "2")]
    pub timestamp: Option<u64>,
    /// Each stamp on this clock counts from the one before it in its sequence.
    #[prost(bool, optional, tag = "3")]
    pub is_incremental: Option<bool>,
    #[prost(uint64, optional, tag = "4")]
    pub unit_multiplier_ns: Option<u64>,
}

/// `BuiltinClock`.
pub mod clock_id {
    pub const REALTIME: u32 = 1;
    pub const REALTIME_COARSE: u32 = 2;
    pub const MONOTONIC: u32 = 3;
    pub const MONOTONIC_COARSE: u32 = 4;
    pub const MONOTONIC_RAW: u32 = 5;
    pub const BOOTTIME: u32 = 6;
    pub const TSC: u32 = 9;
    pub const PERF: u32 = 10;
    /// These mean something only within one sequence.
    pub const SEQUENCE_SCOPED: std::ops::Range<u32> = 64..128;
}

#[derive(Clone, PartialEq, Message)]
pub struct SystemInfo {
    #[prost(message, optional, tag = "1")]
    pub utsname: Option<Utsname>,
    #[prost(int32, optional, tag = "7")]
    pub timezone_off_mins: Option<i32>,
    #[prost(uint32, optional, tag = "8")]
    pub num_cpus: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "17")]
    pub machine_name: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Utsname {
    #[prost(bytes = "vec", optional, tag = "1")]
    pub sysname: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "3")]
    pub release: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "4")]
    pub machine: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ProcessTree {
    #[prost(message, repeated, tag = "1")]
    pub processes: Vec<Process>,
    #[prost(message, repeated, tag = "2")]
    pub threads: Vec<Thread>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Process {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
    #[prost(bytes = "vec", repeated, tag = "3")]
    pub cmdline: Vec<Vec<u8>>,
    /// Its id in each nested PID namespace, the innermost last.
    #[prost(int32, repeated, tag = "6")]
    pub nspid: Vec<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Thread {
    #[prost(int32, optional, tag = "1")]
    pub tid: Option<i32>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub name: Option<Vec<u8>>,
    #[prost(int32, optional, tag = "3")]
    pub tgid: Option<i32>,
    #[prost(int32, repeated, tag = "4")]
    pub nstid: Vec<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct AndroidLogPacket {
    #[prost(message, repeated, tag = "1")]
    pub events: Vec<LogEvent>,
}

#[derive(Clone, PartialEq, Message)]
pub struct LogEvent {
    #[prost(int32, optional, tag = "2")]
    pub pid: Option<i32>,
    #[prost(int32, optional, tag = "3")]
    pub tid: Option<i32>,
    /// On the wall clock.
    #[prost(uint64, optional, tag = "5")]
    pub timestamp: Option<u64>,
    #[prost(bytes = "vec", optional, tag = "6")]
    pub tag: Option<Vec<u8>>,
    #[prost(int32, optional, tag = "7")]
    pub prio: Option<i32>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub message: Option<Vec<u8>>,
}

impl LogEvent {
    pub const PRIO_INFO: i32 = 4;
}

#[derive(Clone, PartialEq, Message)]
pub struct TraceAttributes {
    #[prost(message, repeated, tag = "1")]
    pub attribute: Vec<Attribute>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(bytes = "vec", optional, tag = "1")]
    pub key: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "3")]
    pub string_value: Option<Vec<u8>>,
}

/// In the order that they were taken: the client's, the host's, and then the next one's.
#[derive(Clone, PartialEq, Message)]
pub struct RemoteClockSync {
    #[prost(message, repeated, tag = "1")]
    pub synced_clocks: Vec<SyncedClocks>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SyncedClocks {
    #[prost(message, optional, tag = "2")]
    pub client_clocks: Option<ClockSnapshot>,
    #[prost(message, optional, tag = "3")]
    pub host_clocks: Option<ClockSnapshot>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TraceStats {
    #[prost(message, repeated, tag = "1")]
    pub buffer_stats: Vec<BufferStats>,
}

#[derive(Clone, PartialEq, Message)]
pub struct BufferStats {
    #[prost(uint64, optional, tag = "3")]
    pub chunks_overwritten: Option<u64>,
    #[prost(uint64, optional, tag = "18")]
    pub chunks_discarded: Option<u64>,
}
