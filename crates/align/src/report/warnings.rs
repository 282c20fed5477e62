//! Signs that the user gave the wrong input, or left one out.

use rustc_hash::FxHashSet;
use syncline_clock::{Interval, Time};
use syncline_event::Guest;

use super::timeline::Report;
use crate::edge::Failure;
use crate::ids::InputId;
use crate::witness::idle_pairs;

const DAY: u64 = 86_400_000_000_000;

/// `unbounded` has the inputs that have only a claim for their place, or none.
pub(super) fn all(report: &Report<'_>, unbounded: &[InputId]) -> Vec<(InputId, String)> {
    let idle = idle_pairs(report.inputs).into_iter().map(|why| (report.reference, why));
    let all = missing_guests(report).chain(far_away(report)).chain(unusable_messages(report, unbounded));
    // Each round of the search can fail for the same reason.
    let mut seen = FxHashSet::default();
    all.chain(idle).filter(|warning| seen.insert(warning.clone())).collect()
}

fn unusable_messages(report: &Report<'_>, unbounded: &[InputId]) -> impl Iterator<Item = (InputId, String)> {
    report.graph.attempts.iter().filter_map(|attempt| {
        let (Failure::Unusable(why), (from, to)) = (&attempt.failure, attempt.pair.inputs()) else {
            return None;
        };
        let (input, other) =
            [(from, to), (to, from)].into_iter().find(|(input, _)| unbounded.contains(input))?;
        Some((input, format!("it could not be aligned with {}: {why}", report.inputs[other].label())))
    })
}

/// A host alone is a fair thing to look at, but among other inputs a guest's file has been forgotten.
fn missing_guests(report: &Report<'_>) -> impl Iterator<Item = (InputId, String)> {
    let inputs = report.inputs;
    let is_missing = |guest: &&Guest| {
        inputs.traces.iter().all(|trace| trace.about().declared.trace_id != Some(guest.trace_id))
    };
    let has_company = |&&host: &&InputId| {
        inputs.traces.iter().any(|other| other.is_kernel() && other.name() != inputs[host].name())
    };
    let hosts = inputs
        .order
        .iter()
        .filter(|&&host| !inputs[host].about().declared.guests.is_empty())
        .filter(has_company);
    hosts.flat_map(move |&host| {
        inputs[host].about().declared.guests.iter().filter(is_missing).map(move |guest| {
            let name = Some(&guest.name)
                .filter(|name| !name.is_empty())
                .map_or(String::new(), |name| format!("{name}, "));
            (
                host,
                format!(
                    "it was recorded with a guest ({name}trace id {:#x}) whose file was not given",
                    guest.trace_id
                ),
            )
        })
    })
}

/// Inputs that overlap no other, and lie further from the nearest than either is long.
fn far_away(report: &Report<'_>) -> Vec<(InputId, String)> {
    let span = |input: InputId| {
        let spans = report.inputs.clocks(input).zip(&report.inputs[input].read.epochs.spans);
        let times = spans
            .filter(|(clock, _)| report.routes.get(*clock).is_some())
            .map(|(clock, span)| span.map(|x| report.time(clock, None, x)));
        Some((input, times.reduce(Interval::hull)?))
    };
    let spans: Vec<(InputId, Interval<Time>)> =
        report.inputs.order.iter().copied().filter_map(span).collect();
    let groups = Interval::merged(spans.iter().map(|&(_, span)| span));
    let length = |span: Interval<Time>| span.end.0.abs_diff(span.start.0);
    let Some(&(_, reference)) = spans.iter().find(|(input, _)| *input == report.reference) else {
        return Vec::new();
    };
    let warning = |&(input, span): &(InputId, Interval<Time>)| {
        let index = groups.partition_point(|group| group.end < span.start);
        // The neighbour on the reference's side.
        let (other, gap, side) = match groups[index] {
            group if group.end < reference.start => {
                (groups[index + 1], Interval::new(group.end, groups[index + 1].start), "before")
            }
            group if group.start > reference.end => {
                (groups[index - 1], Interval::new(groups[index - 1].end, group.start), "after")
            }
            _ => return None,
        };
        let distance = match length(gap) {
            gap if gap >= 730 * DAY => format!("{:.0} years", gap as f64 / DAY as f64 / 365.25),
            gap if gap >= 2 * DAY => format!("{} days", gap / DAY),
            gap => report.scale.unit.length(gap as f64),
        };
        (length(gap) > length(span).max(length(other))).then(|| {
            (
                input,
                format!("it does not overlap the reference, and lies {distance} {side} the nearest input"),
            )
        })
    };
    spans.iter().filter_map(warning).collect()
}
