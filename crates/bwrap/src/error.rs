//! Why a profile could not be built, or a command could not be started.

use std::io;
use std::path::PathBuf;

use crate::Obstacle;

/// Why a profile could not be built, or a command could not be started. A command that fails is a status instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A path in the profile cannot be used.
    #[error("{role} {}: {problem}", path.display())]
    #[non_exhaustive]
    InvalidPath {
        /// What the path is for, such as `workspace`.
        role: &'static str,
        /// The path.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A credential's source is not a regular file.
    #[error("credential {} is not a regular file", .0.display())]
    CredentialNotAFile(PathBuf),
    /// A credential's destination, once normalised, lies outside the home, the workspace and the cache.
    #[error("credential destination {} is outside the home, the workspace and the cache", .0.display())]
    CredentialDestination(PathBuf),
    /// The variable of this name cannot be set.
    #[error("variable {0:?} has an empty name, `=` in its name, or a NUL byte")]
    InvalidVariable(String),
    /// The working folder does not exist in the sandbox.
    #[error("working folder {} is not a folder that the sandbox can see", .0.display())]
    InvalidWorkdir(PathBuf),
    /// Bubblewrap cannot run on this machine.
    #[error("{0}; {fix}", fix = .0.fix())]
    Unavailable(Obstacle),
    /// Setting the sandbox up failed, so the command did not run.
    #[error("cannot start the sandbox: {0}")]
    Setup(String),
    /// Talking to the command failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<sandbox_core::Error> for Error {
    fn from(error: sandbox_core::Error) -> Self {
        match error {
            sandbox_core::Error::Setup(message) => {
                Obstacle::behind(&message).map_or(Self::Setup(message), Self::Unavailable)
            }
            other => Self::Setup(other.to_string()),
        }
    }
}

impl From<Error> for sandbox_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(obstacle) => Self::Unavailable {
                reason: obstacle.to_string(),
                fix: obstacle.fix().into(),
            },
            Error::Setup(message) => Self::Setup(message),
            Error::Io(source) => Self::io("running bubblewrap", source),
            other => Self::InvalidPolicy(other.to_string()),
        }
    }
}
