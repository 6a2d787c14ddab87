//! The table of background jobs.

use std::sync::Arc;

use vbash_kernel::{Child, Error, Pid, Result, Signal, Status};

use crate::shell::{Origin, Shell};
use crate::syntax::{print, tree::Statement};
use crate::text::Text;

/// How many finished jobs are remembered for `wait`.
const MAX_FINISHED: usize = 4096;
/// How many of them a later call still knows, and how much of each command. That is not charged.
const MAX_FINISHED_EARLIER: usize = 256;
const MAX_EARLIER_COMMAND: usize = 1024;

#[derive(Clone)]
pub(in crate::shell) struct Job {
    /// The process that `$!` names: of a pipeline, the last.
    pub child: Child,
    /// The other commands of a pipeline, in order.
    writers: Vec<Child>,
    is_pipefail: bool,
    /// Its number, for as long as `jobs` lists it.
    pub number: Option<usize>,
    /// Absent for a coprocess or a process substitution.
    pub statement: Option<Statement>,
    /// What stands in for the statement once the job has outlived its call.
    earlier_command: Option<Arc<[u8]>>,
}

impl Job {
    pub(super) fn new(child: Child) -> Self {
        Self::of_pipeline(Vec::new(), child, false)
    }

    pub(super) fn of_pipeline(writers: Vec<Child>, child: Child, is_pipefail: bool) -> Self {
        Self {
            child,
            writers,
            is_pipefail,
            number: None,
            statement: None,
            earlier_command: None,
        }
    }

    fn children(&self) -> impl Iterator<Item = &Child> {
        self.writers.iter().chain([&self.child])
    }

    pub fn pids(&self) -> impl Iterator<Item = Pid> {
        self.children().map(Child::pid)
    }

    /// Its first process, which `jobs -p` shows.
    pub fn leader(&self) -> Pid {
        self.writers.first().unwrap_or(&self.child).pid()
    }

    pub fn has_process(&self, pid: i64) -> bool {
        self.pids().any(|own| i64::from(own) == pid)
    }

    pub fn command(&self) -> Result<Text> {
        match (&self.earlier_command, &self.statement) {
            (Some(command), _) => Text::new(command),
            (None, Some(statement)) => print::statement(statement),
            (None, None) => Ok(Text::short(b"coproc")),
        }
    }

    /// Whether an earlier call started it.
    pub fn is_earlier(&self) -> bool {
        self.earlier_command.is_some()
    }

    /// How it ended, once all of its processes have.
    pub fn status(&self) -> Option<Status> {
        let mut whole = Status::Exited(0);
        for child in self.children() {
            let status = status_of(child)?;
            if !self.is_pipefail || status != Status::Exited(0) {
                whole = status;
            }
        }
        Some(whole)
    }
}

fn status_of(child: &Child) -> Option<Status> {
    Some(match child.outcome()? {
        Ok(status) => status,
        // A limit or the embedder has ended it.
        Err(Error::Stopped) => Status::Killed(Signal::KILL),
        Err(_) => Status::Exited(1),
    })
}

#[derive(Clone, Default)]
pub(in crate::shell) struct Jobs {
    table: Option<Arc<Vec<Job>>>,
    /// They are the parent shell's: they can be listed and signalled, but not waited for.
    pub are_inherited: bool,
    /// Whether this call has started one.
    pub has_started_any: bool,
}

impl Jobs {
    pub fn for_subshell(&self) -> Self {
        Self {
            table: self.table.clone(),
            are_inherited: true,
            has_started_any: false,
        }
    }

