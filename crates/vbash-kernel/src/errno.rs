//! The reasons for which a system call fails.

use std::{fmt, io};

/// Defines [`Errno`] from rows of a name, the matching [`io::ErrorKind`] and the message.
macro_rules! errnos {
    ($($name:ident $kind:ident $text:literal,)*) => {
        /// Why a system call failed, with glibc's wording.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Errno {
            $(#[doc = $text] $name,)*
        }

        impl Errno {
            const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn kind(self) -> io::ErrorKind {
                match self { $(Self::$name => io::ErrorKind::$kind,)* }
            }
        }

        impl fmt::Display for Errno {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$name => $text,)* })
            }
        }
    };
}

// A host error becomes the first row of its kind.
errnos! {
    Io Other "Input/output error",
    NotFound NotFound "No such file or directory",
    PermissionDenied PermissionDenied "Permission denied",
    NotPermitted PermissionDenied "Operation not permitted",
    Exists AlreadyExists "File exists",
    NotDirectory NotADirectory "Not a directory",
    IsDirectory IsADirectory "Is a directory",
    NotEmpty DirectoryNotEmpty "Directory not empty",
    ReadOnly ReadOnlyFilesystem "Read-only file system",
    CrossDevice CrossesDevices "Invalid cross-device link",
    Busy ResourceBusy "Device or resource busy",
    Invalid InvalidInput "Invalid argument",
    NameTooLong InvalidFilename "File name too long",
    NoSpace StorageFull "No space left on device",
    TooLarge FileTooLarge "File too large",
    IllegalSeek NotSeekable "Illegal seek",
    BrokenPipe BrokenPipe "Broken pipe",
    TimedOut TimedOut "Connection timed out",
    Interrupted Interrupted "Interrupted system call",
    Unsupported Unsupported "Operation not supported",
    SymlinkLoop Other "Too many levels of symbolic links",
    BadDescriptor Other "Bad file descriptor",
    TooManyFiles Other "Too many open files",
    NoDevice Other "No such device or address",
    NoProcess Other "No such process",
    ExecFormat Other "Exec format error",
    WouldBlock Other "Resource temporarily unavailable",
    NoChild Other "No child processes",
    OutOfRange Other "Numerical result out of range",
    NotTerminal Other "Inappropriate ioctl for device",
    BadAddress Other "Bad address",
}

impl Errno {
    /// Translates a host error, dropping its text, which could hold a host path.
    pub(crate) fn from_host(error: io::Error) -> Self {
        let matching = Self::ALL.iter().find(|errno| errno.kind() == error.kind());
        matching.copied().unwrap_or(Self::Io)
    }
}
