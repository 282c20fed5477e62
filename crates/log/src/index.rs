//! One pass over a log, which splits it into blocks and collects statistics about its stamps.

use std::fs::File;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syncline_clock::{Interval, Stamp};
use syncline_event::{Block, Disorder, Place, ReadError};

use crate::agreed::Agreed;
use crate::am_pm::HourWrap;
use crate::boot_time::boot_time;
use crate::date::DateOrder;
use crate::entry::Role;
use crate::example::Example;
use crate::header::writer_tag;
use crate::hosts::{Hosts, may_hold_host};
use crate::journal::{Boots, Pairs};
use crate::lagging_words::LaggingWords;
use crate::lagging_writers::LaggingWriters;
use crate::layout::{Anchor, Head, Layout};
use crate::members::Structure;
use crate::minute_wrap::MinuteWrap;
use crate::notation::Notation;
use crate::orders::Orders;
use crate::precision::Precision;
use crate::samples::{Samples, Writer};
use crate::spelling::Spelling;
use crate::stamp_builder::{Convention, StampBuilder};
use crate::starts::is_directive;
use crate::table::Table;
use crate::units::{self, Framing, Stop, Unit};
use crate::uptimes::Uptimes;
use crate::written::{DAY, Day, MILLISECOND, SECOND, Written};
use crate::zone::Zone;
use crate::zone_changes::ZoneChanges;
use crate::{limits, logfmt};

/// If seconds since boot go back by more than this, it is a reboot and not two CPUs racing to print.
const REBOOT: i64 = 10 * SECOND;

pub struct BlockStart {
    pub offset: u64,
    pub stamp_builder: StampBuilder,
}

/// How many lines have some oddity, and the first of them.
#[derive(Clone, Copy, Default)]
pub struct Lines {
    pub count: u64,
    pub first: u64,
}

impl Lines {
    #[inline]
    fn add(&mut self, line: u64) {
        self.first = if self.count == 0 { line } else { self.first };
        self.count += 1;
    }
}

pub struct Index {
    pub convention: Convention,
    pub blocks: Vec<BlockStart>,
    /// Where the last record ends.
    pub end: u64,
    /// The first record's.
    pub day: Option<Day>,
    /// The first record's.
    pub zone: Zone,
    pub precision: Precision,
    pub samples: Samples,
    /// How many stamps are behind the one before.
    pub backwards: u64,
    pub disorder: Disorder,
    pub zone_changes: ZoneChanges,
    pub uptimes: Uptimes,
    pub minute_wrap: MinuteWrap,
    pub lagging_writers: LaggingWriters,
    pub lagging_words: LaggingWords,
    /// Whether a line that is no record has a long whole number where the Unix times are.
    pub has_other_numbers: bool,
    pub zoned: Lines,
    pub unzoned: Lines,
    /// Lines that seem to have a stamp, but not one that fits the layout.
    pub strays: Lines,
    /// The same, before the first record.
    pub skipped: Lines,
    /// Lines whose stamp is far behind the one before, where that may hide a missing year or a reboot.
    pub setbacks: Lines,
    /// Whether journalctl marks the start of another boot after some record.
    pub has_reboot: bool,
    /// Whether journalctl shows a line with audit's own stamp, which has whole milliseconds.
    pub has_audit_stamps: bool,
    pub hour_wrap: HourWrap,
    pub cut_line: Option<u64>,
    pub orders: Orders,
    pub example: Option<Example>,
    pub hosts: Hosts,
    pub boot_id: Agreed,
    pub boots: Boots,
    /// By the last line that shows it, which is the likeliest to be from after NTP set the clock.
    pub boot_time: Option<i64>,
    pub pairs: Pairs,
    /// Each key of the structured records, and its rank by first appearance.
    pub keys: FxHashMap<Vec<u8>, usize>,
    pub stamp_builder: StampBuilder,
    previous: Option<Previous>,
    /// Room for one record's text.
    message: Vec<u8>,
}

/// The last record so far.
#[derive(Clone, Copy)]
struct Previous {
    stamp: Stamp,
    /// How far that is behind the one before.
    setback: i64,
    offset: u64,
    first_byte: u8,
    /// Where the stamp ends in its line; 0 in JSON and the journal.
    stamp_end: usize,
    stamp_length: usize,
}

