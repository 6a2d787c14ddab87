//! When a provider gets what was written, and who learns that it refused.
//!
//! A file closes when it is dropped, which can neither wait nor fail. So it is only noted then, for
//! the process that closed it. That process sends it before it changes anything else, when its
//! redirection ends, and at the latest when it exits. A failure is printed, and fails the command.
//! A call that was stopped sends nothing, so the provider keeps the old content, and the embedder
//! is warned.

use std::rc::{Rc, Weak};
use std::thread;

use super::open_file::OpenFile;
use crate::process::Signals;
use crate::{Errno, Error, Process, Result, ResultExt, scheduler};

/// The gravest failure to send since a process's status was last decided.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SendFailure {
    #[default]
    None,
    /// The program got the error. It may have ignored it, as Python does for a file that it collects.
    Told,
    /// The program takes the file for written.
    Untold,
}

/// One opening's right to write.
pub(super) struct Writer(Rc<OpenFile>);

/// A writer that has been closed. It counts as one until its file has been sent.
pub(super) struct Closed {
    file: Rc<OpenFile>,
    /// A process is known by its signals.
    closer: Weak<Signals>,
}

impl Writer {
    pub(super) fn new(process: &Process, file: &Rc<OpenFile>) -> Self {
        file.writers.set(file.writers.get() + 1);
        let mut written = process.written.borrow_mut();
        written.retain(|other| other.0.strong_count() > 0 && other.0.as_ptr() != Rc::as_ptr(file));
        written.push(Written(Rc::downgrade(file)));
        Self(file.clone())
    }
}

/// A provided file that a process has opened for writing.
pub(crate) struct Written(Weak<OpenFile>);

impl Drop for Writer {
    fn drop(&mut self) {
        let file = self.0.clone();
        match running_process() {
            Some(closer) if file.is_changed.get() && file.has_name.get() => {
                let closed = &self.0.vfs.provided.closed;
                closed.borrow_mut().push(Closed { file, closer });
            }
            _ => file.remove_writer(),
        }
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        self.file.remove_writer();
    }
}

impl OpenFile {
    /// Tells the embedder that this file is lost, where no command is left to fail.
    pub(super) fn warn_if_stopped(&self) {
        if running_process().is_some() {
            return;
        }
        let name = self.name();
        let cause = "was not sent to its provider, since its call or job was stopped";
        let warning = format!("what was written to {} {cause}", name.path());
        let warning = warning.replace(char::is_control, " ");
        // This may be a coroutine's stack, which the embedder's code must not run on.
        let warn = name.mount.warn.clone();
        if let Ok(thread) = thread::Builder::new().spawn(move || warn(&warning)) {
            thread.join().ok();
        }
    }
}

/// `None` once its call has been stopped.
fn running_process() -> Option<Weak<Signals>> {
    let scheduler = scheduler::current()?;
    scheduler.running_call().filter(|call| !call.is_stopped())?;
    Some(Rc::downgrade(&scheduler.signals().ok()?))
}

impl Process {
    /// Sends the provided files that this process has closed, and gives the first error, as `close`
    /// does. The command fails even if the error is ignored.
    pub fn send_closed_files(&self) -> Result<()> {
        self.send_closed(SendFailure::Told)
    }

    /// Ends a command that has this `status`: sends what it has closed, and gives its final status.
    #[inline]
    pub fn status_after_sending(&self, status: u8) -> Result<u8> {
        self.catch_up_on_sending()?;
        let has_failed = self.send_failure.take() != SendFailure::None;
        Ok(if status == 0 && has_failed { 1 } else { status })
    }

    /// The same for a process that is about to end, and so closes all that it has open.
    #[inline]
    pub fn exit_with(&self, returned: Result<u8>) -> Result<u8> {
        if self.kernel.vfs.provided.files.are_open() {
            for fd in self.open_fds() {
                if self.fd(fd)?.0.is_sent_on_close() {
                    self.set_fd(fd, None)?;
                }
            }
        }
        self.status_after_sending(*returned.as_ref().unwrap_or(&1))
            .and_then(|status| returned.map(|_| status))
    }

    /// Sends what has been closed. Only a stop is an error here.
    #[inline]
    pub(in crate::fs) fn catch_up_on_sending(&self) -> Result<()> {
        if !self.kernel.vfs.provided.closed.borrow().is_empty() {
            self.send_closed(SendFailure::Untold).optional()?;
        }
        Ok(())
    }

    /// Fails unless the providers have all that this process has written. `mv` and `gzip` must not
    /// remove the source of a copy that is only in memory.
    pub(in crate::fs) fn require_written_files_sent(&self) -> Result<()> {
        self.catch_up_on_sending()?;
        if self.send_failure.get() == SendFailure::Untold {
            return Err(Errno::Io.into());
        }
        let written = self.written.borrow();
        let open: Vec<_> = written.iter().filter_map(|file| file.0.upgrade()).collect();
        drop(written);
        open.iter().try_for_each(OpenFile::send)
    }

    fn send_closed(&self, failure: SendFailure) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(closed) = self.next_closed() {
            // What a killed process has written counts, as it does on a disk.
            let sent = self.signals().despite_death(|| closed.file.send());
            if let Err(error @ Error::Os(_)) = &sent {
                self.send_failure.set(self.send_failure.get().max(failure));
                self.complain(&closed.file, error)?;
            }
            if outcome.is_ok() || sent == Err(Error::Stopped) {
                outcome = sent;
            }
        }
        outcome
    }

    /// One of its own, or one whose process is gone.
    fn next_closed(&self) -> Option<Closed> {
        let own = Rc::as_ptr(self.signals());
        let mut closed = self.kernel.vfs.provided.closed.borrow_mut();
        let is_due = |file: &Closed| file.closer.as_ptr() == own || file.closer.strong_count() == 0;
        let index = closed.iter().position(is_due)?;
        Some(closed.remove(index))
    }

    fn complain(&self, file: &OpenFile, error: &Error) -> Result<()> {
        let line = format!("{}: write error: {error}\n", file.name().path());
        let written = self.fd(2).and_then(|fd| fd.write_all(line.as_bytes()));
        written.optional().map(drop)
    }
}
