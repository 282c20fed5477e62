//! Sorts events into runs in a temporary file. Each run is one stream of blocks in time order, so a merge keeps
//! one block of each run open, whatever order the file had.

use std::cmp::Reverse;
use std::io;

use rustc_hash::FxHashMap;
use syncline_clock::Interval;
use syncline_event::{Block, KindId, Spool};

use crate::payload::{Header, take};

const RUN_BYTES: usize = 24 << 20;
/// A stamp, a kind, and the start and the length of a payload.
const ENTRY_BYTES: usize = 8 + 1 + 4 + 4;

/// When something happened, and what kinds of event it gives.
#[derive(Clone, Copy)]
pub enum Timing {
    Point {
        stamp: i64,
        kind: u8,
    },
    /// `end` is not before `begin`, and its kind is the one after `kind`.
    Span {
        begin: i64,
        end: i64,
        kind: u8,
    },
}

impl Timing {
    pub fn stamps(self) -> Interval {
        match self {
            Self::Point { stamp, .. } => Interval::at(stamp),
            Self::Span { begin, end, .. } => Interval::new(begin, end),
        }
    }
}

/// The order of events with one stamp. It keeps spans nested, and neighbours apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    End,
    Point,
    Begin,
}

/// It sorts by its fields in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    part: u16,
    stamp: i64,
    rank: Rank,
    other_end: Reverse<i64>,
    /// Where its payload starts. It is negative for ends, which then come in the reverse order of their begins.
    position: i32,
    kind: u8,
    length: u32,
}

/// Where a block is stored: its payloads, and then an entry for each event.
#[derive(Clone, Copy)]
pub struct Extent {
    pub run: u32,
    pub offset: u64,
    pub length: u32,
    events: u32,
}

impl Extent {
    /// The stamp, the kind and the payload of each event in the block's `bytes`.
    pub fn entries(self, bytes: &[u8]) -> impl Iterator<Item = (i64, KindId, std::ops::Range<u32>)> {
        let mut entries = &bytes[bytes.len() - self.events as usize * ENTRY_BYTES..];
        std::iter::from_fn(move || {
            let (stamp, [kind]) = (i64::from_le_bytes(take(&mut entries)?), take(&mut entries)?);
            let start = u32::from_le_bytes(take(&mut entries)?);
            Some((stamp, kind.into(), start..start + u32::from_le_bytes(take(&mut entries)?)))
        })
    }
}

pub struct Sorter {
    spool: Spool,
    runs: u32,
    payloads: Vec<u8>,
    edges: Vec<Edge>,
    /// For each part of the file that has a clock of its own.
    blocks: Vec<Vec<Extent>>,
}

impl Sorter {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            spool: Spool::new()?,
            runs: 0,
            payloads: Vec::new(),
            edges: Vec::new(),
            blocks: Vec::new(),
        })
    }

    pub fn add(&mut self, part: u16, timing: Timing, header: &Header, fields: &[u8]) -> io::Result<()> {
        let start = self.payloads.len();
        header.write(&mut self.payloads);
        self.payloads.extend_from_slice(fields);
        let (position, length) = (start as i32, (self.payloads.len() - start) as u32);
        let mut push = |stamp, rank, other_end, position, kind| {
            self.edges.push(Edge {
                part,
                stamp,
                rank,
                other_end: Reverse(other_end),
                position,
                kind,
                length,
            });
        };
        match timing {
            Timing::Point { stamp, kind } => push(stamp, Rank::Point, 0, position, kind),
            Timing::Span { begin, end, kind } => {
                push(begin, Rank::Begin, end, position, kind);
                let (rank, position) =
                    if begin == end { (Rank::Begin, position) } else { (Rank::End, -position) };
                push(end, rank, begin, position, kind + 1);
            }
        }
        if self.payloads.len() + size_of_val(&self.edges[..]) >= RUN_BYTES {
            self.write_run()?;
        }
        Ok(())
    }

    fn write_run(&mut self) -> io::Result<()> {
        self.edges.sort_unstable();
        let (mut bytes, mut entries, mut starts) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (index, edge) in self.edges.iter().enumerate() {
            let position = edge.position.unsigned_abs() as usize;
            let start = *starts.entry(position).or_insert_with(|| {
                bytes.extend_from_slice(&self.payloads[position..][..edge.length as usize]);
                bytes.len() as u32 - edge.length
            });
            entries.extend_from_slice(&edge.stamp.to_le_bytes());
            entries.push(edge.kind);
            entries.extend_from_slice(&start.to_le_bytes());
            entries.extend_from_slice(&edge.length.to_le_bytes());
            let ends_part = self.edges.get(index + 1).is_none_or(|next| next.part != edge.part);
            if ends_part || bytes.len() + entries.len() >= Block::TYPICAL_BYTES {
                let events = (entries.len() / ENTRY_BYTES) as u32;
                bytes.append(&mut entries);
                let offset = self.spool.append(&bytes)?;
                let part = usize::from(edge.part);
                self.blocks.resize_with(self.blocks.len().max(part + 1), Vec::new);
                let length = bytes.len() as u32;
                self.blocks[part].push(Extent { run: self.runs, offset, length, events });
                bytes.clear();
                starts.clear();
            }
        }
        self.runs += 1;
        self.payloads.clear();
        self.edges.clear();
        Ok(())
    }

    /// The temporary file, and each part's blocks in it.
    pub fn finish(mut self) -> io::Result<(Spool, Vec<Vec<Extent>>)> {
        self.write_run()?;
        Ok((self.spool, self.blocks))
    }
}
