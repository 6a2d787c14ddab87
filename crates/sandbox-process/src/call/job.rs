//! Jobs: sandboxes that run on between calls. Each has threads for its monitor and its streams.

use std::io::{self, PipeWriter};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use nix::sys::signal::{SigSet, Signal};
use sandbox_core::{
    CancelHandle, Child, Denial, Error, Exit, JobTable, Resource, Result, Stdin, Supervisor,
};

use super::monitor::Monitor;
use super::streams::Pipes;
use crate::Context;
use crate::process::tree::{self, Family};
use crate::protect::Guarded;

/// The jobs of one sandbox. Dropping it ends them.
pub(crate) struct Jobs {
    /// It may list another backend's too.
    pub(crate) table: JobTable,
    own: Mutex<Vec<Own>>,
}

struct Own {
    child: Child,
    /// As bash would number it.
    number: usize,
    family: Family,
    thread: JoinHandle<()>,
}

/// What a later call's shell is told of a job.
pub(super) struct EarlierJob {
    pub(super) number: usize,
    pub(super) command: String,
    /// Those that it started with, in order.
    pub(super) first_pids: Vec<u32>,
    pub(super) pids: Vec<u32>,
}

type Watcher = fn(Monitor, &dyn Fn(Vec<Denial>)) -> Result<u8>;

impl Jobs {
    pub(crate) fn new(table: JobTable) -> Self {
        Self {
            table,
            own: Mutex::default(),
        }
    }

    pub(super) fn running(&self) -> Vec<EarlierJob> {
        let describe = |job: &Own| EarlierJob {
            number: job.number,
            command: job.child.command().into(),
            first_pids: job.child.pids(),
            pids: tree::inner_ids(job.family.processes()),
        };
        self.lock_running().iter().map(describe).collect()
    }

    /// Runs a command that has not been released. It reads from `input`.
    pub(super) fn start(
        &self,
        monitor: Monitor,
        input: PipeWriter,
        pipes: Pipes,
        summary: String,
        cancel: &CancelHandle,
    ) -> Result<Child> {
        let supervisor = self.table.add_spawned(summary);
        supervisor.set_pids(tree::inner_ids([monitor.child.pid()].into_iter()));
        let job = Job {
            monitor,
            watch: Monitor::run_as_job,
            input: Some(input),
            pipes,
            cancel: cancel.clone(),
        };
        self.add(job, supervisor)
    }

    /// Looks after what a call has left.
    pub(super) fn take_over(
        &self,
        monitor: Monitor,
        pipes: Pipes,
        summary: String,
    ) -> Result<Child> {
        let supervisor = self.table.add_left(summary);
        supervisor.set_pids(tree::inner_ids(monitor.child.family().orphans()));
        let job = Job {
            monitor,
            watch: Monitor::run_on,
            input: None,
            pipes,
            cancel: CancelHandle::new(),
        };
        self.add(job, supervisor)
    }

    fn add(&self, job: Job, supervisor: Supervisor) -> Result<Child> {
        let child = supervisor.child();
        let family = job.monitor.child.family();
        let run = move || {
            let wording = job.monitor.options.wording;
            let outcome = job.run(&supervisor);
            supervisor.finish(outcome.map_err(|error| error.worded(wording)));
        };
        let thread = thread::Builder::new()
            .name("sandbox-job".into())
            .spawn(run)
            .context("starting a thread")?;
        let mut running = self.lock_running();
        let number = running.last().map_or(1, |last| last.number + 1);
        running.push(Own {
            child: child.clone(),
            number,
            family,
            thread,
        });
        Ok(child)
    }

    fn lock_running(&self) -> MutexGuard<'_, Vec<Own>> {
        let mut own = self.own.lock().unwrap_or_else(PoisonError::into_inner);
        own.retain(|job| job.child.is_running());
        own
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        let running = std::mem::take(&mut *self.lock_running());
        for job in &running {
            job.child.kill();
        }
        for job in running {
            // A panic has been reported through the job's handle.
            let _ = job.thread.join();
        }
    }
}

struct Job {
    monitor: Monitor,
    watch: Watcher,
    input: Option<PipeWriter>,
    pipes: Pipes,
    /// The request's own handle, beside the job's.
    cancel: CancelHandle,
}

impl Job {
    fn run(self, supervisor: &Supervisor) -> Result<Exit> {
        // A host that is not written in Rust may not ignore it. The threads below inherit this.
        let _ = SigSet::from(Signal::SIGPIPE).thread_block();
        let stop = self.monitor.stop.clone();
        let _killed = stop.on_cancel(supervisor.cancel_handle());
        let _cancelled = stop.on_cancel(&self.cancel);
        if let (Some(mut input), Stdin::Reader(mut written)) = (self.input, supervisor.stdin()) {
            // It ends with the job, which closes both of its sides.
            thread::Builder::new()
                .spawn(move || io::copy(&mut written, &mut input))
                .context("starting a thread")?;
        }
        let report = |denials: Vec<Denial>| supervisor.add_denials(denials);
        let guarded = self.monitor.guards.as_ref().map(|it| it.guarded.clone());
        let start_folder = self.monitor.start_folder.clone();
        let hear = |complaint| {
            let refusal = |guarded: &Guarded| guarded.refusal_in(&complaint, &start_folder);
            report(guarded.as_deref().and_then(refusal).into_iter().collect());
        };
        let pump = || {
            let on_overflow = || stop.because(Exit::Limit(Resource::Output));
            self.pipes.lead_to(supervisor).pump(None, on_overflow, hear)
        };
        thread::scope(|scope| {
            let pumping = thread::Builder::new()
                .spawn_scoped(scope, pump)
                .context("starting a thread")?;
            let status = (self.watch)(self.monitor, &report);
            // What the pipes still hold must not keep a job that is over from ending.
            supervisor.accept_the_rest();
            let pumped = pumping.join();
            pumped.map_err(|_| Error::Internal("a job's output was lost".into()))??;
            Ok(stop.exit(status?))
        })
    }
}
