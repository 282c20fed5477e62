//! A run of decoded events, whose buffers are reused from one read to the next.

use std::ops::Range;

use syncline_clock::Stamp;

/// An index into [`About::kinds`](crate::About::kinds).
pub type KindId = u32;

/// A Linux thread id. 0 is the idle task.
pub type Tid = i32;

/// What is known of an event without decoding its fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// `None` in a format with no clock.
    pub stamp: Option<Stamp>,
    pub kind: KindId,
    pub cpu: Option<u32>,
    /// The thread that the file names, which for user space may be in a PID namespace.
    pub tid: Option<Tid>,
    /// Where in [`Block::bytes`] the reader finds the fields again. Only the reader interprets it.
    pub payload: Range<u32>,
}

/// Events that the tracer dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// `None` if it could have been on any CPU.
    pub cpu: Option<u32>,
    /// They were not earlier than this. `None`: than the previous event of that CPU, in whatever block.
    pub after: Option<Stamp>,
    /// They were not later than this. `None`: than the next event of that CPU.
    pub before: Option<Stamp>,
    /// How many of the block's records precede the notice.
    pub position: usize,
    pub count: Option<u64>,
}

/// Events in the order that the file stores them, which need not be the order of their stamps.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Blocks of one stream (a CPU's ring buffer, a CTF stream, a whole perf file or log) share this number.
    pub stream: u32,
    pub records: Vec<Record>,
    pub losses: Vec<Loss>,
    pub bytes: Vec<u8>,
    /// How many events the tracer counted in the stream, on its last block. The file may hold fewer.
    pub stream_total: Option<u64>,
    /// In a stream with such a count, where events can be missing with no mark: how many of the block's
    /// records precede each page.
    pub page_starts: Vec<usize>,
}

impl Block {
    /// Large enough to be worth a thread's while, and small enough for 256 CPUs to have one open each.
    pub const TYPICAL_BYTES: usize = 64 << 10;

    /// Empties the block and keeps its memory.
    pub fn reset(&mut self, stream: u32) {
        self.stream = stream;
        self.records.clear();
        self.losses.clear();
        self.bytes.clear();
        self.stream_total = None;
        self.page_starts.clear();
    }

    #[inline]
    pub fn event(&self, index: usize) -> Event<'_> {
        Event { record: &self.records[index], bytes: &self.bytes }
    }

    #[inline]
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event<'_>> {
        self.records.iter().map(|record| Event { record, bytes: &self.bytes })
    }
}

/// One event, borrowed from its block.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub record: &'a Record,
    /// The whole block's bytes, since an event can share context with its packet.
    pub bytes: &'a [u8],
}

impl<'a> Event<'a> {
    #[inline]
    pub fn payload(self) -> &'a [u8] {
        let Range { start, end } = self.record.payload;
        self.bytes.get(start as usize..end as usize).unwrap_or_default()
    }
}