/// Why a pass ended early.
enum Halt {
    Again(Convention),
    /// The date on this line exists in none of the orders that were left.
    WrongOrder(u64),
    LongRecord(u64),
}

impl Index {
    pub fn build(
        path: &Path,
        file: &File,
        bytes: &Range<u64>,
        layout: &Layout,
        order: Option<DateOrder>,
    ) -> Result<Self, ReadError> {
        let mut orders = Orders::of(layout, order);
        let mut convention = Convention::new(orders.likeliest().unwrap_or(DateOrder::MonthDayYear));
        loop {
            let mut index = Self::new(convention, orders, bytes.end);
            let visit = |unit: &Unit, offset, line| index.add(layout, unit, offset, line);
            let walked = units::walk(file, bytes.clone(), layout.framing, visit).and_then(|()| {
                // A few stamps may have been typed by hand, unless they go back or are finer than milliseconds.
                let is_evident = convention.unpadded.is_none()
                    && (index.records() >= 30 || index.backwards > 0 || index.precision.unpadded() > Some(3));
                let unpadded = index.precision.unpadded().filter(|_| is_evident);
                unpadded
                    .map_or(Ok(()), |_| Err(Stop::Asked(Halt::Again(Convention { unpadded, ..convention }))))
            });
            let (line, cause) = match walked {
                Ok(()) => return Ok(index),
                Err(Stop::Asked(Halt::Again(revised))) => {
                    (convention, orders) = (revised, index.orders.restarted());
                    continue;
                }
                Err(Stop::Asked(Halt::WrongOrder(line))) => {
                    let order = convention.order.name();
                    (
                        line,
                        format!(
                            "this date cannot be read as {order}; give the right --date-order or a --time-format"
                        ),
                    )
                }
                Err(Stop::Asked(Halt::LongRecord(line))) => {
                    let size = limits::RECORD_BYTES >> 20;
                    (
                        line,
                        format!(
                            "there is no timestamp in the {size} MiB before this line. If the timestamp format changes, split the file"
                        ),
                    )
                }
                Err(Stop::TooLong(line)) => {
                    (line, format!("the line is longer than {} MiB", limits::UNIT_BYTES >> 20))
                }
                Err(Stop::Io(error)) => return Err(ReadError::new(path, Place::File, error)),
            };
            return Err(ReadError::new(path, Place::Line(line), cause));
        }
    }

    pub fn records(&self) -> u64 {
        self.zoned.count + self.unzoned.count
    }

    /// The machine that wrote the records. `is_named` if the user gave it a name.
    pub fn host(&self, is_named: bool) -> Agreed {
        self.hosts.agreed(self.records(), self.keys.keys(), is_named)
    }

