//! Real named pipes, which the virtual shell shares with host commands.
//!
//! They are opened without blocking, and a process that must wait looks again after a pause. So a
//! wait can be cancelled, and takes no thread.

use std::cell::Cell;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, Mode, OFlags, fstat, mknodat, openat};
use rustix::io::Errno as HostErrno;

use super::{Handles, HostName, host};
use crate::io::{Interest, Readiness, Stream, WriteOptions};
use crate::scheduler::WaitQueue;
use crate::{Errno, File, Kind, Metadata, Open, ReadOptions, Result};

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// The most that is read byte by byte between two ticks.
const MAX_BYTEWISE: usize = 4096;

impl HostName {
    pub(in crate::fs) fn create_pipe(&self, mode: u32) -> Result<()> {
        let mode = Mode::from_raw_mode(mode & 0o777);
        self.create(|dir| Ok(mknodat(dir, &self.name, FileType::Fifo, mode, 0)?))
    }

    /// Opens one end, and waits for the other.
    pub(in crate::fs) fn open_pipe(&self, mode: Open, handles: &Handles) -> Result<File> {
        let _token = handles.file_token()?;
        let access = match (mode.reads, mode.writes) {
            (true, true) => OFlags::RDWR,
            (false, true) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
        let flags = access | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let dir = self.dir_for_reading()?;
        let mut pause = Pause::new();
        let descriptor = loop {
            match openat(&dir, &self.name, flags, Mode::empty()) {
                // It has no reader yet.
                Err(HostErrno::NXIO) => pause.wait(None)?,
                opened => break from_host(opened)?,
            }
        };
        // Something else may have taken its name meanwhile.
        if FileType::from_raw_mode(from_host(fstat(&descriptor))?.st_mode) != FileType::Fifo {
            return Err(Errno::PermissionDenied.into());
        }
        let end = End {
            descriptor,
            unread: Cell::new(None),
            _token,
        };
        while !mode.writes && !end.has_met_writer()? {
            pause.wait(None)?;
        }
        Ok(File::new(end))
    }
}

fn from_host<T>(result: rustix::io::Result<T>) -> Result<T> {
    host(result.map_err(Into::into))
}

/// The time until the next look. It grows, so that a long wait costs nothing.
struct Pause(Duration);

impl Pause {
    fn new() -> Self {
        Self(SHORTEST_PAUSE)
    }

    fn wait(&mut self, deadline: Option<Instant>) -> Result<()> {
        let next = Instant::now() + self.0;
        self.0 = LONGEST_PAUSE.min(2 * self.0);
        WaitQueue::default().wait(Some(deadline.map_or(next, |deadline| deadline.min(next))))
    }
}

struct End {
    descriptor: OwnedFd,
    /// The byte that the wait for a writer took.
    unread: Cell<Option<u8>>,
    _token: Rc<()>,
}

impl End {
    fn events(&self, wanted: PollFlags) -> PollFlags {
        let mut watched = [PollFd::new(&self.descriptor, wanted)];
        match poll(&mut watched, Some(&Timespec::default())) {
            Ok(_) => watched[0].revents(),
            Err(_) => PollFlags::empty(),
        }
    }

    /// Whether a writer is there, or has come and gone.
    fn has_met_writer(&self) -> Result<bool> {
        if self.is_ready() {
            return Ok(true);
        }
        // Only a read tells a silent writer from none.
        let mut byte = [0];
        match self.read_now(&mut byte)? {
            Some(0) => return Ok(false),
            Some(_) => self.unread.set(Some(byte[0])),
            None => {}
        }
        Ok(true)
    }

    /// `None` if it would have to wait.
    fn read_now(&self, buffer: &mut [u8]) -> Result<Option<usize>> {
        if let Some(first) = buffer.first_mut()
            && let Some(byte) = self.unread.take()
        {
            *first = byte;
            return Ok(Some(1));
        }
        match rustix::io::read(&self.descriptor, buffer) {
            Err(HostErrno::AGAIN) => Ok(None),
            count => from_host(count).map(Some),
        }
    }

    /// Reads one byte at a time, because what follows the delimiter may be another process's.
    fn read_now_until(&self, delimiter: u8, buffer: &mut [u8]) -> Result<Option<usize>> {
        let len = buffer.len().min(MAX_BYTEWISE);
        for index in 0..len {
            match self.read_now(&mut buffer[index..=index])? {
                None if index == 0 => return Ok(None),
                None | Some(0) => return Ok(Some(index)),
                Some(_) if buffer[index] == delimiter => return Ok(Some(index + 1)),
                Some(_) => {}
            }
        }
        Ok(Some(len))
    }
}

impl Stream for End {
    fn metadata(&self) -> Result<Metadata> {
        Ok(Metadata::of_stream(Kind::Fifo))
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        let mut pause = Pause::new();
        loop {
            let count = match options.until {
                Some(delimiter) => self.read_now_until(delimiter, buffer)?,
                None => self.read_now(buffer)?,
            };
            if let Some(count) = count {
                return Ok(count);
            }
            options.check_may_wait()?;
            pause.wait(options.deadline)?;
        }
    }

    fn write_with(&self, data: &[u8], options: &WriteOptions) -> Result<usize> {
        let mut pause = Pause::new();
        // Without a reader, the write itself would send the host's process a SIGPIPE.
        while !self.events(PollFlags::OUT).contains(PollFlags::ERR) {
            match rustix::io::write(&self.descriptor, data) {
                Err(HostErrno::AGAIN) => options.check_may_wait()?,
                count => return from_host(count),
            }
            pause.wait(None)?;
        }
        Err(Errno::BrokenPipe.into())
    }

    fn watch(&self, _interest: Interest) -> Result<Readiness> {
        let events = self.events(PollFlags::IN | PollFlags::OUT);
        Ok(Readiness {
            readable: self.unread.get().is_some() || events.contains(PollFlags::IN),
            writable: events.contains(PollFlags::OUT),
            hung_up: events.contains(PollFlags::HUP),
            broken: events.contains(PollFlags::ERR),
        })
    }

    fn needs_polling(&self) -> bool {
        true
    }

    fn is_ready(&self) -> bool {
        self.unread.get().is_some() || !self.events(PollFlags::IN).is_empty()
    }
}
