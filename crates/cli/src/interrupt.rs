//! The signals that ask this process to end: SIGINT, SIGTERM and SIGHUP.
//!
//! They are caught, so that the call is cancelled, the session is saved and the
//! handle is dropped. While a Linux backend runs a command, it takes them over
//! and passes them on to that command.

#[cfg(not(unix))]
mod console;
#[cfg(unix)]
mod signals;

use sandbox::{Builder, Exit, Handle, Result};

#[cfg(not(unix))]
use self::console as platform;
#[cfg(unix)]
use self::signals as platform;
pub use platform::{Interrupts, ending_status};

/// The status to exit with if a signal has come, and so may have caused the failure.
pub fn status_after_failure() -> Option<u8> {
    let interrupted = platform::was_cancelled().then_some(Exit::Cancelled.status());
    ending_status().or(interrupted)
}

impl Interrupts {
    /// Opens a sandbox. A signal ends the wait for its session's lock.
    pub fn open(&self, builder: Builder) -> Result<Handle> {
        self.breaking_waits(|| builder.open())
    }

    /// The status to exit with after a call.
    pub fn status_after(&self, exit: Exit) -> u8 {
        ending_status().unwrap_or(exit.status())
    }
}
