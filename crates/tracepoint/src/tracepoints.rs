//! Every kind of event that one file describes.

use syncline_event::{EventKind, FixedInteger, IrqContext, KindId, Tid, Value};

use crate::field::Shape;
use crate::print::Printer;
use crate::{Abi, ByteOrder, EventFormat, Field};

/// Decodes the events of one kernel. An event is its bytes from `common_type` on: a ring buffer
/// record's payload, or a perf sample's raw data. A [`KindId`] indexes [`formats`](Self::formats).
///
/// Print formats, symbols and strings are parsed only once text is asked for.
pub struct Tracepoints {
    abi: Abi,
    formats: Vec<EventFormat>,
    kind_by_id: Vec<Option<KindId>>,
    common_pid: Option<Field>,
    /// Whether `common_pid` is the `int` at byte 4.
    has_usual_header: bool,
    common_flags: Option<Field>,
    printer: Printer,
}

impl Tracepoints {
    pub fn new(abi: Abi, formats: Vec<EventFormat>) -> Self {
        let ids = formats.iter().map(|format| usize::from(format.id));
        let mut kind_by_id = vec![None; ids.clone().max().map_or(0, |id| id + 1)];
        for (id, kind) in ids.zip(0..) {
            kind_by_id[id].get_or_insert(kind);
        }
        let common = |name| formats.iter().find_map(|format| format.field(name)).cloned();
        let (common_pid, common_flags) = (common("common_pid"), common("common_flags"));
        let has_usual_header = common_pid
            .as_ref()
            .is_some_and(|pid| (pid.shape, pid.offset, pid.size) == (Shape::Integer, 4, 4));
        let printer = Printer::new(abi, formats.len());
        Self { abi, printer, formats, kind_by_id, common_pid, has_usual_header, common_flags }
    }

    /// Supplies the text of `/proc/kallsyms`, for `%ps`. `load` runs at most once.
    pub fn with_symbols(mut self, load: impl FnOnce() -> Vec<u8> + Send + 'static) -> Self {
        self.printer.set_symbols(load);
        self
    }

    /// Supplies the text of `printk_formats`, for `trace_printk` and constant strings.
    pub fn with_strings(mut self, load: impl FnOnce() -> Vec<u8> + Send + 'static) -> Self {
        self.printer.set_strings(load);
        self
    }

    #[inline]
    pub fn abi(&self) -> Abi {
        self.abi
    }

    #[inline]
    pub fn formats(&self) -> &[EventFormat] {
        &self.formats
    }

    /// What [`About::kinds`](syncline_event::About::kinds) needs, in the order of the formats.
    pub fn kinds(&self) -> Vec<EventKind> {
        self.formats.iter().map(EventFormat::kind).collect()
    }

    /// The kind that has the kernel's event id `id`.
    #[inline]
    pub fn kind_of_id(&self, id: u64) -> Option<KindId> {
        *self.kind_by_id.get(usize::try_from(id).ok()?)?
    }

    /// An event's kind and thread. `None` if no format describes it.
    #[inline(always)]
    pub fn identify(&self, event: &[u8]) -> Option<(KindId, Option<Tid>)> {
        match (event, self.abi.order) {
            (&[a, b, _, _, c, d, e, f, ..], ByteOrder::Little) if self.has_usual_header => Some((
                self.kind_of_id(u16::from_le_bytes([a, b]).into())?,
                Some(Tid::from_le_bytes([c, d, e, f])),
            )),
            _ => self.identify_by_format(event),
        }
    }

    #[inline(never)]
    fn identify_by_format(&self, event: &[u8]) -> Option<(KindId, Option<Tid>)> {
        let kind = self.kind_of_id(self.abi.order.unsigned(event, 0, 2)?)?;
        Some((kind, self.common_pid.as_ref().and_then(|field| field.integer(event)).map(|tid| tid as Tid)))
    }

    #[inline]
    pub fn irq_context(&self, event: &[u8]) -> Option<IrqContext> {
        Some(IrqContext::of_flags(self.common_flags.as_ref()?.integer(event)? as u8))
    }

    /// The field at `index` of the kind's [`fields`](EventFormat::fields).
    #[inline]
    pub fn field<'a>(&self, kind: KindId, index: usize, event: &'a [u8]) -> Value<'a> {
        self.field_of(kind, index).map_or(Value::Null, |field| field.value(event))
    }

    /// The same for an integer field, without building a [`Value`].
    #[inline]
    pub fn integer(&self, kind: KindId, index: usize, event: &[u8]) -> Option<i64> {
        self.field_of(kind, index)?.integer(event)
    }

    /// The place of that field in an event, if it is a little-endian integer.
    pub fn fixed_integer(&self, kind: KindId, index: usize) -> Option<FixedInteger> {
        let field = self.field_of(kind, index)?;
        let is_plain = field.shape == Shape::Integer && self.abi.order == ByteOrder::Little;
        FixedInteger::new(field.offset, field.size, field.signed).filter(|_| is_plain)
    }

    /// Appends what the kind's print format makes of the event, with no final newline.
    pub fn write_text(&self, kind: KindId, event: &[u8], out: &mut Vec<u8>) {
        if let Some(format) = self.formats.get(kind as usize) {
            self.printer.write(kind as usize, format, event, out);
        }
    }

    /// The name that the print format shows in place of the field's value, if it shows one.
    pub fn decoded(&self, kind: KindId, index: usize, event: &[u8]) -> Option<String> {
        self.printer.decoded(kind as usize, self.formats.get(kind as usize)?, index, event)
    }

    /// Whether the print format shows the field in hexadecimal with no `0x`.
    pub fn shows_bare_hex(&self, kind: KindId, index: usize) -> bool {
        self.formats
            .get(kind as usize)
            .is_some_and(|format| self.printer.shows_bare_hex(kind as usize, format, index))
    }

    #[inline]
    fn field_of(&self, kind: KindId, index: usize) -> Option<&Field> {
        self.formats.get(kind as usize)?.fields.get(index)
    }
}
