//! An opened recording, as a source of events.

use std::borrow::Cow;
use std::io::Write;

use syncline_clock::{Interval, Stamp};
use syncline_event::{
    About, Block, Event, Frame, IrqContext, KindId, Loss, ReadError, Record, Source, Tid, Value,
};
use syncline_tracepoint::{ByteOrder, Tracepoints};

use crate::attrs::Attrs;
use crate::data_file::DataFile;
use crate::kinds::{Fields, SampleField};
use crate::loss::Lost;
use crate::record::{self, Mode, RawRecord};
use crate::sample::Sample;
use crate::stretch::Chunk;
use crate::symbols::{Location, Symbols};
use crate::threads::Threads;
use crate::usual::UsualSample;

/// A perf recording. A block is a stretch of a file, which holds runs of events from several CPUs.
pub struct Perf {
    pub(crate) about: About,
    pub(crate) order: ByteOrder,
    pub(crate) files: Vec<DataFile>,
    /// Each with the index of its file. Those that are stored backward come last, and in reverse.
    pub(crate) chunks: Vec<(u32, Chunk)>,
    /// Covers the whole recording, if the kernel skipped some hits of a tracepoint.
    pub(crate) thinning: Option<Loss>,
    /// An event's kind is the index of its attribute, and of its entry in `fields`.
    pub(crate) attrs: Attrs,
    pub(crate) fields: Vec<Fields>,
    pub(crate) tracepoints: Option<Tracepoints>,
    pub(crate) threads: Threads,
    pub(crate) symbols: Symbols,
}

/// What an event's fields are read from.
enum Content<'a> {
    Tracepoint(&'a Tracepoints, KindId, &'a [u8]),
    Sample(Sample<'a, 'a>, &'a [SampleField]),
}

impl Perf {
    /// Lists the events and losses in a block's bytes, and returns where the last whole record ends.
    #[inline(always)]
    fn find_events(&self, order: ByteOrder, Block { bytes, records, losses, .. }: &mut Block) -> u32 {
        let (bytes, mut offset) = (&bytes[..], 0);
        loop {
            let rest = &bytes[offset..];
            if let Some(UsualSample { kind, size, stamp, tid, cpu }) = self.attrs.usual.read(rest, order) {
                let payload = offset as u32..(offset + size) as u32;
                records.push(Record { stamp: Some(stamp), kind, cpu: Some(cpu), tid: Some(tid), payload });
                offset += size;
                continue;
            }
            let Some(record) = RawRecord::first(rest, order) else { return offset as u32 };
            match record.kind {
                record::SAMPLE => records.extend(self.any_sample(rest, offset)),
                record::LOST | record::LOST_SAMPLES => losses.extend(self.loss(rest, records.len())),
                _ => {}
            }
            offset += record.size();
        }
    }

    /// This and the next read the record again, so that the loop above can keep it in registers.
    #[inline(never)]
    fn any_sample(&self, bytes: &[u8], offset: usize) -> Option<Record> {
        let (kind, sample) = Sample::checked(&self.attrs, RawRecord::first(bytes, self.order)?)?;
        Some(Record {
            stamp: sample.stamp(),
            kind: kind as KindId,
            cpu: sample.cpu(),
            tid: sample.tid().or_else(|| self.traced_thread(kind, bytes)),
            payload: offset as u32..(offset + sample.record.size()) as u32,
        })
    }

    #[cold]
    fn loss(&self, record: &[u8], position: usize) -> Option<Loss> {
        let loss = Lost::read(&self.attrs, RawRecord::first(record, self.order)?)?.placed()?;
        Some(Loss { position, ..loss })
    }

    /// A thread's last `sched_switch` has no thread in the sample, but has one in its own data.
    #[cold]
    fn traced_thread(&self, kind: usize, record: &[u8]) -> Option<Tid> {
        let Fields::Tracepoint(_) = self.fields[kind] else { return None };
        self.tracepoints.as_ref()?.identify(Sample::raw_in(&self.attrs.list[kind], record, self.order)?)?.1
    }

