//! Open files: what a descriptor points at.
//!
//! A [`File`] is a shared handle to a [`Stream`]. The handle does what all kinds have in common: it
//! ticks, bounds the size of a transfer and raises `SIGPIPE`. A stream only moves bytes, and parks
//! the process if it has to wait.
//!
//! - `pipe`, `device` and `constant` live wholly in the sandbox.
//! - `host_output` queues the call's standard output and error, for the scheduler to hand to the
//!   host. `relay` carries them to the caller's thread, if the kernel is on another.
//! - `host_input` chooses the call's standard input. `reader` feeds it from a host reader on a
//!   worker thread.
//! - `inherited` uses the host process's own standard streams, and on Unix never blocks on them.
//! - `lent` feeds a real program from a file.
//! - `readiness` waits for any of several files.
//!
//! The streams of regular files are in [`crate::fs`].

mod constant;
mod device;
mod host_input;
mod host_output;
mod inherited;
mod lent;
mod pipe;
mod reader;
mod readiness;
mod relay;

use std::io::{self, SeekFrom};
use std::ops::Range;
use std::rc::{Rc, Weak};
use std::time::Instant;

pub(crate) use self::device::{Device, OpenDevice};
pub(crate) use self::host_output::{Destination, HostOutputs};
pub use self::lent::{InputLoan, RealInput};
pub(crate) use self::pipe::Pipe;
pub use self::pipe::pipe;
pub use self::readiness::{Interest, Readiness};
pub(crate) use self::relay::{RelayReceiver, RelaySender};
use crate::fs::Ino;
use crate::{Buffer, Errno, Error, Metadata, Result, Signal, scheduler, tick, tick_bytes};

/// The most that one read or write moves, so that ticks stay close together.
pub(crate) const MAX_TRANSFER: usize = 256 << 10;

/// When a read should return early.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Take nothing beyond this byte, so that the next reader of the file finds the rest.
    pub until: Option<u8>,
    /// Fail with [`Errno::TimedOut`] if there is nothing to read by then.
    pub deadline: Option<Instant>,
    /// Fail with [`Errno::Interrupted`] instead of waiting while a caught signal is pending.
    pub interruptible: bool,
}

impl ReadOptions {
    /// How much of `available` a read takes: all of it, or up to and including the delimiter.
    pub(crate) fn len_to_take(&self, available: &[u8]) -> usize {
        if let Some(delimiter) = self.until
            && let Some(at) = memchr::memchr(delimiter, available)
        {
            return at + 1;
        }
        available.len()
    }

    /// Checks that a read with nothing to take may wait.
    pub(crate) fn check_may_wait(&self) -> Result<()> {
        if let Some(deadline) = self.deadline
            && Instant::now() >= deadline
        {
            return Err(Errno::TimedOut.into());
        }
        check_not_interrupted(self.interruptible)
    }
}

/// When a write should return early.
#[derive(Clone, Copy, Debug)]
pub struct WriteOptions {
    /// Without this, fail with [`Errno::WouldBlock`] instead of waiting.
    pub may_wait: bool,
    /// Fail with [`Errno::Interrupted`] instead of waiting while a caught signal is pending.
    pub interruptible: bool,
}

impl WriteOptions {
    pub(crate) const PATIENT: Self = Self {
        may_wait: true,
        interruptible: false,
    };

    /// Checks that a write without room may wait.
    pub(crate) fn check_may_wait(&self) -> Result<()> {
        if !self.may_wait {
            return Err(Errno::WouldBlock.into());
        }
        check_not_interrupted(self.interruptible)
    }
}

fn check_not_interrupted(is_interruptible: bool) -> Result<()> {
    let signals = scheduler::require_current()?.signals()?;
    if signals.is_dying() || (is_interruptible && signals.has_pending()) {
        return Err(Errno::Interrupted.into());
    }
    Ok(())
}

/// What an opening holds of a range of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeLock {
    /// Nothing.
    None,
    /// Others may hold the same.
    Shared,
    /// Nobody else holds anything.
    Exclusive,
}

/// One kind of open file. What it does not implement fails as it does on Linux.
pub(crate) trait Stream {
    fn metadata(&self) -> Result<Metadata>;

    fn read(&self, _buffer: &mut [u8], _options: &ReadOptions) -> Result<usize> {
        Err(Errno::BadDescriptor.into())
    }

