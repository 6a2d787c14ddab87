//! The numbers of errors.
//!
//! The guest's C code has WASI's compiled in. Python code sees Linux's, since scripts print them and
//! compare them. A number is translated at the one place where CPython makes an `OSError` of it,
//! once the guest has taught its own tables the new numbers.

use vbash_kernel::{Errno, Result};

use super::memory::Slot;
use super::requests::{Reply, Words};
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::before("PyErr_SetFromErrnoWithFilenameObjects", translate),
    SystemCall::new("strerror", describe),
    // It would take Linux's `EFBIG` for `EINTR`, and try again for ever. Real files retry anyway.
    SystemCall::new("_PyIO_trap_eintr", |_, _, _| Ok(0)),
];

/// Linux's number and message for each of WASI's errors, from 0 up.
const LINUX: [(u8, &str); 76] = [
    (0, "Success"),
    (7, "Argument list too long"),
    (13, "Permission denied"),
    (98, "Address already in use"),
    (99, "Cannot assign requested address"),
    (97, "Address family not supported by protocol"),
    (11, "Resource temporarily unavailable"),
    (114, "Operation already in progress"),
    (9, "Bad file descriptor"),
    (74, "Bad message"),
    (16, "Device or resource busy"),
    (125, "Operation canceled"),
    (10, "No child processes"),
    (103, "Software caused connection abort"),
    (111, "Connection refused"),
    (104, "Connection reset by peer"),
    (35, "Resource deadlock avoided"),
    (89, "Destination address required"),
    (33, "Numerical argument out of domain"),
    (122, "Disk quota exceeded"),
    (17, "File exists"),
    (14, "Bad address"),
    (27, "File too large"),
    (113, "No route to host"),
    (43, "Identifier removed"),
    (84, "Invalid or incomplete multibyte or wide character"),
    (115, "Operation now in progress"),
    (4, "Interrupted system call"),
    (22, "Invalid argument"),
    (5, "Input/output error"),
    (106, "Transport endpoint is already connected"),
    (21, "Is a directory"),
    (40, "Too many levels of symbolic links"),
    (24, "Too many open files"),
    (31, "Too many links"),
    (90, "Message too long"),
    (72, "Multihop attempted"),
    (36, "File name too long"),
    (100, "Network is down"),
    (102, "Network dropped connection on reset"),
    (101, "Network is unreachable"),
    (23, "Too many open files in system"),
    (105, "No buffer space available"),
    (19, "No such device"),
    (2, "No such file or directory"),
    (8, "Exec format error"),
    (37, "No locks available"),
    (67, "Link has been severed"),
    (12, "Cannot allocate memory"),
    (42, "No message of desired type"),
    (92, "Protocol not available"),
    (28, "No space left on device"),
    (38, "Function not implemented"),
    (107, "Transport endpoint is not connected"),
    (20, "Not a directory"),
    (39, "Directory not empty"),
    (131, "State not recoverable"),
    (88, "Socket operation on non-socket"),
    (95, "Operation not supported"),
    (25, "Inappropriate ioctl for device"),
    (6, "No such device or address"),
    (75, "Value too large for defined data type"),
    (130, "Owner died"),
    (1, "Operation not permitted"),
    (32, "Broken pipe"),
    (71, "Protocol error"),
    (93, "Protocol not supported"),
    (91, "Protocol wrong type for socket"),
    (34, "Numerical result out of range"),
    (30, "Read-only file system"),
    (29, "Illegal seek"),
    (3, "No such process"),
    (116, "Stale file handle"),
    (110, "Connection timed out"),
    (26, "Text file busy"),
    (18, "Invalid cross-device link"),
];

pub(super) fn wasi_number(errno: Errno) -> u32 {
    match errno {
        Errno::PermissionDenied => 2,
        Errno::WouldBlock => 6,
        Errno::BadDescriptor => 8,
        Errno::Busy => 10,
        Errno::NoChild => 12,
        Errno::Exists => 20,
        Errno::BadAddress => 21,
        Errno::TooLarge => 22,
        Errno::Interrupted => 27,
        Errno::Invalid => 28,
        Errno::Io => 29,
        Errno::IsDirectory => 31,
        Errno::SymlinkLoop => 32,
        Errno::TooManyFiles => 33,
        Errno::NameTooLong => 37,
        Errno::NotFound => 44,
        Errno::ExecFormat => 45,
        Errno::NoSpace => 51,
        Errno::NotDirectory => 54,
        Errno::NotEmpty => 55,
        Errno::Unsupported => 58,
        Errno::NotTerminal => 59,
        Errno::NoDevice => 60,
        Errno::NotPermitted => 63,
        Errno::BrokenPipe => 64,
        Errno::OutOfRange => 68,
        Errno::ReadOnly => 69,
        Errno::IllegalSeek => 70,
        Errno::NoProcess => 71,
        Errno::TimedOut => 73,
        Errno::CrossDevice => 75,
    }
}

pub(super) fn linux_number(errno: Errno) -> u8 {
    LINUX[wasi_number(errno) as usize].0
}

fn translate(system: &mut System, memory: &mut Memory, _: Arguments) -> Result<i64> {
    let errno = system.symbols.errno;
    if system.shows_linux_errors
        && let Some(&(number, _)) = LINUX.get(memory.u32(errno)? as usize)
    {
        memory.set_u32(errno, number.into())?;
    }
    Ok(0)
}

fn describe(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let number = arguments.int(0);
    let row = if system.shows_linux_errors {
        LINUX.iter().find(|row| i32::from(row.0) == number)
    } else {
        LINUX.get(number as usize)
    };
    match row {
        Some((_, message)) => memory.keep(Slot::Message, message.as_bytes()),
        None => memory.keep(Slot::Message, format!("Unknown error {number}").as_bytes()),
    }
}

/// Starts to translate. The reply has Linux's number for each of WASI's.
pub(super) fn show_linux_errors(system: &mut System, _: &mut Words) -> Result<Reply> {
    system.shows_linux_errors = true;
    Ok(vec![LINUX.iter().map(|&(number, _)| number).collect()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_message() {
        for errno in [Errno::NotFound, Errno::CrossDevice, Errno::PermissionDenied] {
            let (_, message) = LINUX[wasi_number(errno) as usize];
            assert_eq!(message, errno.to_string());
        }
    }
}
