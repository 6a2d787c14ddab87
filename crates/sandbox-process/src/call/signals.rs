//! Makes signals and the terminal behave as if the command were the calling process.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, OnceLock};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{
    SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, killpg, sigaction,
};
use nix::sys::socket::{MsgFlags, send};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};
use sandbox_core::{Error, Result};

use crate::Context;
use crate::process::{Child, is_ready, poll};

const FORWARDED: [Signal; 6] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
];

/// How much later than the command this process may get the terminal's signal.
const INTERRUPT_DELAY_MS: u8 = 200;

/// The handler's end and the monitor's. They are never closed, so a late handler cannot write to a reused descriptor.
static QUEUE: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();

/// The handlers that forwarding has replaced, while it is on.
static REPLACED: Mutex<Option<Vec<(Signal, SigAction)>>> = Mutex::new(None);

extern "C" fn enqueue(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let interrupted_errno = Errno::last_raw();
    // SAFETY: with `SA_SIGINFO`, the kernel passes a valid `siginfo_t`.
    let from_terminal = unsafe { (*info).si_code } == libc::SI_KERNEL;
    if let Some((queue, _)) = QUEUE.get() {
        let _ = send(
            queue.as_raw_fd(),
            &[signal as u8, from_terminal.into()],
            MsgFlags::MSG_DONTWAIT,
        );
    }
    Errno::set_raw(interrupted_errno);
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: an all-zero `sigaction` is valid, and without a new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as c_int, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

pub(super) struct Arrival {
    signal: Signal,
    is_from_terminal: bool,
}

/// Catches the process's signals until it is dropped.
pub(super) struct Forwarding {
    queue: &'static UnixStream,
    shares_terminal: bool,
}

impl Forwarding {
    pub(super) fn start(shares_terminal: bool) -> Result<Self> {
        let busy = || Error::Unsupported("only one call at a time can forward signals".into());
        let mut replaced = REPLACED
            .lock()
            .ok()
            .filter(|replaced| replaced.is_none())
            .ok_or_else(busy)?;
        let pair = UnixStream::pair().context("forwarding signals")?;
        pair.1.set_nonblocking(true).context("forwarding signals")?;
        let mut queue = &QUEUE.get_or_init(|| pair).1;
        // What arrived as the last call was ending is not meant for this one.
        let _ = queue.read_to_end(&mut Vec::new());
        let action = SigAction::new(
            SigHandler::SigAction(enqueue),
            SaFlags::SA_RESTART,
            SigSet::empty(),
        );
        // SAFETY: the handler makes one system call, and keeps `errno` as it was.
        let replace = |signal| Some((signal, unsafe { sigaction(signal, &action) }.ok()?));
        // Under `nohup`, a hang-up must not even end the wait for background jobs.
        let is_wanted = |&signal: &Signal| signal != Signal::SIGHUP || !is_ignored(signal);
        let wanted = FORWARDED.into_iter().filter(is_wanted);
        *replaced = Some(wanted.filter_map(replace).collect());
        Ok(Self {
            queue,
            shares_terminal,
        })
    }

    pub(super) fn arrivals(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }

    /// Waits briefly for a Ctrl-C that the command got first. If it came after the handlers were put back, it
    /// would kill this process before the session is saved.
    pub(super) fn await_interrupt(&self) -> bool {
        if !self.shares_terminal {
            return false;
        }
        let mut events = [PollFd::new(self.arrivals(), PollFlags::POLLIN)];
        let polled = poll(&mut events, PollTimeout::from(INTERRUPT_DELAY_MS));
        polled.is_ok() && is_ready(&events[0])
    }

    /// The signals that have arrived since the last look.
    pub(super) fn take_arrived(&self) -> Vec<Arrival> {
        let mut queue = self.queue;
        let mut record = [0; 2];
        let mut arrived = Vec::new();
        while queue.read_exact(&mut record).is_ok() {
            if let Ok(signal) = Signal::try_from(c_int::from(record[0])) {
                let is_from_terminal = record[1] != 0;
                arrived.push(Arrival {
                    signal,
                    is_from_terminal,
                });
            }
        }
        arrived
    }

    /// Delivers signals, and tells whether one of them asks the command to end.
    pub(super) fn pass_on(&self, arrived: &[Arrival], child: &Child) -> bool {
        let mut asks_to_end = false;
        for arrival in arrived {
            let signal = arrival.signal;
            let is_shared = self.shares_terminal && arrival.is_from_terminal;
            asks_to_end |= !matches!(signal, Signal::SIGUSR1 | Signal::SIGUSR2);
            match signal {
                // The terminal has sent it to the command too.
                Signal::SIGINT | Signal::SIGQUIT if is_shared => {}
                // A shell ignores these until its foreground job has died of them.
                Signal::SIGINT | Signal::SIGQUIT => child.signal_all(child.jobs(), signal),
                _ => drop(child.signal(signal as c_int)),
            }
        }
        asks_to_end
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        let Ok(mut replaced) = REPLACED.lock() else {
            return;
        };
        for (signal, action) in replaced.take().unwrap_or_default() {
            // SAFETY: this is the handler that the process had before.
            let _ = unsafe { sigaction(signal, &action) };
        }
    }
}

/// The caller's terminal. An interactive shell in a PID namespace cannot hand it back, so dropping this does.
pub(super) struct Foreground {
    terminal: File,
    was_ours: bool,
}

impl Foreground {
    /// Nothing, if the caller has no terminal.
    pub(super) fn note() -> Option<Self> {
        let terminal = File::open("/dev/tty").ok()?;
        Some(Self {
            was_ours: tcgetpgrp(&terminal) == Ok(getpgrp()),
            terminal,
        })
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        let is_gone = |group: Pid| killpg(group, None) == Err(Errno::ESRCH);
        if self.was_ours
            && tcgetpgrp(&self.terminal).is_ok_and(is_gone)
            && let Ok(mask) = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)
        {
            let _ = tcsetpgrp(&self.terminal, getpgrp());
            let _ = mask.thread_set_mask();
        }
    }
}
