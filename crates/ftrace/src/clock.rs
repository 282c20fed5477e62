//! What the names of ftrace's clocks mean.

use syncline_clock::Rate;
use syncline_event::{Clock, ClockKind};

pub(crate) const UNKNOWN: &str = "unknown";

/// The clock that `trace_clock` calls `name`.
pub(crate) fn named(name: &str) -> Clock {
    let nanoseconds = Some(Rate::ONE);
    let (kind, rate) = match name {
        "local" => (ClockKind::Local, nanoseconds),
        "perf" => (ClockKind::Perf, nanoseconds),
        "global" => (ClockKind::Global, nanoseconds),
        "mono" => (ClockKind::Monotonic, nanoseconds),
        "mono_raw" => (ClockKind::MonotonicRaw, nanoseconds),
        "boot" => (ClockKind::Boot, nanoseconds),
        "tai" => (ClockKind::Tai, nanoseconds),
        "x86-tsc" | "ppc-tb" | "s390-tod" => (ClockKind::Cycles, None),
        "counter" => (ClockKind::Sequence, None),
        // It counts in USER_HZ, and only as often as the scheduler ticks.
        "uptime" => (ClockKind::Unknown, Rate::from_hertz(100)),
        _ => (ClockKind::Unknown, nanoseconds),
    };
    Clock { rate, ..Clock::nanoseconds(name, kind) }
}

/// A clock of which only the unit is known.
pub(crate) fn unnamed(in_ticks: bool) -> Clock {
    Clock { rate: (!in_ticks).then_some(Rate::ONE), ..named(UNKNOWN) }
}

/// The clock in brackets, in the text of `trace_clock`.
pub(crate) fn selected(list: &str) -> Option<&str> {
    Some(list.split_once('[')?.1.split_once(']')?.0)
}
