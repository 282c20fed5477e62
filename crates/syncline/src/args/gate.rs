//! `--max-error`.

use std::ops::RangeInclusive;

use anyhow::Result;
use syncline_align::{Alignment, Unit};
use syncline_clock::Time;
use syncline_event::{Input, ReadError};
use syncline_timeline::{Filter, Length, Timeline};

use super::values;
use crate::progress;
use crate::words::label;

/// One line for each bound that is too wide.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct TooUncertain(Vec<String>);

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with 1 if any event in the time range may be off by more than this, or has no bound
    #[arg(long, value_name = "5us", value_parser = values::size, help_heading = "Alignment")]
    max_error: Option<Length>,
}

impl Gate {
    pub fn judge_inputs(&self, inputs: &[Input], alignment: &Alignment) -> Result<()> {
        let timed = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| aligned.survey.span.is_some());
        let bounds =
            timed.map(|(input, aligned)| (label(input), aligned.finding.error.map(|error| error.max)));
        self.judge(alignment.unit, bounds)
    }

    /// Judges every event in `ranges`, since one that a filter hides may still have set a range or a thread.
    pub fn judge_ranges(&self, timeline: &Timeline, ranges: Option<&[RangeInclusive<Time>]>) -> Result<()> {
        let whole = self.judge_inputs(timeline.inputs, timeline.alignment);
        let Some(ranges) = ranges.filter(|_| whole.is_err()) else { return whole };
        let selection = timeline.select(&Filter { ranges: Some(ranges.to_vec()), ..Filter::default() })?;
        let mut bounds = vec![Some(0); timeline.inputs.len()];
        progress::show("checking bounds", |_| {
            timeline.visit(&selection, |entry| {
                let bound = &mut bounds[entry.position.input];
                *bound = bound.zip(entry.placed.and_then(|placed| placed.error)).map(|(a, b)| a.max(b));
                Ok::<(), ReadError>(())
            })
        })?;
        self.judge(timeline.alignment.unit, timeline.inputs.iter().map(label).zip(bounds))
    }

    /// Each of `bounds` has a name, and its greatest error unless nothing limits that.
    pub fn judge(&self, unit: Unit, bounds: impl Iterator<Item = (String, Option<u64>)>) -> Result<()> {
        let Some(limit) = self.max_error else { return Ok(()) };
        let limit = limit.in_unit(unit)?.unsigned_abs();
        let faults = bounds.filter_map(|(name, bound)| {
            let fault = match bound {
                None => "has events whose error has no bound".into(),
                Some(error) if error > limit => format!("may be off by {}", unit.bound(error)),
                Some(_) => return None,
            };
            Some(format!("{name} {fault}, and --max-error allows {}.", unit.length(limit as f64)))
        });
        let faults: Vec<String> = faults.collect();
        if faults.is_empty() { Ok(()) } else { Err(TooUncertain(faults).into()) }
    }
}
