//! Pipes, with back-pressure.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::{File, Interest, ReadOptions, Readiness, Stream, WriteOptions, check_not_interrupted};
use crate::scheduler::WaitQueue;
use crate::{Errno, Kind, Lease, Metadata, Result};

const CAPACITY: usize = 64 << 10;
/// A write of this size or less is never split, as POSIX promises.
const ATOMIC_WRITE: usize = 4096;

/// A pipe's reading and writing ends.
pub fn pipe() -> (File, File) {
    Pipe::new(CAPACITY).ends()
}

impl File {
    /// A pipe that never fills, so that a child run inline can write to it before its parent reads.
    pub fn unbounded_pipe() -> (File, File) {
        Pipe::new(usize::MAX).ends()
    }

    /// A pipe that holds `content` and has no writer, as for a here-document.
    pub fn from_bytes(content: Vec<u8>) -> Result<File> {
        let lease = Lease::new(content.capacity())?;
        Ok(Pipe::holding(content, lease))
    }
}

/// The bytes between a pipe's ends. A write never takes them beyond `capacity`, and charges the
/// buffer before it grows.
#[derive(Default)]
pub(crate) struct Pipe {
    data: RefCell<VecDeque<u8>>,
    lease: RefCell<Lease>,
    capacity: usize,
    readers: Side,
    writers: Side,
}

/// The readers of a pipe, or its writers.
#[derive(Default)]
struct Side {
    /// How many ends are open on this side.
    open: Cell<usize>,
    /// Lets the opener of a named pipe notice a partner that has come and gone.
    ever_opened: Cell<u64>,
    waiting: WaitQueue,
}

impl Pipe {
    fn new(capacity: usize) -> Rc<Self> {
        Rc::new(Self {
            capacity,
            ..Self::default()
        })
    }

    pub(crate) fn named() -> Rc<Self> {
        Self::new(CAPACITY)
    }

    /// The reading end of a pipe that holds `content` and has no writer.
    pub(super) fn holding(content: Vec<u8>, lease: Lease) -> File {
        let pipe = Self {
            data: RefCell::new(content.into()),
            lease: RefCell::new(lease),
            capacity: CAPACITY,
            ..Self::default()
        };
        File::new(Rc::new(pipe).read_end())
    }

    fn ends(self: Rc<Self>) -> (File, File) {
        let reader = File::new(self.clone().read_end());
        let writer = File::new(self.write_end());
        (reader, writer)
    }

    fn read_end(self: Rc<Self>) -> End {
        self.end(true, false)
    }

    fn write_end(self: Rc<Self>) -> End {
        self.end(false, true)
    }

    fn end(self: Rc<Self>, reads: bool, writes: bool) -> End {
        let end = End {
            pipe: self,
            reads,
            writes,
        };
        for (side, other) in end.sides() {
            side.open.set(side.open.get() + 1);
            side.ever_opened.set(side.ever_opened.get() + 1);
            other.waiting.wake_all();
        }
        end
    }

    /// Opens one end of a named pipe, and waits for the other.
    pub(crate) fn open(self: Rc<Self>, reads: bool, writes: bool) -> Result<File> {
        let end = self.end(reads, writes);
        for (side, other) in end.sides() {
            let before = other.ever_opened.get();
            while other.open.get() == 0 && other.ever_opened.get() == before {
                check_not_interrupted(false)?;
                side.waiting.wait(None)?;
            }
        }
        Ok(File::new(end))
    }

    /// Opens one more end, without waiting for the other.
    pub(crate) fn reopen(self: Rc<Self>, reads: bool, writes: bool) -> File {
        File::new(self.end(reads, writes))
    }

    /// Bytes that were given back may take it beyond its capacity.
    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.data.borrow().len())
    }

    fn push(&self, bytes: &[u8]) -> Result<()> {
        let mut data = self.data.borrow_mut();
        let needed = data.len() + bytes.len();
        if needed > data.capacity() {
            let grown = data.capacity() + data.capacity() / 2;
            let capacity = needed.max(grown).min(self.capacity);
            self.lease.borrow_mut().resize(capacity)?;
            let additional = capacity - data.len();
            data.reserve_exact(additional);
        }
        data.extend(bytes);
        self.readers.waiting.wake_all();
        Ok(())
    }
}

