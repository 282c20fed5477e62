//! Decoded events in blocks. Each stream fills a block of its own, and appends it to the spool when it is full.
//!
//! A block is a run of entries: 0 for a loss, or else the kind plus 1, the stamp, the thread plus 1, and a row.

use prost::encoding::encode_varint;
use syncline_clock::Stamp;
use syncline_event::{Block, KindId, Loss, Record, Spool, Tid};

use crate::budget::Budget;
use crate::fault::{Fault, Result};
use crate::wire::{take_bytes, take_number};

/// With more than this in all streams' buffers together, each is written out when it is next used.
const BUFFERED_BYTES: usize = 16 << 20;
/// Decoded events take more memory than stored ones, so a block holds less than is typical.
const BLOCK_BYTES: usize = Block::TYPICAL_BYTES / 2;

pub struct BlockWriter {
    pub spool: Spool,
    buffered: usize,
}

/// The events of one CPU, or the track events of one sequence.
#[derive(Default)]
pub struct Stream {
    pub cpu: Option<u32>,
    /// The process that wrote its track events, in whose PID namespace their thread ids are.
    pub producer: Option<Tid>,
    pub earliest: Option<Stamp>,
    pub latest: Option<Stamp>,
    pub blocks: Vec<Extent>,
    buffer: Vec<u8>,
}

pub struct Extent {
    pub offset: u64,
    pub length: usize,
    /// The stream's latest stamp by its end.
    pub latest: Option<Stamp>,
    /// Losses that are known only by their times, and have no entry in the block.
    pub dated_losses: Vec<Loss>,
}

impl Stream {
    pub fn on(cpu: Option<u32>) -> Self {
        Self { cpu, ..Self::default() }
    }
}

impl BlockWriter {
    pub fn new() -> Result<Self> {
        Ok(Self { spool: Spool::new().map_err(refused)?, buffered: 0 })
    }

    #[inline]
    pub fn add(
        &mut self,
        stream: &mut Stream,
        (stamp, kind, tid): (Stamp, KindId, Option<Tid>),
        row: &[u8],
        budget: &mut Budget,
    ) -> Result {
        let (buffer, tid) = (&mut stream.buffer, tid.map_or(0, |tid| u64::from(tid as u32) + 1));
        let before = buffer.len();
        for number in [u64::from(kind) + 1, stamp.get() as u64, tid, row.len() as u64] {
            encode_varint(number, buffer);
        }
        buffer.extend_from_slice(row);
        budget.expand(buffer.len() - before)?;
        self.buffered += buffer.len() - before;
        stream.earliest = stream.earliest.or(Some(stamp));
        stream.latest = stream.latest.max(Some(stamp));
        let is_full = buffer.len() >= if self.buffered > BUFFERED_BYTES { 1 << 10 } else { BLOCK_BYTES };
        if is_full { self.flush(stream) } else { Ok(()) }
    }

    /// Says that events are missing between the stream's last one and its next.
    pub fn mark_loss(&mut self, stream: &mut Stream, budget: &mut Budget) -> Result {
        stream.buffer.push(0);
        self.buffered += 1;
        budget.keep(0).map(drop)
    }

    pub fn flush(&mut self, stream: &mut Stream) -> Result {
        let buffer = std::mem::take(&mut stream.buffer);
        if !buffer.is_empty() {
            let (offset, length) = (self.spool.append(&buffer).map_err(refused)?, buffer.len());
            stream.blocks.push(Extent { offset, length, latest: stream.latest, dated_losses: Vec::new() });
            self.buffered -= length;
        }
        Ok(())
    }
}

fn refused(error: std::io::Error) -> Fault {
    Fault::Refused(error.to_string())
}

/// Lists the records and losses that `block.bytes` holds.
pub fn parse(block: &mut Block, cpu: Option<u32>) -> Option<()> {
    let mut rest = &block.bytes[..];
    while !rest.is_empty() {
        let Some(kind) = take_number(&mut rest)?.checked_sub(1) else {
            block.losses.push(Loss {
                cpu,
                after: None,
                before: None,
                position: block.records.len(),
                count: None,
            });
            continue;
        };
        let stamp = Stamp::new(take_number(&mut rest)? as i64);
        let tid = take_number(&mut rest)?.checked_sub(1).map(|tid| tid as Tid);
        let length = take_bytes(&mut rest)?.len() as u32;
        let end = (block.bytes.len() - rest.len()) as u32;
        block.records.push(Record { stamp, kind: kind as KindId, cpu, tid, payload: end - length..end });
    }
    Some(())
}
