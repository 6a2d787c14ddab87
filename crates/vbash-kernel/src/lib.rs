//! The kernel of the virtual sandbox: processes, descriptors, pipes, files and one budget.
//!
//! A command is plain synchronous code on a coroutine. It reaches the world through its [`Process`], calls
//! [`tick`] in every loop, and charges what it buffers to a [`Lease`]. Every limit is enforced here, once.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

mod budget;
mod buffer;
mod clock;
mod error;
mod fs;
mod io;
mod machine;
mod process;
mod scheduler;
mod snapshot;
mod stack;
mod worker;

pub use budget::{
    Lease, catch_stop, charge, memory_left, or_unwind, release, require_stack, stop, tick,
    tick_bytes,
};
pub use buffer::Buffer;
pub use error::{Errno, Error, Failure, Result, ResultExt};
pub use fs::{DirEntry, Kind, Metadata, Open, Permission, ReadAhead, Replacement, Source, Space};
pub use io::{File, ReadOptions, WeakFile, pipe};
pub use jiff::Timestamp;
pub use machine::{Call, GROUP_ID, Identity, Machine, Outcome, Programs, USER_ID};
pub use process::{Child, Disposition, Environment, Fd, Pid, Process, ProcessInfo, Signal, Status};
pub use sandbox_core::Resource;
pub use snapshot::SavedMachine;
pub use worker::{Remote, Worker};
