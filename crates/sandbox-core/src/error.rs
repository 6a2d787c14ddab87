//! Why a sandbox could not be built or used. A command that fails is an [`Exit`](crate::Exit), not an error.

use std::io;

use crate::Gap;

/// The result of a sandbox operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a sandbox could not be built or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The policy is malformed, or names something that is not there.
    #[error("{0}")]
    InvalidPolicy(String),
    /// The request cannot be run as given.
    #[error("{0}")]
    InvalidRequest(String),
    /// A snapshot, a session or stored changes are damaged, or of a format that this release does not know.
    #[error("{0}")]
    InvalidState(String),
    /// The backend cannot enforce these parts of the policy here, and the policy does not accept them.
    #[error("cannot enforce the policy: {}", list(.0))]
    Unenforceable(Vec<Gap>),
    /// The backend does not offer what was asked for.
    #[error("{0}")]
    Unsupported(String),
    /// The backend cannot run on this machine.
    #[error("{reason}; {fix}")]
    Unavailable {
        /// What is missing.
        reason: String,
        /// What to do about it.
        fix: String,
    },
    /// Setting the sandbox up failed, so nothing ran.
    #[error("cannot start the sandbox: {0}")]
    Setup(String),
    /// An operation on a file or stream failed.
    #[error("{context}: {source}")]
    Io {
        /// The path, or what was being done.
        context: String,
        /// The cause.
        source: io::Error,
    },
    /// A fault in this library ended the call.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    /// An [`Error::Io`].
    pub fn io(context: impl Into<String>, source: impl Into<io::Error>) -> Self {
        Self::Io {
            context: context.into(),
            source: source.into(),
        }
    }
}

fn list(gaps: &[Gap]) -> String {
    gaps.iter()
        .map(Gap::to_string)
        .collect::<Vec<_>>()
        .join("; ")
}
