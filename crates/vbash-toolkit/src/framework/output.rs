//! Buffered writing.

use std::cell::RefCell;
use std::rc::Rc;
use std::{fmt, io};

use vbash_kernel::{Buffer, Errno, Error, Fd, File, Process, Result, ResultExt};

const CAPACITY: usize = 64 << 10;

/// A buffered writer. Clones share the buffer. It works with `write!`, and is a `std::io::Write`.
///
/// Dropping it does not flush. Its errors read `write error: cause`, and are never [`Error::Os`], so that they
/// are not mistaken for those of an input.
#[derive(Clone)]
pub struct Output(Rc<Shared>);

struct Shared {
    /// `None` for a closed descriptor, which fails only once something is written.
    file: Option<File>,
    buffer: RefCell<Buffer>,
    /// The failure of a flush that nobody asked for. The next one that is asked for returns it.
    postponed: RefCell<Option<Error>>,
}

impl Output {
    /// Writes to `file`.
    pub fn new(file: File) -> Self {
        Self::to(Some(file))
    }

    /// Writes to what the descriptor points at now.
    pub fn for_fd(process: &Process, fd: Fd) -> Self {
        Self::to(process.fd(fd).ok())
    }

    fn to(file: Option<File>) -> Self {
        Self(Rc::new(Shared {
            file,
            buffer: RefCell::default(),
            postponed: RefCell::default(),
        }))
    }

    /// The file behind it.
    pub fn file(&self) -> Option<&File> {
        self.0.file.as_ref()
    }

    /// Whether it is the caller's terminal.
    pub fn is_terminal(&self) -> bool {
        self.file().is_some_and(File::is_terminal)
    }

    /// Whether copying `input` here would feed it its own output without end.
    pub fn would_feed(&self, input: &File) -> Result<bool> {
        let Some(Ok(target)) = self.file().map(File::metadata) else {
            return Ok(false);
        };
        if !target.is_file() || !target.is_same_file(&input.metadata()?) {
            return Ok(false);
        }
        // With nothing left to read, as after `cat file > file`, the copy ends at once.
        Ok(input.position()? < target.size)
    }

    /// Writes bytes.
    #[inline]
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut buffer = self.0.buffer.borrow_mut();
        if buffer.len() + bytes.len() < CAPACITY {
            return buffer.extend_from_slice(bytes);
        }
        drop(buffer);
        self.write_through(bytes)
    }

    #[cold]
    fn write_through(&self, bytes: &[u8]) -> Result<()> {
        self.flush()?;
        // A large piece is not worth copying into the buffer.
        if bytes.len() < CAPACITY / 2 {
            self.write(bytes)
        } else {
            self.send(bytes)
        }
    }

    /// Writes the first `len` of `bytes`. A short piece is copied with some of what follows it,
    /// since a copy of a fixed size needs neither a call nor a branch.
    #[inline]
    pub fn write_first(&self, len: usize, bytes: &[u8]) -> Result<()> {
        const SHORT: usize = 32;
        if len <= SHORT
            && let Some(padded) = bytes.first_chunk::<SHORT>()
        {
            let mut buffer = self.0.buffer.borrow_mut();
            let end = buffer.len() + len;
            if buffer.len() + SHORT < CAPACITY {
                buffer.extend_from_slice(padded)?;
                buffer.truncate(end);
                return Ok(());
            }
        }
        self.write(&bytes[..len])
    }

    /// Writes one byte.
    #[inline]
    pub fn byte(&self, byte: u8) -> Result<()> {
        self.write(&[byte])
    }

    /// Writes bytes and a newline.
    #[inline]
    pub fn line(&self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.byte(b'\n')
    }

    /// Writes `byte` this many times, in constant memory.
    pub fn repeat(&self, byte: u8, count: usize) -> Result<()> {
        let block = [byte; 256];
        for _ in 0..count / block.len() {
            self.write(&block)?;
        }
        self.write(&block[..count % block.len()])
    }

    /// What `write!` calls.
    pub fn write_fmt(&self, arguments: fmt::Arguments<'_>) -> Result<()> {
        Ok(io::Write::write_fmt(&mut &*self, arguments)?)
    }

    /// How many bytes wait in the buffer.
    pub fn buffered_len(&self) -> usize {
        self.0.buffer.borrow().len()
    }

    /// Hands the buffer to the file.
    pub fn flush(&self) -> Result<()> {
        if let Some(error) = self.0.postponed.take() {
            return Err(error);
        }
        // Sending may let another process run, so the buffer must not stay borrowed.
        let mut pending = self.0.buffer.take();
        let sent = if pending.is_empty() {
            Ok(())
        } else {
            self.send(&pending)
        };
        pending.clear();
        self.0.buffer.replace(pending);
        sent
    }

    /// Flushes for the sake of order or promptness. It fails only with a stop.
    pub(super) fn flush_ahead(&self) -> Result<()> {
        match self.flush() {
            Ok(()) => {}
            Err(Error::Stopped) => return Err(Error::Stopped),
            Err(error) => *self.0.postponed.borrow_mut() = Some(error),
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.buffer.borrow().is_empty()
    }

    /// Hands over the buffer after a stop, when an ordinary write would fail.
    pub(super) fn write_after_stop(&self) {
        if let Some(file) = self.file() {
            file.write_after_stop(&self.0.buffer.take());
        }
    }

    fn send(&self, bytes: &[u8]) -> Result<()> {
        let written = match self.file() {
            Some(file) => file.write_all(bytes),
            None => Err(Errno::BadDescriptor.into()),
        };
        written.context(|| "write error")
    }
}

macro_rules! impl_write {
    ($($output:ty),*) => {$(
        impl io::Write for $output {
            #[inline]
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                Output::write(self, bytes)?;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(Output::flush(self)?)
            }
        }
    )*};
}

impl_write!(Output, &Output);
