//! Sizes past which a clock log is refused.

/// About ten days at the default rate. Every reading is kept in memory.
pub const FILE_BYTES: u64 = 1 << 30;

pub const LINE_BYTES: u64 = 4096;
