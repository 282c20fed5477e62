//! Other clocks of the same boot, as a source saw them beside its own.

use syncline_clock::{Interval, Stamp};

use crate::{ClockKind, Tid};

/// `clock` showed `value` at some instant between the source's own stamps `before` and `after`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// [`ClockKind::Perf`] is perf's default clock, and [`ClockKind::Cycles`] the CPU's counter.
    pub clock: ClockKind,
    /// Where it was read, for the clocks that can differ between CPUs.
    pub cpu: Option<u32>,
    /// Nanoseconds, or ticks of the counter.
    pub value: i64,
    pub before: Stamp,
    pub after: Stamp,
}

/// Consecutive events of a wall clock that also hold readings of the monotonic clock, all at one offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SteadyRun {
    /// Of its first event and its last.
    pub ordinals: Interval<u64>,
    pub stamps: Interval,
    /// The wall clock's first and last reading. An event's own stamp can be earlier, and from before a step.
    pub read: Interval,
    /// The monotonic clock showed such a reading plus something in this range.
    pub offset: Interval,
}

/// A message to another machine, which answered it before the next was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoundTrip {
    pub sent: Stamp,
    /// On the other machine's boot clock.
    pub arrived: Stamp,
}

/// `clock` jumped against the source's own, later than the stamp `after` and earlier than `before`.
///
/// The readings on either side give the size. Between the two stamps it may have jumped more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockStep {
    pub clock: ClockKind,
    pub after: Stamp,
    pub before: Stamp,
}

/// The monotonic clock changed its rate, later than the stamp `after` and earlier than `before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateChange {
    pub after: Stamp,
    pub before: Stamp,
    /// It now runs this many parts per billion faster than the raw clock.
    pub ppb: i64,
}

/// What KVM said of a virtual CPU at the stamp `at`. It is listed again whenever that changes.
///
/// The guest's counter is `(host's counter * scaling >> fraction_bits) + tsc_offset`. While the vCPU runs
/// a nested guest, KVM shows the sum of both levels' offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vcpu {
    pub at: Stamp,
    /// The process that made the virtual machine.
    pub process: Tid,
    /// KVM's id of the vCPU, as in its tracepoints.
    pub index: u32,
    /// The host thread that runs it, where that could be found.
    pub tid: Option<Tid>,
    pub tsc_offset: i64,
    pub scaling: u64,
    pub fraction_bits: u32,
}
