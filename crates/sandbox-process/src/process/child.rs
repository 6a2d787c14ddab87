//! A sandboxed command, from its set-up to its status.
//!
//! During set-up, standard error is a socket to the caller, so a failure arrives as text and is never mistaken for
//! the command's own. Once confined, the process sends a NUL byte, which also tells the caller its id, and waits for
//! a newline. Then it takes its real standard error and becomes the command.
#![allow(unsafe_code)]

use std::io::IoSliceMut;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sched::CloneFlags;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::socket::{self, ControlMessageOwned, MsgFlags, UnixCredentials, sockopt};
use nix::unistd::{Pid, getsid};
use sandbox_core::{Error, Result};

use super::exec::{Confine, Executable, Failure, Step};
use super::keeper::{Descriptors, Keeper, Setting, shell_status};
use super::pause::Sharer;
use super::tree::Family;
use super::{Namespaces, is_ready, open_pidfd, poll, tree};
use crate::Context;
use crate::observe::ExecFilter;

const REAL_STDERR: RawFd = 9;
const KILLED: u8 = 128 + libc::SIGKILL as u8;

/// The confined side of the handshake, as a shell script that goes on to run its arguments.
pub const SHELL_HANDSHAKE: &str =
    r#"printf '\0' >&2 && read -r _ <&2 && exec 2>&9 9>&- && exec "$@""#;

/// How to start a [`Child`].
pub struct Start<'a> {
    /// What to run.
    pub executable: Executable,
    /// Its descriptors.
    pub descriptors: Descriptors,
    /// Whether it stays in the caller's session and process group, where the terminal's keys and resizes reach it.
    pub shares_terminal: bool,
    /// The namespaces to start in.
    pub joined: Option<Namespaces>,
    /// The namespaces to create, and what to do inside them.
    pub confinement: Option<(CloneFlags, &'a dyn Confine)>,
    /// Whether the executable confines itself, and then runs [`SHELL_HANDSHAKE`].
    pub is_launcher: bool,
}

/// A confined process. Dropping it ends everything in its sandbox.
pub struct Child {
    /// First, so that it is taken off the list while its ids are still its own.
    _sharer: Option<Sharer>,
    keeper: Keeper,
    gate: UnixStream,
    pid: Pid,
    handle: OwnedFd,
    /// The process that adopts the sandbox's orphans.
    reaper: Pid,
    session: Pid,
    has_launcher: bool,
    /// The launcher, if it is among the reaper's descendants.
    launcher: Option<Pid>,
    status: Option<u8>,
}

/// A sandbox that is setting itself up. Dropping it ends that.
pub struct Starting {
    keeper: Keeper,
    gate: UnixStream,
    /// Whether the process that the caller started is PID 1.
    is_init_itself: bool,
    is_in_machine: bool,
    shares_terminal: bool,
    is_launcher: bool,
}

impl Starting {
    /// Starts its first processes, and leaves the caller free for other work.
    pub fn begin(start: Start<'_>) -> Result<Self> {
        Self::begin_with(start, false)
    }

    fn begin_with(start: Start<'_>, is_init: bool) -> Result<Self> {
        let Start {
            executable,
            mut descriptors,
            shares_terminal,
            joined,
            confinement,
            is_launcher,
        } = start;
        let (gate, far_end) = UnixStream::pair().context("creating a socket")?;
        socket::setsockopt(&gate, sockopt::PassCred, &true).context("creating a socket")?;
        if let Some(stderr) = descriptors.insert(libc::STDERR_FILENO, far_end.into()) {
            descriptors.insert(REAL_STDERR, stderr);
        }
        let launcher = is_launcher.then(|| executable.program());
        let exec_filter = ExecFilter::plan(&descriptors, launcher)?;
        let become_command = || {
            let confined = confinement.map_or(Ok(()), |(_, steps)| steps.confine());
            if let (Ok(()), Some(filter)) = (confined, &exec_filter) {
                filter.install();
            }
            let released = confined.and_then(|()| if is_launcher { Ok(()) } else { shake_hands() });
            match released.and_then(|()| confinement.map_or(Ok(()), |(_, steps)| steps.finish())) {
                Ok(()) => {
                    let _ = SigSet::empty().thread_set_mask();
                    executable.exec()
                }
                Err(failure) => failure,
            }
        };
        let setting = Setting {
            joined: joined.as_ref(),
            created: confinement.map_or(CloneFlags::empty(), |(namespaces, _)| namespaces),
            own_session: !shares_terminal,
            is_init,
        };
        // SAFETY: `Confine` promises what `spawn` asks for, and the other steps are plain system calls.
        let keeper = unsafe { Keeper::spawn(&setting, &descriptors, become_command) }
            .map_err(|error| Error::Setup(format!("starting a process: {error}")))?;
        Ok(Self {
            keeper,
            gate,
            is_init_itself: joined.is_none() && setting.created.contains(CloneFlags::CLONE_NEWPID),
            is_in_machine: joined.as_ref().is_some_and(Namespaces::is_machine),
            shares_terminal,
            is_launcher,
        })
    }

