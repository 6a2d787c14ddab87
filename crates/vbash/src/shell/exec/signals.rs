//! What signals do to the shell: its dispositions, its traps on them, and its waits for children.

use vbash_kernel::{Child, Disposition, Result, Signal, Status};

use crate::shell::{Outcome, Shell, state::Condition};

impl Shell<'_> {
    /// Applies the traps that earlier interactive calls have set.
    pub(in crate::shell) fn install_traps(&self) {
        if self.process.disposition(Signal::QUIT) != Disposition::Ignore {
            self.update_disposition(Signal::QUIT);
        }
        for trap in self.state.traps.iter() {
            self.update_dispositions(trap.condition);
        }
    }

    /// To be called after the trap on `condition` has changed.
    pub(in crate::shell) fn update_dispositions(&self, condition: Condition) {
        match condition {
            Condition::Signal(signal) => self.update_disposition(signal),
            Condition::Exit => {
                for signal in Signal::all().filter(|&signal| runs_exit_trap(signal)) {
                    if self.process.disposition(signal) != Disposition::Ignore {
                        self.update_disposition(signal);
                    }
                }
            }
            _ => {}
        }
    }

    fn update_disposition(&self, signal: Signal) {
        let has_exit_trap = self.state.traps.get(Condition::Exit).is_some();
        let disposition = match self.state.traps.get(Condition::Signal(signal)) {
            Some(trap) if trap.action.is_empty() => Disposition::Ignore,
            Some(_) => Disposition::Catch,
            // It is caught and dropped, since programs would inherit that it is ignored.
            None if self.disregards(signal) => Disposition::Catch,
            None if has_exit_trap && runs_exit_trap(signal) => {
                return self.process.delay_death_by(signal);
            }
            None => Disposition::Default,
        };
        self.process.set_disposition(signal, disposition);
    }

    fn disregards(&self, signal: Signal) -> bool {
        signal == Signal::QUIT && self.context.subshell_depth == 0
    }

    pub(in crate::shell) fn run_signal_traps(&mut self) -> Outcome<()> {
        self.collect_signals()?;
        while !self.deferred_signals.is_empty() {
            match self.deferred_signals.remove(0) {
                Signal::CHLD => self.run_child_traps()?,
                signal => drop(self.run_trap(Condition::Signal(signal))?),
            }
        }
        Ok(())
    }

    /// Runs the trap once for each child that has ended, except for those that the trap starts.
    fn run_child_traps(&mut self) -> Outcome<()> {
        let condition = Condition::Signal(Signal::CHLD);
        let trap = self.state.traps.get(condition);
        if trap.is_some_and(|trap| trap.is_running) {
            return Ok(());
        }
        let mut owed = self.process.take_ended_children();
        while owed > 0 {
            let started_before = self.process.children_started();
            self.run_trap(condition)?;
            let own = self.process.children_started() - started_before;
            owed += self.process.take_ended_children().saturating_sub(own);
            owed -= 1;
        }
        Ok(())
    }

    /// Moves caught signals to the queue for traps. One that has no trap kills the shell, after its `EXIT` trap.
    pub(in crate::shell) fn collect_signals(&mut self) -> Result<()> {
        while let Some(signal) = self.process.take_signal() {
            self.receive(signal)?;
        }
        Ok(())
    }

    fn receive(&mut self, signal: Signal) -> Result<()> {
        if self.state.traps.get(Condition::Signal(signal)).is_some() {
            if !self.deferred_signals.contains(&signal) {
                self.deferred_signals.push(signal);
            }
        } else if !self.disregards(signal) && signal.kills_by_default() {
            self.exit_delay.take();
            self.run_exit_trap(self.state.status)?;
            self.process.set_disposition(signal, Disposition::Default);
            self.process.kill(self.process.pid(), Some(signal))?;
        }
        Ok(())
    }

    /// Dies at once of a signal that was caught only for the `EXIT` trap.
    #[inline]
    pub(in crate::shell) fn die_if_signalled(&mut self) -> Result<()> {
        if self.process.is_dying() {
            self.collect_signals()?;
        }
        Ok(())
    }

    /// Runs a foreground command. An interrupt meanwhile ends the shell only if it ends that command too.
    pub(super) fn in_foreground(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<Status>,
    ) -> Result<Status> {
        let interrupt = Condition::Signal(Signal::INT);
        let is_fatal = self.state.traps.get(interrupt).is_none()
            && self.process.disposition(Signal::INT) != Disposition::Ignore;
        if is_fatal {
            self.die_if_signalled()?;
            self.process
                .set_disposition(Signal::INT, Disposition::Catch);
        }
        let ended = run(self);
        if is_fatal {
            let was_interrupted = self.process.take_pending(Signal::INT);
            self.update_disposition(Signal::INT);
            if was_interrupted && matches!(ended, Ok(Status::Killed(Signal::INT))) {
                self.receive(Signal::INT)?;
            }
        }
        self.die_if_signalled()?;
        ended
    }

    /// Waits for a child. Traps wait too, but a fatal signal ends both processes.
    pub(super) fn wait_in_foreground(&mut self, child: &Child) -> Result<Status> {
        loop {
            if let Some(outcome) = child.outcome() {
                return outcome;
            }
            let waited = self
                .die_if_signalled()
                .and_then(|()| self.process.pause(None));
            if let Err(error) = waited {
                // The signal is sent even though this process has been stopped.
                drop(self.process.kill(child.pid(), self.process.killed_by()));
                return Err(error);
            }
        }
    }
}

/// Whether a shell catches the signal in order to run its `EXIT` trap before it dies.
fn runs_exit_trap(signal: Signal) -> bool {
    const LAST_STANDARD: u8 = 31;
    signal.kills_by_default() && signal != Signal::KILL && signal.number() <= LAST_STANDARD
}
