//! Divides each CPU's data into blocks, without decompressing it.

use std::fs::File;
use std::ops::Range;

use syncline_event::Block;
use syncline_event::read_at;
use syncline_event::text::grouped;
use syncline_tracepoint::{ByteOrder, Malformed};

use super::buffer::Buffer;
use super::compression::{Compression, Extent};
use super::statistics::Statistics;
use crate::limits;

/// One CPU's ring buffer in one instance.
pub(super) struct Stream {
    pub instance: String,
    pub cpu: u32,
    pub page_bytes: usize,
    /// How many events the kernel counted, at least. `None` too if the file is known to lack its end.
    pub total: Option<u64>,
}

pub(super) struct BlockPlace {
    pub stream: u32,
    /// Indexes [`Index::extents`]. Together they hold whole pages, unless the file ends in the last.
    pub extents: Range<usize>,
}

#[derive(Default)]
pub(super) struct Index {
    pub streams: Vec<Stream>,
    pub blocks: Vec<BlockPlace>,
    pub extents: Vec<Extent>,
    pub notices: Vec<String>,
}

/// Builds the indexes of one file, and holds them to its limits together.
pub(super) struct Indexer<'a> {
    file: &'a File,
    length: u64,
    order: ByteOrder,
    streams: usize,
    stored_bytes: u64,
    plain_bytes: u64,
}

impl<'a> Indexer<'a> {
    pub fn new(file: &'a File, length: u64, order: ByteOrder) -> Self {
        Self { file, length, order, streams: 0, stored_bytes: 0, plain_bytes: 0 }
    }

    pub fn add(
        &mut self,
        buffer: &Buffer,
        statistics: Option<&Statistics>,
        index: &mut Index,
    ) -> Result<(), Malformed> {
        let mut missing = Vec::new();
        for (cpu, place) in buffer.cpus.iter().filter(|(_, place)| !place.is_empty()) {
            self.streams += 1;
            if self.streams > limits::STREAMS {
                let cause = format!("the CPUs of all its buffers exceed the limit of {}", limits::STREAMS);
                return Err(Malformed::new(place.start, cause));
            }
            if place.start >= self.length {
                missing.push(cpu.to_string());
                continue;
            }
            if !limits::PAGE_BYTES.contains(&buffer.page_bytes) {
                let size = grouped(buffer.page_bytes);
                return Err(Malformed::new(place.start, format!("no ring buffer has pages of {size} bytes")));
            }
            let first = index.extents.len();
            let (whole, unit) = match buffer.compression {
                Compression::None => (self.add_pages(place, buffer.page_bytes, index)?, "a page"),
                method => (self.add_chunks(place.start, method, index)?, "a compressed chunk"),
            };
            if !whole {
                index.notices.push(format!(
                    "CPU {cpu}'s data{} ends at byte {}, inside {unit}; the file was cut short. \
                     The events before that were read.",
                    buffer.mention(),
                    grouped(self.length)
                ));
            }
            let total = statistics.filter(|_| whole).and_then(|statistics| statistics.totals.get(cpu));
            index.add_stream(buffer, *cpu, total.copied(), first)?;
        }
        if !missing.is_empty() {
            let (cpus, buffer) = (missing.join(", "), buffer.mention());
            index.notices.push(format!("The file was cut short before the events of CPU {cpus}{buffer}."));
        }
        Ok(())
    }

    /// Returns whether all of the data is there.
    fn add_pages(
        &mut self,
        place: &Range<u64>,
        page_bytes: u64,
        index: &mut Index,
    ) -> Result<bool, Malformed> {
        let (end, step) =
            (place.end.min(self.length), (Block::TYPICAL_BYTES as u64).next_multiple_of(page_bytes));
        for start in (place.start..end).step_by(step as usize) {
            self.push(Extent::plain(start, step.min(end - start)), index)?;
        }
        Ok(end == place.end)
    }

    /// Goes by the count of chunks, since trace-cmd before 3.2 stated a size that was 4 bytes short.
    fn add_chunks(
        &mut self,
        start: u64,
        compression: Compression,
        index: &mut Index,
    ) -> Result<bool, Malformed> {
        let Some([count]) = self.words(start)? else { return Ok(false) };
        let mut offset = start + 4;
        for _ in 0..count {
            let Some([stored_bytes, plain_bytes]) = self.words(offset)? else { return Ok(false) };
            if stored_bytes == 0 || stored_bytes.max(plain_bytes) > limits::CHUNK_BYTES {
                let (stored, plain) = (grouped(stored_bytes), grouped(plain_bytes));
                let cause = format!("a chunk claims to hold {plain} bytes in {stored}, which is impossible");
                return Err(Malformed::new(offset, cause));
            }
            let extent = Extent { offset: offset + 8, stored_bytes, plain_bytes, compression };
            offset = extent.offset + stored_bytes;
            if offset > self.length {
                return Ok(false);
            }
            self.stored_bytes += 8;
            self.push(extent, index)?;
        }
        Ok(true)
    }

    /// One or two 32-bit numbers; `None` past the file's end.
    fn words<const N: usize>(&self, offset: u64) -> Result<Option<[u64; N]>, Malformed> {
        let bytes = &mut [0; 8][..4 * N];
        if offset + bytes.len() as u64 > self.length {
            return Ok(None);
        }
        read_at(self.file, bytes, offset).map_err(|error| Malformed::new(offset, error.to_string()))?;
        Ok(Some(std::array::from_fn(|index| self.order.unsigned(bytes, 4 * index, 4).unwrap_or(0))))
    }

    fn push(&mut self, extent: Extent, index: &mut Index) -> Result<(), Malformed> {
        self.stored_bytes += extent.stored_bytes;
        self.plain_bytes += extent.plain_bytes;
        if self.stored_bytes > self.length {
            return Err(Malformed::new(extent.offset, "the data of two CPUs overlaps"));
        }
        if self.plain_bytes > limits::FREE_EXPANSION_BYTES + self.length * limits::EXPANSION {
            let cause =
                format!("the data claims to expand over {} times, which is the limit", limits::EXPANSION);
            return Err(Malformed::new(extent.offset, cause));
        }
        index.extents.push(extent);
        Ok(())
    }
}

impl Index {
    /// Makes a stream of the extents from `first` on.
    fn add_stream(
        &mut self,
        buffer: &Buffer,
        cpu: u32,
        total: Option<u64>,
        mut first: usize,
    ) -> Result<(), Malformed> {
        let stream = self.streams.len() as u32;
        self.streams.push(Stream {
            instance: buffer.name.clone(),
            cpu,
            total,
            page_bytes: buffer.page_bytes as usize,
        });
        let mut size = 0;
        for (number, extent) in self.extents.iter().enumerate().skip(first) {
            size += extent.plain_bytes;
            if size > limits::CHUNK_BYTES {
                return Err(Malformed::new(
                    extent.offset,
                    format!("CPU {cpu}'s chunks do not hold whole pages"),
                ));
            }
            let full = size >= Block::TYPICAL_BYTES as u64 && size.is_multiple_of(buffer.page_bytes);
            if full || number + 1 == self.extents.len() {
                self.blocks.push(BlockPlace { stream, extents: first..number + 1 });
                (first, size) = (number + 1, 0);
            }
        }
        Ok(())
    }
}
