//! The inputs, and what the user says about their alignment.

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use syncline_align::{AlignError, Alignment, Options, Unit};
use syncline_event::{Completion, Input, Tid};
use syncline_timeline::{Length, parse_hertz};

use super::{InputArgs, naming};
use crate::words::{caveat, label};
use crate::{gate, output, progress};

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

    /// Exit with 1 if any event may be off by more than this, or has no bound
    #[arg(long, value_name = "5us", value_parser = super::range::size, help_heading = "Alignment")]
    max_error: Option<Length>,

    /// How far the rates of two steered clocks may differ [default: 1000ppm]
    #[arg(long, value_name = "PPM", value_parser = drift, help_heading = "Alignment")]
    max_drift: Option<f64>,

    /// Add this to the input's times to get the reference's. The events still check it
    #[arg(long, value_name = "INPUT=1.5ms", value_parser = offset, help_heading = "Alignment")]
    offset: Vec<(String, i64)>,

    /// How fast the input's clock ticks
    #[arg(long, value_name = "INPUT=2.6GHz", value_parser = rate, help_heading = "Alignment")]
    rate: Vec<(String, f64)>,

    /// These inputs were stamped by one clock
    #[arg(long, value_name = "INPUT,INPUT", value_parser = same_clock, help_heading = "Alignment")]
    same_clock: Vec<Vec<String>>,

    /// This CPU of a guest ran on this thread of its host
    #[arg(long, value_name = "INPUT:CPU=TID", value_parser = vcpu, help_heading = "Alignment")]
    vcpu: Vec<(String, u32, Tid)>,

    /// The zone of logs whose stamps have none [default: from the overlap with the traces]
    #[arg(long, value_name = "[INPUT=]ZONE", value_parser = log_zone, allow_hyphen_values = true, help_heading = "Alignment")]
    log_tz: Vec<(Option<String>, TimeZone)>,

    /// The year of the first line of logs whose stamps have none [default: from the overlap]
    #[arg(long, value_name = "[INPUT=]2026", value_parser = log_year, help_heading = "Alignment")]
    log_year: Vec<(Option<String>, i16)>,

    /// The date of the first line of logs whose stamps have none [default: from the overlap]
    #[arg(long, value_name = "[INPUT=]2026-12-31", value_parser = log_date, help_heading = "Alignment")]
    log_date: Vec<(Option<String>, Date)>,

    /// What to call the input's machine
    #[arg(long, value_name = "INPUT=NAME", value_parser = name, help_heading = "Alignment")]
    name: Vec<(String, String)>,
}

impl AlignArgs {
    /// Opens and aligns the inputs, and says on standard error what their times rest on.
    /// Fails if any cannot be placed or passes `--max-error`.
    pub fn load(&self) -> Result<(Vec<Input>, Alignment)> {
        let inputs = self.open()?;
        let alignment = self.align(&inputs)??;
        self.enforce_max_error(&inputs, &alignment)?;
        for (input, aligned) in inputs.iter().zip(&alignment.inputs) {
            if let Some(caveat) = caveat(alignment.unit, aligned) {
                output::notice(format_args!("{}: {caveat}", label(input)));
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

    pub fn enforce_max_error(&self, inputs: &[Input], alignment: &Alignment) -> Result<()> {
        self.max_error.map_or(Ok(()), |limit| gate::enforce(limit, inputs, alignment))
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

fn for_each<T: Clone>(inputs: &[Input], option: &str, given: &[(String, T)]) -> Result<Vec<(usize, T)>> {
    let mut values = Vec::new();
    for (name, value) in given {
        values.extend(naming::all(inputs, option, name)?.into_iter().map(|index| (index, value.clone())));
    }
    Ok(values)
}

/// Splits at the last `=`, since a path may hold one.
fn assignment<'a>(text: &'a str, example: &str) -> Result<(String, &'a str), String> {
    let parts = text.rsplit_once('=').filter(|(input, value)| !input.is_empty() && !value.is_empty());
    parts
        .map(|(input, value)| (input.into(), value))
        .ok_or_else(|| format!("expected something like {example}"))
}

fn offset(text: &str) -> Result<(String, i64), String> {
    let (input, length) = assignment(text, "guest.dat=-1.5ms")?;
    Ok((
        input,
        length.parse::<Length>()?.in_unit(Unit::Nanoseconds).map_err(|_| "an offset cannot be in ticks")?,
    ))
}

fn rate(text: &str) -> Result<(String, f64), String> {
    let (input, hertz) = assignment(text, "guest.dat=2.6GHz")?;
    Ok((input, parse_hertz(hertz)?))
}

fn name(text: &str) -> Result<(String, String), String> {
    assignment(text, "guest.dat=web").map(|(input, name)| (input, name.into()))
}

fn vcpu(text: &str) -> Result<(String, u32, Tid), String> {
    let parse = || {
        let (cpu, tid) = text.rsplit_once('=')?;
        let (input, cpu) = cpu.rsplit_once(':')?;
        Some((input.into(), cpu.parse().ok()?, tid.parse().ok().filter(|&tid| tid > 0)?))
    };
    parse().ok_or_else(|| "expected something like guest.dat:0=4127".into())
}

fn same_clock(text: &str) -> Result<Vec<String>, String> {
    let names: Vec<String> = text.split(',').map(String::from).collect();
    if names.len() > 1 {
        Ok(names)
    } else {
        Err("expected two inputs or more, such as host.dat,perf.data".into())
    }
}

fn drift(text: &str) -> Result<f64, String> {
    let ppm = text.to_lowercase().trim_end_matches("ppm").trim().parse();
    ppm.map_err(|_| "expected parts per million, such as 50ppm".into())
}

/// The value that names `input`, or else the one that names none.
fn last_for<T: Clone>(
    inputs: &[Input],
    input: usize,
    option: &str,
    values: &[(Option<String>, T)],
) -> Result<Option<T>> {
    let named: Vec<_> =
        values.iter().filter_map(|(name, value)| Some((name.clone()?, value.clone()))).collect();
    let own = for_each(inputs, option, &named)?.into_iter().rfind(|(index, _)| *index == input);
    let general = values.iter().rfind(|(name, _)| name.is_none()).map(|(_, value)| value.clone());
    Ok(own.map(|(_, value)| value).or(general))
}

fn maybe_named<T>(
    text: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<(Option<String>, T), String> {
    let (name, value) =
        text.rsplit_once('=').map_or((None, text), |(name, value)| (Some(name.to_owned()), value));
    Ok((name, parse(value.trim())?))
}

fn log_zone(text: &str) -> Result<(Option<String>, TimeZone), String> {
    maybe_named(text, super::range::zone)
}

fn log_year(text: &str) -> Result<(Option<String>, i16), String> {
    let year = |text: &str| text.parse().ok().filter(|year| (1970..2100).contains(year));
    maybe_named(text, |text| year(text).ok_or("expected a year such as 2026".into()))
}

fn log_date(text: &str) -> Result<(Option<String>, Date), String> {
    maybe_named(text, |text| text.parse().map_err(|_| "expected a date such as 2026-12-31".into()))
}
