//! Sizes past which a trace is refused.

/// One packet, and what one compressed packet unpacks to.
pub const PACKET_BYTES: usize = 32 << 20;

/// One process list, snapshot or table of interned names, or one bundle's compact events.
pub const MESSAGE_BYTES: usize = 4 << 20;

/// One event, with its interned texts.
pub const EVENT_BYTES: usize = 1 << 20;

/// Events of one bundle that are not compact. Perfetto writes a few thousand at most.
pub const BUNDLE_EVENTS: usize = 1 << 20;

/// A trace may unpack and decode to [`EXPANSION_ALLOWANCE`] plus this many times its size.
pub const EXPANSION: u64 = 1000;
pub const EXPANSION_ALLOWANCE: u64 = 64 << 20;

/// Memory for the names, tracks, threads, sequences and snapshots that are needed at one time.
pub const TABLE_BYTES: usize = 128 << 20;

/// One for each machine and clock, for the kernel and for programs.
pub const SOURCES: usize = 256;

/// CPU numbers are below this, as they are in Linux.
pub const CPUS: u32 = 8192;

/// Kinds of kernel event in one source.
pub const KINDS: usize = 8192;

/// Fields of one kind. A track event's further arguments are left out, with a notice.
pub const FIELDS: usize = 1024;
