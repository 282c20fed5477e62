//! `syncline clocks`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{self, Command, ExitStatus};
use std::time::Duration;

use anyhow::Result;
use syncline_record::{DEFAULT_INTERVAL, Outcome, Recorder};
use syncline_timeline::Length;

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  syncline clocks -o clocks.log -- perf record -a sleep 10
  syncline report perf.data app.log clocks.log

With a COMMAND, signals are passed on to it and its exit status is returned.")]
pub struct Args {
    /// The log to write. It must not exist
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The time between readings, from 1ms to 60s [default: 150ms]
    #[arg(long, value_name = "TIME", value_parser = interval)]
    interval: Option<Duration>,

    /// Run this command, and log until it ends [default: log until Ctrl-C]
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let recorder = Recorder::create(&self.output, self.interval.unwrap_or(DEFAULT_INTERVAL))?;
        if let Some(refusal) = recorder.perf_refusal() {
            output::notice(format_args!(
                "perf's default clock is left out, as this user may not use perf: {refusal}. \
                 Run as the user who records, or give perf `-k mono`."
            ));
        }
        let mut command = self.command.split_first().map(|(program, arguments)| {
            let mut command = Command::new(program);
            command.args(arguments);
            command
        });
        if command.is_none() {
            output::notice(format_args!("logging the clocks to {}; Ctrl-C ends it", self.output.display()));
        }
        let Outcome { status, log_failure } = recorder.run(command.as_mut())?;
        let Some(failed) = status.filter(|status| !status.success()) else {
            return log_failure.map_or(Ok(()), |failure| Err(failure.into()));
        };
        log_failure.into_iter().for_each(output::notice);
        exit_like(failed)
    }
}

/// Exits with a command's status, which after a signal is as a shell reports it.
pub fn exit_like(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

fn interval(text: &str) -> Result<Duration, String> {
    match text.parse()? {
        Length::Nanoseconds(length @ 1_000_000..=60_000_000_000) => Ok(Duration::from_nanos(length as u64)),
        _ => Err("give a time from 1ms to 60s".into()),
    }
}
