//! Writes trace.dat, streaming.
//!
//! ```
//! use syncline_ftrace::write::{Header, Writer};
//!
//! # fn main() -> std::io::Result<()> {
//! let mut writer = Writer::new(Header::default(), &std::env::temp_dir())?;
//! let (buffer, cpu, stamp) = (0, 3, 1_000_000);
//! writer.event(buffer, cpu, stamp, &[7, 0, 0, 0, 42, 0, 0, 0])?;
//! let mut file = Vec::new();
//! writer.finish(&mut file)?;
//! assert!(syncline_ftrace::recognises(&file));
//! # Ok(()) }
//! ```

mod bytes;
mod layout;
mod options;
mod packer;
mod ring;
mod sections;
mod spool;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use syncline_clock::Rate;
use syncline_event::{Declared, Machine};
use syncline_tracepoint::{Abi, ByteOrder, EventFormat};

pub use crate::dat::compression::Compression;
use crate::limits;
pub use crate::tables::Tables;
pub use packer::Packer;
use ring::Ring;
use spool::{Chunks, Spool};

/// Everything in a file but its events. The default is what trace-cmd 3 writes on x86-64.
#[derive(Clone, Debug)]
pub struct Header {
    pub version: Version,
    pub abi: Abi,
    pub formats: Vec<EventFormat>,
    pub tables: Tables,
    pub machine: Machine,
    /// Its ids, offsets and guests are written, and the first of its wall offsets to the microsecond.
    pub declared: Declared,
    /// Nanoseconds per tick of the TSC. Its multiplier must fit in 32 bits.
    pub tsc_rate: Option<Rate>,
    /// The top instance first.
    pub buffers: Vec<Buffer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Six,
    Seven(Compression),
}

/// One ftrace instance.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Empty for the top instance.
    pub name: String,
    /// As `trace_clock` spells it.
    pub clock: String,
    /// Version 6 has one size for all buffers.
    pub page_bytes: usize,
}

impl Buffer {
    /// A buffer with pages of 4 KiB.
    pub fn new(name: &str, clock: &str) -> Self {
        Self { name: name.into(), clock: clock.into(), page_bytes: 4096 }
    }
}

impl Default for Header {
    fn default() -> Self {
        Self {
            version: Version::Seven(Compression::Zstd),
            abi: Abi { order: ByteOrder::Little, long_bytes: 8 },
            formats: Vec::new(),
            tables: Tables::default(),
            machine: Machine::default(),
            declared: Declared::default(),
            tsc_rate: None,
            buffers: vec![Buffer::new("", "local")],
        }
    }
}

impl Header {
    fn compression(&self) -> Compression {
        match self.version {
            Version::Six => Compression::None,
            Version::Seven(compression) => compression,
        }
    }

    fn check(&self) -> Result<(), &'static str> {
        let top =
            self.buffers.first().filter(|top| top.name.is_empty()).ok_or("the top buffer is missing")?;
        if self.buffers.iter().any(|buffer| !limits::PAGE_BYTES.contains(&(buffer.page_bytes as u64))) {
            return Err("no ring buffer has pages of that size");
        }
        if self.version == Version::Six
            && self.buffers.iter().any(|buffer| buffer.page_bytes != top.page_bytes)
        {
            return Err("version 6 has one page size for all buffers");
        }
        if self.tsc_rate.is_some_and(|rate| u32::try_from(rate.mult_shift().0).is_err()) {
            return Err("the TSC's multiplier does not fit in 32 bits");
        }
        Ok(())
    }
}

/// Takes the events of all CPUs in any mixture, and keeps one chunk for each CPU in memory.
pub struct Writer {
    header: Header,
    spool: Spool,
    /// By buffer and CPU.
    streams: BTreeMap<(usize, u32), (Ring, Chunks)>,
}

impl Writer {
    /// The events wait in a nameless file in `spool_folder`, since each CPU's must end up in one piece.
    pub fn new(header: Header, spool_folder: &Path) -> io::Result<Self> {
        header.check().map_err(invalid)?;
        let spool = Spool::new(tempfile::tempfile_in(spool_folder)?, &header)?;
        Ok(Self { spool, header, streams: BTreeMap::new() })
    }

    /// Adds an event: its bytes from `common_type` on. `buffer` indexes [`Header::buffers`].
    pub fn event(&mut self, buffer: usize, cpu: u32, stamp: u64, payload: &[u8]) -> io::Result<()> {
        let (ring, chunks) = stream(&mut self.streams, &self.header, buffer, cpu)?;
        ring.push(stamp, payload).map_err(invalid)?;
        ring.take_chunk(|pages| self.spool.store(pages, chunks))
    }

    /// Notes that events were lost before the CPU's next one.
    pub fn lost(&mut self, buffer: usize, cpu: u32, count: Option<u64>) -> io::Result<()> {
        stream(&mut self.streams, &self.header, buffer, cpu)?.0.lose(count);
        Ok(())
    }

    /// Replaces the header's tables. They run to megabytes, so with many writers set them last.
    pub fn with_tables(mut self, tables: Tables) -> Self {
        self.header.tables = tables;
        self
    }

    /// Writes the whole file.
    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut data = BTreeMap::new();
        for (key, (ring, mut chunks)) in self.streams {
            self.spool.store(&ring.into_pages(), &mut chunks)?;
            data.insert(key, chunks);
        }
        layout::write(&self.header, &data, &mut self.spool, out)
    }
}

/// Writes a whole file from the kernel's own pages. Each of the `chunks` is a CPU of the top buffer, and the
/// place in `spool` where some of its pages lie as a [`Packer`] left them.
pub fn from_chunks(
    header: &Header,
    spool: File,
    chunks: impl IntoIterator<Item = (u32, Range<u64>)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    header.check().map_err(invalid)?;
    let mut data = BTreeMap::<_, Chunks>::new();
    for (cpu, place) in chunks {
        if u64::from(cpu) >= limits::CPUS {
            return Err(invalid("there is no such CPU"));
        }
        data.entry((0, cpu)).or_default().0.push(place);
    }
    layout::write(header, &data, &mut Spool::new(spool, header)?, out)
}

fn stream<'a>(
    streams: &'a mut BTreeMap<(usize, u32), (Ring, Chunks)>,
    header: &Header,
    buffer: usize,
    cpu: u32,
) -> io::Result<&'a mut (Ring, Chunks)> {
    let described = header.buffers.get(buffer).filter(|_| u64::from(cpu) < limits::CPUS);
    let page_bytes = described.ok_or_else(|| invalid("there is no such buffer or CPU"))?.page_bytes;
    Ok(streams.entry((buffer, cpu)).or_insert_with(|| (Ring::new(header.abi, page_bytes), Chunks::default())))
}

fn invalid(cause: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}
