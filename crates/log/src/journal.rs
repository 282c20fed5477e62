//! The boot id, and the wall and monotonic readings, that the journal keeps with each entry.

use rustc_hash::FxHashMap;
use syncline_clock::{Interval, Stamp};
use syncline_event::{ClockKind, Reading, SortShort, SteadyRun};

use crate::entry::{Entry, Role};
use crate::limits;

/// Both readings are cut to microseconds.
const RESOLUTION: i64 = 1000;
/// The wall clock is read first. This is how much later the monotonic clock is taken to have been read.
const READ_TIME: i64 = 100_000;
/// A reading can be later still if the journal was interrupted, though hardly twice in a row by the same time.
const INTERRUPTION: i64 = 100_000_000;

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

/// Entries in which the offset between the two clocks is constant.
#[derive(Clone, Copy)]
struct Run {
    first: Pair,
    last: Pair,
    ordinals: Interval<u64>,
    stamps: Interval,
}

impl Run {
    fn extend(&mut self, next: Self) {
        (self.last, self.ordinals.end, self.stamps) =
            (next.last, next.ordinals.end, self.stamps.hull(next.stamps));
    }
}

#[derive(Default)]
pub struct Pairs {
    runs: Vec<Run>,
}

impl Pairs {
    pub fn add(&mut self, entry: &Entry, ordinal: u64, stamp: Stamp) {
        let read = |role| Stamp::new(entry.get(role)?.number()?.checked_mul(1000)?).map(Stamp::get);
        let (Some(wall), Some(monotonic)) = (read(Role::Time), read(Role::Monotonic)) else { return };
        let pair = Pair { wall, monotonic };
        let next = Run {
            first: pair,
            last: pair,
            ordinals: Interval::at(ordinal),
            stamps: Interval::at(stamp.get()),
        };
        // One pair that differs from both neighbours was interrupted between its two readings.
        if let [.., before, single] = &mut self.runs[..]
            && single.first == single.last
            && before.first.agrees_with(pair)
        {
            before.extend(*single);
            self.runs.pop();
        }
        let has_room = self.runs.len() * 2 < limits::READINGS;
        match self.runs.last_mut() {
            Some(run) if run.first.agrees_with(pair) => run.extend(next),
            _ if has_room => self.runs.push(next),
            _ => {}
        }
    }

    pub fn steady_runs(&self) -> Vec<SteadyRun> {
        let steady = |&Run { first, last, ordinals, stamps }: &Run| {
            let (offset, late) =
                (first.monotonic - first.wall, if first == last { INTERRUPTION } else { 4 * READ_TIME });
            SteadyRun {
                ordinals,
                stamps,
                read: Interval::new(first.wall.min(last.wall), first.wall.max(last.wall)),
                offset: Interval::new(offset - late, offset + READ_TIME),
            }
        };
        self.runs.iter().map(steady).collect()
    }

    pub fn readings(&self) -> Vec<Reading> {
        let reading = |pair: Pair| {
            Some(Reading {
                clock: ClockKind::Monotonic,
                cpu: None,
                value: pair.monotonic,
                before: Stamp::new(pair.wall - RESOLUTION)?,
                after: Stamp::new(pair.wall + READ_TIME)?,
            })
        };
        let mut readings: Vec<Reading> =
            self.runs.iter().flat_map(|run| [run.first, run.last]).filter_map(reading).collect();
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
