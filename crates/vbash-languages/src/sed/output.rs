//! Where lines go. A last line that had no newline gets one only if something follows it.

use std::cell::Cell;

use vbash_toolkit::framework::prelude::*;

pub(super) struct Destination {
    out: Output,
    terminator: u8,
    flushes_lines: bool,
    owes_terminator: Cell<bool>,
}

impl Destination {
    pub(super) fn new(out: Output, terminator: u8, flushes_lines: bool) -> Self {
        Self {
            out,
            terminator,
            flushes_lines,
            owes_terminator: Cell::new(false),
        }
    }

    /// The stream, ready for a new line.
    #[inline]
    pub(super) fn start_line(&self) -> Result<&Output> {
        if self.owes_terminator.take() {
            self.out.byte(self.terminator)?;
        }
        Ok(&self.out)
    }

    #[inline]
    pub(super) fn line(&self, text: &[u8], is_terminated: bool) -> Result<()> {
        self.start_line()?.write(text)?;
        self.owes_terminator.set(!is_terminated);
        if is_terminated {
            self.out.byte(self.terminator)?;
        }
        if self.flushes_lines {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub(super) fn flush(&self) -> Result<()> {
        self.out.flush()
    }
}
