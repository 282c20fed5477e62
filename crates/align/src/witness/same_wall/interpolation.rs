//! How far interpolated stamps can be from what the wall clock showed.
//!
//! They are a straight line of the CPU's counter, which meets the wall clock at each end of the input. In between, the
//! wall clock leaves that line whenever NTP changes its rate.

use syncline_clock::{Interval, Ticks};
use syncline_event::{ClockKind, Reading};

use crate::inputs::Trace;
use crate::wall::{GRACE, History, Origin};

/// `None` unless `clock_log` covers all of `trace`, and shows no step then.
pub(super) fn interpolation_error(
    trace: &Trace<'_>,
    clock_log: &Trace<'_>,
    history: &History,
) -> Option<Ticks> {
    let span = trace.span().filter(|_| history.origin == Origin::ClockLog)?;
    let times = history.epochs.iter().find_map(|epoch| {
        let times = span.map(|stamp| epoch.link.estimate.at(stamp));
        // The writer's two readings are a little outside its events.
        let with_readings = times.widened(Ticks(GRACE));
        (history.watched.covers(times) && epoch.sure.covers(with_readings)).then_some(with_readings)
    })?;
    let all = clock_log.about().declared.readings.iter();
    let raw: Vec<&Reading> = all.filter(|reading| reading.clock == ClockKind::MonotonicRaw).collect();
    let [before, until] =
        [times.start, times.end].map(|time| raw.partition_point(|it| it.after.get() < time));
    let around @ [first, _, .., last] = &raw[before.saturating_sub(1)..raw.len().min(until + 1)] else {
        return None;
    };
    let since_first = |reading: &Reading| Ticks(reading.value.saturating_sub(first.value));
    let rate = (last.after.get() - first.after.get()) as f64 / since_first(last).0.max(1) as f64;
    let off_the_line = around.iter().map(|reading| {
        let on_the_line = since_first(reading).scaled(rate).0;
        Interval::new(reading.before.get(), reading.after.get()).map(|time| time.saturating_sub(on_the_line))
    });
    // Both the clock and any line between two of its readings stay within this range. The clock can have gone a little
    // further between two readings, so the range is doubled.
    off_the_line.reduce(Interval::hull).map(|range| range.length().scaled(2.0))
}
