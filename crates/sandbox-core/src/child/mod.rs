//! Jobs: commands that run on between calls.
//!
//! A [`Child`] is the embedder's handle on one. The backend holds the other end, a
//! [`Supervisor`], and lists its jobs in a [`JobTable`]. Each stream is a `pipe`.

mod pipe;
mod supervisor;
mod table;

use std::fmt;
use std::io::{self, Read, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use self::pipe::Pipe;
pub use self::supervisor::{Outlet, Supervisor};
pub use self::table::JobTable;
use crate::{Action, CancelHandle, Denial, Error, Exit, Observer, Result};

/// A job: a command from [`Sandbox::spawn`](crate::Sandbox::spawn), or all that one call
/// [left running](crate::Request::leave_jobs).
///
/// A clone is a handle on the same job, and dropping one leaves the job running. It shares the
/// sandbox's limits on memory and processes, and ends when the sandbox is dropped.
#[derive(Clone)]
pub struct Child(Arc<Shared>);

struct Shared {
    id: u32,
    command: String,
    cancel: CancelHandle,
    stdin: Arc<Pipe>,
    stdout: Arc<Pipe>,
    stderr: Arc<Pipe>,
    progress: Mutex<Progress>,
    ended: Condvar,
}

#[derive(Default)]
struct Progress {
    pids: Vec<u32>,
    denials: Vec<Denial>,
    /// The error is why the sandbox had to stop it.
    outcome: Option<Result<Exit, String>>,
    observer: Observer,
}

impl Progress {
    /// Tells the observer of the job's end, if it has come.
    fn tell_end(&self, job: u32) {
        if let Some(outcome) = &self.outcome {
            let exit = outcome.as_ref().ok().copied();
            self.observer.tell(|| Action::JobEnded { job, exit });
        }
    }
}

/// What a job has printed since it was last asked.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NewOutput {
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// How many bytes were dropped before `stdout`.
    pub stdout_dropped: u64,
    /// How many bytes were dropped before `stderr`.
    pub stderr_dropped: u64,
}

impl Child {
    /// The most that each stream holds unread. A spawned job then waits, as on a pipe. One that a
    /// call left loses its oldest output instead.
    pub const BUFFER_BYTES: usize = pipe::CAPACITY;

    /// Its number among the sandbox's [`jobs`](crate::Sandbox::jobs).
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// The start of its script, or its program and arguments.
    pub fn command(&self) -> &str {
        &self.0.command
    }

    /// The processes that it started with, by the ids that the sandbox's commands see.
    pub fn pids(&self) -> Vec<u32> {
        self.0.progress().pids.clone()
    }

    /// What the policy has blocked, where the backend can tell.
    pub fn denials(&self) -> Vec<Denial> {
        self.0.progress().denials.clone()
    }

    /// Tells `observer` of its start, its denials and its end, unless it has an observer already.
    pub fn report_to(&self, observer: &Observer) {
        let mut progress = self.0.progress();
        if progress.observer.is_on() {
            return;
        }
        progress.observer = observer.clone();
        observer.tell(|| Action::JobStarted { job: self.0.id });
        for (earlier, denial) in progress.denials.iter().enumerate() {
            observer.tell_denial(denial, earlier);
        }
        progress.tell_end(self.0.id);
    }

    /// Its standard input. Dropping the result ends the input.
    pub fn stdin(&self) -> ChildInput {
        ChildInput(self.0.stdin.clone())
    }

    /// Its standard output.
    pub fn stdout(&self) -> ChildOutput {
        ChildOutput::new(&self.0.stdout)
    }

    /// Its standard error.
    pub fn stderr(&self) -> ChildOutput {
        ChildOutput::new(&self.0.stderr)
    }

    /// Takes the output that nobody has read, without waiting for more.
    pub fn new_output(&self) -> NewOutput {
        let (stdout, stdout_dropped) = self.0.stdout.take();
        let (stderr, stderr_dropped) = self.0.stderr.take();
        NewOutput {
            stdout,
            stderr,
            stdout_dropped,
            stderr_dropped,
        }
    }

    /// How many bytes [`new_output`](Self::new_output) would give.
    pub fn unread_bytes(&self) -> usize {
        self.0.stdout.len() + self.0.stderr.len()
    }

    /// Ends all of its processes, with [`Exit::Cancelled`]. It does not wait for that.
    pub fn kill(&self) {
        self.0.cancel.cancel();
        self.0.stdout.stop_holding_up();
        self.0.stderr.stop_holding_up();
    }

    /// Whether any of its processes is left.
    pub fn is_running(&self) -> bool {
        self.0.progress().outcome.is_none()
    }

    /// From now on, a stream that has no reader keeps only its latest output, so that the job
    /// cannot wait for ever.
    pub fn keep_latest_output(&self) {
        for stream in [&self.0.stdout, &self.0.stderr] {
            if !stream.has_reader() {
                stream.stop_holding_up();
            }
        }
    }

    /// Waits for its end, after [`keep_latest_output`](Self::keep_latest_output). Its input stays
    /// open.
    pub fn wait(&self) -> Result<Exit> {
        self.keep_latest_output();
        loop {
            if let Some(exit) = self.wait_timeout(Duration::from_secs(3600))? {
                return Ok(exit);
            }
        }
    }

    /// How it ended, if it does within `time`. An error tells why the sandbox had to stop it.
    pub fn wait_timeout(&self, time: Duration) -> Result<Option<Exit>> {
        let is_running = |progress: &mut Progress| progress.outcome.is_none();
        // A time too long to represent is as good as a year.
        let time = match Instant::now().checked_add(time) {
            Some(_) => time,
            None => Duration::from_secs(365 * 24 * 3600),
        };
        let waited = self
            .0
            .ended
            .wait_timeout_while(self.0.progress(), time, is_running);
        let (progress, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let outcome = progress.outcome.clone().transpose();
        outcome.map_err(|cause| Error::io(format!("job {}", self.0.id), io::Error::other(cause)))
    }
}

impl Shared {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Child")
            .field("id", &self.0.id)
            .field("is_running", &self.is_running())
            .finish_non_exhaustive()
    }
}

/// A job's standard input. Once the job has ended, a write finds a broken pipe.
pub struct ChildInput(Arc<Pipe>);

impl ChildInput {
    /// Whether, within `time`, there comes a moment at which a write would not wait.
    pub fn is_ready_within(&self, time: Duration) -> bool {
        self.0.is_writable_within(time)
    }

    /// A write that fails with [`WouldBlock`](io::ErrorKind::WouldBlock) where it would wait.
    pub fn try_write(&self, data: &[u8]) -> io::Result<usize> {
        self.0.try_write(data)
    }
}

impl Write for ChildInput {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for ChildInput {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// A job's standard output or error. A read waits for output, or for the job's end. Where output
/// was dropped, one read fails and says so.
pub struct ChildOutput(Arc<Pipe>);

impl ChildOutput {
    fn new(pipe: &Arc<Pipe>) -> Self {
        pipe.add_reader();
        Self(pipe.clone())
    }

    /// Whether, within `time`, there comes a moment at which a read would not wait.
    pub fn is_ready_within(&self, time: Duration) -> bool {
        self.0.is_readable_within(time)
    }

    /// From now on the stream keeps only its latest output, so the job never waits for a reader.
    pub fn keep_latest(&self) {
        self.0.stop_holding_up();
    }

    /// A read that fails with [`WouldBlock`](io::ErrorKind::WouldBlock) where it would wait.
    pub fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(buffer)
    }
}

impl Read for ChildOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Drop for ChildOutput {
    fn drop(&mut self) {
        self.0.remove_reader();
    }
}
