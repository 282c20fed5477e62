//! Standard output, standard error, and files that are written whole or not at all.

use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use syncline_event::Input;
use syncline_event::text::printable;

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
    let failed = || format!("cannot write {}", path.display());
    // Through a link, the file that it points to is replaced.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(failed)?;
    let folder = target.parent().unwrap_or(&target);
    let identity = |path: &Path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let enclosing: Vec<_> = target.ancestors().filter_map(identity).collect();
    for input in inputs {
        let path_of_input = if input.name == "-" { Path::new("/dev/stdin") } else { &input.path };
        let touched = identity(path_of_input).is_some_and(|input| enclosing.contains(&input));
        ensure!(
            !touched,
            "writing {} would change the input {}. Choose another name.",
            path.display(),
            input.name
        );
    }
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write(&mut File::options().write(true).open(path).with_context(failed)?);
    }
    let permissions = existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
    let mut builder = tempfile::Builder::new();
    let mut file =
        builder.prefix(".syncline-").permissions(permissions).tempfile_in(folder).with_context(failed)?;
    write(file.as_file_mut())?;
    file.persist(&target).map(drop).with_context(failed)
}
