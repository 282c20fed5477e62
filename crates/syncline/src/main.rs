//! The `syncline` command.

mod args;
mod commands;
mod draft;
mod memory;
mod output;
mod progress;
mod words;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use syncline_align::AlignError;

use crate::commands::Cli;

/// An input cannot be placed, or not well enough.
const NOT_PLACED: u8 = 1;
/// The call is wrong, or an input unreadable. clap uses the same status.
const UNUSABLE: u8 = 2;

fn main() -> ExitCode {
    memory::return_large_blocks();
    output::survive_size_limit();
    match Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.chain().any(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            output::notice(format_args!("{error:#}"));
            let not_placed = matches!(error.downcast_ref(), Some(AlignError::Unplaced { .. }))
                || error.is::<args::OverLimit>();
            ExitCode::from(if not_placed { NOT_PLACED } else { UNUSABLE })
        }
    }
}

fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
