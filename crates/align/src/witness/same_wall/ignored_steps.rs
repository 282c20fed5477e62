//! Finds an input whose stamps run straight through a step of the wall clock. Its writer read that clock once, and has
//! added monotonic time to the reading ever since.

use rustc_hash::FxHashMap;
use syncline_clock::Interval;
use syncline_event::{Block, Computed, Tid};

use super::assign::Assignment;
use super::shown::StepReadings;
use crate::collect::stamps;
use crate::epochs::Position;
use crate::facts::SpanStamps;
use crate::inputs::Trace;
use crate::wall::Shifts;

/// A silence counts if it is within so many times the size of a step.
const NEARBY: f64 = 2.0;
/// A track with so many events among the times that were shown twice has some from each side of the step.
const BUSY: usize = 12;

pub(super) fn ignores_a_step(trace: &Trace<'_>, shifts: &Shifts, assignment: &Assignment) -> bool {
    if trace.about().declared.computed == Some(Computed::FromProcessStart) {
        return !assignment.steps.is_empty();
    }
    // The verifier allows for spans that were open at a step. Only their first readings must be fresh.
    if let Some(SpanStamps { spans, are_slices: false, .. }) = trace.facts()
        && !spans.is_empty()
    {
        let is_ignored = |step: &StepReadings| match *step {
            StepReadings::Skipped(readings) => spans.iter().any(|span| readings.contains(span.start)),
            StepReadings::ShownTwice(_) | StepReadings::Passed(_) => false,
        };
        return assignment.steps.iter().any(is_ignored);
    }
    let (epochs, slack) = (&trace.read.epochs, trace.reader.slack());
    let is_ordered = !epochs.bursts.is_empty() && !epochs.has_late_lines && !epochs.was_set_back();
    let is_ignored = |step: &StepReadings, epoch: u32| {
        let span = trace.read.epochs.spans[epoch as usize].map(|stamp| shifts.utc(epoch, stamp));
        let threads = |readings| threads_within(trace, epoch, shifts, readings);
        match *step {
            StepReadings::Skipped(readings) => span.overlaps(readings) && threads(readings).next().is_some(),
            // Fresh stamps go back where the clock does, unless the log was silent for as long as the step.
            StepReadings::ShownTwice(readings) => {
                let stamps =
                    readings.map(|reading| reading - shifts.at(epoch, epochs.spans[epoch as usize].start));
                let silence =
                    || epochs.longest_silence_within(stamps.widened(stamps.length().scaled(NEARBY)));
                // A log that goes back by a little may do so at the step.
                let unnoticed = || silence().min(epochs.longest_gap) + epochs.disorder + slack;
                let would_go_back = || {
                    if is_ordered {
                        readings.length() > unnoticed()
                    } else {
                        has_straight_track(trace, stamps, threads(readings))
                    }
                };
                span.covers(readings) && would_go_back()
            }
            StepReadings::Passed(readings) => {
                is_ordered
                    && span.covers(readings)
                    && readings.length() > epochs.longest_gap + epochs.disorder + slack + slack
            }
        }
    };
    assignment.steps.iter().any(|step| assignment.covered.clone().any(|epoch| is_ignored(step, epoch)))
}

/// Whether slices do not go back at `stamps`, although one of the `threads` that have events there is busy enough to show it.
/// Their reader sorts them, but notes where a track goes back.
fn has_straight_track(
    trace: &Trace<'_>,
    stamps: Interval,
    threads: impl Iterator<Item = Option<Tid>>,
) -> bool {
    let (declared, slices) =
        (&trace.about().declared, trace.facts::<SpanStamps>().map_or(&[][..], |it| &it.spans));
    let hides_it = |slice: &Interval| slice.overlaps(stamps) && slice.length() > stamps.length().scaled(0.5);
    if !trace.about().has_spans || stamps.overlaps_any(&declared.reversals) || slices.iter().any(hides_it) {
        return false;
    }
    let mut counts = FxHashMap::<Tid, usize>::default();
    threads.flatten().for_each(|tid| *counts.entry(tid).or_default() += 1);
    counts.into_values().any(|count| count >= BUSY)
}

/// The thread of each event among the `readings`. It reads again the few blocks that can hold one. A damaged block was
/// reported when it was first read.
fn threads_within<'a>(
    trace: &'a Trace<'_>,
    epoch: u32,
    shifts: &'a Shifts,
    readings: Interval,
) -> impl Iterator<Item = Option<Tid>> + 'a {
    let (survey, epochs, mut block) = (&trace.read.survey, &trace.read.epochs, Block::default());
    let overlaps = move |stamps: Interval| stamps.map(|stamp| shifts.utc(epoch, stamp)).overlaps(readings);
    let may_hold = move |&index: &usize| survey.blocks[index].span.map(stamps).is_some_and(overlaps);
    (0..survey.blocks.len()).filter(may_hold).flat_map(move |index| {
        let is_read = trace.reader.source.read_block(index, &mut block).is_ok();
        let is_within = |at: Position| {
            is_read && overlaps(Interval::at(at.stamp)) && epochs.seen(at, survey).epoch == epoch
        };
        let events = Position::of_events(index, &block).filter(|&(at, _)| is_within(at));
        Vec::from_iter(events.map(|(_, event)| event.record.tid))
    })
}
