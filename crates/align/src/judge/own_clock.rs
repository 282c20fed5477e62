//! Finds a busy CPU whose clock is not that of the others.
//!
//! Its windows are so wide that its events fit them at almost any offset. But many events come just after a window
//! opens, as an interrupt does after a VM entry, and they do so only at the right offset.

use syncline_clock::{Bounds, Curve};

use crate::events::Events;
use crate::median::median;

/// About so many events are held against the starts of so many windows on each side. The second try reaches further.
const TRIES: [(usize, usize); 2] = [(1024, 8), (256, 1024)];
/// There is no second try if one event in so many already follows the start of a window.
const MANY: usize = 8;
/// So many events must follow their windows' starts alike...
const FEWEST_ALIKE: usize = 16;
/// ...and the other offset must be so many times better, by that count and, unless it is the only such offset, by the
/// events that it makes impossible.
const CLEARLY: usize = 4;

/// Whether some offset from `curve` suits the events clearly better. `bounds` are those of the other CPUs.
pub(super) fn suit_another_offset(events: &Events, curve: &Curve, bounds: &Bounds) -> bool {
    TRIES.into_iter().find_map(|reach| decide(events, curve, bounds, reach)).unwrap_or(false)
}

/// `None` if no offset within reach stands out, not even that of `curve`.
fn decide(
    events: &Events,
    curve: &Curve,
    bounds: &Bounds,
    (sampled, nearest): (usize, usize),
) -> Option<bool> {
    let (allowed, count) = (events.windows.allowed(), events.stamps.len());
    let sampled = (0..count).step_by(count / sampled + 1).map(|event| (event, events.stamps.at(event)));
    let (mut shifts, mut widths) = (Vec::new(), Vec::new());
    for (event, stamp) in sampled {
        let time = curve.at(stamp);
        shifts
            .extend(allowed.of(event).1.near(time, nearest).map(|window| window.start.saturating_sub(time)));
        widths.push(bounds.at(stamp).length().0);
    }
    shifts.sort_unstable();
    let (tried, spread) = (widths.len(), median(widths)?.saturating_mul(2));
    // For each shift: how many events it puts just after the start of a window.
    let alike = (1..).zip(&shifts).map(|(until, &shift)| {
        (until - shifts.partition_point(|&other| other < shift.saturating_sub(spread)), shift)
    });
    let unmoved = alike.clone().filter(|(_, shift)| shift.saturating_abs() / CLEARLY as i64 <= spread);
    let unmoved = unmoved.max().map_or(0, |(count, _)| count);
    let least = FEWEST_ALIKE.max(CLEARLY * unmoved);
    let impossible = |shift| events.count_under(&curve.moved(0, shift)).0.impossible as usize;
    let Some((count, shift)) = alike.clone().max().filter(|&(count, _)| count >= least) else {
        return (MANY * unmoved >= tried).then_some(false);
    };
    // Periodic events follow any windows of their period at some offset, but then at several.
    let is_rival = |other: i64| other.abs_diff(shift) / CLEARLY as u64 > spread.unsigned_abs();
    let is_unique = || alike.filter(|&(_, other)| is_rival(other)).all(|(others, _)| 2 * others < count);
    (is_unique() || CLEARLY * impossible(shift) < impossible(0)).then_some(true)
}
