//! Everything in a trace.dat but its events, in the layouts of versions 6 and 7.

use std::fs::File;
use std::io::{BufRead, Cursor, Seek};
use std::ops::Range;

use syncline_event::Interrupt;
use syncline_tracepoint::limits::{NAME_BYTES, TABLE_BYTES};
use syncline_tracepoint::{Malformed, Preamble, Scanner, TracingData};

use super::buffer::Buffer;
use super::compression::{Compression, Extent};
use super::options::{self, Options};
use super::salvage;
use super::section::{FileScanner, Section};
use crate::{clock, limits};

const LATENCY: &str = "this holds a latency tracer's text, not events; \
    save what `trace-cmd report` prints, and give that file instead";

pub(super) struct Header {
    pub version: u8,
    pub compression: Compression,
    pub data: TracingData,
    pub symbols: Option<Table>,
    pub strings: Option<Table>,
    pub thread_names: Option<Table>,
    pub options: Options,
    pub buffers: Vec<Buffer>,
    pub notices: Vec<String>,
}

/// A text that is read only when it is needed.
#[derive(Clone, Copy)]
pub(super) struct Table {
    extent: Extent,
    /// The bytes of its own length that precede the text.
    prefix: usize,
}

impl Table {
    fn new(extent: Extent, prefix: usize) -> Option<Self> {
        (extent.plain_bytes <= TABLE_BYTES).then_some(Self { extent, prefix })
    }

    /// Empty if it is damaged: events can be shown without their names.
    pub fn load(self, file: &File) -> Vec<u8> {
        let mut text = Vec::new();
        // A stopped read would leave the table empty for good.
        if Interrupt::ignored_in(|| self.extent.append_to(file, &mut text)).is_err() {
            return Vec::new();
        }
        text.drain(..self.prefix.min(text.len()));
        text
    }
}

impl Header {
    pub fn read(file: &File, scanner: &mut FileScanner) -> Result<Self, Malformed> {
        let preamble = Preamble::read(scanner)?;
        match preamble.version.as_str() {
            "6" => read_version_6(scanner, preamble.page_bytes),
            "7" => Version7::start(file, scanner)?.read(preamble.page_bytes),
            other => Err(Malformed::new(10, format!("this is version {other}; 6 and 7 can be read"))),
        }
    }
}

fn read_version_6(scanner: &mut FileScanner, page_bytes: u64) -> Result<Header, Malformed> {
    let (data, [symbols, strings]) = TracingData::read_in_sequence(scanner)?;
    let size = scanner.number(8, "the thread names")?;
    let thread_names = scanner.skip(size, "the thread names")?;
    let mut options = Options::default();
    options.cpu_count = Some(options::cpu_count(scanner)?);

    let mut buffers = vec![read_flyrecord(scanner, &mut options, String::new(), page_bytes)?];
    let mut notices = Vec::new();
    for (offset, name) in std::mem::take(&mut options.flyrecords) {
        let mut own = Options { cpu_count: options.cpu_count, ..Options::default() };
        own.trace_clock.clone_from(&options.trace_clock);
        let found = scanner.seek(offset, "a buffer");
        match found.and_then(|()| read_flyrecord(scanner, &mut own, name.clone(), page_bytes)) {
            Ok(buffer) => buffers.push(buffer),
            Err(error) if error.cut_short => {
                notices.push(format!("The file was cut short before the events of buffer {name}."));
            }
            Err(error) => return Err(error),
        }
    }
    let table = |range: Range<u64>| Table::new(Extent::plain(range.start, range.end - range.start), 0);
    let (symbols, strings, thread_names) = (table(symbols), table(strings), table(thread_names));
    let compression = Compression::None;
    Ok(Header { version: 6, compression, data, symbols, strings, thread_names, options, buffers, notices })
}

/// Reads a buffer of version 6: perhaps options, then a table of CPUs.
fn read_flyrecord(
    scanner: &mut FileScanner,
    options: &mut Options,
    name: String,
    page_bytes: u64,
) -> Result<Buffer, Malformed> {
    let what = "the table of CPUs";
    let mut tag = scanner.name(what)?;
    if tag.trim_end() == "options" {
        while let id @ 1.. = scanner.number(2, "the options")? as u16 {
            options.read(scanner, id, 6)?;
        }
        tag = scanner.name(what)?;
    }
    match tag.trim_end() {
        "flyrecord" => {}
        "latency" => return Err(scanner.error(LATENCY)),
        _ => return Err(scanner.error("the table of CPUs is missing")),
    }
    let cpus = (0..options.cpu_count.unwrap_or(0))
        .map(|cpu| Ok((cpu, options::place(scanner)?)))
        .collect::<Result<_, _>>()?;
    // Some writers announce this text and leave it out.
    let clocks = options.trace_clock.as_ref().and_then(|_| scanner.sized(8, NAME_BYTES, "the clock").ok());
    let clock = clocks.and_then(|text| clock::selected(&String::from_utf8_lossy(&text)).map(str::to_owned));
    Ok(Buffer { name, clock, page_bytes, compression: Compression::None, cpus })
}

struct Version7<'a, 'f> {
    file: &'a File,
    scanner: &'a mut FileScanner<'f>,
    compression: Compression,
}

