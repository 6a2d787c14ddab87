//! The jobs of one sandbox.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::pipe::{Pipe, WhenFull};
use super::{Child, Shared, Supervisor};
use crate::{CancelHandle, Job, Request};

/// Each may hold two full buffers.
const MOST_ENDED: usize = 16;
const LONGEST_COMMAND: usize = 200;

/// The jobs of one sandbox, for a backend to keep. A clone is the same table.
#[derive(Clone, Default)]
pub struct JobTable(Arc<Mutex<Listed>>);

#[derive(Default)]
struct Listed {
    jobs: Vec<Child>,
    last_id: u32,
}

impl JobTable {
    /// Lists a job of [`spawn`](crate::Sandbox::spawn), by its [`Request::summary`].
    pub fn add_spawned(&self, command: String) -> Supervisor {
        self.add(command, WhenFull::Wait)
    }

    /// Lists what a call has left running. It has no input.
    pub fn add_left(&self, command: String) -> Supervisor {
        let supervisor = self.add(command, WhenFull::DropOldest);
        supervisor.0.0.stdin.close();
        supervisor
    }

    fn add(&self, command: String, when_full: WhenFull) -> Supervisor {
        let mut listed = self.lock();
        listed.forget_oldest_ended();
        listed.last_id += 1;
        let child = Child(Arc::new(Shared {
            id: listed.last_id,
            command,
            cancel: CancelHandle::new(),
            stdin: Pipe::new(WhenFull::Wait),
            stdout: Pipe::new(when_full),
            stderr: Pipe::new(when_full),
            progress: Mutex::default(),
            ended: Default::default(),
        }));
        listed.jobs.push(child.clone());
        Supervisor(child)
    }

    /// Those that run, and the last that have ended, oldest first.
    pub fn list(&self) -> Vec<Child> {
        self.lock().jobs.clone()
    }

    /// Kills every job, and waits for that.
    pub fn end_all(&self) {
        let jobs = self.list();
        for job in &jobs {
            job.kill();
        }
        for job in &jobs {
            // Whoever holds a handle on it can still learn why it failed.
            job.wait().ok();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Listed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listed {
    fn forget_oldest_ended(&mut self) {
        let ended = self.jobs.iter().filter(|job| !job.is_running()).count();
        let mut excess = ended.saturating_sub(MOST_ENDED);
        self.jobs.retain(|job| {
            if excess == 0 || job.is_running() {
                return true;
            }
            excess -= 1;
            false
        });
    }
}

impl Request {
    /// The start of its script, or of its program and arguments, for a list of jobs.
    pub fn summary(&self) -> String {
        let text = match &self.job {
            Job::Script { text, .. } => text.trim_ascii(),
            Job::Program(name) => &[std::slice::from_ref(name), &self.args]
                .concat()
                .join(&b' '),
        };
        if text.len() <= LONGEST_COMMAND {
            return String::from_utf8_lossy(text).into_owned();
        }
        format!("{}...", String::from_utf8_lossy(&text[..LONGEST_COMMAND]))
    }
}
