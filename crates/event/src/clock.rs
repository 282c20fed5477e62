//! The clock that an input's timestamps were read from.

use syncline_clock::Rate;

/// In nanoseconds: the kernel's tick at its lowest frequency, 100 Hz.
pub const LONGEST_TICK: u64 = 10_000_000;
/// In nanoseconds: how old a reading of the coarse clock can be, which `time()` reads too.
pub const COARSE_LAG: u64 = 2 * LONGEST_TICK;
/// In nanoseconds: several threads write their lines out of order by up to this much.
pub const LINE_DISORDER: i64 = 100_000_000;
/// In nanoseconds: a collector such as syslog or Docker stamps a line within this time, unless the line was buffered.
pub const COLLECTOR_DELAY: i64 = 10_000_000;

/// The clock that an input claims its stamps were read from.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    /// As the file or its tool spells it.
    pub name: String,
    pub kind: ClockKind,
    /// Nanoseconds per unit of a stamp. `None` for a counter whose rate the file does not give.
    pub rate: Option<Rate>,
    /// The step of the stored stamps, in their own unit: 1000 for text with microseconds. For
    /// [`Rounding::Stale`], the most that a stamp can lag.
    pub resolution: u64,
    pub rounding: Rounding,
}

impl Clock {
    /// A clock whose stamps are exact nanoseconds.
    pub fn nanoseconds(name: impl Into<String>, kind: ClockKind) -> Self {
        Self { name: name.into(), kind, rate: Some(Rate::ONE), resolution: 1, rounding: Rounding::Down }
    }

    /// Says that it advances only by a timer's `tick`. The kernel advances its coarse clocks by whole ticks, which can
    /// leave them one tick behind. They then stay unchanged for another tick.
    pub fn allow_for_tick(&mut self, tick: u64) {
        self.resolution = self.resolution.saturating_add(tick.saturating_mul(2));
        self.rounding = Rounding::Stale;
    }
}

/// How a reading was cut to [`Clock::resolution`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    /// To the nearest step, or in a way that the file does not reveal.
    Either,
    /// The reading was already old, by up to the resolution, when the program took it: the clock moves only
    /// at the kernel's tick.
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClockKind {
    Monotonic,
    MonotonicRaw,
    Boot,
    Tai,
    Realtime,
    /// ftrace's default, `local`: the kernel's `sched_clock()`, which user space cannot read.
    Local,
    /// perf's default, ftrace's `perf`, and printk's: the kernel's `local_clock()`. On x86 that is
    /// [`Local`](Self::Local) plus a constant that is fixed at boot, and can be seconds.
    Perf,
    /// ftrace's `global`: [`Perf`](Self::Perf), forced into order across CPUs.
    Global,
    /// The CPU's counter: the TSC, or PowerPC's time base.
    Cycles,
    /// Counts events, not time: ftrace's `counter`.
    Sequence,
    Unknown,
}
