//! A program's text, and places in it.

use vbash_kernel::{Buffer, Error};

/// The text of one `-f` or `-e` option, or of the program operand.
pub(in crate::awk) struct Source {
    /// What messages call it: a file's name, or `cmd. line`.
    pub(in crate::awk) name: String,
    pub(in crate::awk) text: Buffer,
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::awk) struct Location {
    pub(in crate::awk) source: u32,
    pub(in crate::awk) line: u32,
}

impl Location {
    /// `name:line`
    pub(in crate::awk) fn describe(self, sources: &[Source]) -> String {
        format!(
            "{}:{}",
            sources
                .get(self.source as usize)
                .map_or("", |source| &source.name),
            self.line
        )
    }

    /// A mistake in the program, found before it runs.
    pub(in crate::awk) fn error(
        self,
        sources: &[Source],
        message: impl std::fmt::Display,
    ) -> Error {
        Error::new(format_args!("{}: error: {message}", self.describe(sources))).with_status(1)
    }
}
