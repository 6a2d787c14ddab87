//! Runs traps.

use vbash_kernel::{Error, Result, Signal};

use crate::shell::{
    Flag, Flow, Outcome, Shell,
    state::{Condition, Trap},
};

/// With this status, the `DEBUG` trap makes the running function return under `extdebug`.
const RETURN_REQUEST: u8 = 2;

/// How far an exit unwinds before the `EXIT` trap runs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::shell) enum ExitDelay {
    #[default]
    None,
    /// Out of the innermost simple command that has redirections.
    PastRedirections,
    /// Out of every function and redirection.
    PastEverything,
}

impl Shell<'_> {
    /// Takes away the traps that a function does not inherit.
    #[inline]
    pub(in crate::shell) fn suspend_traps(&mut self, is_traced: bool) -> Vec<Trap> {
        if self.state.traps.is_empty() {
            return Vec::new();
        }
        let is_traced = is_traced || self.is_on(Flag::Functrace);
        let conditions = [
            (Condition::Debug, is_traced),
            (Condition::Return, is_traced),
            (Condition::Error, self.is_on(Flag::Errtrace)),
        ];
        let mut suspended = Vec::new();
        for (condition, is_inherited) in conditions {
            let trap = self.state.traps.get(condition);
            if !is_inherited && trap.is_some_and(|trap| !trap.action.is_empty()) {
                suspended.extend(self.state.traps.take(condition));
            }
        }
        suspended
    }

    /// Tells whether the coming command is to be run, which under `extdebug` the trap decides.
    #[inline(always)]
    pub(super) fn run_debug_trap(&mut self) -> Outcome<bool> {
        if self.state.traps.is_empty() {
            return Ok(true);
        }
        self.run_debug_trap_if_set()
    }

    #[inline(never)]
    fn run_debug_trap_if_set(&mut self) -> Outcome<bool> {
        let is_first = std::mem::take(&mut self.has_untried_debug_trap);
        if self.state.traps.get(Condition::Debug).is_none() {
            return Ok(true);
        }
        let outcome = self.run_trap(Condition::Debug);
        let may_run = match outcome {
            Ok(_) if !self.is_on(Flag::Extdebug) => Ok(true),
            Ok(RETURN_REQUEST) if self.context.call.is_some() => Err(Flow::Return(RETURN_REQUEST)),
            outcome => outcome.map(|status| status == 0),
        };
        if is_first && !matches!(may_run, Ok(true)) {
            return self.drop_blocking_debug_trap();
        }
        may_run
    }

    /// A trap that stops a call's first command would stop every call's, even `trap - DEBUG`.
    fn drop_blocking_debug_trap(&mut self) -> Outcome<bool> {
        self.state.traps.take(Condition::Debug);
        // The trap may have run into a limit.
        vbash_kernel::tick()?;
        self.warn("the DEBUG trap of an earlier call lets no command run, so it is removed")?;
        Ok(true)
    }

    /// Runs a trap if it is set. Only that of a signal can run within itself. It leaves `$?` and `PIPESTATUS` as they
    /// were.
    pub(super) fn run_trap(&mut self, condition: Condition) -> Outcome {
        self.run_trap_tested(condition, false)
    }

    /// The same, and with `is_tested` its commands are exempt from `set -e`.
    pub(super) fn run_trap_tested(&mut self, condition: Condition, is_tested: bool) -> Outcome {
        let Some(trap) = self.state.traps.get(condition) else {
            return Ok(0);
        };
        let was_running = trap.is_running;
        let may_nest = matches!(condition, Condition::Signal(signal) if signal != Signal::CHLD);
        if trap.action.is_empty() || (was_running && !may_nest) {
            return Ok(0);
        }
        if condition == Condition::Return
            && self
                .state
                .traps
                .get(Condition::Debug)
                .is_some_and(|debug| debug.is_running)
        {
            return Ok(0);
        }
        let (action, status, pipe_status) = (
            trap.action.clone(),
            self.state.status,
            self.context.pipe_status.clone(),
        );
        let (line, label) = match condition {
            Condition::Exit | Condition::Signal(_) => (1, "trap"),
            Condition::Debug => (self.context.line, "debug trap"),
            Condition::Error => (self.context.line, "error trap"),
            Condition::Return => (self.context.line, "return trap"),
        };
        let outer = std::mem::replace(&mut self.context.is_in_trap, true);
        let was_tested = self.context.is_tested;
        self.context.is_tested = is_tested || self.context.is_tested_substitution;
        let status_before_exit = self.context.status_before_exit.take();
        let outer_status = self.context.status_before_trap;
        self.context.status_before_trap = (condition != Condition::Debug).then_some(status);
        self.state.traps.set_running(condition, true);
        let outcome = self.evaluate_source(action, line, label);
        // A trap that exits still counts as running during the `EXIT` trap.
        if !matches!(outcome, Err(Flow::Exit(_))) {
            self.state.traps.set_running(condition, was_running);
        }
        // Bash has one place for the status before a trap, which a trap within the `EXIT` trap overwrites.
        self.context.status_before_exit = status_before_exit.and(Some(status));
        self.context.status_before_trap = outer_status;
        (self.context.is_in_trap, self.context.is_tested) = (outer, was_tested);
        (self.state.status, self.context.pipe_status) = (status, pipe_status);
        outcome
    }

    /// Runs the `EXIT` trap, once, and gives the status to exit with.
    pub(in crate::shell) fn run_exit_trap(&mut self, status: u8) -> Result<u8> {
        if self.has_run_exit_trap || self.exit_delay.get() != ExitDelay::None {
            return Ok(status);
        }
        let Some(trap) = self.state.traps.get(Condition::Exit) else {
            return Ok(status);
        };
        let action = trap.action.clone();
        self.has_run_exit_trap = true;
        self.state.status = status;
        self.context.is_in_trap = true;
        self.context.status_before_exit = Some(status);
        self.context.status_before_trap = Some(status);
        self.context.is_tested = self.context.is_tested_substitution;
        let outcome = self.evaluate_source(action, 1, "exit trap");
        self.state.traps.take(Condition::Exit);
        self.update_dispositions(Condition::Exit);
        match outcome {
            Err(Flow::Exit(status) | Flow::Return(status)) => Ok(status),
            Err(Flow::Error(Error::Stopped)) => Err(Error::Stopped),
            _ => Ok(status),
        }
    }
}