    /// Its PID 1, if that is known already. It is in all of the new namespaces.
    pub fn init(&self) -> Option<Pid> {
        self.keeper.started().filter(|_| self.is_init_itself)
    }

    /// Waits until it is set up. Its command waits for [`Child::release`].
    pub fn finish(self) -> Result<Child> {
        let Self {
            keeper,
            gate,
            is_in_machine,
            shares_terminal,
            is_launcher,
            ..
        } = self;
        let pid = await_handshake(&gate)?;
        let vanished = || Error::Setup("its first process was killed".into());
        let handle = open_pidfd(pid).context("watching the command")?;
        let parent = tree::parent(pid).ok_or_else(vanished)?;
        let session = getsid(Some(pid)).map_err(|_| vanished())?;
        let mut reaper = parent;
        let mut launcher = None;
        // In a machine, a launcher starts no PID 1 of its own, and orphans go to the keeper.
        if is_launcher && is_in_machine {
            let ushered = keeper.started().map(tree::children).unwrap_or_default();
            reaper = ushered.first().copied().ok_or_else(vanished)?;
            launcher = Some(parent);
        }
        Ok(Child {
            _sharer: shares_terminal.then(|| Sharer::new(Family { reaper, launcher })),
            keeper,
            gate,
            pid,
            handle,
            reaper,
            session,
            has_launcher: is_launcher,
            launcher,
            status: None,
        })
    }
}

impl Child {
    /// Sets a sandbox up. Its command waits for [`release`](Self::release).
    pub fn start(start: Start<'_>) -> Result<Self> {
        Starting::begin(start)?.finish()
    }

    /// Sets namespaces up for other sandboxes to join. Their PID 1 stays until this is dropped.
    pub(crate) fn start_machine(start: Start<'_>) -> Result<Self> {
        Starting::begin_with(start, true)?.finish()
    }

    /// Lets the command run.
    pub fn release(&self) {
        // If it is dead already, its status says so.
        let _ = socket::send(self.gate.as_raw_fd(), b"\n", MsgFlags::MSG_NOSIGNAL);
    }

    /// Ends the waiting process without running its command.
    pub(crate) fn dismiss(&mut self) -> Result<()> {
        let _ = self.signal(libc::SIGKILL);
        self.wait_for_command().map(drop)
    }

    /// The command's id, outside the sandbox.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// A pidfd of the command. It becomes readable when the command ends.
    pub fn handle(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }

    /// A way to end the sandbox from another thread.
    pub fn killer(&self) -> Killer {
        Killer(self.keeper.channel.clone())
    }

    /// Signals the command itself. A launcher would die of the signal without passing it on.
    pub fn signal(&self, signal: i32) -> std::io::Result<()> {
        let signal = rustix::process::Signal::from_named_raw(signal).ok_or(Errno::EINVAL)?;
        Ok(rustix::process::pidfd_send_signal(&self.handle, signal)?)
    }

    /// Waits for the command, ends whatever it left behind, and gives its status as a shell would.
    pub fn wait(&mut self) -> Result<u8> {
        let status = self.wait_for_command()?;
        self.keeper.end();
        Ok(status)
    }

