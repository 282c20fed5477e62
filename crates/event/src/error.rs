//! An error that names the file, the place and the cause.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::text::{grouped, printable};

/// Why an input cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{place}: {}", printable(&path.to_string_lossy()), printable(cause))]
pub struct ReadError {
    pub path: PathBuf,
    pub place: Place,
    pub cause: String,
}

impl ReadError {
    pub fn new(path: &Path, place: Place, cause: impl Display) -> Self {
        Self { path: path.to_owned(), place, cause: cause.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The file as a whole.
    File,
    Byte(u64),
    /// Counted from 1.
    Line(u64),
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::File => Ok(()),
            Self::Byte(offset) => write!(f, ", byte {}", grouped(offset)),
            Self::Line(number) => write!(f, ", line {number}"),
        }
    }
}
