//! The error type of this crate and of its ports.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The user has not granted this access.
    Denied,
    NotFound,
    TooLarge,
    /// An argument or an input file is not valid.
    Invalid,
    /// Another process committed to the same store first.
    Conflict,
    /// A store is corrupt. Rebuilding the index repairs it.
    Damaged,
    /// Any other failure, such as an I/O error. A retry may succeed.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// States the cause and the fix. It is shown to the user unchanged.
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error.to_string())
    }
}

/// Formats suggestions as a sentence to append to a message. It is empty if there are none.
pub(crate) fn did_you_mean(names: &[&str]) -> String {
    if names.is_empty() { String::new() } else { format!(" Did you mean {}?", names.join(", ")) }
}
