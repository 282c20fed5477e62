//! The inputs, and what the user says about their alignment.

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use syncline::{Check, Hertz, Length, Options, Ppm, Recording, Vcpu};

use super::{InputArgs, values};
use crate::output;

#[derive(clap::Args)]
pub struct AlignArgs {
    #[command(flatten)]
    inputs: InputArgs,

    /// Convert all times to this input's clock [default: the outermost host's kernel trace]
    #[arg(long, value_name = "INPUT", help_heading = "Alignment")]
    reference: Option<String>,

    /// Ignore the offsets and vCPU threads that are recorded in the files
    #[arg(long, help_heading = "Alignment")]
    blind: bool,

    /// Exit with status 1 if any event in the time range may be off by more than this, or has no bound
    #[arg(long, value_name = "5us", help_heading = "Alignment")]
    max_error: Option<Length>,

    /// How fast two clocks can drift apart if NTP steers them [default: 1000ppm]
    #[arg(long, value_name = "PPM", help_heading = "Alignment")]
    max_drift: Option<Ppm>,

    /// Add this to the input's times to get the reference's times. It is still checked against the events
    #[arg(long, value_name = "INPUT=1.5ms", value_parser = values::offset, help_heading = "Alignment")]
    offset: Vec<(String, Length)>,

    /// The frequency of the input's clock
    #[arg(long, value_name = "INPUT=2.6GHz", value_parser = values::rate, help_heading = "Alignment")]
    rate: Vec<(String, Hertz)>,

    /// These inputs use the same clock
    #[arg(long, value_name = "INPUT,INPUT", value_parser = values::same_clock, help_heading = "Alignment")]
    same_clock: Vec<Vec<String>>,

    /// This CPU of a guest ran on this thread of its host
    #[arg(long, value_name = "INPUT:CPU=TID", value_parser = values::vcpu, help_heading = "Alignment")]
    vcpu: Vec<(String, Vcpu)>,

    /// An event that matches FIRST came before the one that matches THEN with the same first capture group.
    /// Give one pair for each direction
    #[arg(long, num_args = 2, value_names = ["FIRST", "THEN"], allow_hyphen_values = true, help_heading = "Alignment")]
    pair: Vec<String>,

    /// The time zone of logs whose timestamps have none [default: from the overlap with the traces]
    #[arg(long, value_name = "[INPUT=]ZONE", value_parser = values::log_zone, allow_hyphen_values = true, help_heading = "Alignment")]
    log_tz: Vec<(Option<String>, TimeZone)>,

    /// The year of the first line, for logs whose timestamps have none [default: from the overlap]
    #[arg(long, value_name = "[INPUT=]2026", value_parser = values::log_year, help_heading = "Alignment")]
    log_year: Vec<(Option<String>, i16)>,

    /// The date of the first line, for logs whose timestamps have none [default: from the overlap]
    #[arg(long, value_name = "[INPUT=]2026-12-31", value_parser = values::log_date, help_heading = "Alignment")]
    log_date: Vec<(Option<String>, Date)>,

    /// The name of the input's machine
    #[arg(long, value_name = "INPUT=NAME", value_parser = values::name, help_heading = "Alignment")]
    name: Vec<(String, String)>,
}

impl AlignArgs {
    /// Opens and aligns the inputs, and says on standard error what their times rest on.
    pub fn open(&self) -> Result<Recording> {
        self.open_with(&self.options())
    }

    /// Likewise, for a command that follows the kernels' threads.
    pub fn open_indexed(&self) -> Result<Recording> {
        self.open_with(&self.options().index_while_opening(true))
    }

    fn open_with(&self, options: &Options) -> Result<Recording> {
        let recording = Recording::open(&self.inputs.paths(), options)?;
        crate::memory::reuse_large_blocks();
        recording.caveats().iter().for_each(|caveat| output::notice(caveat.with_flags()));
        Ok(recording)
    }

    pub fn check(&self) -> Result<Check> {
        Ok(Check::open(&self.inputs.paths(), &self.options())?)
    }

    fn options(&self) -> Options {
        let mut options = self.inputs.options().blind(self.blind);
        options = self.reference.iter().fold(options, Options::reference);
        options = self.max_error.into_iter().fold(options, Options::max_error);
        options = self.max_drift.into_iter().fold(options, Options::max_drift);
        options = self.same_clock.iter().fold(options, Options::same_clock);
        options = self.offset.iter().fold(options, |it, (input, offset)| it.offset(input, *offset));
        options = self.rate.iter().fold(options, |it, (input, rate)| it.rate(input, *rate));
        options = self.vcpu.iter().fold(options, |it, (input, vcpu)| it.vcpu(input, *vcpu));
        options = self.name.iter().fold(options, |it, (input, name)| it.name(input, name));
        options = self.pair.as_chunks().0.iter().fold(options, |it, [first, then]| it.pair(first, then));
        options = self.log_tz.iter().fold(options, |it, (log, zone)| it.log_tz(log.as_deref(), zone.clone()));
        options = self.log_year.iter().fold(options, |it, (log, year)| it.log_year(log.as_deref(), *year));
        self.log_date.iter().fold(options, |it, (log, date)| it.log_date(log.as_deref(), *date))
    }
}
