//! Which recordings to open, and what their readers are told.

use std::path::PathBuf;

use anyhow::Result;
use syncline_event::{ClockKind, Input};
use syncline_input::{DateOrder, LOG_CLOCKS, TimeUnit};

use super::naming;
use super::values::maybe_named;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct InputArgs {
    /// A file, a CTF trace, a folder to search, or - for standard input. Their order does not matter
    #[arg(value_name = "INPUT", required_unless_present = "flagged")]
    paths: Vec<PathBuf>,

    /// An input, as trace-cmd (-i) and KernelShark (-a) take it
    #[arg(
        short = 'i',
        long = "input",
        visible_short_alias = 'a',
        value_name = "FILE",
        help_heading = "Reading"
    )]
    flagged: Vec<PathBuf>,

    /// How a log spells its times, if it is not recognised: '%d.%m.%Y %H:%M:%S%.f'
    #[arg(long, value_name = "FORMAT", help_heading = "Reading")]
    time_format: Option<String>,

    /// How to read a log's dates such as 01/02/2024: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER", help_heading = "Reading")]
    date_order: Option<DateOrder>,

    /// What a log's stamps count, if they are bare numbers: s, ms, us or ns
    #[arg(long, value_name = "[INPUT=]UNIT", value_parser = log_unit, help_heading = "Reading")]
    log_unit: Vec<(Option<String>, TimeUnit)>,

    /// The clock that stamped a log: realtime, monotonic, boot, raw, tai or perf
    #[arg(long, value_name = "[INPUT=]CLOCK", value_parser = log_clock, help_heading = "Reading")]
    log_clock: Vec<(Option<String>, ClockKind)>,

    /// A copy of the recorded machine's files, to name the functions in perf's samples
    #[arg(long, value_name = "FOLDER", help_heading = "Reading")]
    symfs: Option<PathBuf>,

    /// A copy of the recorded kernel's /proc/kallsyms, for perf's samples
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    kallsyms: Option<PathBuf>,
}

impl InputArgs {
    /// Opens the inputs and prints their notices.
    pub fn open(&self) -> Result<Vec<Input>> {
        let mut options = syncline_input::Options::default();
        options.log.time_format.clone_from(&self.time_format);
        options.log.date_order = self.date_order;
        (options.log.unit, options.log_units) = general_and_named(&self.log_unit);
        (options.log.default_clock, options.log_clocks) = general_and_named(&self.log_clock);
        options.perf.symfs.clone_from(&self.symfs);
        options.perf.kallsyms.clone_from(&self.kallsyms);
        let paths: Vec<&PathBuf> = self.flagged.iter().chain(&self.paths).collect();
        let (inputs, notices) =
            progress::show("opening", |_| syncline_input::open_with_notices(&paths, &options))?;
        naming::for_each(&inputs, "--log-unit", &options.log_units)?;
        naming::for_each(&inputs, "--log-clock", &options.log_clocks)?;
        notices.iter().for_each(output::notice);
        Ok(inputs)
    }
}

fn general_and_named<T: Copy>(values: &[(Option<String>, T)]) -> (Option<T>, Vec<(String, T)>) {
    let general = values.iter().rfind(|(name, _)| name.is_none()).map(|(_, value)| *value);
    (general, values.iter().filter_map(|(name, value)| Some((name.clone()?, *value))).collect())
}

fn log_unit(text: &str) -> Result<(Option<String>, TimeUnit), String> {
    maybe_named(text, |unit| Ok(unit.parse()?))
}

fn log_clock(text: &str) -> Result<(Option<String>, ClockKind), String> {
    maybe_named(text, |clock| {
        let known = LOG_CLOCKS.iter().find(|(name, _)| name.eq_ignore_ascii_case(clock));
        known.map(|(_, kind)| *kind).ok_or("expected realtime, monotonic, boot, raw, tai or perf".into())
    })
}
