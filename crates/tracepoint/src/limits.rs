//! The most that is accepted of each thing. All lie far above what kernels produce.

/// A name: of a subsystem, a buffer, a clock or a compression method.
pub const NAME_BYTES: u64 = 4096;
/// One event's `format` text. The longest real ones have about 30 KiB.
pub const FORMAT_BYTES: u64 = 1 << 20;
/// Kinds of event in one file. An event's id has 16 bits.
pub const FORMATS: usize = 1 << 16;
/// A table of symbols, `trace_printk` formats or thread names.
pub const TABLE_BYTES: u64 = 128 << 20;
/// Levels of brackets and operators in a print format. Real ones reach about 20.
pub const NESTING: usize = 100;
/// Operators that one argument of a print format applies to fields.
pub const OPERATORS: usize = 1000;
/// Conversions in one print format or `trace_printk` format.
pub const CONVERSIONS: usize = 256;
/// The width or precision of a number or of padding. Larger ones are cut to this.
pub const WIDTH: usize = 256;
