//! Running the embedder's code on a worker thread, while the process waits.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sandbox_core::Provider;

use super::ProvidedName;
use crate::{Errno, Process, Result, Worker, budget, scheduler, tick, worker};

/// Receives the text of an error that commands see only as `Input/output error`.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;

impl Process {
    /// Gives this call a time limit, which starts when it first waits for the embedder's code.
    pub fn limit_waiting(&self, time: Option<Duration>) {
        self.entry.call.waiting_limit.set(time);
    }
}

/// Runs `work`. Its error is read and dropped on the worker too, since that may call into a JVM.
/// A warning starts with `subject`.
pub(in crate::fs) fn wait_for<T: Send + 'static>(
    warn: &Warn,
    subject: String,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let warn = warn.clone();
    let attempt = move || {
        let outcome = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            let message = scheduler::panic_message(&*payload);
            Err(io::Error::other(format!("it panicked: {message}")))
        });
        outcome.map_err(|error| {
            let errno = errno_of(error.kind());
            if errno == Errno::Io {
                warn(&format!("{subject}: {error}").replace(char::is_control, " "));
            }
            errno
        })
    };
    // No step may hold off a timeout while the embedder's code blocks.
    budget::with_stopping(|| {
        start_time_limit();
        // A process that has been stopped must start nothing.
        budget::drain_fuel();
        tick()?;
        Ok(Worker::start(attempt)?.join()??)
    })
}

fn start_time_limit() {
    if let Some(call) = scheduler::current().and_then(|scheduler| scheduler.running_call())
        && let Some(time) = call.waiting_limit.take()
    {
        call.deadline.set(Instant::now().checked_add(time));
    }
}

fn errno_of(kind: io::ErrorKind) -> Errno {
    match Errno::from_host(kind.into()) {
        // Commands would take these for news of a pipe, a signal or their own deadline.
        Errno::BrokenPipe | Errno::Interrupted | Errno::TimedOut | Errno::IllegalSeek => Errno::Io,
        errno => errno,
    }
}

impl ProvidedName {
    /// Asks the provider about this name. `verb` says what for, in a warning.
    pub(super) fn ask<T: Send + 'static>(
        &self,
        verb: &str,
        question: impl FnOnce(&dyn Provider, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = self.clone();
        let work = move || question(&*name.mount.provider, name.relative());
        let subject = format!("the provider could not {verb} {}", self.path());
        wait_for(&self.mount.warn, subject, work)
    }

    /// The same for a change, which starts once the earlier ones of this name have ended.
    pub(super) fn change(
        &self,
        verb: &str,
        change: impl FnOnce(&dyn Provider, &str) -> io::Result<()> + Send + 'static,
    ) -> Result<()> {
        self.change_with(self, verb, change)
    }

    /// A change of both this name and `other`.
    pub(super) fn change_with<T: Send + 'static>(
        &self,
        other: &Self,
        verb: &str,
        change: impl FnOnce(&dyn Provider, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (name, other) = (self.clone(), other.clone());
        self.ask(verb, move |provider, path| {
            let _turn = name.take_change_turn(&other);
            if worker::is_abandoned() {
                return Err(io::ErrorKind::ResourceBusy.into());
            }
            change(provider, path)
        })
    }

    /// At most `length` bytes from `offset` on. The caller has charged that many.
    pub(super) fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        self.ask("read", move |provider, path| {
            let mut bytes = provider.read(path, offset, length)?;
            if bytes.len() > length {
                let given = bytes.len();
                let problem = format!("it gave {given} bytes when asked for {length}");
                return Err(io::Error::other(problem));
            }
            bytes.shrink_to_fit();
            Ok(bytes)
        })
    }
}
