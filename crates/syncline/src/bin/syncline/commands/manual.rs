//! `syncline completions` and `syncline manual`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::Cli;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  syncline completions bash > ~/.local/share/bash-completion/completions/syncline")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "syncline", &mut script);
        output::print(script)
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  syncline manual ~/.local/share/man/man1")]
pub struct Pages {
    /// The folder for the pages. It is created if it does not exist
    folder: PathBuf,
}

impl Pages {
    pub fn run(self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
