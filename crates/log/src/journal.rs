//! The boot id, and the wall and monotonic readings, that the journal keeps with each entry.

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Stamp};
use syncline_event::{ClockKind, Reading, SortShort};

use crate::entry::{Entry, Role};
use crate::limits;

/// Both readings are cut to microseconds.
const RESOLUTION: i64 = 1000;
/// The wall clock is read first. This is how much later the monotonic clock is taken to have been read.
const READ_TIME: i64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Pair {
    wall: i64,
    monotonic: i64,
}

impl Pair {
    fn agrees_with(self, other: Self) -> bool {
        (self.wall - self.monotonic).abs_diff(other.wall - other.monotonic) < READ_TIME as u64 / 2
    }
}

/// The first and last pair of each run of entries in which the offset between the two clocks is constant.
#[derive(Default)]
pub struct Pairs {
    runs: Vec<[Pair; 2]>,
}

impl Pairs {
    pub fn add(&mut self, entry: &Entry) {
        let read = |role| Stamp::new(entry.get(role)?.number()?.checked_mul(1000)?).map(Stamp::get);
        let (Some(wall), Some(monotonic)) = (read(Role::Time), read(Role::Monotonic)) else { return };
        let pair = Pair { wall, monotonic };
        // One pair that differs from both neighbours was interrupted between its two readings.
        if let [.., [before, _], [first, last]] = self.runs[..]
            && first == last
            && before.agrees_with(pair)
        {
            self.runs.pop();
        }
        let has_room = self.runs.len() * 2 < limits::READINGS;
        match self.runs.last_mut() {
            Some([first, last]) if first.agrees_with(pair) => *last = pair,
            _ if has_room => self.runs.push([pair; 2]),
            _ => {}
        }
    }

    pub fn readings(&self) -> Vec<Reading> {
        let reading = |pair: &Pair| {
            Some(Reading {
                clock: ClockKind::Monotonic,
                cpu: None,
                value: pair.monotonic,
                before: Stamp::new(pair.wall - RESOLUTION)?,
                after: Stamp::new(pair.wall + READ_TIME)?,
            })
        };
        let mut readings: Vec<Reading> = self.runs.iter().flatten().filter_map(reading).collect();
        readings.sort_short_by_key(|reading| reading.before);
        readings.dedup();
        readings
    }
}

/// The time from the first entry of each boot to its last.
#[derive(Default)]
pub struct Boots(FxHashMap<Vec<u8>, Interval>);

impl Boots {
    pub fn add(&mut self, entry: &Entry, stamp: Stamp) {
        let (Some(id), at) = (entry.get(Role::BootId), Interval::at(stamp.get())) else { return };
        let has_room = self.0.len() < limits::READINGS;
        match self.0.get_mut(id.bare()) {
            Some(times) => *times = times.hull(at),
            None => self.0.extend(has_room.then(|| (id.bare().to_vec(), at))),
        }
    }

    /// Whether two boots ran at once by their own clocks. They are then of two machines, or a clock was wrong.
    pub fn overlap(&self) -> bool {
        Interval::merged(self.0.values().copied()).len() < self.0.len()
    }
}
