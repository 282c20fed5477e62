//! Finds an input whose stamps run straight through a step of the wall clock. Its writer read that clock once, and has
//! added monotonic time to the reading ever since.

use syncline_clock::{Interval, Ticks};
use syncline_event::{Block, Computed, LINE_DISORDER};

use super::assign::Assignment;
use super::shown::StepReadings;
use crate::epochs::Position;
use crate::facts::SpanStamps;
use crate::inputs::Trace;
use crate::wall::Shifts;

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
            StepReadings::ShownTwice(_) => false,
        };
        return assignment.steps.iter().any(is_ignored);
    }
    let unnoticed = longest_unnoticed_step_back(trace);
    let is_ignored = |step: &StepReadings, epoch: u32| {
        let span = trace.read.epochs.spans[epoch as usize].map(|stamp| shifts.utc(epoch, stamp));
        match *step {
            StepReadings::Skipped(readings) => {
                span.overlaps(readings) && has_stamp_within(trace, epoch, shifts, readings)
            }
            StepReadings::ShownTwice(readings) => {
                span.covers(readings) && unnoticed.is_some_and(|longest| readings.length() > longest)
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

/// Fresh stamps go back where the clock does, unless the log was silent for as long as the step. `None` unless the input is
/// a log whose time never goes back.
fn longest_unnoticed_step_back(trace: &Trace<'_>) -> Option<Ticks> {
    let epochs = &trace.read.epochs;
    let is_ordered = !epochs.bursts.is_empty() && !epochs.has_late_lines && !epochs.was_set_back();
    is_ordered.then(|| epochs.longest_gap + Ticks(LINE_DISORDER) + trace.reader.slack())
}