    #[inline]
    fn sample<'a>(&'a self, event: Event<'a>) -> Option<Sample<'a, 'a>> {
        let record = RawRecord::first(event.payload(), self.order)?;
        Some(Sample { attr: self.attrs.list.get(event.record.kind as usize)?, record })
    }

    #[inline(always)]
    fn content<'a>(&'a self, event: Event<'a>) -> Option<Content<'a>> {
        Some(match &self.fields[event.record.kind as usize] {
            Fields::Tracepoint(kind) => {
                Content::Tracepoint(self.tracepoints.as_ref()?, *kind, self.raw(event)?)
            }
            Fields::Sample(fields) => Content::Sample(self.sample(event)?, fields),
        })
    }

    /// [`Sample::raw`], which need not go through the record if the data has a fixed place.
    #[inline(always)]
    fn raw<'a>(&self, event: Event<'a>) -> Option<&'a [u8]> {
        let (attr, record) = (self.attrs.list.get(event.record.kind as usize)?, event.payload());
        match attr.raw_offset {
            Some(offset) => {
                let size = self.order.u32(record, offset)?;
                record.get(offset + 4..)?.get(..size as usize)
            }
            None => Sample::raw_in(attr, record, self.order),
        }
    }

    fn locate(&self, sample: Sample, mode: Mode, address: u64) -> Option<Location<'_>> {
        let pid = match mode {
            Mode::Kernel => None,
            Mode::User => Some(sample.pid()?),
            Mode::Foreign => return None,
        };
        self.symbols.locate(pid, address, sample.stamp().unwrap_or_default())
    }

    fn sample_field<'a>(&'a self, sample: Sample<'a, 'a>, field: SampleField) -> Option<Value<'a>> {
        let location = || self.locate(sample, sample.record.mode(), sample.ip()?);
        Some(match field {
            SampleField::Ip => Value::Unsigned(sample.ip()?),
            SampleField::Function => Value::Text(location()?.function()?.0.into()),
            SampleField::Module => Value::Text(location()?.module().into()),
            SampleField::ModuleOffset => Value::Unsigned(location()?.module_offset()),
            SampleField::Period => Value::Unsigned(sample.period()?),
            SampleField::Pid => Value::Signed(sample.pid()?.into()),
            SampleField::Addr => Value::Unsigned(sample.addr()?),
            SampleField::Counters => {
                Value::List(sample.counters()?.into_iter().map(Value::Unsigned).collect())
            }
            SampleField::Raw => Value::Bytes(sample.raw()?.into()),
        })
    }

    fn write_sample(&self, sample: Sample, out: &mut Vec<u8>) -> std::io::Result<()> {
        let start = out.len();
        if let Some(ip) = sample.ip() {
            match self.locate(sample, sample.record.mode(), ip).map(|place| (place.function(), place)) {
                Some((Some((name, offset)), place)) => {
                    write!(out, "{ip:x} {name}+{offset:#x} ({})", place.module())
                }
                Some((None, place)) => {
                    write!(out, "{ip:x} ({}+{:#x})", place.module(), place.module_offset())
                }
                None => write!(out, "{ip:x}"),
            }?;
        }
        let gap = |out: &Vec<u8>| if out.len() > start { " " } else { "" };
        if let Some(addr) = sample.addr() {
            write!(out, "{}addr={addr:#x}", gap(out))?;
        }
        if let Some(period) = sample.period() {
            write!(out, "{}period={period}", gap(out))?;
        }
        if let Some(counters) = sample.counters() {
            write!(out, "{}counters={counters:?}", gap(out))?;
        }
        Ok(())
    }
}

impl Source for Perf {
    fn about(&self) -> &About {
        &self.about
    }

