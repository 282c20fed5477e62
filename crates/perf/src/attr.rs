//! `perf_event_attr`: what was sampled, on which clock, and where a sample keeps each value.

use syncline_event::{Clock, ClockKind};
use syncline_tracepoint::ByteOrder;

use crate::cursor::Cursor;
use crate::limits;
use crate::record::HEADER_BYTES;

// The values of `type`.
pub const HARDWARE: u32 = 0;
pub const SOFTWARE: u32 = 1;
pub const TRACEPOINT: u32 = 2;

// The bits of `sample_type`.
pub const IP: u64 = 1 << 0;
pub const TID: u64 = 1 << 1;
pub const TIME: u64 = 1 << 2;
pub const ADDR: u64 = 1 << 3;
pub const READ: u64 = 1 << 4;
pub const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
pub const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
pub const RAW: u64 = 1 << 10;
const IDENTIFIER: u64 = 1 << 16;

/// The eight-byte values at the start of a sample, and those at the end of any other record, in order.
const SAMPLE_SLOTS: &[u64] = &[IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD];
const TRAILER_SLOTS: &[u64] = &[TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER];

/// The size of the structure's first version, which is also what a size of 0 means.
const FIRST_SIZE: u32 = 64;

/// Where each eight-byte value lies, for those that are present.
#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub ip: Option<usize>,
    pub tid: Option<usize>,
    pub time: Option<usize>,
    pub addr: Option<usize>,
    pub id: Option<usize>,
    pub cpu: Option<usize>,
    pub period: Option<usize>,
    pub size: usize,
}

impl Slots {
    fn new(order: &[u64], sample_type: u64) -> Self {
        let present = || order.iter().filter(|&&bit| sample_type & bit != 0);
        let offset = |wanted| present().position(|&bit| bit == wanted).map(|index| index * 8);
        Self {
            ip: offset(IP),
            tid: offset(TID),
            time: offset(TIME),
            addr: offset(ADDR),
            id: offset(IDENTIFIER).or(offset(ID)),
            cpu: offset(CPU),
            period: offset(PERIOD),
            size: present().count() * 8,
        }
    }
}

pub struct Attr {
    /// The structure's `type`: hardware, software, tracepoint, or a PMU's number.
    pub unit: u32,
    pub config: u64,
    /// `None` if the kernel varied it to keep a frequency.
    pub fixed_period: Option<u64>,
    pub sample_type: u64,
    pub read_format: u64,
    pub clock_id: Option<u32>,
    /// Its buffer is filled from the end and stored newest first: `--overwrite`.
    pub backward: bool,
    /// A sampled tracepoint: the kernel records one hit in each period, and not every hit.
    pub counts_hits: bool,
    pub sample: Slots,
    /// Where in a sample's record the size of its raw data lies, unless a part of varying size is before it.
    pub raw_offset: Option<usize>,
    pub trailer: Slots,
}

impl Attr {
    /// Reads a structure of any version, and steps over all of it.
    pub fn read(cursor: &mut Cursor) -> Option<Self> {
        let order = cursor.order;
        let size = order.unsigned(cursor.rest, 4, 4)?.max(FIRST_SIZE.into());
        let bytes = cursor.take(size)?;
        let number = |offset, size| order.unsigned(bytes, offset, size);
        // A big-endian compiler fills bit fields from the top.
        let flags = if order == ByteOrder::Big { number(40, 8)?.reverse_bits() } else { number(40, 8)? };
        let [frequency, sample_id_all, use_clockid, backward] =
            [10, 18, 25, 27].map(|bit| flags >> bit & 1 == 1);
        let (unit, sample_type) = (number(0, 4)? as u32, number(24, 8)?);
        let sample = Slots::new(SAMPLE_SLOTS, sample_type);
        Some(Self {
            unit,
            config: number(8, 8)?,
            fixed_period: number(16, 8).filter(|_| !frequency),
            sample_type,
            read_format: number(32, 8)?,
            clock_id: if use_clockid { Some(number(92, 4)? as u32) } else { None },
            backward,
            counts_hits: unit == TRACEPOINT && (frequency || sample_type & PERIOD == 0),
            sample,
            raw_offset: (sample_type & (READ | CALLCHAIN | RAW) == RAW).then_some(HEADER_BYTES + sample.size),
            trailer: Slots::new(TRAILER_SLOTS, if sample_id_all { sample_type } else { 0 }),
        })
    }

    #[inline]
    pub fn has(&self, bit: u64) -> bool {
        self.sample_type & bit != 0
    }

    pub fn clock(&self) -> Clock {
        let (name, kind) = match self.clock_id {
            None => ("perf", ClockKind::Perf),
            Some(0) => ("realtime", ClockKind::Realtime),
            Some(1) => ("monotonic", ClockKind::Monotonic),
            Some(4) => ("monotonic_raw", ClockKind::MonotonicRaw),
            Some(7) => ("boottime", ClockKind::Boot),
            Some(11) => ("tai", ClockKind::Tai),
            Some(id) => return Clock::nanoseconds(format!("clock {id}"), ClockKind::Unknown),
        };
        Clock::nanoseconds(name, kind)
    }
}

#[inline]
pub fn cpu_number(stored: u64) -> Option<u32> {
    (stored < limits::CPUS.into()).then_some(stored as u32)
}
