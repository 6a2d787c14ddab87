//! A call that another shell runs as one of its commands.

use std::os::fd::OwnedFd;
use std::sync::mpsc::Receiver;

use sandbox_core::Denial;

use crate::process::Child;

/// What ties a call to the shell that made it. That shell keeps the time, and the books of the
/// overlays, which it must have mounted.
pub struct Tether {
    /// What to list its job by, if it leaves one.
    pub summary: String,
    /// It takes the place of the call's standard input.
    pub input: Option<OwnedFd>,
    /// The numbers of the signals that the command is to get.
    pub signals: Receiver<u8>,
    /// Takes what it is refused while it runs. It must not wait for the shell.
    pub report: Box<dyn Fn(Vec<Denial>) + Send>,
}

impl Tether {
    /// Tells whether any of them asks the command to end.
    pub(super) fn pass_signals_on(&self, child: &Child) -> bool {
        let mut asks_to_end = false;
        for signal in self.signals.try_iter().map(i32::from) {
            // This fails once the command has ended.
            let _ = child.signal(signal);
            let ending = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
            asks_to_end |= ending.contains(&signal);
        }
        asks_to_end
    }
}
