//! `--max-error`.

use std::fmt::{self, Display};

use anyhow::Result;
use syncline_align::Alignment;
use syncline_event::Input;
use syncline_timeline::Length;

use crate::words::label;

/// One line for each input whose bound is too wide.
#[derive(Debug)]
pub struct TooUncertain(Vec<String>);

impl Display for TooUncertain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for TooUncertain {}

pub fn enforce(limit: Length, inputs: &[Input], alignment: &Alignment) -> Result<()> {
    let unit = alignment.unit;
    let limit = limit.in_unit(unit)?.unsigned_abs();
    let timed = inputs.iter().zip(&alignment.inputs).filter(|(_, aligned)| aligned.survey.span.is_some());
    let faults = timed.filter_map(|(input, aligned)| {
        let fault = match aligned.finding.error {
            None => "has events whose error has no bound".into(),
            Some(error) if error.max > limit => format!("may be off by {}", unit.bound(error.max)),
            Some(_) => return None,
        };
        Some(format!("{} {fault}, and --max-error allows {}.", label(input), unit.length(limit as f64)))
    });
    let faults: Vec<String> = faults.collect();
    if faults.is_empty() { Ok(()) } else { Err(TooUncertain(faults).into()) }
}
