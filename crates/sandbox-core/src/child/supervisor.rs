//! The backend's end of a job.

use std::io::{self, Write};
use std::sync::Arc;

use super::pipe::Pipe;
use super::{Child, ChildOutput};
use crate::{CancelHandle, Denial, Exit, Stdin};

/// A backend's end of a [`Child`]. Dropping it before [`finish`](Self::finish) reports a failure.
pub struct Supervisor(pub(super) Child);

impl Supervisor {
    /// The embedder's end.
    pub fn child(&self) -> Child {
        self.0.clone()
    }

    /// It is cancelled when the job must end.
    pub fn cancel_handle(&self) -> &CancelHandle {
        &self.0.0.cancel
    }

    /// What the embedder writes to the job.
    pub fn stdin(&self) -> Stdin {
        Stdin::Reader(Box::new(ChildOutput::new(&self.0.0.stdin)))
    }

    /// Where the job's standard output goes.
    pub fn stdout(&self) -> Outlet {
        Outlet(self.0.0.stdout.clone())
    }

    /// Where its standard error goes.
    pub fn stderr(&self) -> Outlet {
        Outlet(self.0.0.stderr.clone())
    }

    /// Lets the output that a job wrote before its end pass the buffers' bound, so that none of
    /// it waits for a reader or is dropped.
    pub fn accept_the_rest(&self) {
        self.0.0.stdout.lift_bound();
        self.0.0.stderr.lift_bound();
    }

    /// Makes a job that a call left lose its oldest output sooner, beyond `bytes` of each stream.
    pub fn keep_at_most(&self, bytes: usize) {
        self.0.0.stdout.keep_at_most(bytes);
        self.0.0.stderr.keep_at_most(bytes);
    }

    /// Sets [`Child::pids`].
    pub fn set_pids(&self, pids: Vec<u32>) {
        self.0.0.progress().pids = pids;
    }

    /// Adds to [`Child::denials`].
    pub fn add_denials(&self, denials: impl IntoIterator<Item = Denial>) {
        let mut progress = self.0.0.progress();
        for denial in denials {
            let known = &progress.denials;
            if denial.belongs_after(known) {
                progress.observer.tell_denial(&denial, known.len());
                progress.denials.push(denial);
            }
        }
    }

    /// Tells how it ended, or why it had to be stopped. Call it once all that the job held is
    /// released, since whoever waits for it goes on at once.
    pub fn finish(self, outcome: Result<Exit, String>) {
        self.settle(outcome);
    }

    /// The first outcome counts.
    fn settle(&self, outcome: Result<Exit, String>) {
        let mut progress = self.0.0.progress();
        if progress.outcome.is_none() {
            progress.outcome = Some(outcome);
            progress.tell_end(self.0.0.id);
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.settle(Err("the sandbox lost track of it".into()));
        let job = &self.0.0;
        for stream in [&job.stdin, &job.stdout, &job.stderr] {
            stream.close();
        }
        job.ended.notify_all();
    }
}

/// Takes a job's output. As a [`Write`], it waits while a spawned job's buffer is full.
#[derive(Clone)]
pub struct Outlet(Arc<Pipe>);

impl Outlet {
    /// Takes what there is room for now, and tells how much that was.
    pub fn offer(&self, data: &[u8]) -> usize {
        self.0.offer(data)
    }

    /// Calls `callback`, on the reader's thread, whenever there may be more room.
    pub fn on_room(&self, callback: impl Fn() + Send + Sync + 'static) {
        self.0.on_room(Arc::new(callback));
    }
}

impl Write for Outlet {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
