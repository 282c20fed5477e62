//! The pass at opening: finds the blocks, and gathers what is needed to decode them in any order.

use std::ops::Range;

use syncline_clock::Stamp;
use syncline_event::text::{counted, grouped};
use syncline_event::{Block, Loss, ReadError};

use crate::attr::{Attr, Attrs};
use crate::counter::CounterFormula;
use crate::cursor::Cursor;
use crate::features::Features;
use crate::header::{DataFile, Header};
use crate::limits;
use crate::record::{self, RawRecord};
use crate::sample::Sample;
use crate::side_band::SideBand;
use crate::spool::{Failure, Spool};
use crate::walk::{End, walk};

/// A run of whole records, which becomes one block.
pub struct Chunk {
    /// An index into [`Index::files`], and the block's stream.
    pub file: u32,
    pub size: u32,
    pub start: u64,
}

pub struct Index {
    pub header: Header,
    pub files: Vec<DataFile>,
    pub chunks: Vec<Chunk>,
    pub side_band: SideBand,
    pub compressed: bool,
    /// The earliest and the latest stamp of a sample.
    pub span: Option<[Stamp; 2]>,
    /// Whether the last chunk may take in the next event.
    chunk_is_open: bool,
    previous_sample: Stamp,
    unreadable_samples: u64,
    lost_in_place: u64,
    lost_in_all: u64,
}

impl Index {
    pub fn new(header: Header) -> Self {
        Self {
            header,
            files: Vec::new(),
            chunks: Vec::new(),
            side_band: SideBand::default(),
            compressed: false,
            span: None,
            chunk_is_open: false,
            previous_sample: Stamp::default(),
            unreadable_samples: 0,
            lost_in_place: 0,
            lost_in_all: 0,
        }
    }

    /// Takes in the records in `range` of a file. Notices call it `name`.
    pub fn add_file(&mut self, data: DataFile, range: Range<u64>, name: &str) -> Result<(), ReadError> {
        let mut spool: Option<Spool> = None;
        let mut damaged_at = None;
        let end = walk(&data, range, self.header.order, |offset, record| {
            let Some(packed) = packed_bytes(record) else { return self.add_record(&data, offset, record) };
            let disk = |error| data.error(offset, format!("cannot unpack it to a temporary file: {error}"));
            let spool = match &mut spool {
                _ if damaged_at.is_some() => return Ok(()),
                Some(spool) => spool,
                None => spool.insert(Spool::new().map_err(disk)?),
            };
            match spool.unpack(packed) {
                Ok(()) => {}
                Err(Failure::Damaged) => damaged_at = Some(offset),
                Err(Failure::Disk(error)) => return Err(disk(error)),
                Err(Failure::Bomb) => {
                    let cause = format!("it unpacks to more than {} times its size", limits::EXPANSION);
                    return Err(data.error(offset, cause));
                }
            }
            Ok(())
        })?;
        let end = damaged_at.map_or(end, End::Damaged);
        let path = data.path.clone();
        self.close_file(data, &end, name);

        let Some(spool) = spool else { return Ok(()) };
        self.compressed = true;
        let unpacked = DataFile::new(path, spool.file)?;
        let inner_end = walk(&unpacked, 0..unpacked.length, self.header.order, |offset, record| {
            self.add_record(&unpacked, offset, record)
        })?;
        let inner_end = if matches!(end, End::Whole) { inner_end } else { End::Whole };
        self.close_file(unpacked, &inner_end, &format!("{name}, once unpacked,"));
        Ok(())
    }

    fn close_file(&mut self, data: DataFile, end: &End, name: &str) {
        self.files.push(data);
        self.chunk_is_open = false;
        let (fault, offset) = match *end {
            End::Whole => return,
            End::Cut(offset) => ("ends inside the record", offset),
            End::Damaged(offset) => ("has a damaged record", offset),
        };
        let offset = grouped(offset);
        self.header.notices.push(format!("{name} {fault} at byte {offset}. The events before it were read."));
    }

    #[inline(always)]
    fn add_record(&mut self, data: &DataFile, offset: u64, record: RawRecord) -> Result<(), ReadError> {
        if record.kind != record::SAMPLE {
            return self.add_other(data, offset, record);
        }
        match Sample::checked(&self.header.attrs, record) {
            Some((_, sample)) => {
                if let Some(stamp) = sample.stamp() {
                    let [first, last] = self.span.unwrap_or([stamp; 2]);
                    (self.span, self.previous_sample) = (Some([first.min(stamp), last.max(stamp)]), stamp);
                }
                self.add_to_chunk(offset, record);
            }
            None => self.unreadable_samples += 1,
        }
        Ok(())
    }

