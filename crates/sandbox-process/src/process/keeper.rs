//! The keeper: a process between the caller and the command, which ends the whole sandbox when its channel closes.
//!
//! It is PID 1 where it has a PID namespace, and a subreaper elsewhere. Unlike a parent-death signal, the channel
//! does not care which of the caller's threads started the sandbox.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::{mem, ptr};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sched::CloneFlags;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{MsgFlags, send};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, getpgid, getpgrp, getpid, setpgid, setsid};

use super::command_line::CommandLine;
use super::exec::{Failure, Step};
use super::{Namespaces, is_ready, poll};

/// The descriptors that a new process starts with, by number. It has no others.
pub type Descriptors = BTreeMap<RawFd, OwnedFd>;

/// Above every number in [`Descriptors`].
const SPARE_DESCRIPTORS: RawFd = 256;

/// Where a keeper starts, and how it behaves.
pub(super) struct Setting<'a> {
    pub(super) joined: Option<&'a Namespaces>,
    /// The namespaces to create, within those.
    pub(super) created: CloneFlags,
    pub(super) own_session: bool,
    /// Whether it is a machine's PID 1, which stays when no process is left.
    pub(super) is_init: bool,
}

impl Setting<'_> {
    fn is_in_machine(&self) -> bool {
        self.is_init || self.joined.is_some_and(Namespaces::is_machine)
    }
}

/// The caller's end of a keeper. Dropping it ends the sandbox, and waits for that.
pub(super) struct Keeper {
    pid: Option<Pid>,
    pub(super) channel: Arc<UnixStream>,
}

impl Keeper {
    /// Starts a keeper, whose first child runs `start`. Failures are written to the descriptor numbered 2.
    ///
    /// # Safety
    ///
    /// `start` must not allocate, lock or panic.
    pub(super) unsafe fn spawn<'a>(
        setting: &Setting<'_>,
        descriptors: &Descriptors,
        start: impl FnOnce() -> Failure<'a>,
    ) -> io::Result<Self> {
        let (channel, keepers_end) = UnixStream::pair()?;
        let mut moves: Vec<(RawFd, RawFd)> = descriptors
            .iter()
            .map(|(to, from)| (from.as_raw_fd(), *to))
            .collect();
        let errors = descriptors
            .get(&libc::STDERR_FILENO)
            .map_or(-1, AsRawFd::as_raw_fd);
        let command_line = setting
            .is_in_machine()
            .then(CommandLine::locate)
            .transpose()?;
        let created = setting.created.bits();
        let blocked = BlockedSignals::all()?;
        // With no exit signal, the keeper is invisible to whatever the caller does about its own children.
        if let Some(pid) = fork(if setting.joined.is_some() { 0 } else { created })? {
            drop(blocked);
            return Ok(Self {
                pid: Some(pid),
                channel: Arc::new(channel),
            });
        }
        reset_signal_handlers();
        // Killing the caller by name must not take its keeper along.
        let _ = prctl::set_name(c"keeper");
        if let Some(command_line) = &command_line {
            // SAFETY: this is a copy, and `start` has its own arguments.
            unsafe { command_line.erase() };
        }
        if let Some(joined) = setting.joined {
            let keeper = joined.join().and_then(|()| fork(created | libc::SIGCHLD));
            match keeper.step("joining the sandbox's namespaces") {
                Ok(Some(keeper)) => joined.usher(keeper, &keepers_end),
                Ok(None) => {}
                Err(failure) => failure.exit(errors, 1),
            }
        }
        match fork_first_child(setting) {
            Ok(Some(first_child)) => keep(first_child, &keepers_end, setting),
            Ok(None) => match renumber(&mut moves).step("passing descriptors") {
                Ok(()) => start().exit(libc::STDERR_FILENO, 1),
                Err(failure) => failure.exit(errors, 1),
            },
            Err(failure) => failure.exit(errors, 1),
        }
    }

    /// The process that the caller started: the keeper, or its usher.
    pub(super) fn started(&self) -> Option<Pid> {
        self.pid
    }

    /// Waits for the keeper's first child. There is no status if the sandbox was ended before it.
    pub(super) fn first_status(&self) -> Option<ExitStatus> {
        let mut status = [0; 4];
        (&*self.channel)
            .read_exact(&mut status)
            .ok()
            .map(|()| ExitStatus::from_raw(i32::from_ne_bytes(status)))
    }

    /// Ends the sandbox, and gives the status of the last process that ended by itself.
    pub(super) fn end(&mut self) -> Option<u8> {
        let _ = self.channel.shutdown(Shutdown::Write);
        let (_, status) = wait(self.pid.take()?.as_raw(), 0).ok()??;
        Some(shell_status(status))
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.end();
    }
}

/// A status as a shell reports it.
pub(super) fn shell_status(status: ExitStatus) -> u8 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1) as u8
}

/// Keeps the caller's signal handlers from running in a copy of it.
pub(super) struct BlockedSignals(SigSet);

impl BlockedSignals {
    pub(super) fn all() -> nix::Result<Self> {
        SigSet::all()
            .thread_swap_mask(SigmaskHow::SIG_SETMASK)
            .map(Self)
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        let _ = self.0.thread_set_mask();
    }
}

/// Gives the child's id in the parent, and nothing in the child.
fn fork(flags: i32) -> nix::Result<Option<Pid>> {
    // SAFETY: without a new stack this is `fork`, minus the C library's handlers, which take locks.
    let pid = Errno::result(unsafe {
        libc::syscall(libc::SYS_clone, libc::c_long::from(flags), 0, 0, 0, 0)
    })?;
    Ok((pid != 0).then(|| Pid::from_raw(pid as i32)))
}

