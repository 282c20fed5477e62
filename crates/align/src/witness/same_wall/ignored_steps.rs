//! Finds an input whose stamps run straight through a step of the wall clock. Its writer read that clock once, and has
//! added monotonic time to the reading ever since.

use syncline_clock::Interval;
use syncline_event::{Block, Computed};

use super::assign::Assignment;
use super::shown::StepReadings;
use crate::epochs::Position;
use crate::facts::SpanStamps;
use crate::inputs::Trace;
use crate::wall::Shifts;

/// A silence counts if it is within so many times the size of a step.
const NEARBY: f64 = 2.0;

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
        match *step {
            StepReadings::Skipped(readings) => {
                span.overlaps(readings) && has_stamp_within(trace, epoch, shifts, readings)
            }
            // Fresh stamps go back where the clock does, unless the log was silent for as long as the step.
            StepReadings::ShownTwice(readings) => {
                let stamps =
                    readings.map(|reading| reading - shifts.at(epoch, epochs.spans[epoch as usize].start));
                let silence =
                    || epochs.longest_silence_within(stamps.widened(stamps.length().scaled(NEARBY)));
                // A log that goes back by a little may do so at the step.
                let unnoticed = || silence().min(epochs.longest_gap) + epochs.disorder + slack;
                // The reader of slices sorts them, but notes where a track goes back.
                let has_no_reversal = || {
                    trace.about().has_spans
                        && !stamps.overlaps_any(&trace.about().declared.reversals)
                        && has_stamp_within(trace, epoch, shifts, readings)
                };
                span.covers(readings) && if is_ordered { readings.length() > unnoticed() } else { has_no_reversal() }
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

/// It reads again the few blocks that can hold one. A damaged block was reported when it was first read.
fn has_stamp_within(trace: &Trace<'_>, epoch: u32, shifts: &Shifts, readings: Interval) -> bool {
    let (survey, epochs, mut block) = (&trace.read.survey, &trace.read.epochs, Block::default());
    let overlaps = |stamps: Interval| stamps.map(|stamp| shifts.utc(epoch, stamp)).overlaps(readings);
    let may_hold = |&index: &usize| {
        survey.blocks[index]
            .span
            .is_some_and(|(first, last)| overlaps(Interval::new(first.get(), last.get())))
    };
    (0..survey.blocks.len()).filter(may_hold).any(|index| {
        trace.reader.source.read_block(index, &mut block).is_ok()
            && Position::of_events(index, &block)
                .any(|(at, _)| overlaps(Interval::at(at.stamp)) && epochs.seen(at, survey).epoch == epoch)
    })
}
