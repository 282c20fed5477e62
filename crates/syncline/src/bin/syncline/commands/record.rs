//! `syncline record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Parser};
use syncline_record::{Ending, On, Request, Summary, TraceClock};
use syncline_timeline::Length;

use super::Cli;
use super::clocks::exit_like;
use crate::output;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("text").args(["log", "journal"]).multiple(true)), after_help = "\
Examples:
  syncline record -o run --on web --on db -- ./load-test
  syncline record -o run --on web --for 10s --log web=/var/log/app.log --journal
  syncline record -o run --on web --last 5s --log web=/var/log/app.log --stop-on 'timed out'

MACHINE is an ssh destination, this machine's host name, or `local`. Without it, an option applies to every machine.
The exit status is the COMMAND's if that fails, 2 if the recording is incomplete, and otherwise that of `check`.")]
pub struct Args {
    /// The folder to create. It must not exist
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,

    /// Record this ssh destination too
    #[arg(long, value_name = "DESTINATION")]
    on: Vec<String>,

    /// Do not trace this machine, which then needs no root
    #[arg(long, requires = "on")]
    no_local: bool,

    /// Do not run `check` afterwards
    #[arg(long)]
    no_check: bool,

    /// Do not record. Finish the files of a recording that was killed or ran out of disk space
    #[arg(long, conflicts_with_all = ["on", "command"])]
    recover: bool,

    /// End after this long
    #[arg(long = "for", value_name = "10s", value_parser = duration, help_heading = "Ending")]
    duration: Option<Duration>,

    /// End when a line of a collected log, or a message in the journal, matches
    #[arg(long, value_name = "REGEX", requires = "text", help_heading = "Ending")]
    stop_on: Option<String>,

    /// Flight recorder mode: keep only this much time before the end
    #[arg(long, value_name = "5s", value_parser = duration, conflicts_with_all = ["perf", "packets"], help_heading = "Ending")]
    last: Option<Duration>,

    /// Add events: a name, a subsystem or subsystem:name, with * and ?
    #[arg(short, long, value_name = "[MACHINE=]EVENT", value_parser = on, help_heading = "Contents")]
    event: Vec<On<String>>,

    /// Collect what is appended to this file
    #[arg(long, value_name = "[MACHINE=]PATH", value_parser = on, help_heading = "Contents")]
    log: Vec<On<String>>,

    /// Collect the journal's new entries
    #[arg(long, value_name = "MACHINE", num_args = 0..=1, default_missing_value = "", value_delimiter = ',', help_heading = "Contents")]
    journal: Vec<String>,

    /// Add perf's samples of every CPU, with call chains
    #[arg(long, value_name = "MACHINE", num_args = 0..=1, default_missing_value = "", value_delimiter = ',', help_heading = "Contents")]
    perf: Vec<String>,

    /// Capture the headers of packets with tcpdump
    #[arg(long, value_name = "MACHINE", num_args = 0..=1, default_missing_value = "", value_delimiter = ',', help_heading = "Contents")]
    packets: Vec<String>,

    /// mono, mono_raw or x86-tsc [default: x86-tsc for a host and its guests, and otherwise mono]
    #[arg(long, value_name = "CLOCK", value_parser = clock, help_heading = "Contents")]
    clock: Option<TraceClock>,

    /// Each CPU's ring buffer [default: 8M, or 64M with --last, and at most a tenth of the available memory]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    buffer: Option<u64>,

    /// End before the folder grows past this
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "4G", help_heading = "Limits")]
    max_size: u64,

    /// End when a connection has been silent for this long
    #[arg(long, value_name = "TIME", value_parser = timeout, default_value = "15s", help_heading = "Limits")]
    timeout: Duration,

    /// A build of Syncline to send to machines of its architecture that lack Syncline [default: this program]
    #[arg(long, value_name = "PROGRAM")]
    send: Vec<PathBuf>,

    /// Run this command, and record until it ends [default: record until Ctrl-C]
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        if self.recover {
            return fail_for(
                syncline_record::recover(&self.output).iter().map(ToString::to_string).collect(),
            );
        }
        let (folder, checks) = (self.output.clone(), !self.no_check);
        let Summary { ending, faults } =
            syncline_record::record(&self.request(), &|text| output::notice(text))?;
        output::notice(format_args!("the recording is in {}", folder.display()));
        let check = ["syncline".into(), "check".into(), "--".into(), folder.into_os_string()];
        let verdict = if checks { Cli::parse_from(check).run() } else { Ok(()) };
        let outcome = match verdict {
            Err(error) if faults.is_empty() => Err(error),
            verdict => {
                verdict.unwrap_or_else(|error| output::failure(&error));
                fail_for(faults)
            }
        };
        match ending {
            Ending::Command(status) if !status.success() => {
                outcome.unwrap_or_else(|error| output::failure(&error));
                output::notice(format_args!("the command ended with {status}"));
                exit_like(status)
            }
            _ => outcome,
        }
    }

    fn request(self) -> Request {
        let machines = |names: Vec<String>| {
            names
                .into_iter()
                .map(|name| On { machine: (!name.is_empty()).then_some(name), value: () })
                .collect()
        };
        Request {
            folder: self.output,
            destinations: self.on,
            traces_here: !self.no_local,
            command: self.command,
            duration: self.duration,
            last: self.last,
            stop_on: self.stop_on,
            events: self.event,
            logs: self.log,
            journal: machines(self.journal),
            perf: machines(self.perf),
            packets: machines(self.packets),
            clock: self.clock,
            buffer_bytes: self.buffer,
            most_bytes: self.max_size,
            timeout: self.timeout,
            programs: self.send,
        }
    }
}

fn fail_for(faults: Vec<String>) -> Result<()> {
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// A path may hold `=`, but not before its first `/`. It may also be written as for scp.
fn on(text: &str) -> Result<On<String>, String> {
    let named = text.split_once('=').filter(|(machine, _)| !machine.contains('/'));
    let like_scp = text.find(":/").map(|at| (&text[..at], &text[at + 1..]));
    let (machine, value) = match named.or(like_scp.filter(|(machine, _)| !machine.contains('/'))) {
        Some((machine, value)) => (Some(machine.to_owned()), value),
        None => (None, text),
    };
    if value.is_empty() { Err("it is empty".into()) } else { Ok(On { machine, value: value.into() }) }
}

fn duration(text: &str) -> Result<Duration, String> {
    match text.parse()? {
        Length::Nanoseconds(length @ 1..) => Ok(Duration::from_nanos(length as u64)),
        _ => Err("give a time such as 10s".into()),
    }
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| time.as_secs() >= 1).ok_or("give at least 1s".into())
}

fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|each: char| !each.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start().to_ascii_lowercase();
    let power = ["k", "m", "g", "t"]
        .iter()
        .position(|&each| each == unit.trim_end_matches('b').trim_end_matches('i'));
    let bytes = number
        .parse::<u64>()
        .ok()
        .zip(power)
        .and_then(|(number, power)| number.checked_mul(1024 << (10 * power)));
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size such as 512K, 64M or 4G".into())
}

fn clock(text: &str) -> Result<TraceClock, String> {
    TraceClock::ALL
        .into_iter()
        .find(|clock| clock.name() == text)
        .ok_or("expected mono, mono_raw or x86-tsc".into())
}
