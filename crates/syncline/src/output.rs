//! Standard output, standard error, and files that are written whole or not at all.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result};
use syncline_event::Input;
use syncline_event::text::printable;

use crate::draft::{Draft, Existing};

/// Standard output with no buffer, so that no failed write goes unseen.
pub fn stdout() -> Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned().context("cannot write the output")?.into())
}

/// Writes a result. A reader that has gone is no error, and the exit status still tells the verdict.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match stdout()?.write_all(text.as_ref()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    let mut json = format!("{value:#}\n").into_bytes();
    syncline_timeline::escape_json_controls(&mut json, 0);
    print(json)
}

/// Writes to standard error.
pub fn notice(message: impl Display) {
    let mut text = String::new();
    for line in message.to_string().lines() {
        text += &format!("{}{}\n", if line.starts_with(' ') { "" } else { "syncline: " }, printable(line));
    }
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Lets `write` fill a temporary file, which then takes the place of `path`. Never replaces an input.
pub fn write_whole(path: &Path, inputs: &[Input], write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let mut draft = Draft::create(path, inputs, Existing::Replace)?;
    write(draft.file())?;
    Draft::publish(vec![draft])
}
