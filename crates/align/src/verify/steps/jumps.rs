//! Finds the readings beside a jump of the offset that it leaves in doubt.

use std::cell::LazyCell;

use syncline_clock::{Break, Interval, Jump, Ticks};

use super::exchanges::Exchanges;
use super::messages;
use crate::delays::delay;
use crate::edge::Edge;
use crate::inputs::Inputs;
use crate::testimony::Testimony;

/// A silence of so many times the longest other one, and just as long as a step back in it, is no coincidence: the
/// other clock was set forward.
const UNLIKELY_SILENCE: f64 = 16.0;
/// A jump lies between messages that go opposite ways, which can be so many gaps apart.
const GAPS_IN_A_JUMP: f64 = 4.0;
/// NTP lets a slew die away, so it can last this many times as long again as its part that the messages show.
const DYING_AWAY: f64 = 2.0;

/// The readings around each jump in which the clock may still have been slewing. A message in one direction that fits
/// the new offset does not show that the clock has got there.
pub(super) fn perhaps_slewing(edge: &Edge) -> Vec<Interval> {
    let exchanges = LazyCell::new(|| Exchanges::of(messages(edge)));
    // Jumps in one direction that follow each other closely can be one slew.
    let joined = edge.jumps.array_windows().filter(|[a, b]| {
        a.gain.0.signum() == b.gain.0.signum()
            && b.within.start - a.within.end <= a.within.length().0.max(b.within.length().0)
    });
    let slews = joined
        .map(|[a, b]| a.within.hull(b.within))
        .map(|slew| slew.widened(slew.length().scaled(DYING_AWAY)));
    let all = edge.jumps.iter().map(|jump| jump.within).chain(slews);
    all.map(|readings| exchanges.around(readings)).collect()
}

/// The readings beside each jump that a clock may have shown twice.
pub(super) fn shown_twice(inputs: &Inputs<'_>, testimony: &Testimony, edge: &Edge) -> Vec<Interval> {
    let ((from, to), longest) = (inputs.both(edge.pair), longest_silence(edge));
    let can_be_set_back = |jump: &&Jump| if jump.gain > Ticks(0) { from } else { to }.is_wall_stamped();
    let measured = edge.jumps.iter().filter(can_be_set_back);
    let measured = measured
        .map(|jump| with_displaced(jump, edge).widened(reach(jump, edge, longest, &testimony.breaks)));
    // Where too few messages are left to measure a step back, it can be a whole silence beyond those that it affects.
    let unmeasured = edge.breaks.iter().filter(|each| {
        testimony.has_delays()
            && testimony.breaks.iter().any(|seen| seen.within.overlaps(each.within))
            && edge.jumps.iter().all(|jump| jump.within != each.within)
    });
    let beyond = longest.map_or(Ticks(0), |longest| longest + longest);
    measured.chain(unmeasured.map(|each| each.within.widened(beyond))).collect()
}

/// The readings of a jump, and of the messages nearby that seem off by about its size. They are from its other side.
fn with_displaced(jump: &Jump, edge: &Edge) -> Interval {
    let (all, size) = (messages(edge), jump.gain.0.abs());
    let near = jump.within.widened(Ticks(size).scaled(1.0 / edge.rate.unwrap_or(1.0)));
    let near = &all[all.partition_point(|it| it.x < near.start)..all.partition_point(|it| it.x <= near.end)];
    let displaced =
        near.iter().filter(|it| (delay(it, edge.common.estimate.at(it.x)).abs() - size).abs() < size / 2);
    displaced.fold(jump.within, |readings, it| readings.hull(Interval::at(it.x)))
}

/// The longest time between two messages, outside the breaks.
fn longest_silence(edge: &Edge) -> Option<Ticks> {
    let breaks = edge.merged_breaks();
    let gaps = messages(edge).array_windows().map(|[a, b]| Interval::new(a.x, b.x));
    gaps.filter(|gap| !Interval::at(gap.middle()).overlaps_any(&breaks)).map(Interval::length).max()
}

/// A jump is either clock's step. If it was a step back, that clock showed readings twice for so far beside it: by
/// the size of the step, or by the silence in which it fell. `seen` has the readings that messages showed twice.
fn reach(jump: &Jump, edge: &Edge, longest: Option<Ticks>, seen: &[Break]) -> Ticks {
    let size = Ticks(jump.gain.0.abs()).scaled(1.0 / edge.rate.unwrap_or(1.0));
    let longest = longest.unwrap_or(size);
    // The silence by the clock that fell behind. If that was the one to be set, the true one was longer by the step.
    let least = Ticks(jump.within.length().0 - if jump.gain > Ticks(0) { 0 } else { size.0 });
    let is_seen = seen.iter().any(|each| each.within.overlaps(jump.within));
    let is_forward = least <= longest.scaled(GAPS_IN_A_JUMP) && size > longest.scaled(UNLIKELY_SILENCE);
    if is_seen || is_forward { size.min(longest + longest) } else { size }
}
