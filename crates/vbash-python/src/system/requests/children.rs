//! Starting children, and waiting for them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use vbash_kernel::{
    Child, Disposition, Errno, Error, File, Lease, Pid, Process, Result, Signal, Status, pipe,
    tick_bytes,
};

use super::launch::Launch;
use super::{Reply, Request, Words, numbers};
use crate::system::descriptors::{Descriptor, flags};
use crate::system::{System, errors};

pub(super) const REQUESTS: &[Request] = &[
    ("spawn", spawn),
    ("exec", exec),
    ("wait", wait),
    ("wait_in_foreground", wait_in_foreground),
    ("pidfd", watch),
];

/// What each child is charged until it is waited for.
const RECORD_BYTES: usize = 512;
/// How often a wait looks for a child that has stopped or continued, which wakes nobody.
const STOP_INTERVAL: Duration = Duration::from_millis(5);
const CANNOT_RUN: u8 = 127;

/// The options of `waitpid`.
const NO_HANG: u32 = 1;
const TELL_STOPPED: u32 = 2;
const TELL_CONTINUED: u32 = 8;
/// Wait statuses. The kernel does not keep which signal stopped a process, so it is `SIGSTOP`.
const STOPPED: u32 = 19 << 8 | 0x7f;
const CONTINUED: u32 = 0xffff;

/// The children that have not been waited for.
#[derive(Default)]
pub(in crate::system) struct Children {
    records: BTreeMap<Pid, Record>,
    /// A pipe like a child's `life`, for the process itself.
    own_life: Option<(File, File)>,
}

struct Record {
    child: Child,
    /// As they were when it started. The kernel forgets them at its end.
    group: Pid,
    session: Pid,
    /// The reading end of a pipe that hangs up at its end.
    life: File,
    is_known_as_stopped: bool,
    _charge: Lease,
}

impl Children {
    pub(super) fn has(&self, pid: Pid) -> bool {
        self.records.contains_key(&pid)
    }

    /// A child's group and session.
    pub(super) fn place_of(&self, pid: Pid) -> Option<(Pid, Pid)> {
        let record = self.records.get(&pid)?;
        Some((record.group, record.session))
    }

    /// A child that `waitpid` would return now, with its status.
    fn collect(
        &mut self,
        process: &Process,
        target: i32,
        options: u32,
    ) -> Result<Option<[u32; 2]>> {
        if process.disposition(Signal::CHLD) == Disposition::Ignore {
            self.records
                .retain(|_, record| record.child.outcome().is_none());
        }
        let id = target.unsigned_abs();
        let (pids, group) = match target {
            -1 => (0..=Pid::MAX, None),
            0 => (0..=Pid::MAX, Some(process.group())),
            ..0 => (0..=Pid::MAX, Some(id)),
            _ => (id..=id, None),
        };
        let mut has_any = false;
        for (&pid, record) in self.records.range_mut(pids) {
            if group.is_some_and(|group| group != record.group) {
                continue;
            }
            has_any = true;
            if let Some(outcome) = record.child.outcome() {
                self.records.remove(&pid);
                return Ok(Some([pid, wait_status(outcome?)]));
            }
            if let Some(status) = record.change_of_state(process, options) {
                return Ok(Some([pid, status]));
            }
        }
        Ok(has_any.then_some(None).ok_or(Errno::NoChild)?)
    }
}

impl Record {
    fn change_of_state(&mut self, process: &Process, options: u32) -> Option<u32> {
        if options & (TELL_STOPPED | TELL_CONTINUED) == 0 {
            return None;
        }
        let mut all = process.processes().into_iter();
        let info = all.find(|info| info.pid == self.child.pid())?;
        let has_changed = info.is_suspended != self.is_known_as_stopped;
        self.is_known_as_stopped = info.is_suspended;
        let (option, status) = if info.is_suspended {
            (TELL_STOPPED, STOPPED)
        } else {
            (TELL_CONTINUED, CONTINUED)
        };
        (has_changed && options & option != 0).then_some(status)
    }
}

fn wait_status(status: Status) -> u32 {
    match status {
        Status::Exited(code) => u32::from(code) << 8,
        Status::Killed(signal) => signal.number().into(),
    }
}

/// How far a child has come in starting its program.
#[derive(Default)]
struct Progress {
    step: Cell<&'static str>,
    failure: Cell<Option<Errno>>,
    /// Its group and its session.
    place: Cell<(Pid, Pid)>,
    /// Whether the parent has gone on, and so cannot be told of a failure.
    is_reported: Cell<bool>,
}

