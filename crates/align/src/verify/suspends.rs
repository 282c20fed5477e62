//! Ends a bound at a suspend that a kernel recorded beyond the evidence. Most clocks stand still during one.

use syncline_clock::Interval;
use syncline_event::{Block, ClockKind, scan};

use crate::edge::Edge;
use crate::inputs::{Inputs, Trace};

/// The kernel records it at each stage of a suspend and of the resume.
const EVENT: &str = "suspend_resume";

pub(super) fn end_at_suspends(inputs: &Inputs<'_>, edge: &mut Edge) -> Option<()> {
    let (first, last) = edge.evidence.first().zip(edge.evidence.last()).map(|(a, b)| (a.x, b.x))?;
    let (from, to) = inputs.both(edge.pair);
    let converted = suspends(to).into_iter().map(|time| edge.common.estimate.inverse().at(time));
    let all = Vec::from_iter(converted.chain(suspends(from)));
    let start = all.iter().copied().filter(|&stamp| stamp < first).max().unwrap_or(i64::MIN);
    let end = all.iter().copied().filter(|&stamp| stamp > last).min().unwrap_or(i64::MAX);
    edge.links_mut().for_each(|link| link.limit_to(Interval::new(start, end)));
    Some(())
}

/// So few traces have any that those are read again. A damaged block was reported when it was first read.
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
