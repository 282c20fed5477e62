//! Sizes past which a file is refused.

/// Events given to `perf record`, after wildcards are expanded.
pub const ATTRIBUTES: usize = 1 << 16;

/// One id per event and CPU or thread.
pub const EVENT_IDS: usize = 1 << 22;

/// One section of the header, such as the tracepoints' formats.
pub const SECTION_BYTES: u64 = 64 << 20;

/// Any part of the compressed data may unpack to [`EXPANSION_ALLOWANCE`] plus this many times its size.
/// Repeated copies of a stack (`--call-graph dwarf`) are what compresses best.
pub const EXPANSION: u64 = 4096;
pub const EXPANSION_ALLOWANCE: u64 = 32 << 20;

/// CPU numbers are below this. Linux itself stops at 8,192.
pub const CPUS: u32 = 1 << 16;

/// A kallsyms file.
pub const KALLSYMS_BYTES: u64 = 128 << 20;
