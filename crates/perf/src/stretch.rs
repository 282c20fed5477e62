//! Indexes the records of one stretch of a file, so that stretches can be indexed in parallel.
//!
//! A file is divided into cells of one block's size, and a stretch is the records that start in one cell. A
//! record's position is known only from the record before it, so a thread that reads ahead has to guess. Its result
//! is used if the previous stretch turns out to end there.

use std::ops::Range;

use rayon::prelude::*;
use syncline_clock::Stamp;
use syncline_event::{Block, ReadError};
use syncline_tracepoint::ByteOrder;

use crate::attrs::Attrs;
use crate::data_file::DataFile;
use crate::header::Header;
use crate::loss::Lost;
use crate::record::{self, HEADER_BYTES, RawRecord};
use crate::sample::Sample;

const CELL_BYTES: u64 = Block::TYPICAL_BYTES as u64;
const CELLS_AHEAD: u64 = 128;
/// How far a guess is followed before it is given up.
const RECORDS_TO_A_SAMPLE: usize = 64;

/// Extra bytes that are read after a cell, for the record that crosses its end: first this, then the larger amount
/// if needed.
const USUAL_OVERHANG_BYTES: u64 = 1 << 10;
const LARGEST_RECORD_BYTES: u64 = u16::MAX as u64;

/// A run of whole records, which becomes one block.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub start: u64,
    pub size: u32,
    /// Its samples are stored newest first.
    pub backward: bool,
}

/// Why the rest of a file cannot be read.
#[derive(Clone, Copy)]
pub enum Fault {
    /// The file ends inside the record at this offset.
    Cut(u64),
    /// The record at this offset has an impossible size, so the next cannot be found.
    Damaged(u64),
}

/// What some samples have shown.
#[derive(Clone, Copy, Default)]
pub struct Samples {
    /// The earliest and the latest stamp.
    pub span: Option<[Stamp; 2]>,
    /// The stamp that comes last in the file.
    pub last: Option<Stamp>,
    pub unreadable: u64,
    /// The attribute of one that [skips hits](Sample::skips_hits).
    pub thinned: Option<usize>,
}

impl Samples {
    #[inline]
    pub fn add(&mut self, later: Self) {
        let union = self.span.zip(later.span).map(|([a, b], [c, d])| [a.min(c), b.max(d)]);
        self.span = union.or(self.span).or(later.span);
        self.last = later.last.or(self.last);
        self.unreadable += later.unreadable;
        self.thinned = self.thinned.or(later.thinned);
    }
}

#[derive(Default)]
pub struct Stretch {
    pub range: Range<u64>,
    pub chunks: Vec<Chunk>,
    /// Whether the next event can be added to the last chunk.
    chunk_is_open: bool,
    pub samples: Samples,
    /// Copies of the records that are not samples.
    pub others: Vec<u8>,
    /// For each of those, its offset and the stamp of the sample before it.
    pub places: Vec<(u64, Option<Stamp>)>,
    pub fault: Option<Fault>,
}

/// Reads stretches of a file whose records end at `end`.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub data: &'a DataFile,
    pub header: &'a Header,
    pub end: u64,
}

