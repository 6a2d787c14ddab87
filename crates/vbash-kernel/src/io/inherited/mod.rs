//! The host process's own standard streams.
//!
//! On Unix they are polled before every read and write, so that a peer that stalls cannot delay a
//! timeout. Elsewhere input goes through a worker thread, like any host reader, and output blocks.

#[cfg(unix)]
mod input;
mod output;

#[cfg(unix)]
pub(super) use self::input::InheritedInput;
pub(super) use self::output::write;

/// Whether `fd` is ready, or broken, within `timeout`.
#[cfg(unix)]
pub(super) fn poll_one(
    fd: rustix::fd::BorrowedFd<'_>,
    events: rustix::event::PollFlags,
    timeout: std::time::Duration,
) -> bool {
    use rustix::event::{PollFd, Timespec, poll};

    let mut polled = [PollFd::new(&fd, events)];
    let timeout = Timespec::try_from(timeout).ok();
    poll(&mut polled, timeout.as_ref()).is_ok_and(|ready| ready > 0)
}
