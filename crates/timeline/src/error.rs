//! Why events could not be selected or written.

use syncline_event::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    /// What was asked does not fit the inputs. The text is safe to print.
    #[error("{0}")]
    Usage(String),
    #[error("cannot write the output")]
    Write(#[source] std::io::Error),
}

impl Error {
    pub fn usage(message: impl AsRef<str>) -> Self {
        Self::Usage(syncline_event::text::printable(message.as_ref()).into_owned())
    }
}
