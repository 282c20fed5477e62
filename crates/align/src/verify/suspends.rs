//! Ends a bound at a suspend that a kernel recorded beyond the evidence. Most clocks stand still during one.

use std::cell::LazyCell;

use syncline_clock::Interval;
use syncline_event::{Block, ClockKind, scan};

use crate::edge::Edge;
use crate::inputs::{Inputs, Trace};

/// The kernel records it at each stage of a suspend and of the resume.
const EVENT: &str = "suspend_resume";

pub(super) fn end_at_suspends(inputs: &Inputs<'_>, edge: &mut Edge) {
    let Some(Interval { start: first, end: last }) = edge.evidence_span() else { return };
    let ((from, to), back) = (inputs.both(edge.pair), LazyCell::new(|| edge.common.estimate.inverse()));
    let all = Vec::from_iter(suspends(to).into_iter().map(|time| back.at(time)).chain(suspends(from)));
    drop(back);
    let start = all.iter().copied().filter(|&stamp| stamp < first).max().unwrap_or(i64::MIN);
    let end = all.iter().copied().filter(|&stamp| stamp > last).min().unwrap_or(i64::MAX);
    edge.links_mut().for_each(|link| link.limit_to(Interval::new(start, end)));
}

/// A trace that has such events is read again, which is rare. A damaged one would have failed its first reading.
fn suspends(trace: &Trace<'_>) -> Vec<i64> {
    let stands_still = !matches!(trace.pace.kind, ClockKind::Boot | ClockKind::Tai | ClockKind::Realtime);
    let mut kinds = (0..).zip(trace.about().kinds.iter().zip(&trace.read.survey.events_by_kind));
    let found = kinds.find(|&(_, (kind, &count))| count > 0 && kind.name == EVENT);
    let mut stamps = Vec::new();
    if let Some((kind, _)) = found.filter(|_| trace.is_kernel() && stands_still) {
        let of_block = |_, block: &Block| {
            let records = block.records.iter().filter(|record| record.kind == kind);
            Vec::from_iter(records.filter_map(|record| Some(record.stamp?.get())))
        };
        _ = scan(trace.reader.source, of_block, |more| stamps.extend(more));
    }
    stamps
}
