//! The ways in which a command can end other than with a status.

use vbash_kernel::{Errno, Error};

use crate::syntax::ParseError;

pub(super) type Outcome<T = u8> = Result<T, Flow>;

#[derive(Debug)]
pub(super) enum Flow {
    /// `break`, with the number of loops left to leave.
    Break(u32),
    Continue(u32),
    Return(u8),
    Exit(u8),
    /// An error has been reported. The rest of the current complete command is skipped.
    Abandon(u8),
    /// An error that is yet to be reported. A builtin reports it under its own name and fails; anywhere else it
    /// abandons the command. [`Error::Stopped`] is never reported, and ends the shell.
    Error(Error),
    /// The same, but never under a builtin's name.
    #[expect(
        clippy::box_collection,
        reason = "a thin pointer keeps every `Outcome` small"
    )]
    Complaint(Box<String>),
}

impl Flow {
    pub fn error(message: impl std::fmt::Display) -> Self {
        Self::Error(Error::new(message))
    }

    /// A builtin's error, with a status other than 1.
    pub fn failure(status: u8, message: impl std::fmt::Display) -> Self {
        Self::Error(Error::new(message).with_status(status))
    }

    pub fn complaint(message: impl std::fmt::Display) -> Self {
        Self::Complaint(Box::new(message.to_string()))
    }

    #[inline]
    pub fn is_unreported(&self) -> bool {
        matches!(
            self,
            Self::Complaint(_) | Self::Error(Error::Os(_) | Error::Failure(_))
        )
    }
}

impl From<Error> for Flow {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Errno> for Flow {
    fn from(errno: Errno) -> Self {
        Self::Error(errno.into())
    }
}

impl From<ParseError> for Flow {
    fn from(error: ParseError) -> Self {
        match error {
            ParseError::Syntax(error) => Self::complaint(error.message),
            ParseError::Kernel(error) => Self::Error(error),
        }
    }
}
