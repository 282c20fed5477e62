//! The most that is accepted of each thing. All lie far above what kernels produce.

/// A name: of a subsystem, a buffer, a clock or a compression method.
pub const NAME_BYTES: u64 = 4096;
/// One event's `format` text. The longest real ones have about 30 KiB.
pub const FORMAT_BYTES: u64 = 1 << 20;
/// Kinds of event in one file. An event's id has 16 bits.
pub const FORMATS: usize = 1 << 16;
/// A table of symbols, `trace_printk` formats or thread names.
pub const TABLE_BYTES: u64 = 128 << 20;