    fn block_count(&self) -> usize {
        self.chunks.len()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        let (file, chunk) = self.chunks[index];
        let data = &self.files[file as usize];
        // The old bytes are about to be overwritten, and need not be zeroed first.
        let mut bytes = std::mem::take(&mut block.bytes);
        block.reset(if chunk.backward { self.files.len() as u32 + file } else { file });
        bytes.resize(chunk.size as usize, 0);
        data.read_into(chunk.start, &mut bytes)?;
        block.bytes = bytes;
        block.losses.extend(self.thinning.clone().filter(|_| index == 0));
        // Each byte order gets a loop of its own.
        let end = match self.order {
            ByteOrder::Little => self.find_events(ByteOrder::Little, block),
            ByteOrder::Big => self.find_events(ByteOrder::Big, block),
        };
        if chunk.backward {
            block.records.reverse();
        }
        if end != chunk.size {
            return Err(data.error(chunk.start + u64::from(end), "the file changed while it was being read"));
        }
        Ok(())
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        match self.content(event) {
            Some(Content::Tracepoint(tracepoints, kind, raw)) => tracepoints.field(kind, index, raw),
            Some(Content::Sample(sample, fields)) => {
                fields.get(index).and_then(|&field| self.sample_field(sample, field)).unwrap_or(Value::Null)
            }
            None => Value::Null,
        }
    }

    fn integer(&self, event: Event<'_>, index: usize) -> Option<i64> {
        match self.content(event)? {
            Content::Tracepoint(tracepoints, kind, raw) => tracepoints.integer(kind, index, raw),
            Content::Sample(sample, fields) => self.sample_field(sample, *fields.get(index)?)?.as_integer(),
        }
    }

    fn field_bytes<'a>(&self, event: Event<'a>) -> Option<&'a [u8]> {
        let Fields::Tracepoint(_) = self.fields[event.record.kind as usize] else { return None };
        self.raw(event)
    }

    fn irq_context(&self, event: Event<'_>) -> Option<IrqContext> {
        let Content::Tracepoint(tracepoints, _, raw) = self.content(event)? else { return None };
        tracepoints.irq_context(raw)
    }

    fn decoded(&self, event: Event<'_>, index: usize) -> Option<String> {
        let Content::Tracepoint(tracepoints, kind, raw) = self.content(event)? else { return None };
        tracepoints.decoded(kind, index, raw)
    }

    fn shows_bare_hex(&self, kind: KindId, index: usize) -> bool {
        match &self.fields[kind as usize] {
            Fields::Tracepoint(kind) => {
                self.tracepoints.as_ref().is_some_and(|it| it.shows_bare_hex(*kind, index))
            }
            Fields::Sample(fields) => matches!(fields.get(index), Some(SampleField::Ip)),
        }
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        match self.content(event) {
            Some(Content::Tracepoint(tracepoints, kind, raw)) => tracepoints.write_text(kind, raw, out),
            // Writing to a vector cannot fail.
            Some(Content::Sample(sample, _)) => _ = self.write_sample(sample, out),
            None => {}
        }
    }

    fn comm<'a>(&'a self, event: Event<'a>) -> Option<Cow<'a, str>> {
        self.threads.name(event.record.tid?, event.record.stamp).map(Cow::Borrowed)
    }

    fn comm_span(&self, tid: Tid, stamp: Stamp) -> Option<Interval> {
        Some(self.threads.name_span(tid, stamp))
    }

    fn thread_name(&self, tid: Tid) -> Option<&str> {
        self.threads.name(tid, None)
    }

    fn process_of(&self, tid: Tid) -> Option<Tid> {
        self.threads.process(tid)
    }

    fn stack<'a>(&'a self, event: Event<'a>) -> Vec<Frame<'a>> {
        let Some(sample) = self.sample(event) else { return Vec::new() };
        let frame = |(mode, address)| {
            let location = self.locate(sample, mode, address);
            Frame {
                address,
                module: location.map(Location::module),
                module_offset: location.map(Location::module_offset),
                function: location.and_then(Location::function).map(|(name, _)| name),
            }
        };
        sample.call_chain().map(frame).collect()
    }
}
