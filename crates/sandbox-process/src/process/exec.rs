//! The last steps of a new process: confinement, then `execve`.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use nix::errno::Errno;
use sandbox_core::{Error, Result};

use crate::environment::Variables;

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

/// Restricts the calling process before it becomes the command.
///
/// # Safety
///
/// Its methods run in a copy of a multi-threaded process. They must not allocate, lock or panic.
pub unsafe trait Confine {
    /// Applies the restrictions.
    fn confine(&self) -> Result<(), Failure<'_>>;

    /// The last step, once the caller has mounted the guards.
    fn finish(&self) -> Result<(), Failure<'_>> {
        Ok(())
    }
}

/// A set-up step that failed, in a form that needs no allocation.
#[derive(Clone, Copy, Debug)]
pub struct Failure<'a> {
    step: &'a str,
    cause: Errno,
}

impl Failure<'_> {
    /// Writes the failure to `descriptor`, and ends the process.
    pub(super) fn exit(self, descriptor: i32, status: i32) -> ! {
        let mut buffer = [0; 1024];
        let mut cursor = io::Cursor::new(&mut buffer[..]);
        let _ = writeln!(cursor, "{}: {}", self.step, self.cause.desc());
        let length = cursor.position() as usize;
        // SAFETY: the buffer holds `length` bytes, and `_exit` runs none of the parent's exit handlers.
        unsafe {
            libc::write(descriptor, buffer.as_ptr().cast(), length);
            libc::_exit(status)
        }
    }
}

/// Names the set-up step that a system call belongs to.
pub trait Step<T> {
    /// Gives an error the name `step`.
    fn step(self, step: &str) -> Result<T, Failure<'_>>;
}

impl<T> Step<T> for nix::Result<T> {
    fn step(self, step: &str) -> Result<T, Failure<'_>> {
        self.map_err(|cause| Failure { step, cause })
    }
}

impl<T> Step<T> for rustix::io::Result<T> {
    fn step(self, step: &str) -> Result<T, Failure<'_>> {
        self.map_err(|cause| Errno::from_raw(cause.raw_os_error()))
            .step(step)
    }
}

/// A program with its arguments and environment, laid out for `execve`.
pub struct Executable {
    program: CString,
    /// What a failure to run it is reported as.
    label: String,
    arguments: StringArray,
    environment: StringArray,
}

impl Executable {
    /// The first of `arguments` is the program. It is looked up on the `PATH` of `environment`.
    pub fn new(arguments: Vec<Vec<u8>>, environment: &Variables) -> Result<Self> {
        let arguments = StringArray::new(arguments)?;
        let environment = StringArray::new(
            environment
                .iter()
                .map(|(name, value)| [&name[..], value].join(&b'=')),
        )?;
        let program = arguments.strings.first().cloned().unwrap_or_default();
        Ok(Self {
            label: format!("sandbox: {}", CStr::to_string_lossy(&program)),
            program,
            arguments,
            environment,
        })
    }

    pub(super) fn program(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.program.as_bytes()))
    }

    /// Becomes the program, or ends with the status that a shell would give.
    pub(super) fn exec(&self) -> ! {
        // SAFETY: both arrays end with a null pointer, and this process has no other thread to read `environ`.
        unsafe {
            environ = self.environment.pointers.as_ptr();
            libc::execvp(self.program.as_ptr(), self.arguments.pointers.as_ptr());
        }
        let cause = Errno::last();
        Failure {
            step: &self.label,
            cause,
        }
        .exit(
            libc::STDERR_FILENO,
            if cause == Errno::ENOENT { 127 } else { 126 },
        )
    }
}

struct StringArray {
    strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl StringArray {
    fn new(items: impl IntoIterator<Item = Vec<u8>>) -> Result<Self> {
        let strings: Vec<CString> = (items
            .into_iter()
            .map(CString::new)
            .collect::<Result<_, _>>())
        .map_err(|_| Error::InvalidRequest("an argument holds a NUL byte".into()))?;
        let pointers = strings
            .iter()
            .map(|string| string.as_ptr())
            .chain([ptr::null()])
            .collect();
        Ok(Self { strings, pointers })
    }
}
