//! Reads and runs commands one at a time: a script, `eval`'s text, a sourced file or a trap.

use vbash_kernel::{Error, Result};

use super::ExitDelay;
use crate::shell::{Flag, Flow, Origin, Outcome, Shell};
use crate::syntax::{
    Input, ParseError, Site, SyntaxError,
    parse::{self, Dialect},
};
use crate::text::Text;

/// Where an input comes from.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum Reading {
    Script,
    SourcedFile,
    /// Text inside the script, with the name that its syntax errors carry.
    Nested(&'static str),
}

impl Shell<'_> {
    /// Runs a shell from its start to its exit.
    pub(in crate::shell) fn run_to_end(&mut self, input: Input) -> Result<u8> {
        self.start()?;
        let outcome = self.run_input(input, Reading::Script);
        self.state.has_exited = matches!(outcome, Err(Flow::Exit(_)));
        self.finish(outcome)
    }

    /// Ends a shell or subshell: runs its `EXIT` trap, and gives its status.
    pub(in crate::shell) fn finish(&mut self, outcome: Outcome) -> Result<u8> {
        self.die_if_signalled()?;
        let status = match outcome.or_else(|flow| self.report("", flow)) {
            Ok(status) | Err(Flow::Return(status) | Flow::Exit(status) | Flow::Abandon(status)) => {
                status
            }
            Err(Flow::Break(_) | Flow::Continue(_)) => self.state.status,
            Err(Flow::Error(_) | Flow::Complaint(_)) => return Err(Error::Stopped),
        };
        if self.exit_delay.take() != ExitDelay::None {
            self.leave_own_calls();
        }
        self.state.status = self.run_exit_trap(status)?;
        self.leave_own_calls();
        Ok(self.state.status)
    }

    /// Leaves the calls that were not inherited. It goes one by one, since dropping a long chain would recurse.
    fn leave_own_calls(&mut self) {
        while self
            .context
            .call
            .as_ref()
            .is_some_and(|call| std::rc::Rc::strong_count(call) == 1)
        {
            self.leave_call();
        }
    }

    pub(in crate::shell) fn evaluate_source(
        &mut self,
        text: Text,
        line: u32,
        label: &'static str,
    ) -> Outcome {
        self.run_input(Input::from_text(text, line), Reading::Nested(label))
    }

    pub(in crate::shell) fn run_input(&mut self, mut input: Input, reading: Reading) -> Outcome {
        let (line, trace_depth) = (self.context.line, self.context.trace_depth);
        self.context.trace_depth += u32::from(reading != Reading::Script);
        let outcome = self.read_and_run(&mut input, reading);
        (self.context.line, self.context.trace_depth) = (line, trace_depth);
        outcome
    }

    fn read_and_run(&mut self, input: &mut Input, reading: Reading) -> Outcome {
        let mut status = 0;
        while !input.is_exhausted() {
            let dialect = Dialect {
                aliases: self
                    .is_on(Flag::ExpandAliases)
                    .then_some(&*self.state.aliases),
                extglob: self.is_on(Flag::Extglob),
                posix: self.is_on(Flag::Posix),
                bytes_only: !self.is_utf8(),
                plain_operands: !self.is_on(Flag::Extquote),
            };
            let parsed = parse::next_command(input, dialect);
            if reading == Reading::Script && self.is_on(Flag::History) {
                self.record_command(input.consumed())?;
            }
            if self.is_on(Flag::Verbose) {
                self.write_error(input.consumed())?;
                self.write_error(if input.consumed().ends_with(b"\n") {
                    b""
                } else {
                    b"\n"
                })?;
            }
            for (line, warning) in input.warnings.drain(..) {
                self.context.line = line;
                self.warn(warning)?;
            }
            status = match parsed {
                Ok(None) => break,
                Ok(Some(list)) if list.is_empty() => continue,
                Ok(Some(list)) => match self.run_list(&list) {
                    Err(Flow::Abandon(status)) if self.context.subshell_depth == 0 => {
                        self.context.pipe_status = [status].into_iter().collect();
                        status
                    }
                    outcome => outcome?,
                },
                Err(ParseError::Kernel(error)) => return Err(error.into()),
                Err(ParseError::Syntax(error)) => {
                    self.report_syntax_error(&error, reading)?;
                    let resumes = error.site == Site::Array
                        || (reading == Reading::Script && self.is_on(Flag::Interactive));
                    let is_fatal = self.is_on(Flag::Posix) && !self.context.survives_special_errors;
                    if is_fatal && reading != Reading::Script {
                        return Err(Flow::Exit(2));
                    } else if !resumes {
                        return Ok(self.syntax_error_status(error.site, reading));
                    } else if self.context.subshell_depth > 0 {
                        return Err(Flow::Abandon(1));
                    }
                    input.discard_line();
                    1
                }
            };
            self.release_pipelines();
            self.state.status = status;
            if self.is_on(Flag::Onecmd)
                && reading == Reading::Script
                && self.context.origin != Origin::CommandString
            {
                break;
            }
        }
        Ok(status)
    }

    fn syntax_error_status(&self, site: Site, reading: Reading) -> u8 {
        match (site, reading) {
            (Site::Test, Reading::Script) if !self.is_on(Flag::Errexit) => self.state.status,
            (Site::Substitution, Reading::Script)
                if self.context.origin == Origin::CommandString =>
            {
                127
            }
            _ => 2,
        }
    }

    fn report_syntax_error(&self, error: &SyntaxError, reading: Reading) -> Result<()> {
        let label = match reading {
            Reading::Nested(label) => format!("{label}: "),
            Reading::Script if self.context.origin == Origin::CommandString => "-c: ".into(),
            _ => String::new(),
        };
        let prefix = format!("{}: {label}line {}:", self.script_name(), error.line);
        let excerpt = error
            .excerpt
            .as_ref()
            .map(|excerpt| format!("{prefix} `{excerpt}'\n"))
            .unwrap_or_default();
        self.write_error(format!("{prefix} {}\n{excerpt}", error.message).as_bytes())
    }
}
