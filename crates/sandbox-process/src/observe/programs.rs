//! Tells of each program that a sandbox starts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use nix::errno::Errno;
use nix::sys::signal::SigSet;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use sandbox_core::{Action, Observer, Policy, Result};

use super::exec_filter::{self, receive_listener};
use super::renames::{self, SingleFiles};
use crate::Context;
use crate::notifications::Notifications;
use crate::process::Descriptors;

/// What stands for a program whose process cannot be read.
const UNKNOWN: &str = "?";

/// Watches a process and its descendants, on a thread that ends when they all have.
pub(crate) struct ProgramWatch {
    /// Until then, the programs are the backend's own.
    is_set_up: Arc<AtomicBool>,
}

impl ProgramWatch {
    /// Watches the process that is started with `descriptors`. `None` if there is no need.
    pub(crate) fn start(
        observer: &Observer,
        policy: &Policy,
        descriptors: &mut Descriptors,
    ) -> Result<Option<Self>> {
        // A process can have only one supervisor, so this one serves both purposes.
        let files = SingleFiles::of(policy);
        let mut calls = Vec::new();
        if observer.is_on() {
            calls.extend([libc::SYS_execve, libc::SYS_execveat]);
        }
        if !files.is_empty() {
            calls.extend(renames::CALLS);
        }
        if calls.is_empty() {
            return Ok(None);
        }
        let channel = exec_filter::request(&calls, descriptors)?;
        let is_set_up = Arc::new(AtomicBool::new(false));
        let flag = is_set_up.clone();
        let observer = observer.clone();
        thread::Builder::new()
            .name("sandbox-programs".into())
            .spawn(move || watch(channel, &observer, &files, &flag))
            .context("starting a thread")?;
        Ok(Some(Self { is_set_up }))
    }

    /// Call it once the sandbox is set up, and before its command is released.
    pub(crate) fn begin(self) {
        self.is_set_up.store(true, Ordering::SeqCst);
    }
}

fn watch(channel: UnixStream, observer: &Observer, files: &SingleFiles, is_set_up: &AtomicBool) {
    let _ = SigSet::all().thread_block();
    let notifications = match receive_listener(&channel) {
        Some(Ok(listener)) => Notifications::new(listener),
        Some(Err(cause)) => return observer.tell(|| unobserved(cause)),
        None => return,
    };
    drop(channel);
    while let Some(request) = notifications.receive() {
        if renames::CALLS.contains(&request.data.nr.into()) {
            files.answer(&request, &notifications);
            continue;
        }
        if is_set_up.load(Ordering::SeqCst) {
            let program = program_of(&request).unwrap_or_else(|| UNKNOWN.into());
            // A search of `PATH` tries many names, and a mistyped command may be a secret.
            let is_started = !is_missing(request.pid, &program);
            if is_started && notifications.check_waiting(request.id).is_ok() {
                let real = true;
                observer.tell(|| Action::CommandStarted { program, real });
            }
        }
        notifications.let_run(request.id);
    }
}

fn unobserved(cause: Errno) -> Action {
    let cause = match cause {
        Errno::EBUSY => "their system calls have a supervisor already",
        Errno::EPERM => "the launcher is set-user-ID, or seccomp is refused",
        other => other.desc(),
    };
    let reason = format!("the programs that real commands start are not seen: {cause}");
    Action::Unobserved { reason }
}

/// The absolute path that an `execve` or an `execveat` names, as the sandbox sees it.
fn program_of(request: &libc::seccomp_notif) -> Option<PathBuf> {
    let [first, second, ..] = request.data.args;
    let (folder, address) = match libc::c_long::from(request.data.nr) {
        libc::SYS_execveat => (first as i32, second),
        _ => (libc::AT_FDCWD, first),
    };
    path_argument(request.pid, folder, address)
}

/// The absolute form of the name at `address`, which starts from the descriptor `folder`.
pub(super) fn path_argument(pid: u32, folder: i32, address: u64) -> Option<PathBuf> {
    // A read that reaches unmapped memory is cut short.
    let mut buffer = [0; libc::PATH_MAX as usize];
    let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
    let count = memory.read_at(&mut buffer, address).ok()?;
    let length = memchr::memchr(0, &buffer[..count])?;
    let name = Path::new(OsStr::from_bytes(&buffer[..length]));

    let start = match folder {
        _ if name.is_absolute() => PathBuf::new(),
        libc::AT_FDCWD => fs::read_link(format!("/proc/{pid}/cwd")).ok()?,
        _ => fs::read_link(format!("/proc/{pid}/fd/{folder}")).ok()?,
    };
    Some(start.join(name).components().collect())
}

/// Whether the sandbox of `pid` surely has nothing at `program`.
fn is_missing(pid: u32, program: &Path) -> bool {
    // These lead elsewhere for the process itself, and the kernel marks what has no name.
    let is_special = program.starts_with("/proc")
        || program.starts_with("/dev")
        || program.as_os_str().as_bytes().ends_with(b" (deleted)");
    if is_special || !program.is_absolute() {
        return false;
    }
    let handle = OFlags::PATH | OFlags::CLOEXEC;
    let Ok(root) = rustix::fs::open(format!("/proc/{pid}/root"), handle, Mode::empty()) else {
        return false;
    };
    let flags = handle | OFlags::NOFOLLOW;
    let found = openat2(root, program, flags, Mode::empty(), ResolveFlags::IN_ROOT);
    matches!(
        found,
        Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR)
    )
}