/// Moves the front of `data` into `buffer`.
pub(super) fn take_front(
    data: &mut VecDeque<u8>,
    buffer: &mut [u8],
    options: &ReadOptions,
) -> usize {
    // A read may be short, so the part of the ring that has wrapped around is left for the next
    // one.
    let (front, _) = data.as_slices();
    let len = front.len().min(buffer.len());
    let count = options.len_to_take(&front[..len]);
    buffer[..count].copy_from_slice(&front[..count]);
    if count == data.len() {
        // This also rewinds the ring, so that the next write is read in one piece.
        data.clear();
    } else {
        data.drain(..count);
    }
    count
}

/// Undoes [`take_front`].
pub(super) fn put_in_front(data: &mut VecDeque<u8>, bytes: &[u8]) {
    data.extend(bytes);
    data.rotate_right(bytes.len());
}

/// An open end of a pipe, counted in each [`Side`] that it is on until it is dropped. A named pipe
/// opened with `<>` is on both.
struct End {
    pipe: Rc<Pipe>,
    reads: bool,
    writes: bool,
}

impl End {
    /// Each side that this end is on, with the opposite one.
    fn sides(&self) -> impl Iterator<Item = (&Side, &Side)> {
        let readers = &self.pipe.readers;
        let writers = &self.pipe.writers;
        let as_reader = self.reads.then_some((readers, writers));
        let as_writer = self.writes.then_some((writers, readers));
        as_reader.into_iter().chain(as_writer)
    }
}

impl Stream for End {
    fn metadata(&self) -> Result<Metadata> {
        Ok(Metadata::of_stream(Kind::Fifo))
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        if !self.reads {
            return Err(Errno::BadDescriptor.into());
        }
        while !self.is_ready() {
            options.check_may_wait()?;
            self.pipe.readers.waiting.wait(options.deadline)?;
        }
        self.pipe.writers.waiting.wake_all();
        let mut data = self.pipe.data.borrow_mut();
        Ok(take_front(&mut data, buffer, options))
    }

    fn write_with(&self, data: &[u8], options: &WriteOptions) -> Result<usize> {
        if !self.writes {
            return Err(Errno::BadDescriptor.into());
        }
        while self.pipe.readers.open.get() > 0 {
            let room = self.pipe.room();
            let count = data.len().min(room);
            // A short write waits until it fits whole, and a long one until a good piece does.
            if count >= data.len().min(ATOMIC_WRITE) {
                self.pipe.push(&data[..count])?;
                return Ok(count);
            }
            options.check_may_wait()?;
            self.pipe.writers.waiting.wait(None)?;
        }
        Err(Errno::BrokenPipe.into())
    }

    fn watch(&self, _interest: Interest) -> Result<Readiness> {
        for (side, _) in self.sides() {
            side.waiting.enlist()?;
        }
        let pipe = &self.pipe;
        Ok(Readiness {
            readable: self.reads && !pipe.data.borrow().is_empty(),
            writable: self.writes && pipe.room() >= ATOMIC_WRITE,
            hung_up: self.reads && pipe.writers.open.get() == 0,
            broken: self.writes && pipe.readers.open.get() == 0,
        })
    }

    fn pipe(&self) -> Option<Rc<Pipe>> {
        Some(self.pipe.clone())
    }

    fn give_back(&self, bytes: &[u8]) {
        put_in_front(&mut self.pipe.data.borrow_mut(), bytes);
        self.pipe.readers.waiting.wake_all();
    }

    fn is_ready(&self) -> bool {
        !self.pipe.data.borrow().is_empty() || self.pipe.writers.open.get() == 0
    }
}

impl Drop for End {
    fn drop(&mut self) {
        for (side, other) in self.sides() {
            side.open.set(side.open.get() - 1);
            other.waiting.wake_all();
        }
    }
}
