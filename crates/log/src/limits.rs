//! The limits on a log, each above what real ones hold.

/// One line, or one entry of a journal.
pub const UNIT_BYTES: usize = 16 << 20;
/// A record with all of its continuation lines.
pub const RECORD_BYTES: u64 = 64 << 20;
/// How far into a file its first stamp may be.
pub const PREAMBLE_BYTES: u64 = 4 << 20;
/// How far into a line of text its stamp may be.
pub const STAMP_COLUMN_BYTES: usize = 256;
/// Distinct keys of structured records that become fields.
pub const KEYS: usize = 1024;
/// Pairs of clock readings kept from a journal.
pub const READINGS: usize = 1 << 16;
/// The kernel's `PID_MAX_LIMIT`. A larger number is not a Linux thread.
pub const TID: u32 = 1 << 22;
