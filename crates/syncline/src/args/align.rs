//! The inputs, and what the user says about their alignment.

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use regex::bytes::Regex;
use syncline_align::{AlignError, Alignment, EventPair, Options};
use syncline_event::{Completion, Input, Tid};

use super::naming::{self, for_each, last_for};
use super::{Gate, InputArgs, values};
use crate::words::caveat;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct AlignArgs {
    #[command(flatten)]
    inputs: InputArgs,

    /// The input whose clock is the timeline [default: the outermost host's kernel trace]
    #[arg(long, value_name = "INPUT", help_heading = "Alignment")]
    reference: Option<String>,

    /// Ignore the offsets and vCPU pairings that the files record
    #[arg(long, help_heading = "Alignment")]
    blind: bool,

    #[command(flatten)]
    pub gate: Gate,

    /// How far the rates of two steered clocks may differ [default: 1000ppm]
    #[arg(long, value_name = "PPM", value_parser = values::drift, help_heading = "Alignment")]
    max_drift: Option<f64>,

    /// Add this to the input's times to get the reference's. The events still check it
    #[arg(long, value_name = "INPUT=1.5ms", value_parser = values::offset, help_heading = "Alignment")]
    offset: Vec<(String, i64)>,

    /// How fast the input's clock ticks
    #[arg(long, value_name = "INPUT=2.6GHz", value_parser = values::rate, help_heading = "Alignment")]
    rate: Vec<(String, f64)>,

    /// These inputs were stamped by one clock
    #[arg(long, value_name = "INPUT,INPUT", value_parser = values::same_clock, help_heading = "Alignment")]
    same_clock: Vec<Vec<String>>,

    /// This CPU of a guest ran on this thread of its host
    #[arg(long, value_name = "INPUT:CPU=TID", value_parser = values::vcpu, help_heading = "Alignment")]
    vcpu: Vec<(String, u32, Tid)>,

    /// An event that matches FIRST came before the one that matches THEN with the same first capture group.
    /// Give one pair for each direction
    #[arg(long, num_args = 2, value_names = ["FIRST", "THEN"], allow_hyphen_values = true, help_heading = "Alignment")]
    pair: Vec<Regex>,

    /// The zone of logs whose stamps have none [default: from the overlap with the traces]
    #[arg(long, value_name = "[INPUT=]ZONE", value_parser = values::log_zone, allow_hyphen_values = true, help_heading = "Alignment")]
    log_tz: Vec<(Option<String>, TimeZone)>,

    /// The year of the first line of logs whose stamps have none [default: from the overlap]
    #[arg(long, value_name = "[INPUT=]2026", value_parser = values::log_year, help_heading = "Alignment")]
    log_year: Vec<(Option<String>, i16)>,

    /// The date of the first line of logs whose stamps have none [default: from the overlap]
    #[arg(long, value_name = "[INPUT=]2026-12-31", value_parser = values::log_date, help_heading = "Alignment")]
    log_date: Vec<(Option<String>, Date)>,

    /// What to call the input's machine
    #[arg(long, value_name = "INPUT=NAME", value_parser = values::name, help_heading = "Alignment")]
    name: Vec<(String, String)>,
}

impl AlignArgs {
    /// Opens and aligns the inputs, and says on standard error what their times rest on.
    /// Fails if any cannot be placed. The caller knows what it will show, and applies the `gate` to that.
    pub fn load(&self) -> Result<(Vec<Input>, Alignment)> {
        let inputs = self.open()?;
        let alignment = self.align(&inputs)??;
        for (input, aligned) in inputs.iter().zip(&alignment.inputs) {
            let warnings = aligned.finding.warnings.iter().map(|warning| format!("Note that {warning}."));
            for caveat in caveat(alignment.unit, aligned).into_iter().chain(warnings) {
                output::notice(format_args!("{}: {caveat}", input.label()));
            }
        }
        Ok((inputs, alignment))
    }

    pub fn open(&self) -> Result<Vec<Input>> {
        self.inputs.open()
    }

    /// The outer error is an option that names no input.
    pub fn align(&self, inputs: &[Input]) -> Result<Result<Alignment, AlignError>> {
        let options = self.options(inputs)?;
        Ok(progress::show("aligning", |_| syncline_align::align(inputs, &options)))
    }

    fn options(&self, inputs: &[Input]) -> Result<Options> {
        let mut options = Options {
            reference: self
                .reference
                .as_ref()
                .map(|name| naming::one(inputs, "--reference", name))
                .transpose()?,
            blind: self.blind,
            max_drift_ppm: self.max_drift,
            offsets: for_each(inputs, "--offset", &self.offset)?,
            rates: for_each(inputs, "--rate", &self.rate)?,
            names: for_each(inputs, "--name", &self.name)?,
            pairs: self
                .pair
                .as_chunks()
                .0
                .iter()
                .cloned()
                .map(|[first, then]| EventPair { first, then })
                .collect(),
            ..Options::default()
        };
        for (name, cpu, tid) in &self.vcpu {
            options.vcpus.push((naming::one(inputs, "--vcpu", name)?, *cpu, *tid));
        }
        for input in 0..inputs.len() {
            let completion = Completion {
                zone: last_for(inputs, input, "--log-tz", &self.log_tz)?,
                year: last_for(inputs, input, "--log-year", &self.log_year)?,
                date: last_for(inputs, input, "--log-date", &self.log_date)?,
            };
            options.log_calendars.push((input, completion));
        }
        for names in &self.same_clock {
            let indices = names.iter().map(|name| naming::one(inputs, "--same-clock", name));
            let indices = indices.collect::<Result<Vec<_>>>()?;
            options.same_clock.extend(indices[1..].iter().map(|&other| (indices[0], other)));
        }
        Ok(options)
    }
}
