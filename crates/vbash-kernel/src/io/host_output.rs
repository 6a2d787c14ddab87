//! The call's standard output and error.
//!
//! Processes append to one queue, and the scheduler hands it to the host between their turns. So the caller's
//! writers run on the caller's own stack, small writes are joined, and the two streams keep their order.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use sandbox_core::{ByteSize, Resource, Sink};

use super::{File, Stream};
use crate::scheduler::WaitQueue;
use crate::{Errno, Kind, Metadata, Result, stop};

const CAPACITY: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Stdout,
    Stderr,
}

struct Queue {
    bytes: RefCell<Vec<u8>>,
    /// Whose the bytes are. A write to the other stream waits until they are gone.
    target: Cell<Target>,
    waiting: WaitQueue,
    /// By target.
    allowance: [Cell<u64>; 2],
    is_broken: [Cell<bool>; 2],
}

/// The host's side of the queue.
pub(crate) struct HostOutputs<'a> {
    queue: Rc<Queue>,
    sinks: [Sink<'a>; 2],
    failure: Option<io::Error>,
    panic: Option<Box<dyn Any + Send>>,
}

impl<'a> HostOutputs<'a> {
    pub(crate) fn new(stdout: Sink<'a>, stderr: Sink<'a>, limit: Option<ByteSize>) -> Self {
        let allowance = Cell::new(limit.map_or(u64::MAX, |limit| limit.0));
        let queue = Queue {
            bytes: RefCell::default(),
            target: Cell::new(Target::Stdout),
            waiting: WaitQueue::default(),
            allowance: [allowance.clone(), allowance],
            is_broken: Default::default(),
        };
        Self {
            queue: Rc::new(queue),
            sinks: [stdout, stderr],
            failure: None,
            panic: None,
        }
    }

    pub(crate) fn files(&self) -> [File; 2] {
        [Target::Stdout, Target::Stderr].map(|target| {
            let is_inherited = matches!(self.sinks[target as usize], Sink::Inherit);
            File::new(Output {
                queue: self.queue.clone(),
                target,
                is_inherited,
            })
        })
    }

    /// Hands over as much as the host takes now, and tells whether that was all. With `may_wait`, it waits a
    /// moment for a host that is not ready.
    pub(crate) fn flush(&mut self, may_wait: bool) -> bool {
        let mut bytes = self.queue.bytes.borrow_mut();
        if bytes.is_empty() {
            return true;
        }
        let target = self.queue.target.get();
        let write = || match &mut self.sinks[target as usize] {
            Sink::Discard => Ok(bytes.len()),
            Sink::Writer(writer) => writer
                .write_all(&bytes)
                .and_then(|()| writer.flush())
                .map(|()| bytes.len()),
            Sink::Inherit => write_inherited(target, &bytes, may_wait),
        };
        match panic::catch_unwind(AssertUnwindSafe(write)) {
            Ok(Ok(count)) => drop(bytes.drain(..count)),
            failed => {
                match failed {
                    Ok(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                        self.failure = Some(error)
                    }
                    Err(payload) => self.panic = Some(payload),
                    Ok(_) => {}
                }
                self.queue.is_broken[target as usize].set(true);
                bytes.clear();
            }
        }
        if bytes.is_empty() {
            self.queue.waiting.wake_all();
        }
        bytes.is_empty()
    }

    /// Reports output that was lost, and passes on a panic of the caller's writer now that no fiber is left.
    pub(crate) fn finish(self) -> sandbox_core::Result<()> {
        if let Some(payload) = self.panic {
            panic::resume_unwind(payload);
        }
        self.failure.map_or(Ok(()), |error| {
            Err(sandbox_core::Error::io("cannot write the output", error))
        })
    }
}

/// Never blocks, so that a reader that stalls cannot delay a timeout.
#[cfg(unix)]
fn write_inherited(target: Target, bytes: &[u8], may_wait: bool) -> io::Result<usize> {
    use rustix::fs::{FileType, fstat};
    /// What a pipe that polls as writable is sure to take.
    const SURE_TO_FIT: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

    let fd = if target == Target::Stdout {
        rustix::stdio::stdout()
    } else {
        rustix::stdio::stderr()
    };
    let is_file = bytes.len() > SURE_TO_FIT
        && FileType::from_raw_mode(fstat(fd)?.st_mode) == FileType::RegularFile;
    let patience = std::time::Duration::from_millis(may_wait.into());
    let mut written = 0;
    while written < bytes.len() && poll_one(fd, rustix::event::PollFlags::OUT, patience) {
        let end = if is_file {
            bytes.len()
        } else {
            bytes.len().min(written + SURE_TO_FIT)
        };
        match rustix::io::write(fd, &bytes[written..end]) {
            Ok(count) => written += count,
            Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => break,
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(written)
}

#[cfg(not(unix))]
fn write_inherited(target: Target, bytes: &[u8], _may_wait: bool) -> io::Result<usize> {
    let stream: &mut dyn io::Write = if target == Target::Stdout {
        &mut io::stdout()
    } else {
        &mut io::stderr()
    };
    stream
        .write_all(bytes)
        .and_then(|()| stream.flush())
        .map(|()| bytes.len())
}

/// Whether `fd` is ready, or broken, within `timeout`.
#[cfg(unix)]
pub(super) fn poll_one(
    fd: rustix::fd::BorrowedFd<'_>,
    events: rustix::event::PollFlags,
    timeout: std::time::Duration,
) -> bool {
    let mut polled = [rustix::event::PollFd::new(&fd, events)];
    rustix::event::poll(&mut polled, timeout.try_into().ok().as_ref()).is_ok_and(|ready| ready > 0)
}

/// The processes' side of the queue.
struct Output {
    queue: Rc<Queue>,
    target: Target,
    is_inherited: bool,
}

impl Output {
    fn is_my_turn(&self) -> bool {
        self.queue.target.get() == self.target || self.queue.bytes.borrow().is_empty()
    }

    /// Queues what the limit on output still allows, and tells whether that was all.
    fn append(&self, data: &[u8]) -> bool {
        let allowance = &self.queue.allowance[self.target as usize];
        let count = allowance.get().min(data.len() as u64);
        allowance.set(allowance.get() - count);
        self.queue.target.set(self.target);
        self.queue
            .bytes
            .borrow_mut()
            .extend_from_slice(&data[..count as usize]);
        count == data.len() as u64
    }
}

impl Stream for Output {
    fn metadata(&self) -> Result<Metadata> {
        Ok(Metadata::of_stream(if self.is_terminal() {
            Kind::CharDevice
        } else {
            Kind::Fifo
        }))
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        while !self.is_my_turn() || self.queue.bytes.borrow().len() >= CAPACITY {
            self.queue.waiting.wait(None)?;
        }
        if self.queue.is_broken[self.target as usize].get() {
            return Err(Errno::BrokenPipe.into());
        }
        if self.append(data) {
            Ok(data.len())
        } else {
            Err(stop(Resource::Output))
        }
    }

    fn salvage(&self, data: &[u8]) {
        if self.is_my_turn() && self.queue.bytes.borrow().len() < CAPACITY {
            self.append(data);
        }
    }

    fn is_terminal(&self) -> bool {
        self.is_inherited
            && if self.target == Target::Stdout {
                io::stdout().is_terminal()
            } else {
                io::stderr().is_terminal()
            }
    }
}
