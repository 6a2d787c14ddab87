//! Pipelines.

use std::sync::Arc;

use smallvec::SmallVec;
use vbash_kernel::{Child, File, pipe};

use super::Afterwards;
use crate::shell::{Flag, Outcome, Shell, state::Condition};
use crate::syntax::tree::{Command, CommandKind};

impl Shell<'_> {
    pub(super) fn run_stages(&mut self, commands: &Arc<[Command]>) -> Outcome {
        let last = match commands.len() {
            0 => return Ok(0),
            1 => return self.run_stage(commands, 0, Afterwards::More),
            count => count - 1,
        };
        let (mut children, mut input) = (SmallVec::<[Child; 4]>::new(), None);
        for index in 0..last {
            self.announce_stage(commands, index)?;
            let (reader, writer) = pipe();
            let (commands, input) = (commands.clone(), input.replace(reader));
            children.push(self.spawn_subshell(move |shell| {
                shell.process.set_fd(1, writer)?;
                shell.run_piped(&commands, index, input)
            })?);
        }
        // The writers go first, as they mostly do in bash: `echo a | true` should not end in SIGPIPE.
        self.process.yield_now()?;
        let mut statuses = SmallVec::new();
        let mut wait_for_writers = |shell: &mut Self| {
            for child in &children {
                statuses.push(shell.wait_in_foreground(child)?.code());
            }
            Ok(())
        };
        let last_status = if self.is_on(Flag::Lastpipe) && !self.is_on(Flag::Monitor) {
            let saved = self.process.set_fd(0, input)?;
            let outcome = self.run_stage(commands, last, Afterwards::More);
            self.process.set_fd(0, saved)?;
            wait_for_writers(self)?;
            outcome?
        } else {
            self.announce_stage(commands, last)?;
            let status = self.in_foreground(|shell| {
                let status = shell.run_subshell_to_end(|shell| {
                    shell.close_coprocess()?;
                    shell.run_piped(commands, last, input)
                });
                wait_for_writers(shell).and(status)
            })?;
            self.announce(status)?
        };
        statuses.push(last_status);
        self.context.pipe_status = statuses;
        let last_failure = self
            .context
            .pipe_status
            .iter()
            .rfind(|&&status| status != 0);
        Ok(last_failure
            .filter(|_| self.is_on(Flag::Pipefail))
            .map_or(last_status, |status| *status))
    }

    /// The `DEBUG` trap of a simple command in a pipeline runs before the command has a process.
    pub(super) fn announce_stage(
        &mut self,
        commands: &Arc<[Command]>,
        index: usize,
    ) -> Outcome<()> {
        if matches!(commands[index].kind, CommandKind::Simple(_)) {
            self.context.line = commands[index].line;
            self.note_command(commands, index);
            self.run_debug_trap()?;
        }
        Ok(())
    }

    pub(super) fn run_piped(
        &mut self,
        commands: &Arc<[Command]>,
        index: usize,
        input: Option<File>,
    ) -> Outcome {
        if input.is_some() {
            self.process.set_fd(0, input)?;
            self.context.has_own_input = true;
        }
        if matches!(commands[index].kind, CommandKind::Simple(_)) {
            self.state.traps.take(Condition::Debug);
        } else {
            self.context.loop_depth = 0;
        }
        if matches!(
            commands[index].kind,
            CommandKind::Simple(_) | CommandKind::Subshell(_)
        ) {
            self.context.subshell_level -= 1;
        }
        self.run_stage(commands, index, Afterwards::Nothing)
    }
}
