//! Packs one CPU's events into the kernel's ring buffer pages.

use std::io;

use syncline_tracepoint::{Abi, ByteOrder};

use super::bytes::Bytes;
use crate::dat::page::{
    DELTA_BITS, LONG_EVENT, LOST_COUNT_STORED, LOST_EVENTS, PADDING, STAMP_BITS, TIME_EXTEND, TIME_STAMP,
};

/// What trace-cmd compresses at a time, with pages of 4 KiB.
const CHUNK_BYTES: usize = 40 << 10;

pub(super) struct Ring {
    abi: Abi,
    page_bytes: usize,
    /// Whole pages.
    closed: Bytes,
    /// The records of the open page.
    records: Bytes,
    first_stamp: u64,
    last_stamp: u64,
    /// Events lost before the open page, and their number if it is known.
    loss: Option<Option<u64>>,
}

impl Ring {
    pub fn new(abi: Abi, page_bytes: usize) -> Self {
        let (closed, records) = (Bytes::new(abi.order), Bytes::new(abi.order));
        Self { abi, page_bytes, closed, records, first_stamp: 0, last_stamp: 0, loss: None }
    }

    pub fn push(&mut self, stamp: u64, payload: &[u8]) -> Result<(), &'static str> {
        let words = payload.len().div_ceil(4);
        let is_short = (1..PADDING).contains(&(words as u64));
        let size = 4 * words + if is_short { 4 } else { 8 };
        if size > self.capacity() {
            return Err("an event is larger than a ring buffer page");
        }
        let mut delta = stamp.wrapping_sub(self.last_stamp);
        let mut timing = match delta >> DELTA_BITS {
            0 => None,
            _ if stamp < self.last_stamp => Some((TIME_STAMP, stamp)),
            _ => Some((TIME_EXTEND, delta)),
        };
        // The count of lost events follows the records.
        let beside = timing.map_or(0, |_| 8) + self.loss.flatten().map_or(0, |_| self.abi.long_bytes);
        let is_expressible = timing.is_none_or(|(_, value)| (value | self.last_stamp) >> STAMP_BITS == 0);
        if !is_expressible || self.records.data.len() + size + beside > self.capacity() {
            self.close_page();
        }
        if self.records.data.is_empty() {
            (self.first_stamp, delta, timing) = (stamp, 0, None);
        }
        if let Some((class, value)) = timing {
            self.word(class, value & ((1 << DELTA_BITS) - 1)).number(4, value >> DELTA_BITS);
            delta = 0;
        }
        if is_short {
            self.word(words as u64, delta);
        } else {
            self.word(LONG_EVENT, delta).number(4, 4 * words as u64 + 4);
        }
        self.records.raw(payload).raw(&[0; 3][..4 * words - payload.len()]);
        self.last_stamp = stamp;
        Ok(())
    }

    pub fn lose(&mut self, count: Option<u64>) {
        self.close_page();
        let add = |earlier: Option<u64>| earlier?.checked_add(count?);
        self.loss = Some(self.loss.map_or(count, add));
    }

    /// Hands over the closed pages, if they fill a chunk.
    pub fn take_chunk(&mut self, store: impl FnOnce(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if self.closed.data.len() >= CHUNK_BYTES {
            store(&self.closed.data)?;
            self.closed.data.clear();
        }
        Ok(())
    }

    /// The pages that were not handed over. A loss after the last event gets an empty page.
    pub fn into_pages(mut self) -> Vec<u8> {
        self.close_page();
        if self.loss.is_some() {
            self.first_stamp = self.last_stamp;
            self.add_page();
        }
        self.closed.data
    }

    fn capacity(&self) -> usize {
        self.page_bytes - 8 - self.abi.long_bytes
    }

    fn word(&mut self, class: u64, delta: u64) -> &mut Bytes {
        let word = match self.abi.order {
            ByteOrder::Little => delta << 5 | class,
            ByteOrder::Big => class << DELTA_BITS | delta,
        };
        self.records.number(4, word)
    }

    fn close_page(&mut self) {
        if !self.records.data.is_empty() {
            self.add_page();
        }
    }

    fn add_page(&mut self) {
        let (long, length, loss) = (self.abi.long_bytes, self.records.data.len(), self.loss.take());
        let fits = |&count: &u64| length + long <= self.capacity() && count <= u64::MAX >> (64 - 8 * long);
        let count = loss.flatten().filter(fits);
        let commit = length as u64 | loss.map_or(0, |_| LOST_EVENTS) | count.map_or(0, |_| LOST_COUNT_STORED);
        let end = self.closed.data.len() + self.page_bytes;
        self.closed.number(8, self.first_stamp).number(long, commit).raw(&self.records.data);
        self.closed.each(count, |page, count| page.number(long, count)).data.resize(end, 0);
        self.records.data.clear();
    }
}
