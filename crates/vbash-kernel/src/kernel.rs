//! The kernel that is built around a machine, for one call or for as long as jobs run.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use sandbox_core::{ByteSize, Exit, Limits, Resource};

use crate::budget::{self, MeterScope};
use crate::call::{CallState, SharedValues, StopReason};
use crate::fs::Vfs;
use crate::process::{ProcessTable, Signals};
use crate::randomness::Randomness;
use crate::scheduler::{Fibers, Scheduler, SchedulerScope};
use crate::{Error, File, Identity, Machine, Outcome, Pid, Process, Programs, Report, Result};

/// What a kernel is built with.
pub struct KernelSetup {
    /// All calls share the limits on memory and processes. Each gets the others to itself, and
    /// brings its own time limit.
    pub limits: Limits,
    /// Its programs.
    pub programs: Arc<dyn Programs>,
    /// The memory that the shell's state holds. Each piece releases its share when it is dropped.
    pub kept_bytes: usize,
}

/// What all processes share. It owns the machine's files until it is shut down.
pub(crate) struct Kernel {
    pub(crate) scheduler: Rc<Scheduler>,
    pub(crate) vfs: Rc<Vfs>,
    pub(crate) processes: ProcessTable,
    pub(crate) programs: Arc<dyn Programs>,
    pub(crate) identity: Arc<Identity>,
    pub(crate) randomness: Rc<Randomness>,
    pub(crate) memory_limit: Option<usize>,
    pub(crate) shared: SharedValues,
}

/// A kernel, and its hold on this thread.
pub(crate) struct Booted {
    pub(crate) kernel: Rc<Kernel>,
    pub(crate) limits: Limits,
    _scheduler: SchedulerScope,
    _meter: MeterScope,
}

/// Who a first process is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The sandbox's one shell, which has the same id in every call.
    Shell,
    /// A spawned job, which counts against the limit on processes.
    Job,
}

impl Booted {
    /// Takes the machine's files, and charges them. It leaves `kept_bytes` to the caller.
    pub(crate) fn new(machine: &mut Machine, setup: KernelSetup) -> Self {
        let limits = setup.limits;
        let memory_limit = limits.memory.or(None).map(ByteSize::as_usize);
        let meter = MeterScope::enter(machine.tree.bytes(), memory_limit.unwrap_or(usize::MAX));
        let (scheduler, scope) = Scheduler::enter();
        let tree = std::mem::take(&mut machine.tree);
        let vfs = Vfs::new(tree, machine.mounts.clone(), machine.clock.clone());
        let kernel = Rc::new(Kernel {
            scheduler,
            vfs: Rc::new(vfs),
            processes: ProcessTable::new(machine.last_pid, limits.processes.or(None)),
            programs: setup.programs,
            identity: machine.identity.clone(),
            randomness: Rc::new(machine.randomness.clone()),
            memory_limit,
            shared: SharedValues::default(),
        });
        Self {
            kernel,
            limits,
            _scheduler: scope,
            _meter: meter,
        }
    }

    /// Starts `body` as the first process of `call`, in the machine's working folder.
    pub(crate) fn start<'a, T: 'a>(
        &self,
        machine: &Machine,
        call: &Rc<CallState>,
        role: Role,
        streams: [File; 3],
        fibers: &mut Fibers<'a>,
        body: impl FnOnce(&Process) -> Result<T> + 'a,
    ) -> FirstProcess<T> {
        let process = Process::first(self.kernel.clone(), call.clone(), role, machine, streams);
        if role == Role::Job && self.kernel.processes.is_overfull() {
            call.stop(StopReason::Exit(Exit::Limit(Resource::Processes)));
        }
        let first = FirstProcess {
            call: call.clone(),
            pid: process.pid(),
            signals: process.signals().clone(),
            ending: Rc::default(),
        };
        let ending = first.ending.clone();
        let run = move || {
            // The closure owns the process, so that its descriptors close as soon as `body`
            // returns. A background job may be waiting for that.
            let returned = process.run_body(body);
            ending.replace(Some(Ending {
                returned,
                cwd: process.cwd(),
                umask: process.umask(),
            }));
        };
        let signals = first.signals.clone();
        self.kernel
            .scheduler
            .start(call, role, signals, run, fibers);
        first
    }

    /// Lets `action` see and change the files, between two turns.
    pub(crate) fn lend_files<T>(
        &self,
        machine: &mut Machine,
        action: impl FnOnce(&mut Machine) -> T,
    ) -> T {
        let vfs = &self.kernel.vfs;
        vfs.swap_tree(&mut machine.tree);
        let before = machine.tree.bytes();
        let result = action(machine);
        budget::count_as_used(machine.tree.bytes().saturating_sub(before));
        vfs.swap_tree(&mut machine.tree);
        result
    }

    /// The machine as it would be if every process ended now.
    pub(crate) fn copy(&self, machine: &Machine) -> Machine {
        let mut copy = machine.clone();
        (copy.tree, copy.mounts, copy.clock) = self.kernel.vfs.copy_state();
        self.copy_counters(&mut copy);
        copy
    }

    /// Gives the machine its data back. No process may be left.
    pub(crate) fn shut_down(self, machine: &mut Machine) {
        self.kernel.shared.clear();
        (machine.tree, machine.mounts, machine.clock) = self.kernel.vfs.take_state();
        self.copy_counters(machine);
    }

    fn copy_counters(&self, machine: &mut Machine) {
        machine.randomness = (*self.kernel.randomness).clone();
        machine.last_pid = self.kernel.processes.last_pid();
    }
}

/// The first process of a call, as whoever started it sees it.
pub(crate) struct FirstProcess<T> {
    pub(crate) call: Rc<CallState>,
    pub(crate) pid: Pid,
    signals: Rc<Signals>,
    ending: Rc<RefCell<Option<Ending<T>>>>,
}

struct Ending<T> {
    returned: Result<T>,
    cwd: Rc<[u8]>,
    umask: u32,
}

impl<T> FirstProcess<T> {
    pub(crate) fn has_returned(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// Makes its working folder and umask those of the next call.
    pub(crate) fn bequeath(&self, machine: &mut Machine) {
        if let Some(ending) = &*self.ending.borrow() {
            machine.cwd = ending.cwd.as_ref().into();
            machine.umask = ending.umask;
        }
    }

    pub(crate) fn outcome(&self) -> sandbox_core::Result<Outcome<T>> {
        match self.call.stop_reason().cloned() {
            Some(StopReason::Exit(exit)) => return Ok(Outcome::Ended(exit)),
            Some(StopReason::Panic(message)) => return Err(sandbox_core::Error::Internal(message)),
            None => {}
        }
        Ok(match (self.signals.killed_by(), self.ending.take()) {
            (Some(signal), _) => Outcome::Ended(Exit::Code(signal.exit_code())),
            (None, Some(ending)) => Outcome::Returned(ending.returned),
            (None, None) => Outcome::Returned(Err(Error::Stopped)),
        })
    }

    pub(crate) fn report(&self) -> sandbox_core::Result<Report<T>> {
        Ok(Report {
            outcome: self.outcome()?,
            denials: self.call.take_denials(),
        })
    }
}
