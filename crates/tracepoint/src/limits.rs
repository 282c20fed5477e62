//! The most that is accepted of each thing. All lie far above what kernels produce.

/// A name: of a subsystem, a buffer, a clock or a compression method.
pub const NAME_BYTES: u64 = 4096;
/// One event's `format` text. The longest real ones have about 30 KiB.
pub const FORMAT_BYTES: u64 = 1 << 20;
/// Kinds of event in one file. An event's id has 16 bits.
pub const FORMATS: usize = 1 << 16;
/// The texts of all formats together, each with its subsystem's name. A kernel has about 2 MiB.
pub const ALL_FORMAT_BYTES: usize = 32 << 20;
/// The fields of all formats together. A kernel has about 20,000.
pub const ALL_FIELDS: usize = 1 << 18;
/// A table of symbols, `trace_printk` formats or thread names.
pub const TABLE_BYTES: u64 = 64 << 20;
/// Entries that are used of a table of symbols or of thread names. A kernel has about 200,000 symbols.
pub const TABLE_ENTRIES: usize = 1 << 20;
/// Entries that are used of the `trace_printk` formats. A kernel has a few hundred.
pub const STRINGS: usize = 1 << 17;
/// A line of the thread names. A name has 15 bytes at most.
pub const THREAD_LINE_BYTES: usize = 64;
/// Fields that are used of one kind of event. Real ones have at most about 100.
pub const FIELDS: usize = 512;
/// Levels of brackets and operators in a print format. Real ones reach about 20.
pub const NESTING: usize = 100;
/// Operators that one argument of a print format applies to fields.
pub const OPERATORS: usize = 1000;
/// Conversions in one print format or `trace_printk` format.
pub const CONVERSIONS: usize = 256;
/// The width or precision of a number or of padding. Larger ones are cut to this.
pub const WIDTH: usize = 256;