impl<'a, 'f> Version7<'a, 'f> {
    fn start(file: &'a File, scanner: &'a mut FileScanner<'f>) -> Result<Self, Malformed> {
        let name = scanner.name("the compression's name")?;
        let unknown = || scanner.error(format!("it is compressed with {name}; zlib and zstd can be read"));
        let compression = Compression::named(&name).ok_or_else(unknown)?;
        scanner.name("the compression's version")?;
        Ok(Self { file, scanner, compression })
    }

    fn read(mut self, page_bytes: u64) -> Result<Header, Malformed> {
        let mut options = Options::default();
        let unlisted = self.read_options(&mut options)?;
        if options.has_latency_text && options.buffers.is_empty() {
            return Err(self.scanner.error(LATENCY));
        }
        let missing = || Malformed::new(0, "the file has no description of its ring buffer's pages");
        let offset = options.section(options::HEADER_INFO).ok_or_else(missing)?;
        #[expect(clippy::redundant_closure, reason = "the function alone is not general over lifetimes")]
        let mut data = self.parse(offset, "the page header", |body| TracingData::read_ring_headers(body))?;
        if let Some(offset) = options.section(options::FTRACE_FORMATS) {
            self.parse(offset, "ftrace's formats", |body| data.read_ftrace_formats(body))?;
        }
        if let Some(offset) = options.section(options::EVENT_FORMATS) {
            self.parse(offset, "the event formats", |body| data.read_event_formats(body))?;
        }
        let mut table = |id, prefix| Table::new(self.extent(options.section(id)?, "a table").ok()?, prefix);
        let symbols = table(options::SYMBOLS, 4);
        let strings = table(options::STRINGS, 4);
        let thread_names = table(options::THREAD_NAMES, 8);

        let (compression, mut buffers, mut notices) = (self.compression, Vec::new(), Vec::new());
        for (offset, mut buffer) in std::mem::take(&mut options.buffers) {
            let section = Section::read(self.scanner, offset, "a buffer");
            if section.is_ok_and(|section| section.compressed) {
                buffer.compression = compression;
            }
            buffers.push(buffer);
        }
        if let Some(start) = unlisted {
            let blank =
                Buffer { name: String::new(), clock: None, page_bytes, compression, cpus: Vec::new() };
            notices.push(salvage::find_buffers(self.scanner, start, &blank, &options, &mut buffers));
        }
        Ok(Header {
            version: 7,
            compression,
            data,
            symbols,
            strings,
            thread_names,
            options,
            buffers,
            notices,
        })
    }

    /// Follows the chain of option sections. If it breaks off, returns where its last link ends.
    fn read_options(&mut self, options: &mut Options) -> Result<Option<u64>, Malformed> {
        let mut offset = self.scanner.number(8, "the place of the options")?;
        let mut end = None;
        while offset != 0 {
            if end.is_some_and(|end| offset < end) {
                return Err(Malformed::new(offset, "the list of options is damaged: it points backwards"));
            }
            let extent = match self.extent(offset, "the options") {
                Err(error) if error.cut_short && end.is_some() => return Ok(end),
                extent => extent?,
            };
            end = Some(extent.offset + extent.stored_bytes);
            offset = self.parse(offset, "the options", |body| read_option_list(body, options))?;
        }
        Ok(end.filter(|_| options.buffers.is_empty()))
    }

    fn extent(&mut self, offset: u64, what: &str) -> Result<Extent, Malformed> {
        let Section { compressed, body, .. } = Section::read(self.scanner, offset, what)?;
        let mut extent = Extent::plain(body.start, body.end - body.start);
        if compressed {
            let (stored_bytes, plain_bytes) = (self.scanner.number(4, what)?, self.scanner.number(4, what)?);
            extent =
                Extent { offset: body.start + 8, stored_bytes, plain_bytes, compression: self.compression };
        }
        self.scanner.skip(extent.stored_bytes, what)?;
        Ok(extent)
    }

    fn parse<T>(
        &mut self,
        offset: u64,
        what: &str,
        parse: impl FnOnce(&mut Scanner<Cursor<&[u8]>>) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        let extent = self.extent(offset, what)?;
        let fault = |cause: &dyn std::fmt::Display| Malformed::new(offset, format!("in {what}, {cause}"));
        if extent.plain_bytes.max(extent.stored_bytes) > limits::SECTION_BYTES {
            return Err(fault(&format_args!(
                "the size exceeds the limit of {} MiB",
                limits::SECTION_BYTES >> 20
            )));
        }
        let mut body = Vec::new();
        extent.append_to(self.file, &mut body).map_err(|error| fault(&error))?;
        parse(&mut Scanner::of_bytes(&body, self.scanner.order)).map_err(|error| fault(&error))
    }
}

/// Returns where the next list is, or 0.
fn read_option_list(
    body: &mut Scanner<impl BufRead + Seek>,
    options: &mut Options,
) -> Result<u64, Malformed> {
    while let id @ 1.. = body.number(2, "an option")? as u16 {
        options.read(body, id, 7)?;
    }
    body.number(4, "the last option")?;
    let next = body.number(8, "the last option")?;
    options.spend(body.remaining()).ok_or_else(|| body.error("the options are too large"))?;
    Ok(next)
}
