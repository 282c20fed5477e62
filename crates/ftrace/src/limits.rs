//! The most that is accepted of each thing. All lie far above what real recordings hold.

/// CPUs of one machine. Linux allows 8,192.
pub const CPUS: u64 = 1 << 14;
/// Buffer instances in one file.
pub const BUFFERS: usize = 256;
/// An instance's name, which is a folder's.
pub const BUFFER_NAME_BYTES: usize = 255;
/// CPUs that have events, added up over the instances.
pub const STREAMS: usize = 1 << 16;
/// Clocks, and earlier boots, among the buffers of one file. ftrace has ten clocks.
pub const CLOCKS: usize = 16;
/// The size of a ring buffer page, or sub-buffer. The kernel allows no larger.
pub const PAGE_BYTES: std::ops::RangeInclusive<u64> = 64..=1 << 20;
/// A chunk of CPU data once decompressed. trace-cmd writes ten pages to a chunk.
pub const CHUNK_BYTES: u64 = 16 << 20;
/// A section of event formats, and all options together.
pub const SECTION_BYTES: u64 = 32 << 20;
/// How many times larger than the file its CPU data may be once decompressed, beyond
/// [`FREE_EXPANSION_BYTES`]. Real data expands about 10 times, but a large page that is nearly empty
/// far more. trace-cmd pads each CPU's data to a page, which makes up for that.
pub const EXPANSION: u64 = 1000;
pub const FREE_EXPANSION_BYTES: u64 = 16 << 20;

/// A line of text. The kernel prints at most two pages to a line.
pub const LINE_BYTES: usize = 1 << 20;
/// Names of events in one text.
pub const TEXT_KINDS: usize = 1 << 14;
/// Names of fields in one kind of event in a text. Further ones stay in the event's text.
pub const TEXT_FIELDS: usize = 128;
/// Android's clock markers in one text. Further ones are only events.
pub const CLOCK_MARKERS: usize = 1024;
