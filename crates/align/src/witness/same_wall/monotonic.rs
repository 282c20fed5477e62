//! Holds a journal's place on a monotonic clock against its own readings of that clock.
//!
//! The wall clock can show the same times in another boot, or before a step that nothing else recorded.

use syncline_clock::{Bounds, Interval};
use syncline_event::SteadyRun;

use crate::epochs::Epochs;
use crate::inputs::Trace;

/// A run is compared with the bounds at so many of its readings.
const SAMPLES: usize = 16;

/// Takes the `bounds` of one epoch of `journal` from the entries whose readings contradict them. Returns whether there
/// were any.
pub(super) fn withdraw_contradicted(journal: &Trace<'_>, epoch: u32, bounds: &mut Bounds) -> bool {
    let (runs, epochs) = (&journal.about().declared.steady_runs, &journal.read.epochs);
    let bounded = bounds.valid.intersection(epochs.spans[epoch as usize]);
    let is_contradicted = |run: &&SteadyRun| {
        // One entry is received after its own stamp, and can be the last of the epoch.
        let stamps = Interval { start: run.read.start.min(run.stamps.end), ..run.read }.intersection(bounded);
        let read = |stamp: i64| run.offset.map(|offset| stamp.saturating_add(offset));
        !stamps.is_empty() && stamps.samples(SAMPLES).any(|stamp| !bounds.at(stamp).overlaps(read(stamp)))
    };
    let contradicted = in_epoch(runs, epochs, epoch).filter(is_contradicted).map(|run| run.stamps);
    let contradicted = Vec::from_iter(contradicted);
    bounds.keep_clear_of(bounded, &contradicted);
    !contradicted.is_empty()
}

/// Those of the `runs` that have an entry in `epoch`.
fn in_epoch<'a>(
    runs: &'a [SteadyRun],
    epochs: &'a Epochs,
    epoch: u32,
) -> impl Iterator<Item = &'a SteadyRun> {
    let ends = epochs.runs(None).skip(1).map(|(start, _)| start).chain([u64::MAX]);
    let own = epochs.runs(None).zip(ends).filter(move |((_, each), _)| *each == epoch);
    own.flat_map(|((start, _), end)| {
        let rest = &runs[runs.partition_point(|run| run.ordinals.end < start)..];
        rest.iter().take_while(move |run| run.ordinals.start < end)
    })
}
