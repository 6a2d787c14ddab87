//! Writing to the host process's standard output and error.

use std::io;

use crate::io::host_output::Target;

/// Writes as much as the stream takes now, and tells how much that was. With `may_wait`, it waits a
/// moment for a stream that is not ready.
#[cfg(unix)]
pub(in crate::io) fn write(target: Target, bytes: &[u8], may_wait: bool) -> io::Result<usize> {
    use std::time::Duration;

    use rustix::event::PollFlags;
    use rustix::fs::{FileType, fstat};

    /// What a pipe that polls as writable is sure to take.
    const SURE_TO_FIT: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

    let fd = match target {
        Target::Stdout => rustix::stdio::stdout(),
        Target::Stderr => rustix::stdio::stderr(),
    };
    // A regular file takes any amount without blocking. For a short write it does not matter, so we
    // do not ask.
    let takes_everything = bytes.len() > SURE_TO_FIT
        && FileType::from_raw_mode(fstat(fd)?.st_mode) == FileType::RegularFile;
    let timeout = if may_wait {
        Duration::from_millis(1)
    } else {
        Duration::ZERO
    };
    let mut written = 0;
    while written < bytes.len() && super::poll_one(fd, PollFlags::OUT, timeout) {
        let end = if takes_everything {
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

/// Writes all of `bytes`, blocking if it must.
#[cfg(not(unix))]
pub(in crate::io) fn write(target: Target, bytes: &[u8], _may_wait: bool) -> io::Result<usize> {
    let stream: &mut dyn io::Write = match target {
        Target::Stdout => &mut io::stdout(),
        Target::Stderr => &mut io::stderr(),
    };
    stream.write_all(bytes)?;
    stream.flush()?;
    Ok(bytes.len())
}
