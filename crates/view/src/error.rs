//! Why a question has no answer.

use syncline_event::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The question is malformed, or does not fit the inputs.
    #[error("{0}")]
    Question(String),
}

impl Error {
    pub(crate) fn question(message: impl Into<String>) -> Self {
        Self::Question(message.into())
    }
}

impl From<syncline_timeline::Error> for Error {
    fn from(error: syncline_timeline::Error) -> Self {
        match error {
            syncline_timeline::Error::Read(error) => Self::Read(error),
            error => Self::Question(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Question(error.to_string())
    }
}
