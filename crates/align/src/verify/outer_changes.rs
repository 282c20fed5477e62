//! Ends a bound where an input shows that its clock stood still or was slewed beyond the evidence.

use std::cell::LazyCell;

use syncline_clock::Interval;

use crate::edge::{Edge, Relation};
use crate::facts::Suspends;
use crate::ids::ClockId;
use crate::inputs::Inputs;

pub(super) fn end_at_changes(inputs: &Inputs<'_>, edge: &mut Edge) {
    let Some(evidence) = edge.evidence_span() else { return };
    let back = LazyCell::new(|| edge.common.estimate.inverse());
    let of_other = changes(inputs, edge, edge.pair.to).map(|times| times.map(|time| back.at(time)));
    let valid = clear_of(of_other.chain(changes(inputs, edge, edge.pair.from)), evidence);
    drop(back);
    edge.limit_to(valid);
}

/// The `evidence`, and the readings on each side of it up to the nearest of the `changes`.
pub(super) fn clear_of(changes: impl Iterator<Item = Interval>, evidence: Interval) -> Interval {
    let limit = |Interval { start, end }| {
        Interval::new(
            if start < evidence.start { evidence.start.min(end) } else { i64::MIN },
            if end > evidence.end { evidence.end.max(start) } else { i64::MAX },
        )
    };
    changes.map(limit).fold(Interval::ALL, Interval::intersection)
}

fn changes(inputs: &Inputs<'_>, edge: &Edge, clock: ClockId) -> impl Iterator<Item = Interval> {
    let trace = &inputs[clock.input];
    let suspends = trace.facts::<Suspends>().into_iter().flat_map(|it| &it.0);
    // A clock log's readings say what became of its own machine's other clocks.
    let logged = trace.logged_suspends().filter(|_| edge.relation != Relation::SameMachine);
    suspends.copied().map(Interval::at).chain(logged).chain(trace.tcp_slews(clock.epoch))
}