    fn add_other(&mut self, data: &DataFile, offset: u64, record: RawRecord) -> Result<(), ReadError> {
        let Header { attrs, features, order, piped, .. } = &mut self.header;
        let mut body = record.body;
        // A block is decoded from its records' sizes alone.
        self.chunk_is_open &= record.trailing_bytes() == 0;
        match record.kind {
            record::LOST | record::LOST_SAMPLES => match lost(attrs, record, 0) {
                Some(Lost::Here(loss)) => {
                    self.lost_in_place = self.lost_in_place.saturating_add(loss.count.unwrap_or(0));
                    self.add_to_chunk(offset, record);
                }
                Some(Lost::InAll(count)) => self.lost_in_all = self.lost_in_all.saturating_add(count),
                None => {}
            },
            record::ATTR if *piped => {
                let attr = Attr::read(&mut body);
                let attr = attr.ok_or_else(|| data.error(offset, "an event's description is damaged"))?;
                attrs.add(attr, body).map_err(|cause| data.error(offset, cause))?;
            }
            record::TRACING_DATA => {
                let start = offset + record.size() as u64;
                let bytes =
                    data.section(start..start + record.trailing_bytes(), "the tracepoints' formats")?;
                features.add(Features::TRACING_DATA, Cursor::new(&bytes, *order));
            }
            record::FEATURE => {
                if let Some(feature) = body.u64() {
                    features.add(feature, body);
                }
            }
            record::TIME_CONV => features.counter = CounterFormula::read(body),
            record::AUXTRACE => features.has_aux_trace = true,
            record::BUILD_ID => _ = features.add_build_id(record),
            record::EVENT_UPDATE => {
                const NAME: u64 = 2;
                if let (Some(NAME), Some(index)) =
                    (body.u64(), body.u64().and_then(|id| attrs.index_of_id(id)))
                {
                    features.event_names.insert(index, body.text());
                }
            }
            _ => {
                // Before Linux 2.6.38 only samples had a time.
                let time = attrs.time_and_cpu(record).0.and_then(Stamp::new).unwrap_or(self.previous_sample);
                self.side_band.add(time, record);
            }
        }
        Ok(())
    }

    #[inline]
    fn add_to_chunk(&mut self, offset: u64, record: RawRecord) {
        let end = offset + record.size() as u64;
        match self.chunks.last_mut() {
            Some(chunk) if self.chunk_is_open && end - chunk.start <= Block::TYPICAL_BYTES as u64 => {
                chunk.size = (end - chunk.start) as u32;
            }
            _ => {
                self.chunks.push(Chunk {
                    file: self.files.len() as u32,
                    size: record.size() as u32,
                    start: offset,
                });
                self.chunk_is_open = true;
            }
        }
    }

    /// What the blocks will not show.
    pub fn omissions(&self) -> impl Iterator<Item = String> + use<> {
        let unplaced = self.lost_in_all.saturating_sub(self.lost_in_place);
        [
            (self.unreadable_samples, "Left out as damaged, or of an event that the file does not describe"),
            (unplaced, "Lost by perf at times that the file does not give"),
        ]
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, what)| format!("{what}: {}.", counted(count, "sample")))
    }
}

fn packed_bytes<'a>(mut record: RawRecord<'a>) -> Option<&'a [u8]> {
    match record.kind {
        record::COMPRESSED => Some(record.body.rest),
        // This form is padded to eight bytes, and so carries its true size.
        record::COMPRESSED2 => {
            record.body.u64().and_then(|size| record.body.take(size)).or(Some(record.body.rest))
        }
        _ => None,
    }
}

pub enum Lost {
    Here(Loss),
    /// A total that perf adds when it ends, which counts the losses above again.
    InAll(u64),
}

/// What a record says of lost samples, when `position` events of its block precede it.
pub fn lost(attrs: &Attrs, mut record: RawRecord, position: usize) -> Option<Lost> {
    const DROPPED_BY_FILTER: u16 = 1 << 15;
    let (time, cpu) = attrs.time_and_cpu(record);
    let before = time.filter(|&time| time != 0).and_then(Stamp::new);
    match record.kind {
        record::LOST => _ = record.body.u64()?,
        record::LOST_SAMPLES if record.misc & DROPPED_BY_FILTER != 0 => return None,
        record::LOST_SAMPLES if before.is_none() => return record.body.u64().map(Lost::InAll),
        record::LOST_SAMPLES => {}
        _ => return None,
    }
    Some(Lost::Here(Loss { cpu, after: None, before, position, count: Some(record.body.u64()?) }))
}