    /// The same, but what it left behind runs on.
    pub(crate) fn wait_for_command(&mut self) -> Result<u8> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let mut ended = [PollFd::new(self.handle.as_fd(), PollFlags::POLLIN)];
        while !is_ready(&ended[0]) {
            poll(&mut ended, PollTimeout::NONE).context("waiting for the command")?;
        }
        let status = match self.keeper.first_status() {
            Some(status) if self.has_launcher && status.code().is_none() => {
                self.status_from_reaper()
            }
            status => status.map(shell_status),
        };
        Ok(*self.status.insert(status.unwrap_or(KILLED)))
    }

    /// Ends what is left, and gives the status of the last process that ended by itself.
    pub(crate) fn end(&mut self) -> u8 {
        self.keeper.end().unwrap_or(KILLED)
    }

    /// Ctrl-C kills a launcher, even if the command handles it. The launcher's PID 1 lives on, and ends with the
    /// command's status once it is alone.
    fn status_from_reaper(&mut self) -> Option<u8> {
        self.signal_all(self.processes(), Signal::SIGKILL);
        let _ = poll(&mut [self.emptied()], PollTimeout::from(1000u16));
        self.keeper.end()
    }

    /// Ready once no process is left in the sandbox.
    pub(crate) fn emptied(&self) -> PollFd<'_> {
        PollFd::new(self.keeper.channel.as_fd(), PollFlags::empty())
    }

    pub(crate) fn reaper(&self) -> Pid {
        self.reaper
    }

    pub(crate) fn processes(&self) -> impl Iterator<Item = Pid> + use<> {
        self.family().processes()
    }

    pub(crate) fn family(&self) -> Family {
        Family {
            reaper: self.reaper,
            launcher: self.launcher,
        }
    }

    /// The processes that are not daemons.
    pub(crate) fn jobs(&self) -> impl Iterator<Item = Pid> {
        self.processes()
            .filter(|&pid| getsid(Some(pid)) == Ok(self.session))
    }

    pub(crate) fn signal_all(&self, processes: impl Iterator<Item = Pid>, signal: Signal) {
        for pid in processes.collect::<Vec<_>>() {
            let _ = kill(pid, signal);
        }
    }
}

/// Ends a [`Child`]'s sandbox, without waiting for that.
#[derive(Clone)]
pub struct Killer(Arc<UnixStream>);

impl Killer {
    /// Kills every process in the sandbox.
    pub fn kill(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

fn shake_hands() -> Result<(), Failure<'static>> {
    let mut byte = 0u8;
    // SAFETY: `byte` is valid for both transfers, and no code in this process owns the two descriptors.
    let succeeded = unsafe {
        libc::write(libc::STDERR_FILENO, (&raw const byte).cast(), 1) == 1
            && libc::read(libc::STDERR_FILENO, (&raw mut byte).cast(), 1) == 1
            && libc::dup2(REAL_STDERR, libc::STDERR_FILENO) >= 0
            && libc::close(REAL_STDERR) == 0
    };
    if succeeded {
        Ok(())
    } else {
        Err(Errno::last()).step("waiting for the caller")
    }
}

fn await_handshake(gate: &UnixStream) -> Result<Pid> {
    let mut complaint = Vec::new();
    loop {
        let mut buffer = [0; 1024];
        let (length, sender) = match receive(gate, &mut buffer) {
            Err(Errno::EINTR) => continue,
            outcome => outcome.context("waiting for the sandbox")?,
        };
        match (&buffer[..length], sender) {
            ([], _) if complaint.is_empty() => {
                return Err(Error::Setup("it ended without a word".into()));
            }
            ([], _) => {
                return Err(Error::Setup(
                    String::from_utf8_lossy(&complaint).trim().to_owned(),
                ));
            }
            ([.., 0], Some(sender)) => return Ok(sender),
            (text, _) => complaint.extend_from_slice(text),
        }
    }
}

fn receive(gate: &UnixStream, buffer: &mut [u8]) -> nix::Result<(usize, Option<Pid>)> {
    let (mut parts, mut control) = ([IoSliceMut::new(buffer)], nix::cmsg_space!(UnixCredentials));
    let message = socket::recvmsg::<()>(
        gate.as_raw_fd(),
        &mut parts,
        Some(&mut control),
        MsgFlags::empty(),
    )?;
    let sender = message.cmsgs()?.find_map(|part| match part {
        ControlMessageOwned::ScmCredentials(sender) => Some(Pid::from_raw(sender.pid())),
        _ => None,
    });
    Ok((message.bytes, sender))
}
