//! The library's one error type.

use std::fmt::{self, Debug, Display};
use std::io;
use std::path::{Path, PathBuf};

use syncline_align::{AlignError, Refusal};
use syncline_event::{Interrupted, ReadError};

use crate::message::Message;

/// The result of any call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its text says what to do next, and names options as this library does.
///
/// The texts inside `Read` and `Unplaced` name the command's flags. `Message::from` gives them the library's names.
#[non_exhaustive]
pub enum Error {
    /// An input cannot be read.
    Read(ReadError),
    /// An option or a query does not fit the inputs, or the inputs lack the events that the call needs.
    Usage(Message),
    /// These inputs have no place on the timeline. [`Check::open`](crate::Check::open) still reports on the others.
    Unplaced(Vec<Refusal>),
    /// A time may be off by more than [`Options::max_error`](crate::Options::max_error) allows.
    OverLimit(Message),
    /// The output cannot be written.
    Write {
        /// `None` if the caller supplied the writer.
        path: Option<PathBuf>,
        /// The system's error, which is also the [`source`](std::error::Error::source).
        cause: io::Error,
    },
    /// An [`Interrupt`](crate::Interrupt) stopped the work.
    Interrupted,
}

impl Error {
    /// The text that is displayed.
    pub fn message(&self) -> Message {
        Message::from(match self {
            Self::Usage(message) | Self::OverLimit(message) => return message.clone(),
            Self::Read(error) => error.to_string(),
            Self::Unplaced(refusals) => {
                refusals.iter().map(Refusal::to_string).collect::<Vec<_>>().join("\n")
            }
            Self::Write { path: Some(path), .. } => format!("cannot write {}", path.display()),
            Self::Write { path: None, .. } => "cannot write the output".into(),
            Self::Interrupted => Interrupted.to_string(),
        })
    }

    pub(crate) fn usage(text: impl Into<String>) -> Self {
        Self::Usage(text.into().into())
    }

    /// For `map_err`.
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: Some(path.into()), cause }
    }
}

/// Returns an [`Error::Usage`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::usage(format!($($message)+)));
        }
    };
}
pub(crate) use require;

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.message(), f)
    }
}

/// `unwrap` and `main` show this, so it is the text too.
impl Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write { cause, .. } => write!(f, "{self}: {cause}"),
            _ => write!(f, "{self}"),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Write { cause, .. } => Some(cause),
            _ => None,
        }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::Read(error)
    }
}

impl From<Interrupted> for Error {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl From<AlignError> for Error {
    fn from(error: AlignError) -> Self {
        match error {
            AlignError::Read(error) => Self::Read(error),
            AlignError::Usage(text) => Self::usage(text),
            AlignError::Unplaced { refusals, .. } => Self::Unplaced(refusals),
        }
    }
}

impl From<syncline_timeline::Error> for Error {
    fn from(error: syncline_timeline::Error) -> Self {
        match error {
            syncline_timeline::Error::Read(error) => Self::Read(error),
            syncline_timeline::Error::Usage(text) => Self::usage(text),
            syncline_timeline::Error::Write(cause) => Self::Write { path: None, cause },
        }
    }
}
