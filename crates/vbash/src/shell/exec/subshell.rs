//! Subshells: a copy of the shell's state in a child process.

use vbash_kernel::{Child, Process, Result, Signal, Status};

use super::{Afterwards, Jobs};
use crate::shell::{Context, Flag, Outcome, Scratch, Shell, State, state::Condition};
use crate::syntax::tree::{CommandKind, List, Pipeline};

/// What a subshell starts from. Copying it takes constant time.
struct Fork {
    state: State,
    context: Context,
    jobs: Jobs,
}

impl Fork {
    /// The subshell works in `scratch`, and gives it back.
    fn run(
        self,
        process: &Process,
        scratch: &mut Scratch,
        body: impl FnOnce(&mut Shell) -> Outcome,
    ) -> Result<u8> {
        let mut shell = Shell::new(process, self.state, self.context);
        std::mem::swap(&mut shell.scratch, scratch);
        shell.jobs = self.jobs;
        let outcome = body(&mut shell);
        std::mem::swap(&mut shell.scratch, scratch);
        shell.finish(outcome)
    }
}

impl Shell<'_> {
    fn fork(&mut self) -> Fork {
        self.state.variables.share_exports();
        let (mut state, mut context) = (self.state.clone(), self.context.clone());
        state.random = None;
        context.command = self.running_stage();
        context.subshell_depth += 1;
        context.subshell_level += 1;
        context.is_in_redirected_command = false;
        context.is_tested_substitution = false;
        if !state.traps.is_empty() {
            context
                .parent_traps
                .get_or_insert_with(|| state.traps.clone());
            state.traps.retain(|trap| match trap.condition {
                Condition::Exit => false,
                Condition::Signal(_) => trap.action.is_empty(),
                Condition::Error => self.is_on(Flag::Errtrace),
                Condition::Debug | Condition::Return => self.is_on(Flag::Functrace),
            });
        }
        Fork {
            state,
            context,
            jobs: self.jobs.for_subshell(),
        }
    }

    /// Runs `body` in a subshell on this stack. As with bash's command substitutions, an interrupt that kills it goes
    /// on to this shell.
    pub(in crate::shell) fn run_subshell(
        &mut self,
        body: impl FnOnce(&mut Shell) -> Outcome,
    ) -> Outcome {
        let status = self.run_subshell_to_end(body)?;
        if status == Status::Killed(Signal::INT) {
            self.process.kill(self.process.pid(), Some(Signal::INT))?;
        }
        self.die_if_signalled()?;
        Ok(status.code())
    }

    pub(super) fn run_subshell_to_end(
        &mut self,
        body: impl FnOnce(&mut Shell) -> Outcome,
    ) -> Result<Status> {
        let fork = self.fork();
        let scratch = &mut self.scratch;
        self.process
            .run_child(|process| fork.run(process, scratch, body))
    }

    /// Starts `body` in a subshell that runs beside this shell.
    pub(in crate::shell) fn spawn_subshell(
        &mut self,
        body: impl FnOnce(&mut Shell) -> Outcome + 'static,
    ) -> Result<Child> {
        let fork = self.fork();
        self.process.spawn(move |process| {
            fork.run(process, &mut Scratch::default(), |shell| {
                shell.close_coprocess()?;
                body(shell)
            })
        })
    }

    /// `( list )`
    #[inline(never)]
    pub(super) fn run_parenthesized(&mut self, list: &List, afterwards: Afterwards) -> Outcome {
        let body = |shell: &mut Shell| {
            shell.context.loop_depth = 0;
            shell.jobs = Jobs::default();
            shell.close_coprocess()?;
            let Some(pipeline) = lone_pipeline(list).filter(|_| !shell.state.traps.is_empty())
            else {
                return shell.run_last_list(list);
            };
            match &*pipeline.commands {
                // Its failure is this subshell's own, so the `ERR` trap does not run for both.
                [only] if matches!(only.kind, CommandKind::Subshell(_)) => {
                    shell.run_stage(&pipeline.commands, 0, Afterwards::More)
                }
                [only] if matches!(only.kind, CommandKind::Simple(_)) => {
                    shell.run_pipeline_before(pipeline, Afterwards::Nothing)
                }
                _ => shell.run_list(list),
            }
        };
        if afterwards == Afterwards::More {
            let status = self.in_foreground(|shell| shell.run_subshell_to_end(body))?;
            return Ok(self.announce(status)?);
        }
        self.context.subshell_level += 1;
        body(self)
    }
}

/// The pipeline of a list that has nothing else, not even `!` or `time`.
fn lone_pipeline(list: &List) -> Option<&Pipeline> {
    let [statement] = &**list else { return None };
    let pipeline = &statement.first;
    let is_plain = statement.rest.is_none()
        && !statement.background
        && !pipeline.negated
        && pipeline.timed.is_none();
    is_plain.then_some(pipeline)
}
