//! Tells two tracers from two machines that run the same threads in step.
//!
//! One tracer can leave out some threads. But if each trace has runs where the other goes straight on, they saw two CPUs.

use syncline_clock::{Interval, Ticks};

use super::{ByCpu, Switch, around};
use crate::edge::Edge;

/// More switches in a row can be from a time in which the other tracer was off.
const LONGEST: usize = 8;

/// An equal switch must be within `reach`.
pub(super) fn are_in_both(own: &ByCpu, other: &ByCpu, edge: &Edge, reach: Ticks) -> bool {
    let mut found = [false; 2];
    for (cpu, own) in own {
        let (mut estimate, theirs) =
            (edge.link(*cpu).estimate.cursor(), other.get(cpu).map_or(&[][..], Vec::as_slice));
        let own =
            Vec::from_iter(own.iter().map(|&switch| Switch { stamp: estimate.at(switch.stamp), ..switch }));
        found = [found[0] || has_one(&own, theirs, reach), found[1] || has_one(theirs, &own, reach)];
    }
    found == [true; 2]
}

/// Whether `own` has a few switches between two that follow each other in `theirs`.
fn has_one(own: &[Switch], theirs: &[Switch], reach: Ticks) -> bool {
    let twin = |(index, switch): (usize, &Switch)| {
        let mut equal = around(theirs, Interval::at(switch.stamp).widened(reach))
            .filter(|&it| theirs[it].key == switch.key);
        Some((index, equal.next().filter(|_| equal.next().is_none())?))
    };
    let twins = Vec::from_iter(own.iter().enumerate().filter_map(twin));
    twins.array_windows().any(|&[(before, their_before), (after, their_after)]| {
        (2..=LONGEST).contains(&(after - before - 1))
            && their_after == their_before + 1
            && !theirs[their_after].after_hole
    })
}
