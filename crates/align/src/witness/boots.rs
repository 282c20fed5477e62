//! Finds a kernel's log that is from another boot than the other inputs, by the times of day in its messages.

use syncline_clock::{Interval, Ticks};
use syncline_event::{ClockKind, Reading};

use crate::inputs::Trace;

const OTHER_BOOT: &str = "it is from the same boot as the other inputs, although the times of day in its messages are from another. If the wall clock was wrong when the machine booted, leave out those lines";

/// What `log` must be assumed to be, if its messages say otherwise.
pub(super) fn doubt(log: &Trace<'_>, all: &[Trace<'_>]) -> Option<&'static str> {
    let stated = log.about().declared.boot_time.filter(|_| counts_from_boot(log))?;
    let is_named = all.iter().any(|other| !other.is_log() && log.same_machine(other) == Some(true));
    let may_be_its =
        |other: &&Trace<'_>| log.may_share_boot(other) && (!is_named || log.same_machine(other).is_some());
    let others = all.iter().filter(|other| !other.is_log()).filter(may_be_its);
    let mut boots = others.flat_map(only_boot).peekable();
    (boots.peek().is_some() && !boots.any(|times| times.contains(stated))).then_some(OTHER_BOOT)
}

/// For each reading of the wall clock: the times of day at which no other boot can have begun, if it ran as long as this
/// one had. A wall clock that was corrected by less than that does not matter.
fn only_boot(trace: &Trace<'_>) -> Vec<Interval> {
    let declared = &trace.about().declared;
    let of = |clock: ClockKind| declared.readings.iter().filter(move |each| each.clock == clock);
    let ahead = |reading: &Reading| reading.value.saturating_sub(reading.before.get());
    // printk's clock can stand still during a suspend.
    let suspended = of(ClockKind::Boot).map(ahead).max().unwrap_or(0);
    let Some(uptime) = trace.span().filter(|_| counts_from_boot(trace)).map(|span| Ticks(span.start)) else {
        return Vec::new();
    };
    let offsets =
        of(ClockKind::Realtime).map(ahead).chain(declared.wall_offsets.iter().map(|it| it.nanoseconds));
    offsets.map(|offset| Interval::new(offset.saturating_sub(suspended), offset).widened(uptime)).collect()
}

fn counts_from_boot(trace: &Trace<'_>) -> bool {
    matches!(trace.pace.kind, ClockKind::Perf | ClockKind::Local | ClockKind::Monotonic)
}