    /// Writes at least one byte.
    fn write(&self, _data: &[u8]) -> Result<usize> {
        Err(Errno::BadDescriptor.into())
    }

    /// A stream whose writes may wait implements this one instead.
    fn write_with(&self, data: &[u8], _options: &WriteOptions) -> Result<usize> {
        self.write(data)
    }

    fn seek(&self, _position: SeekFrom) -> Result<u64> {
        Err(Errno::IllegalSeek.into())
    }

    fn set_len(&self, _len: u64) -> Result<()> {
        Err(Errno::Invalid.into())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn confirm_size(&self) -> Result<()> {
        Ok(())
    }

    /// Whether closing it hands what was written to a provider.
    fn is_sent_on_close(&self) -> bool {
        false
    }

    fn lock_on_host(&self, _bytes: Range<u32>, _lock: RangeLock) -> Result<bool> {
        Ok(true)
    }

    fn is_free_on_host(&self, _bytes: Range<u32>) -> Result<bool> {
        Ok(true)
    }

    fn is_ready(&self) -> bool {
        true
    }

    /// Tells what is possible now, and has the running task woken when that changes. It must
    /// neither wait nor tick.
    fn watch(&self, _interest: Interest) -> Result<Readiness> {
        Ok(Readiness {
            readable: true,
            writable: true,
            ..Readiness::default()
        })
    }

    /// Whether [`watch`](Self::watch) cannot have anybody woken.
    fn needs_polling(&self) -> bool {
        false
    }

    fn is_terminal(&self) -> bool {
        false
    }

    /// Whether it is the host process's own standard input.
    fn is_inherited_input(&self) -> bool {
        false
    }

    /// Undoes the reading of `bytes`, which were the last to be read. It must neither wait nor tick.
    fn give_back(&self, bytes: &[u8]) {
        // This fails for a device, whose bytes have no order.
        self.seek(SeekFrom::Current(-(bytes.len() as i64))).ok();
    }

    /// See [`File::write_after_stop`]. It must neither wait nor tick.
    fn write_after_stop(&self, _data: &[u8]) {}

    /// The pipe to which opening `/dev/fd/N` adds an end.
    fn pipe(&self) -> Option<Rc<Pipe>> {
        None
    }

    /// The inode that opening `/dev/fd/N` opens anew.
    fn inode(&self) -> Option<Ino> {
        None
    }

    /// See [`File::share`].
    fn share(&self) -> Option<crate::SharedFile> {
        None
    }
}

/// An open file, pipe or device. Clones share one position, as descriptors do after `dup`. It is
/// not buffered.
///
/// `File` and `&File` also implement `std::io`'s `Read`, `Write` and `Seek`.
#[derive(Clone)]
pub struct File(pub(crate) Rc<dyn Stream>);

/// Watches an open file without keeping it open.
pub struct WeakFile(Weak<dyn Stream>);

impl WeakFile {
    /// The file, unless it has been closed.
    pub fn upgrade(&self) -> Option<File> {
        self.0.upgrade().map(File)
    }
}

impl File {
    pub(crate) fn new(stream: impl Stream + 'static) -> Self {
        Self(Rc::new(stream))
    }

    /// Reads what is there, waiting for at least one byte. Zero is the end of the file.
    pub fn read(&self, buffer: &mut [u8]) -> Result<usize> {
        self.read_with(buffer, &ReadOptions::default())
    }

    /// A [`read`](Self::read) that can stop at a delimiter, a deadline or a signal.
    pub fn read_with(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        tick()?;
        let len = buffer.len().min(MAX_TRANSFER);
        let count = self.0.read(&mut buffer[..len], options)?;
        tick_bytes(count)?;
        Ok(count)
    }

    /// Everything up to the end of the file.
    pub fn read_to_end(&self) -> Result<Buffer> {
        let mut content = Buffer::new();
        let mut len = 0;
        loop {
            if len == content.len() {
                // The room doubles, but by no more than one read can fill.
                content.resize(len + len.clamp(256, MAX_TRANSFER), 0)?;
            }
            match self.read(&mut content[len..])? {
                0 => break,
                count => len += count,
            }
        }
        content.truncate(len);
        Ok(content)
    }

