//! Running a program over the inputs, and what it can reach meanwhile.

use std::cell::{OnceCell, RefCell};

use jiff::tz::TimeZone;
use vbash_kernel::or_unwind;
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;

use super::inputs::Inputs;
use super::options::Settings;
use crate::{Host, Interruption, Outcome, Program, Value};

const FALSE_OUTPUT: u8 = 1;
pub(super) const USAGE_ERROR: u8 = 2;
pub(super) const COMPILE_ERROR: u8 = 3;
const NO_OUTPUT: u8 = 4;
const RUNTIME_ERROR: u8 = 5;

/// The failure to print one output, which ends the work on its input as an error in the filter does.
pub(super) fn unprintable(message: impl std::fmt::Display) -> Error {
    Error::new(message).with_status(RUNTIME_ERROR)
}

pub(super) struct Session<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    inputs: RefCell<Inputs<'a>>,
    time_zone: OnceCell<TimeZone>,
}

/// How the work on one input ended.
enum Ending {
    /// With whether the last output, if there was one, was true.
    Finished(Option<bool>),
    Failed,
    Halted(u8),
}

impl<'a> Session<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, inputs: Inputs<'a>) -> Self {
        Self {
            cx,
            settings,
            inputs: RefCell::new(inputs),
            time_zone: OnceCell::new(),
        }
    }

    /// Gives `emit` every output, and sets the exit status.
    pub(super) fn run(
        &self,
        program: &Program,
        emit: &mut dyn FnMut(&Value) -> Result<()>,
    ) -> Result<()> {
        self.inputs.borrow_mut().tailor_to(program);
        let (mut last_output, mut status) = (None, None);
        let mut null_input = self.settings.null_input.then_some(Value::Null).into_iter();
        loop {
            let next = if self.settings.null_input {
                Ok(null_input.next())
            } else {
                self.inputs.borrow_mut().next()?
            };
            match next {
                Ok(Some(input)) => match self.run_once(program, input, emit)? {
                    Ending::Finished(output) => {
                        (last_output, status) = (output.or(last_output), None)
                    }
                    Ending::Failed => status = Some(RUNTIME_ERROR),
                    Ending::Halted(code) => {
                        status = Some(code);
                        break;
                    }
                },
                Ok(None) => break,
                Err(problem) if self.settings.sequence => self
                    .cx
                    .warn(format_args!("ignoring parse error: {problem}"))?,
                Err(problem) => {
                    return Err(Error::new(format_args!("parse error: {problem}"))
                        .with_status(RUNTIME_ERROR));
                }
            }
        }
        self.cx.set_status(match (status, last_output) {
            _ if self.inputs.borrow().has_failed => USAGE_ERROR,
            (Some(status), _) => status,
            (None, None) if self.settings.exit_status => NO_OUTPUT,
            (None, Some(false)) if self.settings.exit_status => FALSE_OUTPUT,
            _ => 0,
        });
        Ok(())
    }

    fn run_once(
        &self,
        program: &Program,
        input: Value,
        emit: &mut dyn FnMut(&Value) -> Result<()>,
    ) -> Result<Ending> {
        let mut last_output = None;
        let ending = program.run(self, input, |value| {
            last_output = Some(value.is_truthy());
            emit(value)
        });
        match ending {
            Ok(None) => Ok(Ending::Finished(last_output)),
            Ok(Some(Interruption::Error(error))) => self.fail(&error),
            Ok(Some(Interruption::Halt(code))) => Ok(Ending::Halted(code.max(0) as u8)),
            Err(Error::Failure(failure)) if failure.status == Some(RUNTIME_ERROR) => {
                self.fail(&failure.message.into())
            }
            Err(error) => Err(error),
        }
    }

    fn fail(&self, error: &Value) -> Result<Ending> {
        let place = self.inputs.borrow().place();
        let remark = if matches!(error, Value::String(_)) {
            ""
        } else {
            " (not a string)"
        };
        let heading = format!("{}: error (at {place}){remark}: ", self.cx.name());
        [heading.as_bytes(), &error.to_text(), b"\n"]
            .into_iter()
            .try_for_each(|piece| self.cx.write_stderr(piece))?;
        Ok(Ending::Failed)
    }
}

impl Host for Session<'_> {
    fn process(&self) -> &Process {
        self.cx
    }

    fn next_input(&self) -> Outcome<Option<Value>> {
        or_unwind(self.inputs.borrow_mut().next())
            .map_err(|problem| crate::Error::new(problem.into()))
    }

    fn input_position(&self) -> (Value, u64) {
        self.inputs.borrow().position()
    }

    fn write_stderr(&self, bytes: &[u8]) -> Result<()> {
        self.cx.write_stderr(bytes)
    }

    fn time_zone(&self) -> TimeZone {
        self.time_zone
            .get_or_init(|| clock::zone(&self.cx.environment()))
            .clone()
    }
}
