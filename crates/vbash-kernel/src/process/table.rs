//! The living processes of a call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use jiff::Timestamp;
use sandbox_core::Resource;

use super::{Pid, Process, Signals};
use crate::{Lease, Result, stop};

const MAX_PID: Pid = 1 << 22;
/// How much of a command line `ps` can show.
const MAX_COMMAND: usize = 4096;
const PROCESS_BYTES: usize = 1024;

/// What other processes can see of one, or change in it.
pub(crate) struct Entry {
    pub(crate) pid: Pid,
    pub(crate) parent: Pid,
    pub(crate) group: Cell<Pid>,
    pub(crate) cwd: RefCell<Rc<[u8]>>,
    pub(crate) signals: Rc<Signals>,
    command: RefCell<Rc<[u8]>>,
    started: Timestamp,
    _lease: Lease,
}

impl Entry {
    pub(super) fn set_command(&self, argv: &[impl AsRef<[u8]>]) {
        let bytes = argv
            .iter()
            .flat_map(|argument| [&[0][..], argument.as_ref()])
            .flatten();
        self.command
            .replace(bytes.skip(1).take(MAX_COMMAND).copied().collect());
    }
}

pub(crate) struct ProcessTable {
    entries: RefCell<Vec<Rc<Entry>>>,
    last_pid: Cell<Pid>,
    limit: usize,
}

impl ProcessTable {
    pub(crate) const FIRST_PID: Pid = 100;

    pub(crate) fn new(last_pid: Pid, limit: Option<u64>) -> Self {
        let limit = limit
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(usize::MAX);
        Self {
            entries: RefCell::default(),
            last_pid: Cell::new(last_pid),
            limit,
        }
    }

    pub(crate) fn last_pid(&self) -> Pid {
        self.last_pid.get()
    }

    pub(crate) fn entries(&self) -> Vec<Rc<Entry>> {
        self.entries.borrow().clone()
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.entries.borrow().len() >= (self.limit / 8).min(64)
    }

    pub(super) fn add_first(&self, cwd: Rc<[u8]>, started: Timestamp) -> Rc<Entry> {
        self.add(Entry {
            pid: Self::FIRST_PID,
            parent: 1,
            group: Cell::new(Self::FIRST_PID),
            cwd: RefCell::new(cwd),
            signals: Rc::default(),
            command: RefCell::new(b"bash"[..].into()),
            started,
            _lease: Lease::default(),
        })
    }

    pub(super) fn add_child(&self, parent: &Entry, started: Timestamp) -> Result<Rc<Entry>> {
        if self.entries.borrow().len() >= self.limit {
            return Err(stop(Resource::Processes));
        }
        Ok(self.add(Entry {
            _lease: Lease::new(PROCESS_BYTES)?,
            pid: self.next_pid(),
            parent: parent.pid,
            group: parent.group.clone(),
            cwd: parent.cwd.clone(),
            signals: Rc::new(parent.signals.inherit()),
            command: parent.command.clone(),
            started,
        }))
    }

    fn add(&self, entry: Entry) -> Rc<Entry> {
        let entry = Rc::new(entry);
        self.entries.borrow_mut().push(entry.clone());
        entry
    }

    fn next_pid(&self) -> Pid {
        loop {
            let pid = if self.last_pid.get() < MAX_PID {
                self.last_pid.get()
            } else {
                Self::FIRST_PID
            } + 1;
            self.last_pid.set(pid);
            if self.entries.borrow().iter().all(|entry| entry.pid != pid) {
                return pid;
            }
        }
    }

    pub(super) fn remove(&self, entry: &Entry) {
        self.entries
            .borrow_mut()
            .retain(|other| other.pid != entry.pid);
    }
}

/// One row of `ps`.
#[derive(Clone, Debug)]
pub struct ProcessInfo {
    /// Its id.
    pub pid: Pid,
    /// Its parent's id.
    pub parent: Pid,
    /// Its process group.
    pub group: Pid,
    /// Its program and arguments.
    pub argv: Vec<Vec<u8>>,
    /// When it started.
    pub started: Timestamp,
    /// Whether a signal such as `STOP` holds it.
    pub is_suspended: bool,
}

impl Process {
    /// Every living process, oldest first.
    pub fn processes(&self) -> Vec<ProcessInfo> {
        let describe = |entry: &Rc<Entry>| ProcessInfo {
            pid: entry.pid,
            parent: entry.parent,
            group: entry.group.get(),
            argv: entry
                .command
                .borrow()
                .split(|&byte| byte == 0)
                .map(<[u8]>::to_vec)
                .collect(),
            started: entry.started,
            is_suspended: entry.signals.is_suspended(),
        };
        self.kernel
            .processes
            .entries
            .borrow()
            .iter()
            .map(describe)
            .collect()
    }

    /// The id of the process that was started last.
    pub fn last_pid(&self) -> Pid {
        self.kernel.processes.last_pid()
    }

    /// Its process group.
    pub fn group(&self) -> Pid {
        self.entry.group.get()
    }

    /// Moves the process `pid` into the group `group`, which its later children inherit.
    pub fn set_group(&self, pid: Pid, group: Pid) {
        if let Some(entry) = self
            .kernel
            .processes
            .entries
            .borrow()
            .iter()
            .find(|entry| entry.pid == pid)
        {
            entry.group.set(group);
        }
    }
}
