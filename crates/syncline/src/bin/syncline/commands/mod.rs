//! The commands, a file each.

mod check;
mod clocks;
mod export;
mod info;
mod latency;
mod manual;
mod record;
mod report;
mod stalls;
#[cfg(feature = "view")]
mod view;
mod why;

use anyhow::Result;

/// Puts Linux traces and logs on one timeline, and says how far off each time can be
#[derive(clap::Parser)]
#[command(
    name = "syncline",
    version,
    max_term_width = 110,
    after_help = "\
Example:
  syncline check host.dat guest.dat

Exit status: 0 if every input was aligned; 1 if one could not be, or if --max-error or --fail-if failed;
2 if the command line is wrong or an input cannot be read."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Building the options of every command would take a fifth of the time to start.
#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Record this machine and others into one folder, and check how well they align
    Record(record::Args),
    /// Align the inputs, and report how accurate the result is
    Check(check::Args),
    /// Print the events of all inputs in time order
    Report(report::Args),
    /// Describe each input: its machine, clock, time range, events and lost events
    Info(info::Args),
    /// Show where the time of tasks and vCPUs went, and the longest stalls
    Stalls(stalls::Args),
    /// Show the distribution of a kind of span: requests, timers, wake-ups, VM exits and more
    Latency(latency::Args),
    /// Explain a slow span: what it waited for, on any thread, guest or host
    Why(why::Args),
    /// Show the timeline in a browser
    #[cfg(feature = "view")]
    View(view::Args),
    /// Write the aligned events for Perfetto, for trace-cmd and KernelShark, as Parquet, or as OpenTelemetry spans
    Export(export::Args),
    /// Log this machine's clocks while another tracer records, to help align its trace
    Clocks(clocks::Args),
    /// Print the script that completes commands and options in a shell
    Completions(manual::Completions),
    /// Write a manual page for each command
    Manual(manual::Pages),
    /// Record this machine for `syncline record`, which starts it
    #[command(hide = true)]
    RecordAgent,
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Record(args) => args.run(),
            Command::RecordAgent => Ok(syncline_record::serve()?),
            Command::Check(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Info(args) => args.run(),
            Command::Stalls(args) => args.run(),
            Command::Latency(args) => args.run(),
            Command::Why(args) => args.run(),
            #[cfg(feature = "view")]
            Command::View(args) => args.run(),
            Command::Export(args) => args.run(),
            Command::Clocks(args) => args.run(),
            Command::Completions(args) => args.run(),
            Command::Manual(args) => args.run(),
        }
    }
}
