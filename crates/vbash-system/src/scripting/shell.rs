//! What the builtins need from the shell, and their buffered output.

use std::fmt;

use smallvec::SmallVec;
use vbash_kernel::{Error, Process, Result, Timestamp};
use vbash_toolkit::format::Sink;

/// The most output that a builtin holds back.
const MAX_PENDING: usize = 32 << 10;

/// The shell that runs a builtin.
pub trait Shell {
    /// Its process.
    fn process(&self) -> &Process;

    /// Whether characters are UTF-8, rather than bytes.
    fn is_utf8(&self) -> bool;

    /// Writes to standard output, unbuffered. The builtin reports an [`Error::Os`] as a write error.
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.process().fd(1)?.write_all(bytes)
    }

    /// Prints `bash: line N: message` on standard error. The message starts with the builtin's name.
    fn warn(&mut self, message: fmt::Arguments<'_>) -> Result<()>;

    /// Whether `name` is an identifier or an array element, which `printf -v` accepts.
    fn is_assignable(&self, name: &[u8]) -> bool;

    /// Sets a variable or an array element. If it cannot, it says why and gives `false`.
    fn assign(&mut self, name: &[u8], value: &[u8]) -> Result<bool>;

    /// `test -v`
    fn is_set(&mut self, name: &[u8]) -> Result<bool>;

    /// `test -R`
    fn is_nameref(&self, name: &[u8]) -> bool;

    /// `test -o`
    fn is_option_on(&self, name: &[u8]) -> bool;

    /// The value of `TZ`, if it is exported.
    fn time_zone(&self) -> Option<Vec<u8>>;

    /// When the shell started.
    fn start_time(&self) -> Timestamp;
}

/// A builtin's standard output. Short output takes one write and no allocation.
pub(super) struct Stdout<'a, S> {
    pub(super) shell: &'a mut S,
    pending: SmallVec<[u8; 256]>,
}

impl<'a, S: Shell> Stdout<'a, S> {
    pub(super) fn new(shell: &'a mut S) -> Self {
        Self {
            shell,
            pending: SmallVec::new(),
        }
    }

    /// Writes the whole lines so far, which in bash come before a message.
    pub(super) fn flush_lines(&mut self) -> Result<()> {
        self.send(memchr::memrchr(b'\n', &self.pending).map_or(0, |newline| newline + 1))
    }

    fn send(&mut self, len: usize) -> Result<()> {
        if len > 0 {
            self.shell.write(&self.pending[..len])?;
            self.pending.drain(..len);
        }
        Ok(())
    }

    /// Writes what is left, and turns a write error into a message and status 1.
    pub(super) fn finish(&mut self, builtin: &str, status: Result<u8>) -> Result<u8> {
        match status.and_then(|status| self.send(self.pending.len()).map(|()| status)) {
            Err(Error::Os(errno)) => self
                .shell
                .warn(format_args!("{builtin}: write error: {errno}"))
                .map(|()| 1),
            other => other,
        }
    }
}

impl<S: Shell> Sink for Stdout<'_, S> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if self.pending.len() + bytes.len() > MAX_PENDING {
            self.send(self.pending.len())?;
            if bytes.len() > MAX_PENDING {
                return self.shell.write(bytes);
            }
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }
}
