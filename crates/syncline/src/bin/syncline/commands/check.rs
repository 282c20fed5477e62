//! `syncline check`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;

use crate::args::AlignArgs;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syncline check host.dat guest.dat
  syncline check --max-error 5us --plot offset.svg recordings/")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Also show the worst events that the recorded alignment makes impossible, and guest-to-host delays
    #[arg(long)]
    detail: bool,

    /// Draw each input's offset over time, with the evidence, the recorded alignment, the estimate and the bound
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    align: AlignArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // A short recording is done in milliseconds, of which handing work to another thread would take a tenth.
        rayon::ThreadPoolBuilder::new().use_current_thread().build_global()?;
        let mut check = self.align.check()?;
        if self.detail {
            check = check.with_detail()?;
        }
        if let Some(path) = &self.plot {
            check.write_plot(path)?;
        }
        if self.json {
            output::print_json(&check.to_json())?;
        } else {
            output::print(check.to_text())?;
        }
        // The process is about to end, which frees the memory sooner.
        Ok(ManuallyDrop::new(check).verdict()?)
    }
}