    /// Writes all of `data`, waiting while a pipe is full. Writing to a pipe that nobody reads
    /// raises `SIGPIPE`.
    pub fn write_all(&self, mut data: &[u8]) -> Result<()> {
        while !data.is_empty() {
            let count = self.write_piece(data, &WriteOptions::PATIENT)?;
            data = &data[count..];
        }
        Ok(())
    }

    /// A [`write_all`](Self::write_all) that can end early, and tells how much it wrote. As on
    /// Linux, it fails only if that is nothing.
    pub fn write_with(&self, data: &[u8], options: &WriteOptions) -> Result<usize> {
        let mut written = 0;
        while written < data.len() {
            match self.write_piece(&data[written..], options) {
                Ok(count) => written += count,
                Err(Error::Os(_)) if written > 0 => break,
                Err(error) => return Err(error),
            }
        }
        Ok(written)
    }

    #[inline]
    fn write_piece(&self, data: &[u8], options: &WriteOptions) -> Result<usize> {
        let piece = &data[..data.len().min(MAX_TRANSFER)];
        tick_bytes(piece.len())?;
        let written = self.0.write_with(piece, options);
        if let Err(Error::Os(Errno::BrokenPipe)) = written {
            // A process that ignores or catches the signal gets the error.
            raise_sigpipe()?;
        }
        written
    }

    /// Hands over what a stopped process still had in its buffer, if this is one of the call's own
    /// outputs.
    pub fn write_after_stop(&self, data: &[u8]) {
        self.0.write_after_stop(data);
    }

    /// The position.
    pub fn position(&self) -> Result<u64> {
        self.0.seek(SeekFrom::Current(0))
    }

    /// Moves the position, and gives the new one.
    pub fn seek(&self, position: SeekFrom) -> Result<u64> {
        self.0.seek(position)
    }

    /// Cuts the file, or extends it with zeros.
    pub fn set_len(&self, len: u64) -> Result<()> {
        tick()?;
        self.0.set_len(len)
    }

    /// Waits until what was written to a host file is on the disk, or a provider has it.
    pub fn synchronize(&self) -> Result<()> {
        tick()?;
        self.0.synchronize()
    }

    /// Changes this opening's POSIX lock on a range, unless another is in the way. It never waits.
    /// Only a host file on Linux has such locks. For any other, this succeeds.
    pub fn lock_on_host(&self, bytes: Range<u32>, lock: RangeLock) -> Result<bool> {
        self.0.lock_on_host(bytes, lock)
    }

    /// Whether no other opening has a lock of [`lock_on_host`](Self::lock_on_host) on a range.
    pub fn is_free_on_host(&self, bytes: Range<u32>) -> Result<bool> {
        self.0.is_free_on_host(bytes)
    }

    /// Describes the file.
    pub fn metadata(&self) -> Result<Metadata> {
        self.0.metadata()
    }

    /// Fails unless the file ends where its [`metadata`](Self::metadata) says from now on. It is for
    /// a command that relies on the size, of which a provider may have a wrong idea.
    pub fn confirm_size(&self) -> Result<()> {
        self.0.confirm_size()
    }

    /// Whether a read would return without waiting.
    pub fn is_ready(&self) -> bool {
        self.0.is_ready()
    }

    /// Whether it is the caller's terminal.
    pub fn is_terminal(&self) -> bool {
        self.0.is_terminal()
    }

    /// Whether it is the host process's own standard input.
    pub fn is_inherited_input(&self) -> bool {
        self.0.is_inherited_input()
    }

    /// A handle that does not keep it open.
    pub fn downgrade(&self) -> WeakFile {
        WeakFile(Rc::downgrade(&self.0))
    }

    /// Whether both are clones of one opening.
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// Sends `SIGPIPE` to the running process. It fails with a stop if that kills it.
fn raise_sigpipe() -> Result<()> {
    let scheduler = scheduler::require_current()?;
    scheduler.signals()?.deliver(Signal::PIPE, &scheduler);
    tick()
}

macro_rules! impl_std_io {
    ($($file:ty),*) => {$(
        impl io::Read for $file {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                Ok(File::read(self, buffer)?)
            }
        }

        impl io::Write for $file {
            fn write(&mut self, data: &[u8]) -> io::Result<usize> {
                File::write_all(self, data)?;
                Ok(data.len())
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }

        impl io::Seek for $file {
            fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
                Ok(File::seek(self, position)?)
            }
        }
    )*};
}

impl_std_io!(File, &File);
