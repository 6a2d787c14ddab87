//! Runs the tree: lists, `&&` and `||`, and the rules of `set -e`.

mod background;
mod compound;
mod coprocess;
mod external;
mod function;
mod jobs;
mod pipeline;
mod redirect;
mod running;
mod script;
mod select;
mod signals;
mod simple;
mod subshell;
mod test;
mod timing;
mod trace;
mod traps;

use std::sync::Arc;

pub(super) use self::coprocess::Coprocess;
pub(super) use self::external::Search;
pub(super) use self::jobs::{Job, Jobs};
pub(super) use self::running::{HeldPipelines, Stage};
pub(super) use self::script::Reading;
pub(super) use self::simple::ArrayArgument;
pub(super) use self::timing::format_seconds;
pub(super) use self::traps::ExitDelay;
use super::{Flag, Flow, Origin, Outcome, Shell, state::Condition};
use crate::syntax::tree::{Command, CommandKind, Connector, Pipeline, Statement};

/// Whether the process has anything left to do after a command. If not, the command needs no process of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Afterwards {
    More,
    Nothing,
}

impl Shell<'_> {
    pub(super) fn run_list(&mut self, list: &[Statement]) -> Outcome {
        let mut status = 0;
        for statement in list {
            status = if statement.background {
                self.run_in_background(statement)?
            } else {
                self.run_statement(statement)?
            };
        }
        Ok(status)
    }

    /// Runs all that a subshell has to do.
    pub(super) fn run_last_list(&mut self, list: &[Statement]) -> Outcome {
        match list {
            [
                Statement {
                    first:
                        Pipeline {
                            commands,
                            negated: false,
                            timed: None,
                        },
                    rest: None,
                    background: false,
                },
            ] if commands.len() == 1 && self.state.traps.is_empty() => {
                self.run_stage(commands, 0, Afterwards::Nothing)
            }
            _ => self.run_list(list),
        }
    }

    #[inline]
    fn run_statement(&mut self, statement: &Statement) -> Outcome {
        let Some(rest) = &statement.rest else {
            return self.run_pipeline(&statement.first);
        };
        let mut status = self.tested(|shell| shell.run_pipeline(&statement.first))?;
        for (index, (connector, pipeline)) in rest.iter().enumerate() {
            if (status == 0) == (*connector == Connector::And) {
                status = if index + 1 < rest.len() {
                    self.tested(|shell| shell.run_pipeline(pipeline))
                } else {
                    self.run_pipeline(pipeline)
                }?;
            }
        }
        Ok(status)
    }

    /// Runs commands whose failure is expected, and so is exempt from `set -e` and the `ERR` trap.
    #[inline]
    fn tested(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let was_tested = std::mem::replace(&mut self.context.is_tested, true);
        let outcome = run(self);
        self.context.is_tested = was_tested;
        outcome
    }

    #[inline]
    fn run_pipeline(&mut self, pipeline: &Pipeline) -> Outcome {
        self.run_pipeline_before(pipeline, Afterwards::More)
    }

    fn run_pipeline_before(&mut self, pipeline: &Pipeline, afterwards: Afterwards) -> Outcome {
        if self.is_on(Flag::Noexec) {
            return Ok(0);
        }
        let error_trap = self.state.traps.get(Condition::Error);
        let had_error_trap = error_trap.is_some_and(|trap| !trap.action.is_empty());
        let mut status = match pipeline {
            Pipeline {
                commands,
                negated: false,
                timed: None,
            } if commands.len() == 1 => self.run_stage_inline(commands, 0, afterwards)?,
            Pipeline { negated: true, .. }
                if self.is_on(Flag::Errexit) || self.is_on(Flag::Posix) =>
            {
                self.tested(|shell| shell.run_timed(pipeline))?
            }
            _ => self.run_timed(pipeline)?,
        };
        if pipeline.negated {
            status = u8::from(status == 0);
        }
        self.state.status = status;
        if self.context.coprocess.is_some() {
            self.follow_coprocess()?;
        }
        if self.process.has_pending_signal() || !self.deferred_signals.is_empty() {
            self.run_signal_traps()?;
        }
        if status != 0
            && !self.context.is_tested
            && !pipeline.negated
            && !matches!(&*pipeline.commands, [command] if is_transparent(command))
        {
            let is_simple = matches!(
                *pipeline.commands,
                [Command {
                    kind: CommandKind::Simple(_),
                    ..
                }]
            );
            self.react_to_failure(status, had_error_trap, is_simple)?;
        }
        Ok(status)
    }

    #[inline(never)]
    fn react_to_failure(
        &mut self,
        status: u8,
        had_error_trap: bool,
        is_simple: bool,
    ) -> Outcome<()> {
        if self.context.is_tested {
            return Ok(());
        }
        self.state.status = status;
        if had_error_trap {
            self.run_trap(Condition::Error)?;
        }
        if self.is_on(Flag::Errexit) {
            // After a simple command, bash first undoes the redirections of the function that it is in.
            if is_simple && self.context.is_in_redirected_command {
                self.exit_delay.set(ExitDelay::PastRedirections);
            }
            // Here the `EXIT` trap sees no local variables.
            if self.context.subshell_depth == 0 {
                self.state.variables.pop_scopes_to(0);
            }
            Err(Flow::Exit(status))
        } else {
            Ok(())
        }
    }

    /// Runs one command of a pipeline in this process.
    fn run_stage(
        &mut self,
        commands: &Arc<[Command]>,
        index: usize,
        afterwards: Afterwards,
    ) -> Outcome {
        self.run_stage_inline(commands, index, afterwards)
    }

    #[inline(always)]
    fn run_stage_inline(
        &mut self,
        commands: &Arc<[Command]>,
        index: usize,
        afterwards: Afterwards,
    ) -> Outcome {
        let command = &commands[index];
        self.note_command(commands, index);
        let status = self.run_command(command, afterwards)?;
        if !is_transparent(command) {
            match &mut *self.context.pipe_status {
                [only] => *only = status,
                _ => self.context.pipe_status = smallvec::smallvec![status],
            }
        }
        Ok(status)
    }

    #[inline(always)]
    fn run_command(&mut self, command: &Command, afterwards: Afterwards) -> Outcome {
        self.context.line = command.line;
        let open_substitutions = self.substitution_fds.len();
        let outcome = match &command.kind {
            CommandKind::Simple(simple) if command.redirects.is_empty() => {
                self.run_simple(simple, &[], afterwards)
            }
            CommandKind::Arithmetic(expression) if command.redirects.is_empty() => {
                self.run_arithmetic_command(expression)
            }
            CommandKind::Test(test) if command.redirects.is_empty() => self.run_test(test),
            CommandKind::Simple(simple) => self.delaying_exit_trap(|shell| {
                shell.run_simple(simple, &command.redirects, afterwards)
            }),
            kind if command.redirects.is_empty() => self.run_compound(kind, afterwards),
            _ => self.run_redirected(command, afterwards),
        };
        while self.substitution_fds.len() > open_substitutions
            && let Some(fd) = self.substitution_fds.pop()
        {
            self.process.set_fd(fd, None)?;
        }
        outcome.map_err(|flow| self.abandon(flow))
    }

    /// Runs a simple command that has redirections. If a failure within it ends the shell, the `EXIT` trap runs as if
    /// this command had failed: without those redirections, and outside the functions that it called.
    #[inline(never)]
    fn delaying_exit_trap(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let was_redirected = std::mem::replace(&mut self.context.is_in_redirected_command, true);
        let caller = self.context.call.clone();
        let outcome = run(self).map_err(|flow| self.abandon(flow));
        self.context.is_in_redirected_command = was_redirected;
        if self.exit_delay.get() == ExitDelay::PastRedirections {
            self.exit_delay.set(ExitDelay::None);
            self.leave_calls_above(caller.as_ref());
        }
        outcome
    }

    #[inline(never)]
    fn run_redirected(&mut self, command: &Command, afterwards: Afterwards) -> Outcome {
        let had_own_input = self.context.has_own_input;
        let outcome = self.with_redirections(&command.redirects, |shell| {
            shell.context.has_own_input |= command
                .redirects
                .iter()
                .any(|redirect| redirect.operator.default_descriptor() == 0);
            let outcome = shell.run_compound(&command.kind, afterwards);
            outcome.or_else(|flow| shell.leave_redirected(flow))
        });
        self.context.has_own_input = had_own_input;
        if let Some(status) = outcome? {
            return Ok(status);
        }
        if is_transparent(command) {
            self.react_to_failure(1, true, false)?;
        }
        Ok(1)
    }

    /// The `EXIT` trap still has the redirections of a compound command that exits, except in the script of `-c`.
    fn leave_redirected(&mut self, flow: Flow) -> Outcome {
        let is_undone =
            self.context.origin == Origin::CommandString && self.context.subshell_depth == 0;
        match self.abandon(flow) {
            Flow::Exit(status) if !is_undone => Err(Flow::Exit(self.run_exit_trap(status)?)),
            flow => Err(flow),
        }
    }
}

/// Whether a command's status is only that of a command inside it, which has been acted on already.
#[inline]
fn is_transparent(command: &Command) -> bool {
    !matches!(
        command.kind,
        CommandKind::Simple(_)
            | CommandKind::Subshell(_)
            | CommandKind::Arithmetic(_)
            | CommandKind::Test(_)
    )
}
