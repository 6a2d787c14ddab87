//! The table of background jobs.

use std::rc::Rc;

use vbash_kernel::{Child, Pid, Status};

use crate::syntax::tree::Statement;

/// How many finished jobs are remembered for `wait`.
const MAX_FINISHED: usize = 4096;

#[derive(Clone)]
pub(in crate::shell) struct Job {
    pub child: Child,
    /// Its number, for as long as `jobs` lists it.
    pub number: Option<usize>,
    /// Absent for a coprocess or a process substitution.
    pub statement: Option<Statement>,
}

impl Job {
    pub fn status(&self) -> Option<Status> {
        self.child
            .outcome()
            .map(|outcome| outcome.unwrap_or(Status::Exited(1)))
    }
}

#[derive(Clone, Default)]
pub(in crate::shell) struct Jobs {
    table: Option<Rc<Vec<Job>>>,
    /// They are the parent shell's: they can be listed and signalled, but not waited for.
    pub are_inherited: bool,
}

impl Jobs {
    pub fn for_subshell(&self) -> Self {
        Self {
            table: self.table.clone(),
            are_inherited: true,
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
        Rc::make_mut(self.table.get_or_insert_default())
    }

    pub(super) fn add(&mut self, child: Child, statement: Option<Statement>) {
        self.make_room();
        let number = Some(
            self.listed()
                .next_back()
                .and_then(|job| job.number)
                .unwrap_or(0)
                + 1,
        );
        self.table_mut().push(Job {
            child,
            number,
            statement,
        });
    }

    pub fn add_unlisted(&mut self, child: Child) {
        self.make_room();
        self.table_mut().push(Job {
            child,
            number: None,
            statement: None,
        });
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

    pub fn retain(&mut self, keep: impl FnMut(&Job) -> bool) {
        self.table_mut().retain(keep);
    }
}
