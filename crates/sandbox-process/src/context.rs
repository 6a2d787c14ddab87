//! Saying what was being done when a system call failed.

use std::fmt::Display;
use std::io;

use sandbox_core::{Error, Result};

/// Turns a system error into an [`Error::Io`].
pub trait Context<T> {
    /// Names the path, or what was being done.
    fn context(self, context: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, context: impl Display) -> Result<T> {
        self.map_err(|error| Error::io(context.to_string(), error))
    }
}
