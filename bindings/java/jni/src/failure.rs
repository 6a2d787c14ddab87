//! Errors, with the statuses of `BashException`.

use sandbox::{Error, Key};

use crate::wording::in_builder_calls;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy)]
pub(crate) enum Status {
    InvalidArgument = 1,
    InvalidConfiguration = 3,
    Execution = 4,
    Io = 5,
    Unsupported = 6,
}

pub(crate) struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub fn new(status: Status, message: impl ToString) -> Self {
        Self {
            status,
            message: message.to_string(),
        }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(Status::InvalidArgument, message)
    }

    /// Whatever kept a mount from being made or removed.
    pub fn bad_mount(error: Error) -> Self {
        Self::invalid(error.worded(in_builder_calls))
    }

    #[cfg(not(feature = "python"))]
    pub fn lacks_python() -> Self {
        let message = "the native library was built without the cargo feature `python`";
        Self::new(Status::Unsupported, message)
    }

    pub fn unknown(name: &str) -> Self {
        Self::new(
            Status::Unsupported,
            format!("the native library does not know `{name}`"),
        )
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotPermitted {
                key: Key::Mount | Key::Workspace,
                ..
            } => Status::InvalidArgument,
            Error::InvalidPolicy(_)
            | Error::NotPermitted { .. }
            | Error::Refused { .. }
            | Error::DependenciesChanged { .. }
            | Error::Unenforceable(_) => Status::InvalidConfiguration,
            Error::InvalidRequest(_) | Error::InvalidState(_) => Status::InvalidArgument,
            Error::Unsupported(_) | Error::Unavailable { .. } => Status::Unsupported,
            Error::Io { .. } => Status::Io,
            _ => Status::Execution,
        };
        Self::new(status, error.worded(in_builder_calls))
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::new(Status::Io, error)
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self::new(Status::Execution, error)
    }
}