    fn new(convention: Convention, orders: Orders, end: u64) -> Self {
        Self {
            convention,
            blocks: Vec::new(),
            end,
            day: None,
            zone: Zone::Absent,
            precision: Precision::new(),
            samples: Samples::new(),
            backwards: 0,
            disorder: Disorder::default(),
            zone_changes: ZoneChanges::default(),
            uptimes: Uptimes::default(),
            minute_wrap: MinuteWrap::default(),
            lagging_writers: LaggingWriters::default(),
            lagging_words: LaggingWords::default(),
            has_other_numbers: false,
            zoned: Lines::default(),
            unzoned: Lines::default(),
            strays: Lines::default(),
            skipped: Lines::default(),
            setbacks: Lines::default(),
            has_reboot: false,
            has_audit_stamps: false,
            hour_wrap: HourWrap::default(),
            cut_line: None,
            orders,
            example: None,
            hosts: Hosts::default(),
            boot_id: Agreed::default(),
            boots: Boots::default(),
            boot_time: None,
            pairs: Pairs::default(),
            keys: FxHashMap::default(),
            stamp_builder: StampBuilder::default(),
            previous: None,
            message: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, layout: &Layout, unit: &Unit, offset: u64, line: u64) -> Result<(), Halt> {
        let (mut keys, mut may_name_host) = (std::mem::take(&mut self.keys), false);
        let lacks_host = !self.hosts.is_stated;
        let mut note_key = |key: &[u8]| {
            may_name_host = may_name_host || (lacks_host && may_hold_host(key));
            if keys.len() < limits::KEYS && !keys.contains_key(key) {
                keys.insert(key.to_vec(), keys.len());
            }
        };
        let added = layout.head(unit.text, &mut note_key, |written, head| {
            self.add_record(layout, unit, &written, &head, offset, line).transpose()
        });
        if layout.has_pairs && added.is_some() {
            logfmt::keys(unit.text).for_each(|(key, _)| note_key(key));
        }
        self.keys = keys;
        if let Some(result) = added {
            let setback = self.previous.map_or(0, |latest| latest.setback);
            self.hosts.add_keys(layout, unit.text, may_name_host, setback);
            return result;
        }
        self.hosts.add_other_line(unit.text);
        if layout.notation == Notation::Known(Spelling::Epoch) && !self.has_other_numbers && unit.ended {
            let is_long = |written: Written, _: Head| Some(written.nanoseconds >= SECOND / 10);
            self.has_other_numbers =
                layout.spelled(Spelling::Count).head(unit.text, |_| (), is_long) == Some(true);
        }
        let Some(previous) = self.previous else {
            if unit.text.starts_with(b"{") || shows_a_time(unit.text) {
                self.skipped.add(line);
            }
            return Ok(());
        };
        self.has_reboot |= unit.text.starts_with(b"-- Boot ") || unit.text.starts_with(b"-- Reboot --");
        let starts_alike = unit.text.first() == Some(&previous.first_byte);
        let is_structured = matches!(layout.anchor, Anchor::Member(Structure::Json | Structure::Export, _));
        if !unit.ended && starts_alike && (is_structured || unit.text.len() < previous.stamp_end) {
            (self.end, self.cut_line) = (offset, Some(line));
        } else if (is_structured && starts_alike) || is_row(layout, unit.text) || shows_a_time(unit.text) {
            self.strays.add(line);
        }
        if offset - previous.offset > limits::RECORD_BYTES { Err(Halt::LongRecord(line)) } else { Ok(()) }
    }

    /// Returns `None` if the stamp is not a valid time. The unit then does not start a record.
    #[inline]
    fn add_record(
        &mut self,
        layout: &Layout,
        unit: &Unit,
        written: &Written,
        head: &Head,
        offset: u64,
        line: u64,
    ) -> Result<Option<()>, Halt> {
        let is_in_line = matches!(head, Head::Text(_)) || matches!(layout.framing, Framing::Rows(_));
        let Range { start, end: stamp_end } = if is_in_line { head.range(unit.text) } else { 0..0 };
        // A truncated stamp can still parse, but would give a different time.
        if !unit.ended
            && self.previous.is_some_and(|previous| unit.text.len() - start < previous.stamp_length)
        {
            (self.end, self.cut_line) = (offset, Some(line));
            return Ok(Some(()));
        }
        let Some(written) = &self.settle(written, line)? else { return Ok(None) };
        let stamp_builder = self.stamp_builder;
        let Some(stamp) = self.stamp_builder.stamp(written, self.convention) else { return Ok(None) };
        if self.blocks.last().is_none_or(|block| offset - block.offset >= Block::TYPICAL_BYTES as u64) {
            self.blocks.push(BlockStart { offset, stamp_builder });
        }
        let setback = self.previous.map_or(0, |previous| previous.stamp.get() - stamp.get());
        self.backwards += u64::from(setback > 0);
        self.disorder.add(Interval::at(stamp.get()));
        self.zone_changes.add(setback);
        self.samples.add(stamp.get(), unit.text, || {
            self.message.clear();
            let thread = layout.write_record(unit.text, head, &mut self.message).map(Writer::Thread);
            let service = || match head {
                Head::Structured(entry, _) => {
                    entry.get(Role::Service).or(entry.get(Role::Name)).map(|service| service.bare())
                }
                Head::Text(_) => writer_tag(&self.message),
            };
            thread
                .or_else(|| Some(Writer::Service(FxBuildHasher.hash_one(service()?))))
                .unwrap_or(Writer::Unnamed)
        });
        match written.day {
            Day::NoYear { .. } if setback > DAY => self.setbacks.add(line),
            Day::Origin if setback > REBOOT => self.setbacks.add(line),
            _ => {}
        }
        self.previous = Some(Previous {
            stamp,
            setback,
            offset,
            first_byte: unit.text[0],
            stamp_end,
            stamp_length: stamp_end - start,
        });
        if self.day.is_none() {
            (self.day, self.zone) = (Some(written.day), written.zone);
            self.example = Some(Example::new(line, unit.text, head.range(unit.text), stamp));
        }
        self.precision.add(written);
        if setback > 0 {
            self.precision.add_backward(written, setback);
        }
        self.hour_wrap.add(written, line);
        if !matches!(written.day, Day::Origin | Day::Epoch) {
            self.minute_wrap.add(written, setback);
        }
        if written.zone != Zone::Absent || written.day == Day::Epoch {
            &mut self.zoned
        } else {
            &mut self.unzoned
        }
        .add(line);
        let prefix = if is_in_line { start } else { memchr::memchr(b'{', unit.text).unwrap_or(0) };
        self.hosts.add_prefix(&unit.text[..prefix], setback);
        self.lagging_words.add(unit.text, setback);
        match head {
            Head::Text(place) => {
                let message = &unit.text[place.end..];
                self.hosts.add_stated(layout.header.host(message));
                self.lagging_writers.add(&unit.text[..place.start], message, setback);
                self.uptimes.add(stamp, message);
                if written.day == Day::Origin {
                    self.hosts.add_kernel_message(message);
                    self.boot_time = boot_time(message, stamp.get()).or(self.boot_time);
                }
                self.has_audit_stamps |= written.decimals > 3
                    && written.nanoseconds % MILLISECOND == 0
                    && layout.header.is_audit(message);
            }
            Head::Structured(entry, _) => {
                self.hosts.add_stated(entry.get(Role::Host).map(|host| host.bare()));
                if entry.is_journal {
                    self.boot_id.add(|| entry.get(Role::BootId).map(|id| id.bare()));
                    self.boots.add(entry, stamp);
                    self.pairs.add(entry, self.records() - 1, stamp);
                }
            }
        }
        Ok(Some(()))
    }

    /// Applies the convention to `written`, unless `written` shows that the convention is wrong.
    #[inline]
    fn settle(&mut self, written: &Written, line: u64) -> Result<Option<Written>, Halt> {
        let convention = self.convention;
        if matches!(written.day, Day::Unordered { .. }) && written.day.exists() {
            self.orders.narrow(written);
            let order = self.orders.likeliest().ok_or(Halt::WrongOrder(line))?;
            if order != convention.order {
                return Err(Halt::Again(Convention { order, ..convention }));
            }
        }
        let Some(settled) = convention.settle(*written) else { return Ok(None) };
        match (settled.day, settled.zone) {
            (Day::NoYear { month: 2, day: 29 }, _) if convention.first_year == 1970 => {
                Err(Halt::Again(Convention {
                    first_year: self.stamp_builder.first_year_for_leap_day(&settled),
                    ..convention
                }))
            }
            // A region's offset depends on the year, as does the day that an offset leads to at the end of February.
            (_, Zone::Shared)
            | (Day::NoYear { .. } | Day::Missing, Zone::Region(_))
            | (
                Day::NoYear { month: 2, day: 28.. } | Day::NoYear { month: 3, day: 1 },
                Zone::Offset(_) | Zone::Named(_),
            ) => Err(Halt::Again(Convention { applies_zones: false, ..convention })),
            _ => Ok(Some(settled)),
        }
    }
}

fn is_row(layout: &Layout, line: &[u8]) -> bool {
    matches!(&layout.anchor, Anchor::Member(Structure::Table(table), _) if Table::has_values(line) && table.width_of(line) >= table.names.len())
}

/// Whether an unindented line has something like `1:23:45` near its start.
fn shows_a_time(line: &[u8]) -> bool {
    let is_time =
        |text: &[u8]| matches!(text, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9']);
    line.first().is_some_and(|first| !first.is_ascii_whitespace())
        && !is_directive(line)
        && line.windows(6).take(64).any(is_time)
}