impl Progress {
    fn start(&self, launch: Launch, child: &Process) -> Result<u8> {
        self.step.set("setup");
        launch.set_up(child)?;
        self.place
            .set((child.group(), super::groups::session(child)?));
        self.step.set("chdir");
        launch.enter_folder(child)?;
        self.step.set("exec");
        launch.run(child)
    }

    fn fail(&self, error: Error, child: &Process) -> Result<u8> {
        match error {
            Error::Stopped => return Err(error),
            Error::Os(errno) if !self.is_reported.get() => self.failure.set(Some(errno)),
            _ => {
                let message = format!("python3: child process: {error}\n");
                child
                    .fd(2)
                    .and_then(|errors| errors.write_all(message.as_bytes()))
                    .ok();
            }
        }
        Ok(CANNOT_RUN)
    }
}

/// Replies with the child's id, its last step, and the number of its error or zero.
fn spawn(system: &mut System, words: &mut Words) -> Result<Reply> {
    let launch = Launch::parse(words)?;
    let charge = Lease::new(RECORD_BYTES)?;
    let progress = Rc::new(Progress::default());
    let (starting, starting_writer) = pipe();
    let (life, life_writer) = pipe();
    let childs_progress = progress.clone();
    let child = system.process.spawn(move |child| {
        let _life = life_writer;
        child.keep_until_exec(starting_writer);
        let ended = childs_progress.start(launch, child);
        ended.or_else(|error| childs_progress.fail(error, child))
    })?;
    starting.read(&mut [0])?;
    progress.is_reported.set(true);

    let pid = child.pid();
    let (group, session) = progress.place.get();
    let record = Record {
        child,
        group,
        session,
        life,
        is_known_as_stopped: false,
        _charge: charge,
    };
    system.children.records.insert(pid, record);
    let failure = progress.failure.get().map_or(0, errors::linux_number);
    let words = [&pid.to_string(), progress.step.get(), &failure.to_string()];
    Ok(words.map(Vec::from).into())
}

/// Ends the interpreter in favour of another program, or replies with the number of the error.
fn exec(system: &mut System, words: &mut Words) -> Result<Reply> {
    let launch = Launch::parse(words)?;
    match launch.find(system.process) {
        Ok(_) => system.successor = Some(Box::new(launch)),
        Err(Error::Os(errno)) => return Ok(numbers([errors::linux_number(errno)])),
        Err(other) => return Err(other),
    }
    Ok(Reply::new())
}

/// `waitpid`. It replies with an id and a wait status.
fn wait(system: &mut System, words: &mut Words) -> Result<Reply> {
    let process = system.process;
    let target = words.number().map_err(|_| Errno::NoChild)?;
    let options: u32 = words.number()?;
    tick_bytes(system.children.records.len() * RECORD_BYTES)?;
    let mut collect = || system.children.collect(process, target, options);
    let found = if options & NO_HANG != 0 {
        // A loop that only asks would otherwise use up a whole turn before the child gets one.
        process.yield_now()?;
        collect()?
    } else {
        let needs_polling = options & (TELL_STOPPED | TELL_CONTINUED) != 0;
        let next_look = || needs_polling.then(|| Instant::now() + STOP_INTERVAL);
        process.wait_looking(None, next_look, collect)?
    };
    Ok(numbers(found.unwrap_or_default()))
}

/// Waits as `system` does: handlers run afterwards, and the keyboard's signals are the child's.
fn wait_in_foreground(system: &mut System, words: &mut Words) -> Result<Reply> {
    let process = system.process;
    let record = system.children.records.remove(&words.number()?);
    let child = record.ok_or(Errno::NoChild)?.child;
    let saved = [Signal::INT, Signal::QUIT].map(|signal| (signal, process.disposition(signal)));
    for (signal, _) in saved {
        process.set_disposition(signal, Disposition::Ignore);
    }
    let status = process.wait(&child);
    for (signal, disposition) in saved {
        process.set_disposition(signal, disposition);
    }
    Ok(numbers([wait_status(status?)]))
}

/// A descriptor that hangs up when a child ends. One for the process itself is never ready.
fn watch(system: &mut System, words: &mut Words) -> Result<Reply> {
    let pid = words.number()?;
    let life = match system.children.records.get(&pid) {
        Some(record) => record.life.clone(),
        None if pid == system.process.pid() => {
            let (reader, _) = system.children.own_life.get_or_insert_with(pipe);
            reader.clone()
        }
        None => {
            system.process.kill(pid, None)?;
            return Err(Errno::Unsupported.into());
        }
    };
    let fd = system.add_descriptor(life, Descriptor::new(None, flags::READ)?)?;
    Ok(numbers([fd]))
}
