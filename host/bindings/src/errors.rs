//! Errors that are returned to a guest as values, so that it can handle them.

use std::fmt::Display;

use tokio_util::sync::CancellationToken;

use crate::http::{Failure, FailureKind};
use crate::{Error, ErrorKind};

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(FailureKind::Invalid, message)
    }
}

/// Runs blocking work off the serving thread. Its token is cancelled if the call ends first, since
/// nothing else can stop it.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce(&CancellationToken) -> Result<T> + Send + 'static,
) -> Result<T> {
    let cancelled = CancellationToken::new();
    let _cancel_on_drop = cancelled.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&cancelled)).await.map_err(Error::failed)?
}
