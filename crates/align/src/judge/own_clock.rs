//! Finds a busy CPU whose clock is not that of the others.
//!
//! Its windows are so wide that its events fit them at almost any offset. But many events come just after a window
//! opens, as an interrupt does after a VM entry, and they do so only at the right offset.

use syncline_clock::{Bounds, Curve};

use crate::events::Events;
use crate::median::median;

/// About so many events are held against the starts of the windows.
const SAMPLED: usize = 1024;
/// So many windows on each side of an event are tried.
const NEAREST: usize = 8;
/// So many events must follow their windows' starts alike...
const FEWEST_ALIKE: usize = 16;
/// ...and the other offset must be so many times better, both by that count and by the events that it makes impossible.
const CLEARLY: usize = 4;

/// Whether some offset from `curve` suits the events clearly better. `bounds` are those of the other CPUs.
pub(super) fn suit_another_offset(events: &Events, curve: &Curve, bounds: &Bounds) -> bool {
    let (allowed, count) = (events.windows.allowed(), events.stamps.len());
    let sampled = (0..count).step_by(count / SAMPLED + 1).map(|event| (event, events.stamps.at(event)));
    let (mut shifts, mut widths) = (Vec::new(), Vec::new());
    for (event, stamp) in sampled {
        let time = curve.at(stamp);
        shifts
            .extend(allowed.of(event).1.near(time, NEAREST).map(|window| window.start.saturating_sub(time)));
        widths.push(bounds.at(stamp).length().0);
    }
    shifts.sort_unstable();
    let Some(spread) = median(widths).map(|width| width.saturating_mul(2)) else {
        return false;
    };
    // For each shift: how many events it puts just after the start of a window.
    let alike = (1..).zip(&shifts).map(|(until, &shift)| {
        (until - shifts.partition_point(|&other| other < shift.saturating_sub(spread)), shift)
    });
    let unmoved = alike.clone().filter(|(_, shift)| shift.saturating_abs() / CLEARLY as i64 <= spread);
    let least = FEWEST_ALIKE.max(CLEARLY * unmoved.max().map_or(0, |(count, _)| count));
    let impossible = |shift| events.count_under(&curve.moved(0, shift)).0.impossible as usize;
    let best = alike.max().filter(|&(count, _)| count >= least);
    best.is_some_and(|(_, shift)| CLEARLY * impossible(shift) < impossible(0))
}
