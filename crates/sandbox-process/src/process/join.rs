//! Starting a keeper in namespaces that exist already.
//!
//! A process with threads cannot join a user namespace, and nobody can move itself into a PID
//! namespace. So an *usher* joins them and starts the keeper. It stays outside the PID namespace,
//! out of the commands' reach, while the keeper does not: they can kill or stop that. Their
//! processes would then run unwatched, so the usher ends the whole machine.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sched::{CloneFlags, setns};
use nix::sys::signal::Signal;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::keeper::{close_all_but, shell_status, wait};
use super::{Child, is_ready, poll};

/// How long a keeper may take to kill its processes. A fork bomb can outrun it.
const LONGEST_ENDING: Duration = Duration::from_secs(5);

const KILLED: u8 = 128 + libc::SIGKILL as u8;

/// Namespaces for a new sandbox to start in. They last while this does.
#[derive(Clone)]
pub struct Namespaces(Arc<Parts>);

struct Parts {
    /// The user namespace comes first, since it gives the right to join the others.
    files: Vec<(File, CloneFlags)>,
    /// A pidfd of PID 1, if a PID namespace is among them.
    init: Option<OwnedFd>,
}

impl Namespaces {
    /// A user namespace, and a mount namespace that it owns.
    pub(crate) fn for_mounts(user: File, mounts: File) -> Self {
        let files = vec![
            (user, CloneFlags::CLONE_NEWUSER),
            (mounts, CloneFlags::CLONE_NEWNS),
        ];
        Self(Arc::new(Parts { files, init: None }))
    }

    /// Those of a sandbox whose keeper is PID 1.
    pub(crate) fn of_machine(first: &Child, has_own_network: bool) -> io::Result<Self> {
        let mut kinds = vec![
            ("user", CloneFlags::CLONE_NEWUSER),
            ("mnt", CloneFlags::CLONE_NEWNS),
            ("pid", CloneFlags::CLONE_NEWPID),
            ("ipc", CloneFlags::CLONE_NEWIPC),
        ];
        if has_own_network {
            kinds.push(("net", CloneFlags::CLONE_NEWNET));
        }
        let mut files = Vec::new();
        for (name, kind) in kinds {
            files.push((
                File::open(format!("/proc/{}/ns/{name}", first.pid()))?,
                kind,
            ));
        }
        let init = Some(super::open_pidfd(first.reaper())?);
        Ok(Self(Arc::new(Parts { files, init })))
    }

    /// Which kinds they are.
    pub fn kinds(&self) -> CloneFlags {
        self.0.files.iter().map(|(_, kind)| *kind).collect()
    }

    /// Whether the sandbox shares its PID namespace with other calls.
    pub fn is_machine(&self) -> bool {
        self.0.init.is_some()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &File> {
        self.0.files.iter().map(|(file, _)| file)
    }

    /// Whether PID 1 has ended, so that no process can start in them.
    pub(crate) fn have_ended(&self) -> bool {
        self.has_init_ended_within(PollTimeout::ZERO)
    }

    fn has_init_ended_within(&self, timeout: PollTimeout) -> bool {
        let Some(init) = &self.0.init else {
            return false;
        };
        let mut ended = [PollFd::new(init.as_fd(), PollFlags::POLLIN)];
        poll(&mut ended, timeout).is_ok() && is_ready(&ended[0])
    }

    /// It does not allocate.
    pub(crate) fn join(&self) -> nix::Result<()> {
        for (file, kind) in &self.0.files {
            setns(file, *kind)?;
        }
        Ok(())
    }

    /// The rest of the usher's life. It holds `channel` open until the keeper's processes are gone.
    pub(super) fn usher(&self, keeper: Pid, channel: &UnixStream) -> ! {
        let status = match self.await_keeper(keeper, channel) {
            Ok(Some(status)) => status,
            Ok(None) | Err(_) => {
                self.end_all(keeper);
                KILLED
            }
        };
        // SAFETY: `_exit` runs none of the caller's exit handlers.
        unsafe { libc::_exit(status.into()) }
    }

    /// Its status, if it ends by itself and in time.
    fn await_keeper(&self, keeper: Pid, channel: &UnixStream) -> nix::Result<Option<u8>> {
        let channel_number = channel.as_raw_fd();
        let init_number = self
            .0
            .init
            .as_ref()
            .map_or(channel_number, AsRawFd::as_raw_fd);
        let mut kept = [channel_number, init_number];
        kept.sort_unstable();
        close_all_but(kept.into_iter())?;

        let changes = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_NONBLOCK)?;
        // Only a keeper within a machine is stopped by its commands, and not by the user's shell.
        let also_stops = if self.is_machine() {
            libc::WUNTRACED
        } else {
            0
        };
        let mut told_to_end: Option<Instant> = None;
        loop {
            if let Some((_, status)) = wait(keeper.as_raw(), libc::WNOHANG | also_stops)? {
                return Ok(status.code().map(|_| shell_status(status)));
            }
            let mut events =
                [changes.as_fd(), channel.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            match told_to_end {
                Some(time) if time.elapsed() > LONGEST_ENDING => return Ok(None),
                Some(_) => poll(&mut events[..1], PollTimeout::from(100u8))?,
                None => {
                    poll(&mut events, PollTimeout::NONE)?;
                    told_to_end = is_ready(&events[1]).then(Instant::now);
                }
            }
            changes.read_signal()?;
        }
    }

    /// The end of PID 1 takes every process along. Without a machine, the keeper is PID 1 itself.
    fn end_all(&self, keeper: Pid) {
        if let Some(init) = &self.0.init {
            let _ = rustix::process::pidfd_send_signal(init, rustix::process::Signal::KILL);
        }
        // It may have been reaped already, and its id be another's.
        if let Ok(None) = wait(keeper.as_raw(), libc::WNOHANG) {
            let _ = nix::sys::signal::kill(keeper, Signal::SIGKILL);
            let _ = wait(keeper.as_raw(), 0);
        }
        self.has_init_ended_within(PollTimeout::NONE);
    }
}
