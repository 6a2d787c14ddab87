//! The warnings that `--lint` and `LINT` ask for.

use std::fmt::Display;

use vbash_kernel::{Error, Result};

use super::Machine;
use crate::awk::bytecode::Slot;
use crate::awk::data::Value;
use crate::awk::mode::Lint;
use crate::awk::special::LINT;

impl Machine<'_> {
    fn lint(&self, message: impl Display) -> Result<()> {
        match self.mode.lint {
            Lint::Off => Ok(()),
            Lint::Warn => self.warn(message),
            Lint::Fatal => Err(Error::new(message)),
        }
    }

    pub(super) fn update_lint(&mut self) -> Result<()> {
        self.mode.lint = match &self.text(LINT)?[..] {
            b"fatal" => Lint::Fatal,
            _ if self.is_true(LINT)? => Lint::Warn,
            _ => Lint::Off,
        };
        Ok(())
    }

    /// An untyped slot has been read.
    #[cold]
    pub(super) fn lint_untyped(&self, slot: Slot) -> Result<()> {
        if self.program.slots[slot.0 as usize].1.is_none() {
            return Ok(());
        }
        let kind = if self.is_parameter(slot) {
            "argument"
        } else {
            "variable"
        };
        self.lint(format_args!(
            "reference to uninitialized {kind} `{}'",
            self.name_of(slot)
        ))
    }

    #[cold]
    pub(super) fn lint_field(&self, value: Slot, index: Slot) -> Result<()> {
        match self.value(value) {
            Value::MissingField => self.lint(format_args!(
                "reference to uninitialized field `${}'",
                self.number(index)?.trunc()
            )),
            _ => Ok(()),
        }
    }

    /// `size` is the number of characters in the text.
    #[cold]
    pub(super) fn lint_substring(&self, size: usize, start: f64, len: Option<f64>) -> Result<()> {
        if let Some(len) = len.filter(|&len| len < 1.0) {
            return self.lint(format_args!("substr: length {len} is not >= 1"));
        }
        if start < 1.0 {
            return self.lint(format_args!(
                "substr: start index {start} is invalid, using 1"
            ));
        }
        if start.fract() != 0.0 {
            return self.lint(format_args!(
                "substr: non-integer start index {start} will be truncated"
            ));
        }
        match len {
            _ if size == 0 => self.lint("substr: source string is zero length"),
            _ if start > size as f64 => self.lint(format_args!("substr: start index {start} is past end of string")),
            Some(len) if start + len - 1.0 > size as f64 => self.lint(format_args!(
                "substr: length {len} at start index {start} exceeds length of first argument ({size})"
            )),
            _ => Ok(()),
        }
    }
}
