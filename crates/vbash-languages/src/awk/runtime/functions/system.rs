//! The functions that work on streams and commands.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use crate::awk::bytecode::Slot;
use crate::awk::data::Text;
use crate::awk::runtime::Machine;
use crate::awk::runtime::io::{End, Subshell};

impl Machine<'_> {
    pub(super) fn close(&mut self, name: Slot, end: Option<Slot>) -> Result<f64> {
        let name = self.text(name)?;
        let end = match end.map(|end| self.text(end)).transpose()? {
            None => End::Both,
            Some(end) if end.eq_ignore_ascii_case(b"to") => End::To,
            Some(end) if end.eq_ignore_ascii_case(b"from") => End::From,
            Some(_) => return Err(Error::new("close: second argument must be `to' or `from'")),
        };
        match self.streams.close(self.cx, &name, end) {
            Ok(Some(_)) if self.mode.is_posix() => Ok(0.0),
            Ok(Some(status)) => Ok(status),
            Ok(None) => self
                .set_errno("close of redirection that was never opened", 0)
                .map(|()| -1.0),
            Err(error) => self.output_failed("flush", &name, error).map(|()| -1.0),
        }
    }

    pub(super) fn flush(&mut self, name: Option<Slot>) -> Result<f64> {
        let name = name.map_or(Ok(Text::EMPTY), |name| self.text(name))?;
        let flushed = if name.is_empty() {
            self.streams.flush_all(self.cx).map(|()| true)
        } else {
            self.streams.flush(self.cx, &name)
        };
        match flushed {
            Ok(true) => return Ok(0.0),
            Ok(false) => self.warn(format_args!(
                "fflush: `{}' is not an open file, pipe or co-process",
                shown(&name)
            ))?,
            Err(error) => self.output_failed("fflush", &name, error)?,
        }
        Ok(-1.0)
    }

    pub(super) fn system(&mut self, command: Slot) -> Result<f64> {
        if self.mode.is_sandboxed {
            return Err(Error::new("'system' function not allowed in sandbox mode"));
        }
        self.streams.flush_all(self.cx)?;
        let shell = self.subshell(&self.text(command)?)?;
        let status = Subshell::result(self.cx.run_child(|child| shell.exec(child))?);
        // POSIX asks for the status as `wait` gives it: the exit code in the high byte, or the signal in the low one.
        Ok(match status {
            _ if !self.mode.is_posix() => status,
            256.0.. => status - 256.0,
            _ => status * 256.0,
        })
    }
}