impl Reader<'_> {
    /// The stretch that starts with the record at `start`.
    pub fn read(self, start: u64) -> Result<Stretch, ReadError> {
        let mut bytes = Vec::new();
        self.load(start, USUAL_OVERHANG_BYTES, &mut bytes)?;
        self.sort_out(start, 0, &mut bytes)
    }

    /// For each of the next cells, where it ends and a guess at its stretch. A record starts at `next`.
    pub fn read_ahead(self, next: u64) -> Vec<(u64, Option<Stretch>)> {
        // Records are padded to eight bytes.
        let later = (0..CELLS_AHEAD).map(|cell| cell_end(next) + cell * CELL_BYTES + next % 8);
        let starts: Vec<u64> = [next].into_iter().chain(later).filter(|&start| start < self.end).collect();
        let guess = |bytes: &mut Vec<u8>, start| (cell_end(start).min(self.end), self.guess(start, bytes));
        starts.into_par_iter().with_min_len(8).map_init(Vec::new, guess).collect()
    }

    /// The stretch from the first place that looks like the start of a record.
    fn guess(self, from: u64, bytes: &mut Vec<u8>) -> Option<Stretch> {
        self.load(from, USUAL_OVERHANG_BYTES, bytes).ok()?;
        let skipped = (0..bytes.len()).step_by(8).find(|&at| self.leads_to_sample(&bytes[at..]))?;
        self.sort_out(from, skipped, bytes).ok()
    }

    fn leads_to_sample(self, bytes: &[u8]) -> bool {
        let records = RawRecord::all(bytes, self.header.order).map(|(_, record)| record);
        records.take(RECORDS_TO_A_SAMPLE).take_while(|record| record::KINDS.contains(&record.kind)).any(
            |record| record.kind == record::SAMPLE && Sample::checked(&self.header.attrs, record).is_some(),
        )
    }

    fn load(self, from: u64, overhang: u64, bytes: &mut Vec<u8>) -> Result<(), ReadError> {
        bytes.resize(((cell_end(from) + overhang).min(self.end) - from) as usize, 0);
        self.data.read_into(from, bytes)
    }

    /// `bytes` were loaded at `from`, and the first record is `skipped` bytes into them.
    fn sort_out(self, from: u64, skipped: usize, bytes: &mut Vec<u8>) -> Result<Stretch, ReadError> {
        let start = from + skipped as u64;
        let mut stretch = Stretch { range: start..start, ..Stretch::default() };
        if self.extend(&mut stretch, from, bytes).is_none() {
            self.load(from, LARGEST_RECORD_BYTES, bytes)?;
            if self.extend(&mut stretch, from, bytes).is_none() {
                let offset = stretch.range.end;
                let size = RawRecord::claimed_size(&bytes[(offset - from) as usize..], self.header.order);
                let too_small = size.is_some_and(|size| size < HEADER_BYTES);
                stretch.fault = Some(if too_small { Fault::Damaged(offset) } else { Fault::Cut(offset) });
            }
        }
        Ok(stretch)
    }

    /// Adds records until the stretch is complete, or else one is not whole in `bytes`.
    fn extend(self, stretch: &mut Stretch, from: u64, bytes: &[u8]) -> Option<()> {
        let Header { attrs, order, piped, .. } = self.header;
        let stop = cell_end(from).min(self.end);
        while stretch.range.end < stop {
            let offset = stretch.range.end;
            let rest = &bytes[(offset - from) as usize..];
            let record = RawRecord::first(rest, *order)?;
            if record.kind == record::SAMPLE {
                // Each byte order gets a loop of its own.
                let is_usual = match order {
                    ByteOrder::Little => stretch.add_usual_samples(attrs, ByteOrder::Little, rest, stop),
                    ByteOrder::Big => stretch.add_usual_samples(attrs, ByteOrder::Big, rest, stop),
                };
                if !is_usual {
                    stretch.add_sample(attrs, record);
                }
                continue;
            }
            let end = offset + record.size() as u64;
            stretch.range.end = end.checked_add(record.trailing_bytes()).filter(|&next| next <= self.end)?;
            stretch.others.extend_from_slice(&rest[..record.size()]);
            stretch.places.push((offset, stretch.samples.last));
            if Lost::read(attrs, record).and_then(Lost::placed).is_some() {
                stretch.add_to_chunk(offset..end, false);
            }
            // A block is decoded by its records' sizes alone.
            stretch.chunk_is_open &= stretch.range.end == end;
            // The samples after it may need this attribute.
            if record.kind == record::ATTR && *piped {
                break;
            }
        }
        Some(())
    }
}

impl Stretch {
    /// Adds the run of usual samples at the start of `bytes`, up to the last that starts before the offset
    /// `stop`. `false` if there is none.
    #[inline(always)]
    fn add_usual_samples(&mut self, attrs: &Attrs, order: ByteOrder, bytes: &[u8], stop: u64) -> bool {
        let Some(first) = attrs.usual.read(bytes, order) else { return false };
        let (start, mut span, mut last) = (self.range.end, [first.stamp; 2], first.stamp);
        let (mut offset, mut samples_end) = (first.size, first.size);
        while start + (offset as u64) < stop {
            if let Some(sample) = attrs.usual.read(&bytes[offset..], order) {
                (span, last) = ([span[0].min(sample.stamp), span[1].max(sample.stamp)], sample.stamp);
                offset += sample.size;
                samples_end = offset;
            } else if let Some(record) = RawRecord::first(&bytes[offset..], order)
                // It says nothing, and a busy recording has one after every few samples.
                && record.kind == record::FINISHED_ROUND
            {
                offset += record.size();
            } else {
                break;
            }
        }
        self.samples.add(Samples { span: Some(span), last: Some(last), ..Samples::default() });
        self.add_to_chunk(start..start + samples_end as u64, false);
        self.range.end = start + offset as u64;
        true
    }

    fn add_sample(&mut self, attrs: &Attrs, record: RawRecord) {
        let start = self.range.end;
        self.range.end += record.size() as u64;
        let Some((kind, sample)) = Sample::checked(attrs, record) else {
            self.samples.unreadable += 1;
            return;
        };
        let last = sample.stamp();
        self.samples.add(Samples { span: last.map(|stamp| [stamp; 2]), last, ..Samples::default() });
        if sample.skips_hits() {
            self.samples.thinned = Some(kind);
        }
        self.add_to_chunk(start..self.range.end, sample.attr.backward);
    }

    #[inline]
    fn add_to_chunk(&mut self, Range { start, end }: Range<u64>, backward: bool) {
        match self.chunks.last_mut() {
            Some(chunk) if self.chunk_is_open && chunk.backward == backward => {
                chunk.size = (end - chunk.start) as u32
            }
            _ => self.chunks.push(Chunk { start, size: (end - start) as u32, backward }),
        }
        self.chunk_is_open = true;
    }
}

fn cell_end(offset: u64) -> u64 {
    (offset / CELL_BYTES + 1) * CELL_BYTES
}
