//! The shell's own output and messages.

use std::fmt::Display;

use vbash_kernel::{Error, Result, ResultExt};

use super::{Flag, Flow, Origin, Outcome, Shell};

impl Shell<'_> {
    /// Writes to standard output.
    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.process
            .fd(1)
            .and_then(|output| output.write_all(bytes))
            .context(|| "write error")
    }

    /// Writes the pieces and a newline to standard output.
    pub(super) fn write_line(&self, pieces: &[&[u8]]) -> Result<()> {
        let mut line = crate::text::Buffer::default();
        line.put(pieces)?;
        line.push(b'\n')?;
        self.write(&line)
    }

    pub(super) fn write_error(&self, bytes: &[u8]) -> Result<()> {
        self.process
            .fd(2)
            .and_then(|output| output.write_all(bytes))
            .optional()
            .map(drop)
    }

    /// The name that starts the shell's messages.
    pub(super) fn script_name(&self) -> &crate::text::Text {
        if self.context.source.is_empty() {
            &self.context.name
        } else {
            &self.context.source
        }
    }

    /// Prints `bash: line 1: message`.
    pub(super) fn warn(&self, message: impl Display) -> Result<()> {
        self.write_error(
            format!(
                "{}: line {}: {message}\n",
                self.script_name(),
                self.context.line
            )
            .as_bytes(),
        )
    }

    /// Reports an error that is yet to be reported, and gives its status. Anything else is passed on.
    pub(super) fn report(&self, prefix: &str, flow: Flow) -> Outcome {
        let separator = if prefix.is_empty() { "" } else { ": " };
        match flow {
            Flow::Complaint(message) => {
                self.warn(message)?;
                if self.errors_end_shell() {
                    return Err(Flow::Exit(1));
                }
            }
            Flow::Error(Error::Os(errno)) => {
                self.warn(format_args!("{prefix}{separator}{errno}"))?
            }
            Flow::Error(Error::Failure(failure)) => {
                self.warn(format_args!("{prefix}{separator}{}", failure.message))?;
                return Ok(failure.status.unwrap_or(1));
            }
            other => return Err(other),
        }
        Ok(1)
    }

    /// Reports an error that is yet to be reported, and abandons the command for it.
    #[inline]
    pub(super) fn abandon(&self, flow: Flow) -> Flow {
        if flow.is_unreported() {
            self.report_and_abandon(flow)
        } else {
            flow
        }
    }

    #[cold]
    fn report_and_abandon(&self, flow: Flow) -> Flow {
        let is_shielded =
            matches!(flow, Flow::Complaint(_)) && self.context.survives_special_errors;
        match self.report("", flow) {
            Err(flow) => flow,
            Ok(_) if self.is_on(Flag::Posix) && !is_shielded => self.exit_after_error(),
            Ok(status) => Flow::Abandon(status),
        }
    }

    /// Whether `set -e` makes an error such as a read-only variable end the shell.
    /// Only a tested `eval`, `source` or `command` shields one.
    pub(super) fn errors_end_shell(&self) -> bool {
        let is_wrapped = self.context.trace_depth > 0 || self.context.survives_special_errors;
        self.is_on(Flag::Errexit) && !(self.context.is_tested && is_wrapped)
    }

    /// Ends the shell after an error that has been reported.
    pub(super) fn exit_after_error(&self) -> Flow {
        let is_top_of_string =
            self.context.origin == Origin::CommandString && self.context.subshell_depth == 0;
        if self.is_on(Flag::Interactive) {
            Flow::Abandon(1)
        } else if is_top_of_string {
            Flow::Exit(127)
        } else {
            Flow::Exit(1)
        }
    }

    /// The same for an error after which bash goes back to its prompt, as it were: that ends a `-c` script.
    #[cold]
    pub(super) fn abandon_input(&self, flow: Flow) -> Flow {
        if !flow.is_unreported() {
            return flow;
        }
        match self.abandon(flow) {
            Flow::Abandon(status) if self.context.origin == Origin::CommandString => {
                Flow::Exit(status)
            }
            flow => flow,
        }
    }

    /// Reports an error that ends the shell, such as an unset variable under `set -u`.
    #[cold]
    pub(super) fn fatal(&self, message: impl Display) -> Flow {
        let is_main_shell = self.context.subshell_depth == 0;
        if is_main_shell && !self.is_on(Flag::Interactive) {
            self.exit_delay.set(super::ExitDelay::PastEverything);
        }
        match self.report("", Flow::complaint(message)) {
            Ok(_) => self.exit_after_error(),
            Err(flow) => flow,
        }
    }
}
