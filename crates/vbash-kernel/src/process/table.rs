//! The living processes of a kernel.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use jiff::Timestamp;
use sandbox_core::Resource;
use smallvec::SmallVec;

use super::{Fd, Pid, Process, Signals};
use crate::call::CallState;
use crate::kernel::Role;
use crate::{File, Lease, Result, stop};

pub(crate) const MAX_PID: Pid = 1 << 22;
/// How much of a command line `ps` can show.
const MAX_COMMAND: usize = 4096;
/// What each child is charged, beside its stack.
const PROCESS_BYTES: usize = 1024;

/// What other processes can see of one, or change in it.
pub(crate) struct Entry {
    pub(crate) call: Rc<CallState>,
    pub(crate) pid: Pid,
    pub(crate) parent: Pid,
    pub(crate) group: Cell<Pid>,
    session: Cell<Pid>,
    pub(crate) cwd: RefCell<Rc<[u8]>>,
    /// In no order, and each number at most once. A process has so few that a scan beats a map.
    pub(super) descriptors: RefCell<SmallVec<[(Fd, File); 4]>>,
    pub(crate) signals: Rc<Signals>,
    /// Its arguments, with a NUL between each two, cut at [`MAX_COMMAND`] bytes.
    command: RefCell<Rc<[u8]>>,
    started: Timestamp,
    _lease: Lease,
}

impl Entry {
    pub(crate) fn info(&self) -> ProcessInfo {
        let command = self.command.borrow();
        let arguments = command.split(|&byte| byte == 0);
        ProcessInfo {
            pid: self.pid,
            parent: self.parent,
            group: self.group.get(),
            session: self.session.get(),
            argv: arguments.map(<[u8]>::to_vec).collect(),
            started: self.started,
            is_suspended: self.signals.is_suspended(),
        }
    }

    pub(super) fn set_command(&self, argv: &[impl AsRef<[u8]>]) {
        // A NUL goes before every argument, and the first one is then skipped.
        let pieces = argv.iter().flat_map(|argument| [b"\0", argument.as_ref()]);
        let joined = pieces.flatten().skip(1);
        let command = joined.take(MAX_COMMAND).copied().collect();
        self.command.replace(command);
    }
}

/// The living processes, oldest first. Their ids differ, and no child is added once there are
/// `limit` of them.
pub(crate) struct ProcessTable {
    entries: RefCell<Vec<Rc<Entry>>>,
    last_pid: Cell<Pid>,
    limit: usize,
}

impl ProcessTable {
    pub(crate) const FIRST_PID: Pid = 100;

    pub(crate) fn new(last_pid: Pid, limit: Option<u64>) -> Self {
        let limit = match limit {
            Some(limit) => usize::try_from(limit).unwrap_or(usize::MAX),
            None => usize::MAX,
        };
        Self {
            entries: RefCell::default(),
            last_pid: Cell::new(last_pid),
            limit,
        }
    }

    pub(crate) fn last_pid(&self) -> Pid {
        self.last_pid.get()
    }

    /// A copy, so that the caller holds no borrow of the table.
    pub(crate) fn entries(&self) -> Vec<Rc<Entry>> {
        self.entries.borrow().clone()
    }

    pub(crate) fn find(&self, pid: Pid) -> Option<Rc<Entry>> {
        let entries = self.entries.borrow();
        let entry = entries.iter().find(|entry| entry.pid == pid)?;
        (!entry.signals.is_outlived()).then(|| entry.clone())
    }

    /// Whether so many are alive that a parent should let them run before it starts another.
    pub(super) fn is_crowded(&self) -> bool {
        self.entries.borrow().len() >= (self.limit / 8).min(64)
    }

    pub(crate) fn is_overfull(&self) -> bool {
        self.entries.borrow().len() > self.limit
    }

    /// The processes of `call` whose parents have ended.
    pub(crate) fn orphans_of(&self, call: &Rc<CallState>) -> Vec<Pid> {
        let mut entries = self.entries();
        entries.retain(|entry| Rc::ptr_eq(&entry.call, call));
        let is_alive = |pid| entries.iter().any(|entry| entry.pid == pid);
        let orphans = entries.iter().filter(|entry| !is_alive(entry.parent));
        orphans.map(|entry| entry.pid).collect()
    }

    /// It ignores the limit, so that a call can always start and end a job.
    pub(super) fn add_first(
        &self,
        call: Rc<CallState>,
        role: Role,
        cwd: Rc<[u8]>,
        started: Timestamp,
    ) -> Rc<Entry> {
        let pid = match role {
            Role::Shell => Self::FIRST_PID,
            Role::Job => self.next_pid(),
        };
        self.add(Entry {
            call,
            pid,
            parent: 1,
            group: Cell::new(pid),
            session: Cell::new(pid),
            cwd: RefCell::new(cwd),
            descriptors: RefCell::default(),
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
            call: parent.call.clone(),
            pid: self.next_pid(),
            parent: parent.pid,
            group: parent.group.clone(),
            session: parent.session.clone(),
            cwd: parent.cwd.clone(),
            descriptors: parent.descriptors.clone(),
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
            // Ids wrap around, to just after the one that every call's first process has.
            let pid = if self.last_pid.get() < MAX_PID {
                self.last_pid.get() + 1
            } else {
                Self::FIRST_PID + 1
            };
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
    /// Its session.
    pub session: Pid,
    /// Its program and arguments.
    pub argv: Vec<Vec<u8>>,
    /// When it started.
    pub started: Timestamp,
    /// Whether a signal such as `STOP` holds it.
    pub is_suspended: bool,
}

impl ProcessInfo {
    /// The name of its program, without a folder.
    pub(crate) fn name(&self) -> &[u8] {
        let program = self.argv.first().map_or(&[][..], Vec::as_slice);
        program
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or(program)
    }
}

impl Process {
    /// Every living process, oldest first.
    pub fn processes(&self) -> Vec<ProcessInfo> {
        let entries = self.kernel.processes.entries.borrow();
        let living = entries.iter().filter(|entry| !entry.signals.is_outlived());
        living.map(|entry| entry.info()).collect()
    }

    /// The id of the process that was started last.
    pub fn last_pid(&self) -> Pid {
        self.kernel.processes.last_pid()
    }

    /// Its process group.
    pub fn group(&self) -> Pid {
        self.entry.group.get()
    }

    /// Makes it the leader of a new session, and of a new group.
    pub fn start_session(&self) {
        self.entry.session.set(self.pid());
        self.entry.group.set(self.pid());
    }

    /// Moves the process `pid` into the group `group`, which its later children inherit.
    pub fn set_group(&self, pid: Pid, group: Pid) {
        let entries = self.kernel.processes.entries.borrow();
        if let Some(entry) = entries.iter().find(|entry| entry.pid == pid) {
            entry.group.set(group);
        }
    }
}
