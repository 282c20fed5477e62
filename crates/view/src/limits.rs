//! What the viewer refuses. Each lies far above what its page asks for.

/// Rows of the table are numbered in 32 bits.
pub const MOST_EVENTS: u64 = u32::MAX as u64;
/// In one answer.
pub const MOST_COLUMNS: u32 = 1 << 15;
pub const MOST_TRACKS: usize = 1 << 10;
pub const MOST_ROWS: usize = 1 << 10;
/// In bytes. Browsers send every cookie that any program on `localhost` has set.
pub const LONGEST_HEAD: u64 = 64 << 10;
pub const LONGEST_BODY: usize = 1 << 20;
pub const MOST_CONNECTIONS: usize = 256;
