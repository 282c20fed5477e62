//! `syncline stalls`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use syncline::StallOptions;
use syncline::stalls::{Group, Report, Style};

use crate::args::{AlignArgs, RangeArgs, ScopeArgs, baseline};
use crate::output;

const USUAL_ROWS: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "\
A guest loses time in the hypervisor, while preempted on the host, and while woken but still waiting
for a host CPU. By default the range is the time that all kernel traces cover.

Examples:
  syncline stalls host.dat guest.dat
  syncline stalls perf.data app.log --around 'timed out' --before 5ms
  syncline stalls --json before/ > before.json; syncline stalls --baseline before.json after/")]
pub struct Args {
    /// Print one JSON object, with every row and the 100 longest stalls
    #[arg(long)]
    json: bool,

    /// How to group the tasks
    #[arg(long, visible_alias = "group-by", value_enum, default_value_t)]
    by: By,

    /// How many rows each table shows, and how many stalls are listed [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,

    /// Show every row, a host's own tasks, and the 100 longest stalls
    #[arg(long, conflicts_with = "top")]
    all: bool,

    /// Compare with an earlier run, whose --json output is in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    #[command(flatten)]
    range: RangeArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    align: AlignArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum By {
    #[default]
    Thread,
    Process,
    Name,
    Vcpu,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let baseline =
            self.baseline.as_deref().map(|path| baseline::read(path, Report::from_json)).transpose()?;
        let recording = self.align.open_indexed()?;
        let report = recording.stalls(&self.scope.query(&self.range), &self.options())?;
        let changes = baseline.zip(self.baseline.as_deref()).map(|(mut baseline, path)| {
            let is_shown = |name: &str| report.machines.iter().any(|machine| machine.name == name);
            // Those that `--machine` leaves out have not gone away.
            if !self.scope.machine.is_empty() && baseline.machines.iter().any(|it| is_shown(&it.name)) {
                baseline.machines.retain(|machine| is_shown(&machine.name));
            }
            report.changes_since(&baseline).with_context(|| baseline::unusable(path))
        });
        let changes = changes.transpose()?;
        if self.json {
            let mut json = serde_json::to_value(&report)?;
            if let Some(changes) = changes {
                json["changes"] = serde_json::to_value(changes)?;
            }
            return output::print_json(&json);
        }
        let style = Style {
            top: if self.all { usize::MAX } else { self.top.map_or(USUAL_ROWS, |top| top as usize) },
            time: &|time| self.range.write_time(recording.alignment(), time),
            host_tasks: self.all || !self.scope.thread.is_empty(),
        };
        output::print(
            changes.map_or_else(|| report.to_text(&style), |it| report.changes_to_text(&it, &style)),
        )
    }

    fn options(&self) -> StallOptions {
        let unless_given = if self.all || self.json { StallOptions::default().worst } else { USUAL_ROWS };
        StallOptions {
            by: match self.by {
                By::Thread => Group::Thread,
                By::Process => Group::Process,
                By::Name => Group::Name,
                By::Vcpu => Group::Vcpu,
            },
            worst: self.top.map_or(unless_given, |top| top as usize),
            host_tasks: self.all || self.json || self.baseline.is_some(),
        }
    }
}
