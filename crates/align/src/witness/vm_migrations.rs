//! A thread runs on one CPU at a time. A guest's CPUs have different clocks if its trace says otherwise.

use std::collections::BTreeSet;

use syncline_clock::Interval;
use syncline_event::{Block, Tid};
use syncline_kernel::{Switch, Topic};

use crate::collect::stamps;
use crate::inputs::Trace;

/// An offset between CPUs lasts, so only so many blocks from the middle of the trace are read again.
const MOST_BLOCKS: usize = 128;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    tid: Tid,
    stamps: Interval,
    cpu: u32,
}

/// The CPUs that run a thread while another does too.
pub(super) fn out_of_step(guest: &Trace<'_>) -> BTreeSet<u32> {
    let mut runs = if guest.recorded(Topic::Switch) { sampled_runs(guest) } else { Vec::new() };
    runs.sort_unstable();
    let overlap = |[a, b]: &&[Run; 2]| {
        a.tid == b.tid && a.cpu != b.cpu && a.stamps.intersection(b.stamps).length() > guest.reader.slack()
    };
    runs.array_windows().filter(overlap).flat_map(|[a, b]| [a.cpu, b.cpu]).collect()
}

/// A damaged block was reported when it was first read.
fn sampled_runs(guest: &Trace<'_>) -> Vec<Run> {
    let (survey, reader) = (&guest.read.survey, &guest.reader);
    let middle = guest.span().unwrap_or_default().middle();
    let distance = |span: Interval| (span.start - middle).max(middle - span.end);
    let blocks =
        survey.blocks.iter().zip(0..).filter_map(|(it, index)| Some((distance(stamps(it.span?)), index)));
    let mut nearest = Vec::from_iter(blocks);
    nearest.sort_unstable();

    let (mut block, mut runs) = (Block::default(), Vec::new());
    for &(_, index) in nearest.iter().take(MOST_BLOCKS) {
        if reader.source.read_block(index, &mut block).is_err() || !block.losses.is_empty() {
            continue;
        }
        let mut switches = Switch::all_in(reader.source, &reader.vocabulary, &block);
        switches.sort_by_key(|switch| switch.cpu);
        let whole =
            switches.array_windows().filter(|[a, b]| a.cpu == b.cpu && a.next == b.prev && a.next != 0);
        runs.extend(whole.map(|[a, b]| Run { tid: a.next, stamps: stamps((a.stamp, b.stamp)), cpu: a.cpu }));
    }
    runs
}
