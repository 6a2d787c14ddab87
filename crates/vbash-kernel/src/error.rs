//! The one error type of the kernel, the shell and the commands.

use std::{fmt, io};

use crate::Errno;

/// The result of anything that runs inside the sandbox.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. It displays as the text that follows `command: `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// A system call failed. Commands report it and often carry on.
    Os(Errno),
    /// A limit, a cancellation or a fatal signal ended this process: return it unchanged. It is
    /// sticky, so every later [`tick`](crate::tick), read and write fails too, and the kernel sets
    /// the exit status.
    Stopped,
    /// A message for the user.
    Failure(Box<Failure>),
}

/// A message for the user, and how the command should end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The text, without the command's name or a final newline.
    pub message: String,
    /// The exit status, where it is not the command's usual one for failures.
    pub status: Option<u8>,
    /// Whether the command was called wrongly, so that a pointer to `--help` follows.
    pub is_usage: bool,
}

impl Error {
    /// A failure with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::Failure(Box::new(Failure {
            message: message.to_string(),
            status: None,
            is_usage: false,
        }))
    }

    /// A mistake in a command's arguments.
    pub fn usage(message: impl fmt::Display) -> Self {
        Self::Failure(Box::new(Failure {
            message: message.to_string(),
            status: None,
            is_usage: true,
        }))
    }

    /// The same error, ending the command with `status`.
    #[must_use]
    pub fn with_status(self, status: u8) -> Self {
        self.amend(|failure| failure.status = Some(status))
    }

    /// The same error, displayed as `context: error`.
    #[must_use]
    pub fn context(self, context: impl fmt::Display) -> Self {
        self.amend(|failure| failure.message = format!("{context}: {}", failure.message))
    }

    /// Applies `change` to the error as a [`Failure`]. A stop stays as it is, so that callers still
    /// know it.
    fn amend(self, change: impl FnOnce(&mut Failure)) -> Self {
        match self {
            Self::Stopped => self,
            Self::Os(errno) => Self::new(errno).amend(change),
            Self::Failure(mut failure) => {
                change(&mut failure);
                Self::Failure(failure)
            }
        }
    }
}

/// Shorthands for handling a [`Result`] without swallowing [`Error::Stopped`].
pub trait ResultExt<T> {
    /// Puts `context: ` before the error's message.
    fn context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T>;

    /// `None` for any failure but a stop.
    fn optional(self) -> Result<Option<T>>;

    /// The same for a look at `path`, except that an input/output error stays one. It does not mean
    /// that nothing is there.
    fn if_present(self, path: &[u8]) -> Result<Option<T>>;
}

impl<T, E: Into<Error>> ResultExt<T> for Result<T, E> {
    fn context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|error| error.into().context(context()))
    }

    fn optional(self) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Err(Error::Stopped) => Err(Error::Stopped),
            Err(_) => Ok(None),
            Ok(value) => Ok(Some(value)),
        }
    }

    fn if_present(self, path: &[u8]) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Err(error @ Error::Os(Errno::Io)) => Err(error.context(String::from_utf8_lossy(path))),
            other => other.optional(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Os(errno) => errno.fmt(f),
            Self::Stopped => f.write_str("stopped"),
            Self::Failure(failure) => f.write_str(&failure.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::Os(errno)
    }
}

/// An [`Error`] passes unchanged through libraries that speak `std::io`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            // std retries an interrupted call, so that kind is never produced.
            Error::Os(errno) if errno != Errno::Interrupted => errno.kind(),
            _ => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => ours,
            Err(foreign) => Self::new(foreign),
        }
    }
}
