//! The call's standard output and error.
//!
//! Processes append to one queue, and the scheduler hands it to the host between their turns. So
//! the caller's writers run on the caller's own stack, small writes are joined, and the two streams
//! keep their order.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use sandbox_core::{Limits, Outlet, Resource, Sink, Stdin};

use super::host_input::standard_input;
use super::{File, Interest, Readiness, RelaySender, Stream, WriteOptions, inherited};
use crate::scheduler::{self, WaitQueue};
use crate::{Errno, Kind, Metadata, Result, stop};

/// A write waits while the queue holds this much.
const CAPACITY: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Stdout,
    Stderr,
}

/// Output that the host has not taken yet. All of it is for one target.
struct Queue {
    bytes: RefCell<Vec<u8>>,
    /// Whose the bytes are. A write to the other stream waits until they are gone.
    target: Cell<Target>,
    /// Writers that wait for the queue to be emptied.
    waiting: WaitQueue,
    /// What the limit on output still allows, by target.
    bytes_left: [Cell<u64>; 2],
    /// Whether the host has failed to take output, by target. Later writes find a broken pipe.
    is_broken: [Cell<bool>; 2],
}

/// Where one stream goes.
pub(crate) enum Destination<'a> {
    Sink(Sink<'a>),
    /// To a writer on the caller's thread.
    Relay(Rc<RelaySender>),
    /// To the handle on a job.
    Job(Outlet),
}

impl Destination<'_> {
    fn is_inherited(&self) -> bool {
        matches!(self, Self::Sink(Sink::Inherit))
    }

    /// Tells how many of `bytes` it took.
    pub(super) fn write(
        &mut self,
        target: Target,
        bytes: &[u8],
        may_wait: bool,
    ) -> io::Result<usize> {
        match self {
            Self::Sink(Sink::Discard) => Ok(bytes.len()),
            Self::Sink(Sink::Writer(writer)) => {
                writer.write_all(bytes)?;
                writer.flush()?;
                Ok(bytes.len())
            }
            Self::Sink(Sink::Inherit) => inherited::write(target, bytes, may_wait),
            Self::Relay(relay) => relay.offer(target, bytes),
            Self::Job(outlet) => Ok(outlet.offer(bytes)),
        }
    }
}

/// A writer's error and panic, kept for the end of the call.
#[derive(Default)]
pub(super) struct Failures {
    error: Option<io::Error>,
    panic: Option<Box<dyn Any + Send>>,
}

