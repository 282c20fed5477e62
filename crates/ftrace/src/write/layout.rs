//! Puts the header and each CPU's data in their places.
//!
//! The header tells where the data is, and its own size does not depend on that. So the file is laid
//! out twice: once to learn the places, and once with them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use syncline_tracepoint::{ByteOrder, MAGIC};

use super::bytes::Bytes;
use super::spool::{Chunks, Spool};
use super::{Compression, Header, Version, options, sections};
use crate::dat::options::BUFFER;

const OPTIONS_SECTION: u16 = 0;
const NAMES_SECTION: u16 = 15;
const SECTION_HEADER_BYTES: u64 = 16;

/// By buffer and CPU.
type Data = BTreeMap<(usize, u32), Chunks>;

/// Where things begin, by buffer and CPU. With no CPU it is the buffer itself.
type Places = BTreeMap<(usize, Option<u32>), u64>;

struct Layout<'a> {
    header: &'a Header,
    data: &'a Data,
    cpus: u32,
    /// What the previous laying out found.
    known: Places,
    found: Places,
    /// Bytes, each run followed by a CPU's data.
    parts: Vec<(Vec<u8>, &'a Chunks)>,
    parts_bytes: u64,
    out: Bytes,
}

pub(super) fn write(header: &Header, data: &Data, spool: &mut Spool, out: &mut dyn Write) -> io::Result<()> {
    let mut sections = sections::all(header);
    for (_, body) in &mut sections {
        *body = spool.packer.pack(body)?;
    }
    let cpus = data.keys().map(|&(_, cpu)| cpu + 1).chain(header.machine.cpus).max().unwrap_or(1);
    let lay_out = |known| {
        let (found, parts, out) = (Places::new(), Vec::new(), Bytes::new(header.abi.order));
        let mut layout = Layout { header, data, cpus, known, found, parts, parts_bytes: 0, out };
        match header.version {
            Version::Six => layout.version_6(&sections),
            Version::Seven(_) => layout.version_7(&sections),
        }
        layout
    };
    let places = lay_out(Places::new()).found;
    let layout = lay_out(places);
    for (bytes, chunks) in layout.parts {
        out.write_all(&bytes)?;
        spool.copy(chunks, out)?;
    }
    out.write_all(&layout.out.data)
}

impl<'a> Layout<'a> {
    fn version_6(&mut self, sections: &[(u16, Vec<u8>)]) {
        let header = self.header;
        self.preamble("6").each(sections, |out, (_, body)| out.raw(body));
        options::shared(self.out.number(4, self.cpus.into()).name("options  "), header, self.cpus);
        for (index, buffer) in header.buffers.iter().enumerate().skip(1) {
            let place = self.place(index, None);
            self.out.option(BUFFER, |body| body.number(8, place).name(&buffer.name));
        }
        self.out.number(2, 0);
        for (index, buffer) in header.buffers.iter().enumerate() {
            self.found.insert((index, None), self.position());
            self.out.name("flyrecord");
            for cpu in 0..self.cpus {
                let (place, size) = (self.place(index, Some(cpu)), self.size(index, cpu));
                self.out.number(8, place).number(8, size);
            }
            self.out.sized(8, options::trace_clock(&buffer.clock).as_bytes());
            self.cpu_data(index);
        }
    }

    fn version_7(&mut self, sections: &[(u16, Vec<u8>)]) {
        let (header, compression) = (self.header, self.header.compression());
        let compressed = compression != Compression::None;
        self.preamble("7").name(compression.name()).name("");
        let sizes = sections.iter().map(|(_, body)| SECTION_HEADER_BYTES + body.len() as u64);
        let options_place = self.position() + 8 + sizes.sum::<u64>();
        self.out.number(8, options_place);

        let mut list = Bytes::new(header.abi.order);
        for (id, body) in sections {
            list.option(*id, |option| option.number(8, self.position()));
            self.section(*id, compressed, body.len() as u64).raw(body);
        }
        options::shared(&mut list, header, self.cpus);
        for index in 0..header.buffers.len() {
            list.option(BUFFER, |body| self.buffer_option(body, index));
        }
        list.option(OPTIONS_SECTION, |next| next.number(8, 0));
        self.section(OPTIONS_SECTION, false, list.data.len() as u64).raw(&list.data);

        for index in 0..header.buffers.len() {
            self.found.insert((index, None), self.position());
            let size = self.place(index + 1, None).saturating_sub(self.position() + SECTION_HEADER_BYTES);
            self.section(BUFFER, compressed, size);
            self.cpu_data(index);
        }
        self.found.insert((header.buffers.len(), None), self.position());
        // Every section has the one name that is here, which is empty.
        self.section(NAMES_SECTION, false, 1).name("");
    }

    fn preamble(&mut self, version: &str) -> &mut Bytes {
        let Header { abi, buffers, .. } = self.header;
        self.out.raw(MAGIC).name(version).raw(&[u8::from(abi.order == ByteOrder::Big), abi.long_bytes as u8]);
        self.out.number(4, buffers[0].page_bytes as u64)
    }

    fn section(&mut self, id: u16, compressed: bool, size: u64) -> &mut Bytes {
        self.out.number(2, id.into()).number(2, compressed.into()).number(4, 0).number(8, size)
    }

    /// Like trace-cmd, it leaves out the CPUs that have no data.
    fn buffer_option<'b>(&self, body: &'b mut Bytes, index: usize) -> &'b mut Bytes {
        let buffer = &self.header.buffers[index];
        body.number(8, self.place(index, None)).name(&buffer.name).name(&buffer.clock);
        body.number(4, buffer.page_bytes as u64).number(4, self.streams(index).count() as u64);
        body.each(self.streams(index), |body, (cpu, _)| {
            body.number(4, cpu.into())
                .number(8, self.place(index, Some(cpu)))
                .number(8, self.size(index, cpu))
        })
    }

    fn cpu_data(&mut self, index: usize) {
        for (cpu, chunks) in self.streams(index) {
            let start = match self.header.compression() {
                // trace-cmd maps these pages into memory.
                Compression::None => {
                    self.position().next_multiple_of(self.header.buffers[index].page_bytes as u64)
                }
                _ => self.position(),
            };
            self.out.data.resize((start - self.parts_bytes) as usize, 0);
            self.found.insert((index, Some(cpu)), start);
            if self.header.compression() != Compression::None {
                self.out.number(4, chunks.count());
            }
            self.parts_bytes = self.position() + chunks.bytes();
            self.parts.push((std::mem::take(&mut self.out.data), chunks));
        }
    }

    fn streams(&self, index: usize) -> impl Iterator<Item = (u32, &'a Chunks)> + use<'a> {
        self.data.range((index, 0)..(index + 1, 0)).map(|(&(_, cpu), chunks)| (cpu, chunks))
    }

    fn size(&self, index: usize, cpu: u32) -> u64 {
        let count_bytes = if self.header.compression() == Compression::None { 0 } else { 4 };
        self.data.get(&(index, cpu)).map_or(0, |chunks| count_bytes + chunks.bytes())
    }

    fn place(&self, index: usize, cpu: Option<u32>) -> u64 {
        self.known.get(&(index, cpu)).copied().unwrap_or(0)
    }

    fn position(&self) -> u64 {
        self.parts_bytes + self.out.data.len() as u64
    }
}
