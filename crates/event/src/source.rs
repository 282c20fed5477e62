//! The interface of a reader.

use std::any::Any;
use std::borrow::Cow;
use std::path::PathBuf;

use syncline_clock::{Interval, Stamp};

use crate::{
    About, Block, Event, EventKind, FixedInteger, IrqContext, KindId, Packet, ReadError, SpanEdge, Tid, Value,
};

/// Events that were stamped by one clock, in blocks that can be read again, in any order and in parallel.
///
/// The blocks of one stream are numbered consecutively, in the order that they were written. A block
/// holds about [`Block::TYPICAL_BYTES`] of data, since a merge keeps one open per stream.
pub trait Source: Any + Send + Sync {
    fn about(&self) -> &About;

    fn block_count(&self) -> usize;

    /// Replaces what `block` holds with the events of block `index`.
    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError>;

    /// The field at `index` of the kind's [`fields`](EventKind::fields); null if this event lacks it.
    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a>;

    /// [`field`](Self::field) as 64 bits: unsigned values wrap. Alignment calls this for most events.
    fn integer(&self, event: Event<'_>, index: usize) -> Option<i64> {
        self.field(event, index).as_integer()
    }

    /// Set if [`integer`](Self::integer) can be read straight from the [`payload`](Event::payload) of such events.
    fn fixed_integer(&self, _kind: KindId, _index: usize) -> Option<FixedInteger> {
        None
    }

    /// Calls `visit` with each field that the event has, in order.
    fn visit_fields<'a>(&'a self, event: Event<'a>, visit: &mut dyn FnMut(&'a str, Value<'a>)) {
        for (index, name) in self.kind(event).fields.iter().enumerate() {
            match self.field(event, index) {
                Value::Null => {}
                value => visit(name, value),
            }
        }
    }

    /// The bytes that the event's fields and text are decoded from, if they depend on nothing else but its
    /// kind. Most events of a trace repeat an earlier one, and a caller can then reuse its work.
    fn field_bytes<'a>(&self, _event: Event<'a>) -> Option<&'a [u8]> {
        None
    }

    /// The name that the event's text shows in place of a field's number: an exit reason, a task's state,
    /// a function. A [`Value::Labelled`] carries its own.
    fn decoded(&self, _event: Event<'_>, _index: usize) -> Option<String> {
        None
    }

    /// Whether the text of such events shows the field in hexadecimal with no `0x`.
    fn shows_bare_hex(&self, _kind: KindId, _index: usize) -> bool {
        false
    }

    /// Appends what the format's own tool prints after the event's name, with no final newline.
    /// It may hold any bytes: whoever shows it passes it through [`printable`](crate::text::printable).
    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>);

    /// The name of the event's thread at that time, if the file gives one.
    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        self.thread_name(event.record.tid?).map(Cow::Borrowed)
    }

    /// The stamps around `stamp` within which [`comm`](Self::comm) is the same for all events of the thread.
    /// `None` if each event has to be asked.
    fn comm_span(&self, _tid: Tid, _stamp: Stamp) -> Option<Interval> {
        None
    }

    /// The last name that the file's own tables give a thread.
    fn thread_name(&self, _tid: Tid) -> Option<&str> {
        None
    }

    /// The process of a thread, if the file's own tables give it.
    fn process_of(&self, _tid: Tid) -> Option<Tid> {
        None
    }

    /// How many bytes of a log's file the record takes, which tells the `write` that carried it.
    fn stored_bytes(&self, _event: Event<'_>) -> Option<u32> {
        None
    }

    /// Set if the file tells whether the kernel was in an interrupt.
    fn irq_context(&self, _event: Event<'_>) -> Option<IrqContext> {
        None
    }

    /// The call chain of a sample, innermost frame first.
    fn stack<'a>(&'a self, _event: Event<'a>) -> Vec<Frame<'a>> {
        Vec::new()
    }

    /// Set if the event begins or ends a span.
    fn span_edge<'a>(&'a self, _event: Event<'a>) -> Option<SpanEdge<'a>> {
        None
    }

    /// Set if the event is a captured TCP, UDP or ICMP packet.
    fn packet(&self, _event: Event<'_>) -> Option<Packet> {
        None
    }

    fn kind(&self, event: Event<'_>) -> &EventKind {
        &self.about().kinds[event.record.kind as usize]
    }
}

/// One level of a call chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub address: u64,
    pub module: Option<&'a str>,
    /// From the start of the module's file, where that is known.
    pub module_offset: Option<u64>,
    pub function: Option<&'a str>,
}

/// An opened source, under the name that the user knows it by.
pub struct Input {
    /// The path as given, extended by what a folder search added.
    pub name: String,
    pub path: PathBuf,
    pub source: Box<dyn Source>,
}

impl Input {
    /// Its name, and which of the file's clocks it is.
    pub fn label(&self) -> String {
        self.about().part.as_ref().map_or_else(|| self.name.clone(), |part| format!("{}:{part}", self.name))
    }

    #[inline]
    pub fn about(&self) -> &About {
        self.source.about()
    }
}
