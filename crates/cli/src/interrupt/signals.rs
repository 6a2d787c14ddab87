//! Catching the signals, on Unix. A single call starts no thread for them, which
//! would slow every short command.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use sandbox::{CancelHandle, Error, Result};

/// How long a server lets a real shell act on a signal, and save its state.
const GRACE: Duration = Duration::from_secs(2);
const BRACKETED_PASTE_OFF: &[u8] = b"\x1b[?2004l";

/// What the handler cancels, and the thread that runs the calls.
static TARGET: OnceLock<(CancelHandle, Thread)> = OnceLock::new();
/// The first SIGTERM or SIGHUP, or 0.
static ENDING: AtomicI32 = AtomicI32::new(0);
/// What replaces standard input at such a signal, to end a read of it.
static EMPTY_INPUT: OnceLock<File> = OnceLock::new();

/// It neither locks nor allocates: it sets atomics, and wakes a futex or a semaphore.
extern "C" fn on_signal(signal: c_int) {
    let interrupted_errno = Errno::last_raw();
    if signal != libc::SIGINT {
        note_ending(signal);
        if let Some(empty) = EMPTY_INPUT.get() {
            // SAFETY: standard input stays open, so nothing that borrows it is harmed.
            unsafe { libc::dup2(empty.as_raw_fd(), libc::STDIN_FILENO) };
        }
    }
    if let Some((cancel, runner)) = TARGET.get() {
        cancel.cancel_without_callbacks();
        runner.unpark();
    }
    Errno::set_raw(interrupted_errno);
}

fn note_ending(signal: c_int) {
    let _ = ENDING.compare_exchange(0, signal, Ordering::SeqCst, Ordering::SeqCst);
}

/// The status of a process that the signal has killed, if one has asked for more
/// than the end of a call.
pub fn ending_status() -> Option<u8> {
    match ENDING.load(Ordering::SeqCst) {
        0 => None,
        signal => Some(128 + signal as u8),
    }
}

pub(super) fn was_cancelled() -> bool {
    TARGET
        .get()
        .is_some_and(|(cancel, _)| cancel.is_cancelled())
}

/// The caught signals. A process has one of these.
pub struct Interrupts {
    /// Each signal cancels it.
    pub cancel: CancelHandle,
    caught: SigSet,
}

impl Interrupts {
    /// Catches the signals for the calls that this thread runs.
    ///
    /// One that is ignored, as under `nohup`, stays so, and a real command inherits
    /// that. A script's background job ignores SIGINT without anybody's asking, so
    /// the virtual backend takes that one anyway.
    pub fn catch(is_virtual: bool) -> Result<Self> {
        let (cancel, _) = TARGET.get_or_init(|| (CancelHandle::new(), thread::current()));
        let mut caught = SigSet::empty();
        for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
            let is_ignored = current_handler(signal) == libc::SIG_IGN;
            if !is_ignored || (is_virtual && signal == Signal::SIGINT) {
                caught.add(signal);
            }
        }
        let cancel = cancel.clone();
        let interrupts = Self { cancel, caught };
        interrupts.install(SigHandler::Handler(on_signal), SaFlags::SA_RESTART);
        Ok(interrupts)
    }

    /// Runs `action`, in which a signal makes a blocked system call fail.
    pub(super) fn breaking_waits<T>(&self, action: impl FnOnce() -> T) -> T {
        self.install(SigHandler::Handler(on_signal), SaFlags::empty());
        let result = action();
        self.install(SigHandler::Handler(on_signal), SaFlags::SA_RESTART);
        result
    }

    /// Lets the signals kill again, once nothing is left to save.
    pub fn release(self) {
        self.install(SigHandler::SigDfl, SaFlags::empty());
    }

    fn install(&self, handler: SigHandler, flags: SaFlags) {
        let action = SigAction::new(handler, flags, SigSet::empty());
        for signal in &self.caught {
            // SAFETY: `on_signal` is safe in a handler. The call fails only for a
            // signal that cannot be caught.
            let _ = unsafe { sigaction(signal, &action) };
        }
    }

    /// Makes SIGTERM and SIGHUP end standard input too, since the line editor
    /// reads on after a signal. Keep the result while lines are edited.
    pub fn end_input_too(&self) -> Result<impl Sized + use<>> {
        let terminal = io::stdin().as_fd().try_clone_to_owned().map_err(failure)?;
        let modes = tcgetattr(&terminal).map_err(failure)?;
        let empty = File::open("/dev/null").map_err(failure)?;
        EMPTY_INPUT.get_or_init(|| empty);
        Ok(TerminalModes { terminal, modes })
    }

    /// For a server, whose calls run on other threads: from now on, each of the
    /// signals ends the process. Call it before those threads start.
    pub fn watch_on_a_thread(&self) -> Result<()> {
        let caught = self.caught;
        let cancel = self.cancel.clone();
        // Blocked everywhere, they wait for the thread even while a backend has its handlers in place.
        caught.thread_block().map_err(failure)?;
        let watch = move || {
            if let Ok(signal) = caught.wait() {
                note_ending(signal as c_int);
                offer_to_command(signal);
                cancel.cancel();
            }
        };
        thread::Builder::new().spawn(watch).map_err(failure)?;
        Ok(())
    }
}

/// If a Linux backend is running a command, gives it `signal` and time to end.
fn offer_to_command(signal: Signal) {
    let is_forwarded = || current_handler(signal) != on_signal as *const () as libc::sighandler_t;
    if !is_forwarded() {
        return;
    }
    let _ = SigSet::from(signal).thread_unblock();
    let _ = raise(signal);
    let deadline = Instant::now() + GRACE;
    while is_forwarded() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(2));
    }
}

fn current_handler(signal: Signal) -> libc::sighandler_t {
    // SAFETY: an all-zero `sigaction` is valid, and without a new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as c_int, std::ptr::null(), &mut current);
        current.sa_sigaction
    }
}

/// Resets the terminal after a signal, when the line editor can no longer reach it.
struct TerminalModes {
    terminal: OwnedFd,
    modes: Termios,
}

impl Drop for TerminalModes {
    fn drop(&mut self) {
        if ending_status().is_some() {
            // After a hang-up there is no terminal to reset.
            let _ = tcsetattr(&self.terminal, SetArg::TCSANOW, &self.modes);
            let _ = io::stdout().write_all(BRACKETED_PASTE_OFF);
        }
    }
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::Setup(format!("cannot catch signals: {error}"))
}
