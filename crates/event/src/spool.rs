//! The temporary file of a reader whose input cannot be read in blocks as it is stored.

use std::fs::File;
use std::io::{self, Write};

use crate::read_at;

/// A file with no name, which is appended to while an input is opened, and then read in any order.
pub struct Spool {
    file: File,
    length: u64,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: temporary_file()?, length: 0 })
    }

    /// Returns the offset at which the bytes were stored.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        self.file.write_all(bytes).map_err(no_temporary_space)?;
        self.length += bytes.len() as u64;
        Ok(self.length - bytes.len() as u64)
    }

    /// Replaces what `bytes` holds with the `length` bytes at `offset`.
    pub fn read(&self, offset: u64, length: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(length, 0);
        read_at(&self.file, bytes, offset)
            .map_err(|error| io::Error::other(format!("cannot read its temporary file: {error}")))
    }

    pub fn into_file(self) -> File {
        self.file
    }
}

/// A file with no name in `$TMPDIR`, which is deleted when it is closed.
pub fn temporary_file() -> io::Result<File> {
    tempfile::tempfile().map_err(no_temporary_space)
}

/// Adds the folder and the remedy to an error from writing a temporary file.
pub fn no_temporary_space(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!(
        "cannot write a temporary file in {}: {error}. Set TMPDIR to use another folder.",
        folder.display()
    ))
}
