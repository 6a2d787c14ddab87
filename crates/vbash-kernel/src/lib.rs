//! The kernel of the virtual sandbox: processes, descriptors, pipes, files and one budget.
//!
//! # How the parts fit
//!
//! Between calls a sandbox is a [`Machine`]: plain data that can be cloned, sent to another thread
//! or saved. [`Machine::run`] builds a kernel around that data for one call, runs the first
//! [`Process`], and takes the data back. While jobs outlive their calls, a [`Resident`] keeps the
//! kernel on a thread of its own.
//!
//! A command is plain synchronous code on a coroutine. It reaches the world through its
//! [`Process`], calls [`tick`] in every loop, and charges what it buffers to a [`Lease`]. Every
//! limit is enforced here, once.
//!
//! - `machine` is the data, and `snapshot` saves it. `kernel` has what all processes share, and
//!   `call` what those of one call or job do. `resident` runs several of those at once.
//! - `scheduler` runs the coroutines in turn on one thread. `stack` holds their
//!   stacks, and all of this crate's `unsafe` code.
//! - `budget` counts time, stack, memory and disk. [`Buffer`] is a vector that charges itself.
//! - `process` has descriptors, children and signals.
//! - `io` has what a descriptor points at: a [`File`], which may be a pipe, a device or a stream of
//!   the host.
//! - `fs` resolves paths over the in-memory tree and the host mounts, and guards the host's files.
//!   `denials` keeps what was refused.
//! - `worker` moves blocking work to another thread, `remote` lets that thread make system calls,
//!   and `waker` lets it wake the scheduler. `crew` spreads small jobs over all cores.
//!
//! # Two rules
//!
//! Scheduling is cooperative, so shared state needs `RefCell` and no locks. But another process may
//! run inside any [`tick`], read, write or wait: hold no borrow of shared state across one.
//!
//! Once a limit, a cancellation or a fatal signal has ended a process, every tick fails with
//! [`Error::Stopped`]. Pass that error on. The kernel has recorded the reason, and sets the exit
//! status.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

mod budget;
mod buffer;
mod call;
mod clock;
mod crew;
mod denials;
mod errno;
mod error;
mod fs;
mod io;
mod kernel;
mod machine;
mod process;
mod randomness;
mod remote;
mod resident;
mod scheduler;
mod snapshot;
mod stack;
mod unwind;
mod waker;
mod worker;

pub use budget::{
    Lease, charge, largest_kept_state, memory_left, release, require_stack, stop, tick, tick_bytes,
    without_stopping,
};
pub use buffer::Buffer;
pub use call::{Call, Outcome, Report};
pub use crew::{Crew, Scratch, Ticket, cores};
pub use denials::Denials;
pub use errno::Errno;
pub use error::{Error, Failure, Result, ResultExt};
pub use fs::{
    ConfigEdit, Detail, DirEntry, FsStats, HostGit, Kind, Listing, LoadedFile, Metadata,
    MountedRoot, Open, Permission, PlainFile, ReadAhead, Replacement, Rewrite, SharedFile, Source,
    Warn,
};
pub use fs::{FileTest, Survey, SurveyPlan};
pub use io::{
    File, InputLoan, Interest, RangeLock, ReadOptions, Readiness, RealInput, WeakFile,
    WriteOptions, pipe,
};
pub use jiff::Timestamp;
pub use kernel::KernelSetup;
pub use machine::{GROUP_ID, Identity, KERNEL_RELEASE, KERNEL_VERSION, Machine, Programs, USER_ID};
pub use process::{
    Child, Disposition, Environment, Fd, Pid, Process, ProcessInfo, RecordedLimits, Signal, Status,
    Timer,
};
pub use remote::Remote;
pub use resident::{JobEntry, Leave, Resident, Visit};
pub use sandbox_core::Resource;
pub use snapshot::SavedMachine;
pub use unwind::{catch_stop, or_unwind};
pub use worker::{Worker, is_on_worker};
