//! `echo`, `printf` and `test`, which the commands crate implements, and what they ask of the shell.

use std::fmt;

use vbash_kernel::{Error, Process, Result, Timestamp};
use vbash_system::scripting;
use vbash_toolkit::format::Sink;

use crate::shell::{Flag, Flow, Outcome, Shell, variables::Attributes};
use crate::text::{Buffer, Name, Text};

/// The shell, as those builtins see it.
pub(in crate::shell) struct Hooks<'a, 'p> {
    shell: &'a mut Shell<'p>,
    /// How evaluating a subscript ended, if that was not with a status.
    interruption: Option<Flow>,
}

impl<'a, 'p> Hooks<'a, 'p> {
    #[inline]
    pub fn run<T>(
        shell: &'a mut Shell<'p>,
        builtin: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Outcome<T> {
        let mut hooks = Self {
            shell,
            interruption: None,
        };
        let result = builtin(&mut hooks)?;
        hooks.interruption.map_or(Ok(result), Err)
    }

    fn settle(&mut self, outcome: Outcome<bool>) -> Result<bool> {
        match outcome.or_else(|flow| self.shell.report("", flow).map(|_| false)) {
            Ok(answer) => return Ok(answer),
            Err(Flow::Error(_)) => return Err(Error::Stopped),
            Err(flow) => self.interruption = Some(flow),
        }
        Ok(false)
    }
}

impl scripting::Shell for Hooks<'_, '_> {
    fn process(&self) -> &Process {
        self.shell.process
    }

    fn is_utf8(&self) -> bool {
        self.shell.is_utf8()
    }

    fn warn(&mut self, message: fmt::Arguments<'_>) -> Result<()> {
        // A broken pipe kills the shell without a word.
        self.shell.die_if_signalled()?;
        self.shell.warn(message)
    }

    fn is_assignable(&self, name: &[u8]) -> bool {
        self.shell.split_operand(name).is_some()
    }

    fn assign(&mut self, name: &[u8], value: &[u8]) -> Result<bool> {
        let value = Text::new(&value[..memchr::memchr(0, value).unwrap_or(value.len())])?;
        let outcome = self.shell.assign_operand(&Text::new(name)?, value);
        self.settle(outcome.map(|()| true))
    }

    fn is_set(&mut self, name: &[u8]) -> Result<bool> {
        let outcome = self.shell.is_set(name);
        self.settle(outcome)
    }

    fn is_nameref(&self, name: &[u8]) -> bool {
        let variable = Name::new(name)
            .ok()
            .and_then(|name| self.shell.state.variables.get(&name));
        variable.is_some_and(|variable| {
            variable.attributes.has(Attributes::NAMEREF) && variable.is_assigned()
        })
    }

    fn is_option_on(&self, name: &[u8]) -> bool {
        Flag::from_set_name(name).is_some_and(|flag| self.shell.is_on(flag))
    }

    fn time_zone(&self) -> Option<Vec<u8>> {
        let zone = self
            .shell
            .state
            .variables
            .get(&Name::short("TZ"))
            .filter(|zone| zone.attributes.has(Attributes::EXPORTED));
        Some(crate::text::show(&zone?.value.scalar()?).to_vec())
    }

    fn start_time(&self) -> Timestamp {
        self.shell.state.records.started
    }
}

impl Sink for Buffer {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.extend(bytes)
    }
}

impl Shell<'_> {
    /// The time of day, in a `strftime` format.
    pub(in crate::shell) fn format_now(&mut self, format: &[u8]) -> Outcome<Text> {
        let (format, status) = (
            Text::concat(&[b"%(", format, b")T"])?,
            self.substitution_status,
        );
        let formatted = self.capture(|shell| printf(shell, &[format]));
        self.substitution_status = status;
        formatted
    }
}

pub(super) fn echo(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let xpg_echo = shell.is_on(Flag::XpgEcho);
    let has_options = !(xpg_echo && shell.is_on(Flag::Posix));
    Hooks::run(shell, |hooks| {
        scripting::echo(hooks, arguments, xpg_echo, has_options)
    })
}

pub(super) fn printf(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    Hooks::run(shell, |hooks| scripting::printf(hooks, arguments))
}

pub(super) fn test(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    Hooks::run(shell, |hooks| scripting::test(hooks, arguments))
}

pub(super) fn bracket(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    Hooks::run(shell, |hooks| scripting::bracket(hooks, arguments))
}
