//! Runs traps, and keeps the process's signal dispositions in step with them.

use vbash_kernel::{Child, Disposition, Error, Result, Signal, Status};

use crate::shell::{
    Flag, Flow, Outcome, Shell,
    state::{Condition, Trap},
};

/// The fatal signals that a shell catches in order to run its `EXIT` trap first.
const FATAL_SIGNALS: [&[u8]; 7] = [b"HUP", b"INT", b"TERM", b"USR1", b"USR2", b"ALRM", b"PIPE"];

impl Shell<'_> {
    /// Applies the traps that earlier interactive calls have set.
    pub(in crate::shell) fn install_traps(&self) {
        self.state
            .traps
            .iter()
            .for_each(|trap| self.update_dispositions(trap.condition));
    }

    /// To be called after the trap on `condition` has changed.
    pub(in crate::shell) fn update_dispositions(&self, condition: Condition) {
        let fatal = || FATAL_SIGNALS.into_iter().filter_map(Signal::parse);
        let update = |signal| {
            let disposition = match self.state.traps.get(Condition::Signal(signal)) {
                Some(trap) if trap.action.is_empty() => Disposition::Ignore,
                Some(_) => Disposition::Catch,
                None if self.state.traps.get(Condition::Exit).is_some()
                    && fatal().any(|fatal| fatal == signal) =>
                {
                    Disposition::Catch
                }
                None => Disposition::Default,
            };
            self.process.set_disposition(signal, disposition);
        };
        match condition {
            Condition::Signal(signal) => update(signal),
            Condition::Exit => fatal()
                .filter(|&signal| self.process.disposition(signal) != Disposition::Ignore)
                .for_each(update),
            _ => {}
        }
    }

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
        conditions
            .into_iter()
            .filter(|(_, is_inherited)| !is_inherited)
            .filter_map(|(condition, _)| self.state.traps.take(condition))
            .collect()
    }

    /// Tells whether the coming command is to be run, which under `extdebug` the trap decides.
    #[inline]
    pub(super) fn run_debug_trap(&mut self) -> Outcome<bool> {
        if self.state.traps.is_empty() {
            return Ok(true);
        }
        let is_first = std::mem::take(&mut self.has_untried_debug_trap);
        let outcome = self.run_trap(Condition::Debug);
        let may_run = outcome.map(|status| status == 0 || !self.is_on(Flag::Extdebug));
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

    /// Runs a trap if it is set and is not running already. It leaves `$?` and `PIPESTATUS` as they were.
    pub(super) fn run_trap(&mut self, condition: Condition) -> Outcome {
        let Some(trap) = self
            .state
            .traps
            .get(condition)
            .filter(|trap| !trap.is_running)
        else {
            return Ok(0);
        };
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
        let was_tested = std::mem::take(&mut self.context.is_tested);
        self.state.traps.set_running(condition, true);
        let outcome = self.evaluate_source(action, line, label);
        self.state.traps.set_running(condition, false);
        (self.context.is_in_trap, self.context.is_tested) = (outer, was_tested);
        (self.state.status, self.context.pipe_status) = (status, pipe_status);
        outcome
    }

    /// Runs the `EXIT` trap, once, and gives the status to exit with.
    pub(in crate::shell) fn run_exit_trap(&mut self, status: u8) -> Result<u8> {
        let Some(trap) = self.state.traps.take(Condition::Exit) else {
            return Ok(status);
        };
        self.state.status = status;
        (self.context.is_in_trap, self.context.status_before_exit) = (true, Some(status));
        self.context.is_tested = false;
        let outcome = self.evaluate_source(trap.action, 1, "exit trap");
        self.state.traps.take(Condition::Exit);
        self.update_dispositions(Condition::Exit);
        match outcome {
            Err(Flow::Exit(status) | Flow::Return(status)) => Ok(status),
            Err(Flow::Error(Error::Stopped)) => Err(Error::Stopped),
            _ => Ok(status),
        }
    }

    pub(in crate::shell) fn run_signal_traps(&mut self) -> Outcome<()> {
        self.collect_signals()?;
        while !self.deferred_signals.is_empty() {
            let signal = self.deferred_signals.remove(0);
            self.run_trap(Condition::Signal(signal))?;
        }
        Ok(())
    }

    /// Moves caught signals to the queue for traps. One that has no trap kills the shell, after its `EXIT` trap.
    pub(in crate::shell) fn collect_signals(&mut self) -> Result<()> {
        while let Some(signal) = self.process.take_signal() {
            if self.state.traps.get(Condition::Signal(signal)).is_none() {
                self.run_exit_trap(self.state.status)?;
                self.process.set_disposition(signal, Disposition::Default);
                self.process.kill(self.process.pid(), Some(signal))?;
            } else if !self.deferred_signals.contains(&signal) {
                self.deferred_signals.push(signal);
            }
        }
        Ok(())
    }

    /// Waits for a child. Traps wait too, but a fatal signal ends both processes.
    pub(super) fn wait_in_foreground(&mut self, child: &Child) -> Result<Status> {
        loop {
            if let Some(outcome) = child.outcome() {
                return outcome;
            }
            if let Err(error) = self
                .collect_signals()
                .and_then(|()| self.process.pause(None))
            {
                // The signal is sent even though this process has been stopped.
                drop(self.process.kill(child.pid(), Some(Signal::KILL)));
                return Err(error);
            }
        }
    }
}
