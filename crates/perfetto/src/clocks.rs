//! From a packet's `timestamp` to a reading of one of the kernel's clocks.

use rustc_hash::FxHashMap;
use syncline_clock::Stamp;
use syncline_event::{Clock, ClockKind, Rounding};

use crate::budget::Budget;
use crate::fault::Result;
use crate::proto::{self, ClockSnapshot, clock_id};

/// The longest tick of a kernel, by which a coarse clock can lag.
const TICK: u64 = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClockKey {
    Builtin(u32),
    Global,
    Local,
    /// Some other clock of ftrace's.
    Unknown,
    /// A program's own clock, converted to this built-in one with the latest snapshot that has both.
    Converted(u32),
}

impl ClockKey {
    /// From an `FtraceClock`.
    pub fn of_ftrace(number: u64) -> Self {
        match number {
            0 => Self::Builtin(clock_id::BOOTTIME),
            2 => Self::Global,
            3 => Self::Local,
            4 => Self::Builtin(clock_id::MONOTONIC_RAW),
            _ => Self::Unknown,
        }
    }

    pub fn builtin(self) -> Option<u32> {
        if let Self::Builtin(id) | Self::Converted(id) = self { Some(id) } else { None }
    }

    /// Under ftrace's names.
    pub fn clock(self) -> Clock {
        let exact = Clock::nanoseconds;
        let coarse = |name, kind| Clock { resolution: TICK, rounding: Rounding::Stale, ..exact(name, kind) };
        match (self, self.builtin()) {
            (Self::Global, _) => exact("global", ClockKind::Global),
            (Self::Local, _) => exact("local", ClockKind::Local),
            (_, Some(clock_id::BOOTTIME)) => exact("boot", ClockKind::Boot),
            (_, Some(clock_id::MONOTONIC)) => exact("mono", ClockKind::Monotonic),
            (_, Some(clock_id::MONOTONIC_RAW)) => exact("mono_raw", ClockKind::MonotonicRaw),
            (_, Some(clock_id::REALTIME)) => exact("realtime", ClockKind::Realtime),
            (_, Some(clock_id::PERF)) => exact("perf", ClockKind::Perf),
            (_, Some(clock_id::MONOTONIC_COARSE)) => coarse("mono_coarse", ClockKind::Monotonic),
            (_, Some(clock_id::REALTIME_COARSE)) => coarse("realtime_coarse", ClockKind::Realtime),
            (_, Some(clock_id::TSC)) => Clock { rate: None, ..exact("x86-tsc", ClockKind::Cycles) },
            _ => exact("unknown", ClockKind::Unknown),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Stamped {
    pub clock: ClockKey,
    pub stamp: Stamp,
    /// In nanoseconds.
    pub unit: u64,
}

/// The clocks that snapshots have defined for one machine, or for one sequence.
#[derive(Default)]
pub struct Definitions(FxHashMap<u32, Definition>);

struct Definition {
    clock: ClockKey,
    unit: u64,
    shift: i64,
    /// For an incremental clock, its latest reading.
    latest: Option<u64>,
}

impl Definitions {
    /// After missing packets, the base of the next incremental timestamp is unknown.
    pub fn forget_incremental(&mut self) {
        self.0.retain(|_, definition| definition.latest.is_none());
    }
}

/// What one packet's clocks mean.
pub struct Clocks<'a> {
    pub of_machine: &'a mut Definitions,
    pub of_sequence: &'a mut Definitions,
}

impl Clocks<'_> {
    /// `None` for a clock that no snapshot has defined, or a value that no clock shows.
    pub fn read(&mut self, id: u32, value: u64) -> Option<Stamped> {
        let Some(definition) = self.of_sequence.0.get_mut(&id).or(self.of_machine.0.get_mut(&id)) else {
            let clock = is_builtin(id).then_some(ClockKey::Builtin(id))?;
            return Some(Stamped { clock, stamp: Stamp::new(value)?, unit: 1 });
        };
        let value = definition.latest.as_mut().map_or(value, |latest| {
            *latest = latest.wrapping_add(value);
            *latest
        });
        let stamp =
            Stamp::new(i128::from(value.checked_mul(definition.unit)?) + i128::from(definition.shift))?;
        Some(Stamped { clock: definition.clock, stamp, unit: definition.unit })
    }

    pub fn define(&mut self, snapshot: &ClockSnapshot, budget: &mut Budget) -> Result {
        let builtin: Vec<_> = builtin_readings(snapshot).collect();
        // A clock can also be tied to another custom one, which an earlier snapshot defined.
        let base = builtin.iter().min_by_key(|(id, _)| *id != clock_id::BOOTTIME).copied().or_else(|| {
            snapshot.clocks.iter().find_map(|clock| {
                let known = self.of_machine.0.get(&clock.clock_id())?;
                Some((
                    known.clock.builtin()?,
                    Stamp::new(nanoseconds(clock)?.get().checked_add(known.shift)?)?,
                ))
            })
        });
        for clock in &snapshot.clocks {
            let (id, unit, is_incremental) =
                (clock.clock_id(), clock.unit_multiplier_ns().max(1), clock.is_incremental());
            let Some(own) = nanoseconds(clock).filter(|_| !is_builtin(id) || unit > 1 || is_incremental)
            else {
                continue;
            };
            // The SDK's own clocks are just a more compact encoding of a built-in clock.
            let same = builtin
                .iter()
                .find(|(other, reading)| *other == id || reading.get().abs_diff(own.get()) < unit);
            let (key, shift) = match (same, base) {
                (Some(&(id, _)), _) => (ClockKey::Builtin(id), 0),
                (None, Some((id, reading))) => (ClockKey::Converted(id), reading.get() - own.get()),
                (None, None) => continue,
            };
            let is_scoped = is_incremental || clock_id::SEQUENCE_SCOPED.contains(&id);
            let table = if is_scoped { &mut self.of_sequence } else { &mut self.of_machine };
            let latest = is_incremental.then_some(clock.timestamp());
            if table.0.insert(id, Definition { clock: key, unit, shift, latest }).is_none() {
                budget.keep(0)?;
            }
        }
        Ok(())
    }
}

/// In the order that the snapshot lists them. A real one lists each clock once.
pub fn builtin_readings(snapshot: &ClockSnapshot) -> impl Iterator<Item = (u32, Stamp)> {
    let readings = snapshot.clocks.iter().filter_map(|clock| Some((clock.clock_id?, nanoseconds(clock)?)));
    readings.filter(|&(id, _)| is_builtin(id)).take(clock_id::SEQUENCE_SCOPED.start as usize)
}

fn is_builtin(id: u32) -> bool {
    (1..clock_id::SEQUENCE_SCOPED.start).contains(&id)
}

fn nanoseconds(clock: &proto::Clock) -> Option<Stamp> {
    Stamp::new(clock.timestamp?.checked_mul(clock.unit_multiplier_ns().max(1))?)
}
