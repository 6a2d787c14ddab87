//! The memory and process limits. They are sampled, which needs no cgroup and holds for root too.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::sys::statvfs::statvfs;
use nix::unistd::Pid;
use rustix::process::Rlimit;
use sandbox_core::{Limits, Resource, Result};

use crate::Context;
use crate::process::{Child, tree};

/// Runtimes reserve far more than they touch, so the kernel's cap on reservations leaves this much room.
const RESERVATION_ALLOWANCE: u64 = 4 << 30;

/// Bounds what one process can take while the monitor is not looking.
pub(super) fn set_backstop(child: &Child, limits: &Limits) -> Result<()> {
    let Some(memory) = limits.memory.or(None) else {
        return Ok(());
    };
    let inherited = rustix::process::getrlimit(rustix::process::Resource::Data)
        .current
        .unwrap_or(u64::MAX);
    let cap = Some(
        memory
            .0
            .saturating_add(RESERVATION_ALLOWANCE)
            .min(inherited),
    );
    let pid = rustix::process::Pid::from_raw(child.pid().as_raw());
    rustix::process::prlimit(
        pid,
        rustix::process::Resource::Data,
        Rlimit {
            current: cap,
            maximum: cap,
        },
    )
    .map(drop)
    .context("limiting memory")
}

pub(super) fn exceeded(child: &Child, limits: &Limits) -> Option<Resource> {
    if let Some(max) = limits.processes.or(None)
        && child
            .processes()
            .nth(usize::try_from(max).unwrap_or(usize::MAX))
            .is_some()
    {
        return Some(Resource::Processes);
    }
    let max = limits.memory.or(None)?.0;
    let in_files = private_shared_memory(child.reaper()).unwrap_or(0);
    let is_over =
        |measure: fn(Pid) -> u64| in_files + child.processes().map(measure).sum::<u64>() > max;
    (is_over(tree::resident_memory) && is_over(tree::proportional_memory))
        .then_some(Resource::Memory)
}

/// What the sandbox's `/dev/shm` holds, if it has one of its own.
fn private_shared_memory(member: Pid) -> Option<u64> {
    let path = format!("/proc/{member}/root/dev/shm");
    let device = |path: &str| fs::metadata(path).ok().map(|metadata| metadata.dev());
    let usage = statvfs(path.as_str())
        .ok()
        .filter(|_| device(&path) != device("/dev/shm"))?;
    Some((usage.blocks() - usage.blocks_free()) * usage.fragment_size())
}
