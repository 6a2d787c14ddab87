//! Starts background jobs.

use std::sync::Arc;

use vbash_kernel::{Child, Disposition, File, Open, Result, Signal, pipe};

use super::{Afterwards, Job, Jobs};
use crate::shell::{Flag, Outcome, Shell, state::Condition};
use crate::syntax::tree::{Command, CommandKind, Statement};

impl Shell<'_> {
    pub(super) fn run_in_background(&mut self, statement: &Statement) -> Outcome {
        if self.is_on(Flag::Noexec) {
            return Ok(0);
        }
        let pipeline = &statement.first;
        // Bash disregards a `!` in front of a pipeline or a simple command here.
        let is_plain = statement.rest.is_none() && pipeline.timed.is_none();
        let mut job = match &*pipeline.commands {
            [_, _, ..] if is_plain => self.start_stages(&pipeline.commands)?,
            [only] if is_plain && matches!(only.kind, CommandKind::Simple(_)) => {
                self.start_simple(&pipeline.commands)?
            }
            [only]
                if is_plain
                    && !pipeline.negated
                    && matches!(only.kind, CommandKind::Subshell(_)) =>
            {
                self.start_parenthesized(&pipeline.commands)?
            }
            _ => self.start_statement(statement)?,
        };
        job.statement = Some(statement.clone());
        self.add_job(job);
        self.state.status = 0;
        Ok(0)
    }

    /// Each command of a pipeline is this shell's own child, and `$!` is the last.
    fn start_stages(&mut self, commands: &Arc<[Command]>) -> Outcome<Job> {
        let last = commands.len() - 1;
        let mut writers = Vec::new();
        let mut input = None;
        for index in 0..last {
            self.announce_stage(commands, index)?;
            let (reader, writer) = pipe();
            let (commands, input) = (commands.clone(), input.replace(reader));
            writers.push(self.spawn_in_background(move |shell| {
                shell.process.set_fd(1, writer)?;
                shell.run_piped_in_background(&commands, index, input)
            })?);
        }
        self.announce_stage(commands, last)?;
        let commands = commands.clone();
        let reader = self.spawn_in_background(move |shell| {
            shell.run_piped_in_background(&commands, last, input)
        })?;
        Ok(Job::of_pipeline(
            writers,
            reader,
            self.is_on(Flag::Pipefail),
        ))
    }

    fn run_piped_in_background(
        &mut self,
        commands: &Arc<[Command]>,
        index: usize,
        input: Option<File>,
    ) -> Outcome {
        // Only in the background does a simple command count for `BASH_SUBSHELL`.
        if matches!(commands[index].kind, CommandKind::Simple(_)) {
            self.context.subshell_level += 1;
        }
        self.run_piped(commands, index, input)
    }

    fn start_simple(&mut self, commands: &Arc<[Command]>) -> Outcome<Job> {
        self.announce_stage(commands, 0)?;
        let commands = commands.clone();
        let child = self.spawn_in_background(move |shell| {
            // The `DEBUG` trap has run already.
            shell.state.traps.take(Condition::Debug);
            shell.run_stage(&commands, 0, Afterwards::Nothing)
        })?;
        Ok(Job::new(child))
    }

    /// The job is the subshell that the parentheses ask for.
    fn start_parenthesized(&mut self, commands: &Arc<[Command]>) -> Outcome<Job> {
        let commands = commands.clone();
        let child = self.spawn_in_background(move |shell| {
            shell.context.subshell_level -= 1;
            shell.run_stage(&commands, 0, Afterwards::Nothing)
        })?;
        Ok(Job::new(child))
    }

    fn start_statement(&mut self, statement: &Statement) -> Outcome<Job> {
        let foreground = Statement {
            background: false,
            ..statement.clone()
        };
        let child = self.spawn_in_background(move |shell| shell.run_last_list(&[foreground]))?;
        Ok(Job::new(child))
    }

    /// Without job control, the subshell ignores the keyboard's signals and does not read the shell's input.
    fn spawn_in_background(
        &mut self,
        body: impl FnOnce(&mut Shell) -> Outcome + 'static,
    ) -> Result<Child> {
        self.spawn_subshell(move |shell| {
            let process = shell.process;
            if !shell.is_on(Flag::Monitor) {
                process.set_disposition(Signal::INT, Disposition::Ignore);
                process.set_disposition(Signal::QUIT, Disposition::Ignore);
                if !shell.context.has_own_input {
                    process.set_fd(0, process.open(b"/dev/null", Open::READ)?)?;
                }
            }
            shell.jobs = Jobs::default();
            body(shell)
        })
    }

    pub(super) fn add_job(&mut self, job: Job) {
        if self.is_on(Flag::Monitor) {
            for pid in job.pids() {
                self.process.set_group(pid, job.leader());
            }
        }
        self.context.last_job = Some(job.child.pid());
        self.jobs.add(job);
    }
}
