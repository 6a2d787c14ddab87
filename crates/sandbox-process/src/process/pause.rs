//! Pausing the commands that share this process's terminal, so that it can ask the user something.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid};

use super::tree::{self, Family};

/// How long a thread may take to stop. One that waits in the kernel, as after `vfork`, never does.
const LONGEST_STOP: Duration = Duration::from_millis(500);
/// How long a command may keep starting or waking processes, before the pause is given up.
const LONGEST_START: Duration = Duration::from_secs(10);
const ASK_TO_END: [Signal; 5] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGKILL,
    Signal::SIGTERM,
];

/// A process has one terminal, so it has one list of those who share it.
static SHARERS: Mutex<Vec<Family>> = Mutex::new(Vec::new());

fn sharers() -> MutexGuard<'static, Vec<Family>> {
    SHARERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each comes after its parent.
fn processes() -> Vec<Pid> {
    let families = sharers().clone();
    families.into_iter().flat_map(Family::processes).collect()
}

/// Lists a call's processes as sharing the terminal, until it is dropped.
pub(super) struct Sharer(Pid);

impl Sharer {
    pub(super) fn new(family: Family) -> Self {
        sharers().push(family);
        Self(family.reaper)
    }
}

impl Drop for Sharer {
    fn drop(&mut self) {
        sharers().retain(|family| family.reaper != self.0);
    }
}

/// Whether a command that shares the terminal has a process in this group.
pub fn is_commands_group(group: i32) -> bool {
    let group = Pid::from_raw(group);
    let mut processes = processes().into_iter();
    processes.any(|pid| getpgid(Some(pid)) == Ok(group))
}

/// What has happened to paused commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// One has run. A process can have a timer or an event continue it.
    Ran,
    /// They have ended, or a signal asks them to.
    Ending,
}

/// Keeps every command that shares the terminal stopped, until it is dropped.
///
/// Keepers run on, so that a limit or this process's death still ends the commands.
pub struct Pause {
    /// In the order in which they were stopped. Those that the user had stopped are not among them.
    stopped: Vec<Pid>,
    threads: BTreeMap<Pid, Thread>,
}

impl Pause {
    /// Nothing, if the commands do not come to rest.
    pub fn start() -> Option<Self> {
        let mut pause = Self {
            stopped: Vec::new(),
            threads: BTreeMap::new(),
        };
        let deadline = Instant::now() + LONGEST_START;
        while Instant::now() < deadline {
            // Parents first, or a shell would see its job stop, and take the terminal back.
            for pid in processes() {
                pause.stop(pid);
            }
            let threads = all_threads();
            if threads == pause.threads && threads.values().all(Thread::is_at_rest) {
                return Some(pause);
            }
            pause.threads = threads;
        }
        None
    }

    /// Nothing, if no command has run since the pause began.
    pub fn disturbance(&self) -> Option<Disturbance> {
        let threads = all_threads();
        let is_asked_to_end = |(id, now): (&Pid, &Thread)| {
            let before = self.threads.get(id);
            now.is_asked_to_end && before.is_some_and(|before| !before.is_asked_to_end)
        };
        if threads.is_empty() || threads.iter().any(is_asked_to_end) {
            return Some(Disturbance::Ending);
        }
        (threads != self.threads).then_some(Disturbance::Ran)
    }

    fn stop(&mut self, pid: Pid) {
        let has_stopped = || threads_of(pid).iter().all(|(_, it)| it.has_stopped());
        if has_stopped() {
            return;
        }
        // The kernel may pick a thread that cannot take the signal, so each gets its own.
        for (thread, _) in threads_of(pid) {
            stop_thread(pid, thread);
        }
        if self.stopped.contains(&pid) {
            return;
        }
        self.stopped.push(pid);
        let deadline = Instant::now() + LONGEST_STOP;
        while !has_stopped() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        // An id whose process has ended may be a stranger's by now.
        let living = processes();
        for pid in self.stopped.iter().rev().filter(|pid| living.contains(pid)) {
            let _ = kill(*pid, Signal::SIGCONT);
        }
    }
}

#[allow(unsafe_code)]
fn stop_thread(process: Pid, thread: Pid) {
    let [process, thread] = [process, thread].map(Pid::as_raw);
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, process, thread, libc::SIGSTOP) };
}

#[derive(PartialEq)]
struct Thread {
    /// The letter that `ps` shows.
    state: char,
    /// How often it has left a processor. It cannot run and stop again without adding to this.
    switches: u64,
    is_asked_to_end: bool,
}

impl Thread {
    fn parse(status: &str) -> Option<Self> {
        let field = |name: &str| {
            let mut lines = status.lines();
            lines.find_map(|line| Some(line.strip_prefix(name)?.trim()))
        };
        let count = |name| field(name)?.parse::<u64>().ok();
        let pending = u64::from_str_radix(field("ShdPnd:")?, 16).ok()?;
        let is_pending = |signal: &Signal| pending & (1 << (*signal as i32 - 1)) != 0;
        Some(Self {
            state: field("State:")?.chars().next()?,
            switches: count("voluntary_ctxt_switches:")? + count("nonvoluntary_ctxt_switches:")?,
            is_asked_to_end: ASK_TO_END.iter().any(is_pending),
        })
    }

    fn has_stopped(&self) -> bool {
        matches!(self.state, 'T' | 't' | 'Z' | 'X')
    }

    /// One that waits in the kernel stops before it gets back to its program.
    fn is_at_rest(&self) -> bool {
        self.has_stopped() || self.state == 'D'
    }
}

fn threads_of(pid: Pid) -> Vec<(Pid, Thread)> {
    let read = |folder: String| {
        let id = folder.rsplit('/').next()?.parse().ok()?;
        let status = fs::read(format!("{folder}/status")).ok()?;
        let thread = Thread::parse(&String::from_utf8_lossy(&status))?;
        Some((Pid::from_raw(id), thread))
    };
    tree::threads(pid).filter_map(read).collect()
}

fn all_threads() -> BTreeMap<Pid, Thread> {
    processes().into_iter().flat_map(threads_of).collect()
}