    /// Oldest first.
    pub fn all(&self) -> &[Job] {
        self.table.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn listed(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.all().iter().filter(|job| job.number.is_some())
    }

    fn table_mut(&mut self) -> &mut Vec<Job> {
        Arc::make_mut(self.table.get_or_insert_default())
    }

    pub(super) fn add(&mut self, job: Job) {
        self.make_room();
        self.unlist_finished_earlier();
        self.has_started_any = true;
        let number = Some(
            self.listed()
                .next_back()
                .and_then(|job| job.number)
                .unwrap_or(0)
                + 1,
        );
        self.table_mut().push(Job { number, ..job });
    }

    pub fn add_unlisted(&mut self, child: Child) {
        self.make_room();
        self.table_mut().push(Job::new(child));
    }

    fn make_room(&mut self) {
        if self.are_inherited {
            *self = Self::default();
        }
        if self.all().len() >= 2 * MAX_FINISHED {
            let mut age = self.all().len();
            self.table_mut().retain(|job| {
                age -= 1;
                age < MAX_FINISHED || job.status().is_none()
            });
        }
    }

    /// Takes a job off the list. Its status can still be asked for by its process id.
    pub fn unlist(&mut self, pid: Pid) {
        if let Some(job) = self
            .table_mut()
            .iter_mut()
            .rfind(|job| job.child.pid() == pid)
        {
            (job.number, job.statement) = (None, None);
        }
    }

    /// Whether this shell's own list no longer has the job.
    pub fn has_let_go_of(&self, pid: Pid) -> bool {
        !self.are_inherited && self.listed().all(|job| job.child.pid() != pid)
    }

    /// Does what bash does before a prompt, so that the numbers of finished jobs are free again.
    fn unlist_finished_earlier(&mut self) {
        let is_over = |job: &Job| job.is_earlier() && job.status().is_some();
        if self.listed().any(is_over) {
            for job in self.table_mut().iter_mut().filter(|job| is_over(job)) {
                job.number = None;
            }
        }
    }

    /// Makes this call's jobs last beyond [`end_call`](Self::end_call).
    pub fn keep_for_later(&mut self) -> Result<()> {
        for job in self.table_mut().iter_mut().filter(|job| !job.is_earlier()) {
            let command = match job.status() {
                Some(_) => Text::EMPTY,
                None => job.command()?,
            };
            let shown = &command[..command.len().min(MAX_EARLIER_COMMAND)];
            job.earlier_command = Some(shown.into());
            job.statement = None;
        }
        Ok(())
    }

    /// Leaves only what later calls may know.
    pub fn end_call(&mut self) {
        self.has_started_any = false;
        if self.table.is_none() {
            return;
        }
        self.retain(Job::is_earlier);
        self.unlist_finished_earlier();
        let finished = self.all().iter().filter(|job| job.status().is_some());
        let mut excess = finished.count().saturating_sub(MAX_FINISHED_EARLIER);
        self.retain(|job| {
            let is_forgotten = excess > 0 && job.status().is_some();
            excess -= usize::from(is_forgotten);
            !is_forgotten
        });
        self.table.take_if(|table| table.is_empty());
    }

    pub fn retain(&mut self, keep: impl FnMut(&Job) -> bool) {
        self.table_mut().retain(keep);
    }
}

impl Shell<'_> {
    /// Does what bash does after a foreground command. It tells of the jobs that were killed, and takes them off the
    /// list. A coprocess that has ended goes too, and in the script of `-c` so does every job.
    pub(super) fn notice_ended_jobs(&mut self) -> Result<()> {
        if self.jobs.are_inherited || !self.jobs.has_started_any || self.context.is_interactive_call
        {
            return Ok(());
        }
        let drops_all = self.context.origin == Origin::CommandString;
        let is_dropped = |job: &&Job| match job.status() {
            _ if job.is_earlier() => false,
            Some(Status::Exited(_)) => drops_all || job.statement.is_none(),
            status => status.is_some(),
        };
        let ended: Vec<Job> = self.jobs.listed().filter(is_dropped).cloned().collect();
        for job in ended {
            if let Some(Status::Killed(signal)) = job.status() {
                self.report_death(job.child.pid(), signal, &job.command()?)?;
            }
            self.jobs.unlist(job.child.pid());
        }
        Ok(())
    }
}