impl Failures {
    /// What `write` gives, or `None` if the stream is broken from now on.
    pub(super) fn catch(&mut self, write: impl FnOnce() -> io::Result<usize>) -> Option<usize> {
        match panic::catch_unwind(AssertUnwindSafe(write)) {
            Ok(Ok(count)) => return Some(count),
            // A reader that has gone, such as `head`, is no failure of the call.
            Ok(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Ok(Err(error)) => self.error = Some(error),
            Err(payload) => self.panic = Some(payload),
        }
        None
    }

    /// Reports output that was lost, and passes on a panic.
    pub(super) fn finish(self) -> sandbox_core::Result<()> {
        if let Some(payload) = self.panic {
            panic::resume_unwind(payload);
        }
        match self.error {
            Some(error) => Err(sandbox_core::Error::io("cannot write the output", error)),
            None => Ok(()),
        }
    }
}

/// The host's side of the queue.
pub(crate) struct HostOutputs<'a> {
    queue: Rc<Queue>,
    destinations: [Destination<'a>; 2],
    failures: Failures,
}

impl<'a> HostOutputs<'a> {
    pub(crate) fn new(destinations: [Destination<'a>; 2], limits: &Limits) -> Self {
        let limit = limits.streamed_output.or(None);
        let limit = limit.map_or(u64::MAX, |limit| limit.0);
        let queue = Queue {
            bytes: RefCell::default(),
            target: Cell::new(Target::Stdout),
            waiting: WaitQueue::default(),
            bytes_left: [Cell::new(limit), Cell::new(limit)],
            is_broken: Default::default(),
        };
        Self {
            queue: Rc::new(queue),
            destinations,
            failures: Failures::default(),
        }
    }

    /// The descriptors of the first process.
    pub(crate) fn standard_streams(&self, stdin: Stdin) -> [File; 3] {
        let [stdout, stderr] = [Target::Stdout, Target::Stderr].map(|target| {
            File::new(Output {
                queue: self.queue.clone(),
                target,
                is_inherited: self.destinations[target as usize].is_inherited(),
            })
        });
        [standard_input(stdin), stdout, stderr]
    }

    /// Hands over as much as the host takes now, and tells whether that was all. With `may_wait`,
    /// it waits a moment for a host that is not ready.
    pub(crate) fn flush(&mut self, may_wait: bool) -> bool {
        let mut bytes = self.queue.bytes.borrow_mut();
        if bytes.is_empty() {
            return true;
        }
        let target = self.queue.target.get();
        let destination = &mut self.destinations[target as usize];
        let write = || destination.write(target, &bytes, may_wait);
        if let Some(count) = self.failures.catch(write) {
            bytes.drain(..count);
        } else {
            self.queue.is_broken[target as usize].set(true);
            bytes.clear();
        }
        if bytes.is_empty() {
            self.queue.waiting.wake_all();
        }
        bytes.is_empty()
    }

    /// Whether output waits for a stream that wakes nobody when it has room.
    pub(crate) fn needs_polling(&self) -> bool {
        let destination = &self.destinations[self.queue.target.get() as usize];
        destination.is_inherited() && !self.queue.bytes.borrow().is_empty()
    }

    /// Sends what comes from now on to a job's handle. The host process's own streams outlast the
    /// call, so they stay.
    pub(crate) fn divert(&mut self, outlets: [Outlet; 2]) {
        for (index, outlet) in outlets.into_iter().enumerate() {
            if !self.destinations[index].is_inherited() {
                self.destinations[index] = Destination::Job(outlet);
                self.queue.is_broken[index].set(false);
            }
        }
    }

    /// Reports output that was lost so far, and passes on a panic of the caller's writer. The
    /// caller's thread must have no fiber left.
    pub(crate) fn finish(&mut self) -> sandbox_core::Result<()> {
        std::mem::take(&mut self.failures).finish()
    }
}

/// The processes' side of the queue.
struct Output {
    queue: Rc<Queue>,
    target: Target,
    is_inherited: bool,
}

impl Output {
    /// Whether the queue has room, and holds nothing of the other stream.
    fn can_append(&self) -> bool {
        let queued = self.queue.bytes.borrow().len();
        let is_ours = self.queue.target.get() == self.target;
        queued == 0 || (is_ours && queued < CAPACITY)
    }

    /// Queues what the limit on output still allows, and tells whether that was all.
    fn append(&self, data: &[u8]) -> bool {
        let bytes_left = &self.queue.bytes_left[self.target as usize];
        let count = bytes_left.get().min(data.len() as u64);
        bytes_left.set(bytes_left.get() - count);
        self.queue.target.set(self.target);
        let mut bytes = self.queue.bytes.borrow_mut();
        bytes.extend_from_slice(&data[..count as usize]);
        count == data.len() as u64
    }
}

impl Stream for Output {
    fn metadata(&self) -> Result<Metadata> {
        let kind = if self.is_terminal() {
            Kind::CharDevice
        } else {
            Kind::Fifo
        };
        Ok(Metadata::of_stream(kind))
    }

    fn write_with(&self, data: &[u8], options: &WriteOptions) -> Result<usize> {
        // The host has not even been offered what is queued.
        if !options.may_wait && !self.can_append() {
            scheduler::require_current()?.yield_now()?;
        }
        while !self.can_append() {
            options.check_may_wait()?;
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

    fn watch(&self, _interest: Interest) -> Result<Readiness> {
        self.queue.waiting.enlist()?;
        Ok(Readiness {
            writable: self.can_append(),
            broken: self.queue.is_broken[self.target as usize].get(),
            ..Readiness::default()
        })
    }

    fn write_after_stop(&self, data: &[u8]) {
        if self.can_append() {
            self.append(data);
        }
    }

    fn is_terminal(&self) -> bool {
        if !self.is_inherited {
            return false;
        }
        match self.target {
            Target::Stdout => io::stdout().is_terminal(),
            Target::Stderr => io::stderr().is_terminal(),
        }
    }
}
