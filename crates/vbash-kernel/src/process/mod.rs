//! A process: descriptors, a working folder, an environment and signals. Its file calls are in [`crate::fs`].

mod child;
mod environment;
mod signal;
mod table;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use sandbox_core::Resource;
use smallvec::SmallVec;

pub use self::child::{Child, Status};
pub use self::environment::Environment;
pub(crate) use self::signal::Signals;
pub use self::signal::{Disposition, Signal};
use self::table::Entry;
pub use self::table::ProcessInfo;
pub(crate) use self::table::ProcessTable;
use crate::machine::Kernel;
use crate::{Errno, File, Identity, Programs, Result, stop, tick};

/// A process id.
pub type Pid = u32;
/// A descriptor's number.
pub type Fd = u32;

/// Descriptors are numbered below this, as under the usual `ulimit -n`.
const FD_LIMIT: Fd = 1024;

/// The running program's view of the kernel.
pub struct Process {
    pub(crate) kernel: Rc<Kernel>,
    pub(crate) entry: Rc<Entry>,
    descriptors: RefCell<SmallVec<[(Fd, File); 4]>>,
    umask: Cell<u32>,
    environment: RefCell<Environment>,
}

impl Process {
    pub(crate) fn first(kernel: Rc<Kernel>, cwd: &[u8], umask: u32, standard: [File; 3]) -> Self {
        Self {
            entry: kernel
                .processes
                .add_first(cwd.into(), kernel.vfs.clock.now()),
            kernel,
            descriptors: RefCell::new((0..).zip(standard).collect()),
            umask: Cell::new(umask),
            environment: RefCell::default(),
        }
    }

    pub(crate) fn signals(&self) -> &Rc<Signals> {
        &self.entry.signals
    }

    /// Its id. The first process of every call has the same one.
    pub fn pid(&self) -> Pid {
        self.entry.pid
    }

    /// Its parent's id.
    pub fn parent_pid(&self) -> Pid {
        self.entry.parent
    }

    /// The names of the user and the host.
    pub fn identity(&self) -> &Identity {
        &self.kernel.identity
    }

    /// The programs in `/usr/bin`.
    pub fn programs(&self) -> &dyn Programs {
        &*self.kernel.programs
    }

    /// The open file behind a descriptor.
    pub fn fd(&self, fd: Fd) -> Result<File> {
        let descriptors = self.descriptors.borrow();
        Ok(descriptors
            .iter()
            .find(|(number, _)| *number == fd)
            .ok_or(Errno::BadDescriptor)?
            .1
            .clone())
    }

    /// Points a descriptor at `file`, or closes it, and gives back what it held. A file closes when its last
    /// clone is dropped.
    pub fn set_fd(&self, fd: Fd, file: impl Into<Option<File>>) -> Result<Option<File>> {
        let mut descriptors = self.descriptors.borrow_mut();
        Ok(
            match (
                descriptors.iter().position(|(number, _)| *number == fd),
                file.into(),
            ) {
                (Some(index), Some(file)) => {
                    Some(std::mem::replace(&mut descriptors[index].1, file))
                }
                (Some(index), None) => Some(descriptors.swap_remove(index).1),
                (None, Some(_)) if fd >= FD_LIMIT => return Err(Errno::BadDescriptor.into()),
                (None, file) => {
                    descriptors.extend(file.map(|file| (fd, file)));
                    None
                }
            },
        )
    }

    /// The lowest unused descriptor from `from` up.
    pub fn free_fd(&self, from: Fd) -> Result<Fd> {
        let open = self.open_fds();
        Ok((from..FD_LIMIT)
            .find(|fd| open.binary_search(fd).is_err())
            .ok_or(Errno::TooManyFiles)?)
    }

    /// The descriptors in use, in order.
    pub fn open_fds(&self) -> Vec<Fd> {
        let mut open: Vec<Fd> = self
            .descriptors
            .borrow()
            .iter()
            .map(|(fd, _)| *fd)
            .collect();
        open.sort_unstable();
        open
    }

    /// The working folder: absolute, and free of symbolic links.
    pub fn cwd(&self) -> Rc<[u8]> {
        self.entry.cwd.borrow().clone()
    }

    /// The permission bits that new files do not get.
    pub fn umask(&self) -> u32 {
        self.umask.get()
    }

    /// Sets the umask.
    pub fn set_umask(&self, umask: u32) {
        self.umask.set(umask & 0o777);
    }

    /// The environment. It is shared, so this is cheap.
    pub fn environment(&self) -> Environment {
        self.environment.borrow().clone()
    }

    /// Replaces the environment.
    pub fn set_environment(&self, environment: Environment) {
        self.environment.replace(environment);
    }

    /// The time of day.
    pub fn now(&self) -> Timestamp {
        self.kernel.vfs.clock.now()
    }

    /// Lets other processes run for `duration`.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let (start, end) = (self.now(), Instant::now().checked_add(duration));
        self.yield_now()?;
        while end.is_none_or(|end| Instant::now() < end) {
            self.pause(end)?;
        }
        self.kernel.vfs.clock.slept(start, duration);
        Ok(())
    }

    /// Sleeps until a child ends, a signal arrives or `deadline` passes. It may wake sooner: call it in a loop.
    pub fn pause(&self, deadline: Option<Instant>) -> Result<()> {
        self.kernel.scheduler.park(deadline)
    }

    /// Gives every other process that is ready a turn.
    pub fn yield_now(&self) -> Result<()> {
        self.kernel.scheduler.yield_now()
    }

    /// Fills `bytes` as `/dev/urandom` would.
    pub fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        self.kernel.randomness.fill(bytes)
    }

    /// A random number, for example to seed a faster generator.
    pub fn random(&self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.fill_random(&mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Counts one command against the limit on commands, and ticks.
    #[inline]
    pub fn count_command(&self) -> Result<()> {
        let left = self
            .kernel
            .commands_left
            .get()
            .checked_sub(1)
            .ok_or_else(|| stop(Resource::Commands))?;
        self.kernel.commands_left.set(left);
        tick()
    }

    /// The call's memory limit, in bytes.
    pub fn memory_limit(&self) -> Option<usize> {
        self.kernel.memory_limit
    }

    /// The one `T` that all processes of this call share, such as a cache or a table of locks.
    pub fn shared<T: Any + Default>(&self) -> Rc<T> {
        let found = self
            .kernel
            .shared
            .borrow()
            .iter()
            .find_map(|value| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Rc::new(T::default());
            self.kernel.shared.borrow_mut().push(value.clone());
            value
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kernel.processes.remove(&self.entry);
    }
}
