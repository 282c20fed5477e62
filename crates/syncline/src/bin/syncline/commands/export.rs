//! `syncline export`.

use std::path::PathBuf;

use anyhow::Result;
use syncline::event::text::counted;
use syncline::{Export, ExportFormat, Exported};

use crate::args::{AlignArgs, FilterArgs, SpanArgs};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syncline export -o all.pftrace host.dat guest.dat app.log
  syncline export -o fixed.dat host.dat web.dat        # writes fixed.dat and fixed-web.dat
  syncline export -o fixed.jsonl spans.jsonl           # OpenTelemetry spans with corrected times
  syncline export -o window.parquet recordings/ --from +1.5s --to +1.6s
  syncline export -o why.pftrace recordings/ --timers --worst 3   # with the paths that `why` finds
  syncline export -o slow.folded perf.data app.log --around 'timed out'")]
pub struct Args {
    /// The file to write. Other machines' trace.dat files are written next to it, with the machine's name added
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The format to write [default: from the extension of OUT: .pftrace, .dat, .parquet, .jsonl or .folded]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<ExportFormat>,

    /// Replace files that exist
    #[arg(short, long)]
    force: bool,

    /// For Perfetto: draw the critical paths of this many of the longest spans [default: 1]
    #[arg(long, value_name = "N", requires = "kind", help_heading = "Spans")]
    worst: Option<usize>,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    align: AlignArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut export = Export::new(&self.output, self.format)?.force(self.force);
        if let Some(kind) = self.spans.kind() {
            export = export.with_paths(kind, self.worst.unwrap_or(1))?;
        }
        let Exported { events, files, .. } = self.align.open()?.export(&export, &self.filter.query())?;
        let names: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
        output::notice(format_args!("Wrote {} to {}.", counted(events, "event"), names.join(", ")));
        Ok(())
    }
}
