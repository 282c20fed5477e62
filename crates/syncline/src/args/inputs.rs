//! Which recordings to open, and what their readers are told.

use std::path::PathBuf;

use anyhow::Result;
use syncline_event::Input;
use syncline_input::DateOrder;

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
        options.perf.symfs.clone_from(&self.symfs);
        options.perf.kallsyms.clone_from(&self.kallsyms);
        let paths: Vec<&PathBuf> = self.flagged.iter().chain(&self.paths).collect();
        let (inputs, notices) =
            progress::show("opening", |_| syncline_input::open_with_notices(&paths, &options))?;
        notices.iter().for_each(output::notice);
        Ok(inputs)
    }
}
