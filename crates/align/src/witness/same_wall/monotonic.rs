//! Holds a journal's place on a monotonic clock against its own readings of that clock.
//!
//! The wall clock can show the same times in another boot, or before a step that nothing else recorded.

use rustc_hash::FxHashMap;
use syncline_clock::{Bounds, Interval};
use syncline_event::SteadyRun;

use crate::inputs::Trace;

/// A run is compared with the bounds at so many of its readings.
const SAMPLES: usize = 16;

/// For each epoch of `journal`, its runs that have an entry there.
pub(super) fn runs_by_epoch<'a>(journal: &Trace<'a>) -> FxHashMap<u32, Vec<&'a SteadyRun>> {
    let (runs, epochs) = (&journal.about().declared.steady_runs, &journal.read.epochs);
    let ends = epochs.runs(None).skip(1).map(|(start, _)| start).chain([u64::MAX]);
    let mut by_epoch: FxHashMap<u32, Vec<_>> = FxHashMap::default();
    for ((start, epoch), end) in epochs.runs(None).zip(ends) {
        let rest = &runs[runs.partition_point(|run| run.ordinals.end < start)..];
        let inside = rest.iter().take_while(|run| run.ordinals.start < end);
        inside.for_each(|run| by_epoch.entry(epoch).or_default().push(run));
    }
    by_epoch
}

/// Takes the `bounds` of an epoch with these `stamps` from those of its `runs` that contradict them. Returns whether there
/// were any.
pub(super) fn withdraw_contradicted(runs: &[&SteadyRun], stamps: Interval, bounds: &mut Bounds) -> bool {
    let bounded = bounds.valid.intersection(stamps);
    let is_contradicted = |run: &&SteadyRun| {
        // One entry is received after its own stamp, and can be the last of the epoch.
        let stamps = Interval { start: run.read.start.min(run.stamps.end), ..run.read }.intersection(bounded);
        let read = |stamp: i64| run.offset.map(|offset| stamp.saturating_add(offset));
        !stamps.is_empty() && stamps.samples(SAMPLES).any(|stamp| !bounds.at(stamp).overlaps(read(stamp)))
    };
    let contradicted = runs.iter().copied().filter(is_contradicted).map(|run| run.stamps);
    let contradicted = Vec::from_iter(contradicted);
    bounds.keep_clear_of(bounded, &contradicted);
    !contradicted.is_empty()
}
