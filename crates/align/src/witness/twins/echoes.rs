//! Counts the switches that an alignment puts next to an equal one in the other trace, whether or not they were matched.

use std::ops::Add;

use syncline_clock::{Interval, Ticks};

use super::{ByCpu, Switch, around};
use crate::edge::Edge;

/// Fewer can be from before a tracer had started on all CPUs.
const FEWEST_MISSING: usize = 8;
/// A trace is filtered if it lacks more than one in so many of the other's switches.
const FILTERED: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Echoes {
    pub found: usize,
    /// The switches of the sparser trace, from the time when both were recording.
    pub expected: usize,
    /// The same of the denser trace.
    most: usize,
}

impl Echoes {
    /// Going by those `among` the matched twins, one trace may be filtered. Otherwise each needs all that the other has.
    pub fn show_a_jump(self, among: Self) -> bool {
        let is_filtered = among.most - among.expected > among.expected / FILTERED;
        (if is_filtered { self.expected } else { self.most }) >= self.found + FEWEST_MISSING
    }
}

impl Add for Echoes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            found: self.found + other.found,
            expected: self.expected + other.expected,
            most: self.most + other.most,
        }
    }
}

/// Before the matched twins, among them, and after them. An equal switch must be within `reach`.
pub(super) fn count(own: &ByCpu, other: &ByCpu, edge: &Edge, reach: Ticks) -> [Echoes; 3] {
    let (matched, mut all) = (edge.extent.unwrap_or(Interval::ALL), [Echoes::default(); 3]);
    for (cpu, own) in own {
        let (link, theirs) = (edge.link(*cpu), other.get(cpu).map_or(&[][..], Vec::as_slice));
        let has_twin = |switch: &&Switch| {
            // Away from the matched twins the estimate is only as good as its bound.
            let times = match link.bounds.as_ref().filter(|_| !matched.contains(switch.stamp)) {
                Some(bounds) => bounds.at(switch.stamp),
                None => Interval::at(link.estimate.at(switch.stamp)),
            };
            theirs[around(theirs, times.widened(reach))].iter().any(|their| their.key == switch.key)
        };
        let mut estimate = link.estimate.cursor();
        let moved =
            Vec::from_iter(own.iter().map(|&switch| Switch { stamp: estimate.at(switch.stamp), ..switch }));
        let parts = |switches: &[Switch], middle: Interval| {
            let among = around(switches, middle);
            [0..among.start, among.clone(), among.end..switches.len()]
        };
        let both =
            parts(own, matched).into_iter().zip(parts(theirs, matched.map_closed(|it| link.estimate.at(it))));
        for (sum, (part, their_part)) in all.iter_mut().zip(both) {
            let counts =
                [while_recording(&moved[part.clone()], theirs), while_recording(&theirs[their_part], &moved)];
            let (expected, most) = (counts[0].min(counts[1]), counts[0].max(counts[1]));
            *sum = *sum + Echoes { found: own[part].iter().filter(has_twin).count(), expected, most };
        }
    }
    all
}

/// How many of `own` lie between two of `theirs` with no loss announced between them.
fn while_recording(own: &[Switch], theirs: &[Switch]) -> usize {
    let is_recorded = |switch: &&Switch| {
        let next = theirs.partition_point(|their| their.stamp < switch.stamp);
        next > 0 && theirs.get(next).is_some_and(|next| !next.after_loss)
    };
    own.iter().filter(is_recorded).count()
}