fn fork_first_child(setting: &Setting<'_>) -> Result<Option<Pid>, Failure<'static>> {
    if setting.own_session {
        setsid().step("starting a session")?;
    }
    prctl::set_child_subreaper(true).step("adopting orphans")?;
    let child = fork(libc::SIGCHLD).step("starting a process")?;
    // So that `kill -9 0` spares the keeper.
    if child.is_none() && setting.own_session && setting.is_in_machine() {
        setpgid(Pid::from_raw(0), Pid::from_raw(0)).step("starting a process group")?;
    }
    Ok(child)
}

/// Signals that the caller ignores stay ignored, as under `nohup`, except for two that programs rely on.
fn reset_signal_handlers() {
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: an all-zero `sigaction` is valid, and the default disposition runs no code.
        unsafe {
            let mut current: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut current);
            let stays_ignored = current.sa_sigaction == libc::SIG_IGN
                && ![libc::SIGPIPE, libc::SIGCHLD].contains(&signal);
            if current.sa_sigaction != libc::SIG_DFL && !stays_ignored {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
    }
}

/// Applies `moves`, which are sorted by their new number, and closes every other descriptor.
fn renumber(moves: &mut [(RawFd, RawFd)]) -> nix::Result<()> {
    for (from, _) in moves.iter_mut() {
        // SAFETY: duplicating a descriptor touches no memory.
        *from = Errno::result(unsafe { libc::fcntl(*from, libc::F_DUPFD, SPARE_DESCRIPTORS) })?;
    }
    for &(from, to) in moves.iter() {
        // SAFETY: this process never returns to the code that owns the descriptor being replaced.
        Errno::result(unsafe { libc::dup2(from, to) })?;
    }
    close_all_but(moves.iter().map(|&(_, to)| to))
}

pub(super) fn close_all_but(kept_in_order: impl Iterator<Item = RawFd>) -> nix::Result<()> {
    let mut first = 0;
    for kept in kept_in_order.chain([RawFd::MAX]) {
        if first < kept {
            // SAFETY: this process never returns to the code that owns these descriptors.
            Errno::result(unsafe { libc::syscall(libc::SYS_close_range, first, kept - 1, 0) })?;
        }
        first = kept.saturating_add(1);
    }
    Ok(())
}

fn keep(first_child: Pid, channel: &UnixStream, setting: &Setting<'_>) -> ! {
    let mut last_status = 128 + libc::SIGKILL as u8;
    let reaped = reap_until_told(first_child, channel, setting.is_init, &mut last_status);
    if reaped != Err(Errno::ECHILD) && getpid().as_raw() != 1 {
        kill_descendants(setting.own_session);
    }
    // SAFETY: `_exit` runs none of the caller's exit handlers.
    unsafe { libc::_exit(last_status.into()) }
}

/// Returns when the channel closes, or, unless it `stays`, with `ECHILD` when no process is left.
fn reap_until_told(
    first_child: Pid,
    channel: &UnixStream,
    stays: bool,
    last_status: &mut u8,
) -> nix::Result<()> {
    close_all_but([channel.as_raw_fd()].into_iter())?;
    let deaths = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_NONBLOCK)?;
    let mut awaited = Some(first_child);
    let reap = || match wait(-1, libc::WNOHANG) {
        Err(Errno::ECHILD) if stays => Ok(None),
        reaped => reaped,
    };
    loop {
        while let Some((pid, status)) = reap()? {
            *last_status = shell_status(status);
            if awaited.take_if(|awaited| *awaited == pid).is_some() {
                send(
                    channel.as_raw_fd(),
                    &status.into_raw().to_ne_bytes(),
                    MsgFlags::MSG_NOSIGNAL,
                )?;
            }
        }
        let mut events =
            [channel.as_fd(), deaths.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        poll(&mut events, PollTimeout::NONE)?;
        if is_ready(&events[0]) {
            return Ok(());
        }
        deaths.read_signal()?;
    }
}

/// Kills children until none is left. Their own children become the keeper's, and an id cannot be reused before
/// the keeper has reaped it.
fn kill_descendants(own_session: bool) {
    let mut buffer = [0; 16 * 1024];
    while let Ok(list) = open(
        c"/proc/thread-self/children",
        OFlag::O_RDONLY,
        Mode::empty(),
    ) {
        let length = nix::unistd::read(&list, &mut buffer).unwrap_or(0);
        // Each id ends with a space, unless the buffer cut it short.
        let whole_ids = buffer[..length]
            .split_inclusive(|&byte| byte == b' ')
            .filter_map(|id| id.strip_suffix(b" "));
        for pid in whole_ids.filter_map(|id| str::from_utf8(id).ok()?.parse().ok()) {
            let child = Pid::from_raw(pid);
            // A whole group dies at once, however fast it forks. In our session, it is all ours.
            if own_session
                && let Ok(group) = getpgid(Some(child))
                && group != getpgrp()
            {
                let _ = killpg(group, Signal::SIGKILL);
            }
            let _ = kill(child, Signal::SIGKILL);
        }
        if wait(-1, if length == 0 { libc::WNOHANG } else { 0 }).is_err() {
            return;
        }
        while let Ok(Some(_)) = wait(-1, libc::WNOHANG) {}
    }
}

pub(super) fn wait(pid: i32, flags: i32) -> nix::Result<Option<(Pid, ExitStatus)>> {
    let mut status = 0;
    loop {
        // SAFETY: `status` is valid for the call.
        match Errno::result(unsafe { libc::waitpid(pid, &mut status, flags | libc::__WALL) }) {
            Err(Errno::EINTR) => {}
            outcome => {
                return outcome.map(|pid| {
                    (pid != 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status)))
                });
            }
        }
    }
}
