//! Lending a process's standard input to a real program, which takes only what it reads.
//!
//! Nothing tells when a real program wants input. So a child process keeps a pipe of the host
//! full, and what the program has left there goes back to the file afterwards.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use super::{File, ReadOptions};
use crate::{Child, Disposition, Errno, Error, Lease, Process, Result, Signal, Worker, tick};

const CHUNK: usize = 64 << 10;

/// What a real program gets as its standard input.
pub enum RealInput {
    /// Nothing.
    Empty,
    /// The host process's own, which the call has inherited.
    Inherited,
    /// This pipe.
    Pipe(PipeReader),
}

/// Feeds a [`RealInput::Pipe`]. Dropping it gives back what was not read.
pub struct InputLoan<'a> {
    process: &'a Process,
    feeder: Child,
    feed: Rc<Feed>,
    /// A second reading end, through which the rest is taken back.
    reader: PipeReader,
    _lease: Lease,
}

struct Feed {
    file: File,
    /// What has left the file, and is not yet in the pipe.
    pending: RefCell<Vec<u8>>,
    /// `None` once the file has ended. A feeder that is killed must not seem to end it.
    writer: RefCell<Option<Arc<PipeWriter>>>,
    /// How many bytes went into the pipe.
    written: Cell<usize>,
    failure: RefCell<Option<Error>>,
}

impl Process {
    /// Standard input for a real program. Keep the loan until that has ended.
    pub fn lend_input(&self) -> Result<(RealInput, Option<InputLoan<'_>>)> {
        let Ok(file) = self.fd(0) else {
            return Ok((RealInput::Empty, None));
        };
        if file.is_inherited_input() {
            return Ok((RealInput::Inherited, None));
        }
        let lease = Lease::new(2 * CHUNK)?;
        let (reader, writer) = io::pipe()?;
        os::stop_blocking(&writer)?;
        let programs_end = reader.try_clone()?;
        let feed = Rc::new(Feed {
            file,
            pending: RefCell::default(),
            writer: RefCell::new(Some(Arc::new(writer))),
            written: Cell::new(0),
            failure: RefCell::default(),
        });
        let shared = feed.clone();
        let loan = InputLoan {
            process: self,
            feeder: self.spawn(move |feeder| shared.run(feeder))?,
            feed,
            reader,
            _lease: lease,
        };
        Ok((RealInput::Pipe(programs_end), Some(loan)))
    }
}

impl Feed {
    fn run(&self, feeder: &Process) -> Result<u8> {
        feeder.reset_for_exec(&["[input]"]);
        // A signal for the whole group is the program's to handle.
        for signal in Signal::all() {
            feeder.set_disposition(signal, Disposition::Ignore);
        }
        match self.copy() {
            Err(Error::Stopped) => return Err(Error::Stopped),
            // Only a program that reads would have met these.
            Ok(()) | Err(Error::Os(Errno::BadDescriptor | Errno::IsDirectory)) => {}
            Err(error) => *self.failure.borrow_mut() = Some(error),
        }
        self.writer.take();
        Ok(0)
    }

    fn copy(&self) -> Result<()> {
        let Some(writer) = self.writer.borrow().clone() else {
            return Ok(());
        };
        let mut buffer = vec![0; CHUNK];
        loop {
            tick()?;
            // Not `File::read`, which loses the bytes if it is stopped after taking them.
            let count = self.file.0.read(&mut buffer, &ReadOptions::default())?;
            if count == 0 {
                return Ok(());
            }
            self.pending.borrow_mut().extend(&buffer[..count]);
            while !self.write_pending(&writer)? {
                let writer = writer.clone();
                Worker::start(move || os::wait_for_room(&writer))?.join()?;
            }
        }
    }

    /// Tells whether all of it has fitted.
    fn write_pending(&self, mut writer: &PipeWriter) -> Result<bool> {
        let mut pending = self.pending.borrow_mut();
        match writer.write(&pending) {
            Ok(count) => {
                pending.drain(..count);
                self.written.set(self.written.get() + count);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error.into()),
        }
        Ok(pending.is_empty())
    }
}

impl InputLoan<'_> {
    /// Why the program saw its input end early, if it did.
    pub fn failure(&self) -> Option<Error> {
        self.feed.failure.take()
    }
}

impl Drop for InputLoan<'_> {
    fn drop(&mut self) {
        if self.feeder.outcome().is_none() {
            // A process that was stopped gets an error here, but only after the signal is sent.
            let pid = self.feeder.pid();
            self.process.kill(pid, Some(Signal::KILL)).ok();
        }
        let mut unread = Vec::new();
        if os::stop_blocking(&self.reader).is_ok() {
            // The program may have written to its own input, and must not make the file longer.
            let written = self.feed.written.take() as u64;
            // It ends with an error once the pipe is empty, and keeps what it has read.
            (&self.reader).take(written).read_to_end(&mut unread).ok();
        }
        unread.append(&mut self.feed.pending.take());
        if !unread.is_empty() {
            self.feed.file.0.give_back(&unread);
        }
    }
}

#[cfg(unix)]
mod os {
    use std::io::{self, PipeWriter};
    use std::os::fd::AsFd;
    use std::time::Duration;

    use rustix::event::PollFlags;

    use crate::io::inherited::poll_one;
    use crate::worker::is_abandoned;

    /// How long an abandoned wait lingers.
    const INTERVAL: Duration = Duration::from_millis(20);

    pub(super) fn stop_blocking(end: &impl AsFd) -> io::Result<()> {
        Ok(rustix::io::ioctl_fionbio(end, true)?)
    }

    pub(super) fn wait_for_room(writer: &PipeWriter) {
        while !poll_one(writer.as_fd(), PollFlags::OUT, INTERVAL) && !is_abandoned() {}
    }
}

/// No real program is run there.
#[cfg(not(unix))]
mod os {
    use std::io::{self, PipeWriter};

    pub(super) fn stop_blocking<T>(_end: &T) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn wait_for_room(_writer: &PipeWriter) {}
}
