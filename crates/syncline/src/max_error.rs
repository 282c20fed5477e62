//! Refuses results whose times may be off by more than the user allows.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use syncline_align::{Alignment, Unit};
use syncline_clock::Time;
use syncline_event::Input;
use syncline_timeline::{Length, Timeline};

use crate::error::{Error, Result, require};
use crate::observer::{Activity, Observer};

pub(crate) struct MaxError<'a> {
    /// With `None`, everything passes.
    pub limit: Option<Length>,
    pub observer: &'a dyn Observer,
}

impl MaxError<'_> {
    pub fn judge_inputs(&self, inputs: &[Input], alignment: &Alignment) -> Result<()> {
        self.refuse_empty(inputs, alignment)?;
        let timed = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| aligned.survey.span.is_some());
        let bounds =
            timed.map(|(input, aligned)| (input.label(), aligned.finding.error.map(|error| error.max)));
        self.judge(alignment.unit, bounds)
    }

    /// Judges every event that can lie in the sorted `ranges`, since one that a filter hides may still have set
    /// a range or a thread. An input with no bound at all can lie anywhere.
    pub fn judge_ranges(&self, timeline: &Timeline, ranges: Option<&[RangeInclusive<Time>]>) -> Result<()> {
        self.refuse_empty(timeline.inputs, timeline.alignment)?;
        let whole = self.judge_inputs(timeline.inputs, timeline.alignment);
        let Some(ranges) = ranges.filter(|_| whole.is_err()) else { return whole };
        let bounds = self.observer.during(Activity::CheckingBounds, || timeline.greatest_errors(ranges))?;
        self.judge(timeline.alignment.unit, timeline.inputs.iter().map(Input::label).zip(bounds))
    }

    /// A recording that holds nothing has failed, and must not pass for one that is aligned well.
    fn refuse_empty(&self, inputs: &[Input], alignment: &Alignment) -> Result<()> {
        // One buffer of a file may be empty, and a clock log holds readings.
        let filled = inputs.iter().zip(&alignment.inputs).filter(|(input, aligned)| {
            aligned.survey.events > 0 || !input.about().declared.readings.is_empty()
        });
        let filled: BTreeSet<_> = filled.map(|(input, _)| &input.name).collect();
        let empty = inputs.iter().filter(|input| self.limit.is_some() && !filled.contains(&input.name));
        fail_for(
            empty.map(|input| format!("{} has no events, so it cannot pass --max-error.", input.label())),
        )
    }

    /// Each of `bounds` has a name, and its greatest error unless nothing limits that.
    pub fn judge(&self, unit: Unit, bounds: impl Iterator<Item = (String, Option<u64>)>) -> Result<()> {
        let Some(limit) = self.limit else { return Ok(()) };
        let limit = limit.in_unit(unit)?;
        require!(limit >= 0, "--max-error cannot be negative");
        let limit = limit.unsigned_abs();
        let faults = bounds.filter_map(|(name, bound)| {
            let fault = match bound {
                None => "has events with no bound".into(),
                Some(error) if error > limit => format!("may be off by {}", unit.bound(error)),
                Some(_) => return None,
            };
            Some(format!("{name} {fault}, and --max-error allows {}.", unit.length(limit as f64)))
        });
        fail_for(faults)
    }
}

fn fail_for(faults: impl Iterator<Item = String>) -> Result<()> {
    let faults: Vec<String> = faults.collect();
    if faults.is_empty() { Ok(()) } else { Err(Error::OverLimit(faults.join("\n").into())) }
}
