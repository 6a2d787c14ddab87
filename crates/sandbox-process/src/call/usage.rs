//! The memory and process limits. They are sampled, which needs no cgroup and holds for root too.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::statvfs::fstatvfs;
use nix::unistd::Pid;
use rustix::process::Rlimit;
use sandbox_core::{Exit, Limits, Resource, Result};

use super::Stop;
use crate::Context;
use crate::process::Child;
use crate::process::tree::{self, Family};

/// Every monitor of a machine asks for a sample, and one is enough.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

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

/// Holds all calls and jobs of a machine to one pair of limits.
pub(crate) struct Limiter {
    limits: Limits,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    members: Vec<Member>,
    sampled: Option<Instant>,
}

struct Member {
    family: Family,
    stop: Stop,
    is_job: bool,
    /// Its `/dev/shm`, if it has one of its own.
    shared_memory: Option<File>,
    processes: Amount,
    memory: Amount,
}

#[derive(Clone, Copy, Default)]
struct Amount {
    now: u64,
    before: u64,
}

impl Amount {
    fn update(&mut self, now: u64) {
        self.before = self.now;
        self.now = now;
    }
}

impl Limiter {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            state: Mutex::default(),
        }
    }

    /// Counts a sandbox that has not been released, until it is [removed](Self::remove).
    pub(super) fn add(&self, child: &Child, stop: &Stop) {
        let shared_memory = match self.limits.memory.or(None) {
            Some(_) => private_shared_memory(child.pid()),
            None => None,
        };
        self.lock().members.push(Member {
            family: child.family(),
            stop: stop.clone(),
            is_job: false,
            shared_memory,
            processes: Amount::default(),
            memory: Amount::default(),
        });
    }

    pub(super) fn remove(&self, stop: &Stop) {
        self.lock().members.retain(|member| !member.stop.is(stop));
    }

    pub(super) fn mark_as_job(&self, stop: &Stop) {
        for member in &mut self.lock().members {
            member.is_job |= member.stop.is(stop);
        }
    }

    pub(super) fn has_only_jobs(&self) -> bool {
        self.lock().members.iter().all(|member| member.is_job)
    }

    /// Stops a member if they exceed a limit together.
    pub(super) fn enforce(&self) {
        let mut state = self.lock();
        if state
            .sampled
            .is_some_and(|time| time.elapsed() < SHORTEST_INTERVAL)
        {
            return;
        }
        // One that is dying must not cost another its life.
        let running = state.members.iter_mut();
        let mut members: Vec<&mut Member> = running.filter(|it| !it.stop.has_reason()).collect();
        if let Some(max) = self.limits.processes.or(None) {
            limit_processes(&mut members, max);
        }
        members.retain(|member| !member.stop.has_reason());
        if let Some(max) = self.limits.memory.or(None) {
            limit_memory(&mut members, max.0);
        }
        state.sampled = Some(Instant::now());
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn limit_processes(members: &mut [&mut Member], max: u64) {
    let enough = usize::try_from(max).unwrap_or(usize::MAX).saturating_add(1);
    for member in members.iter_mut() {
        let count = member.family.processes().take(enough).count();
        member.processes.update(count as u64);
    }
    let amounts: Vec<Amount> = members.iter().map(|member| member.processes).collect();
    if let Some(index) = culprit(&amounts, max) {
        members[index]
            .stop
            .because(Exit::Limit(Resource::Processes));
    }
}

fn limit_memory(members: &mut [&mut Member], max: u64) {
    for member in members.iter_mut() {
        let resident = member.memory_by(tree::resident_memory);
        member.memory.update(resident);
    }
    let amounts: Vec<Amount> = members.iter().map(|member| member.memory).collect();
    let Some(index) = culprit(&amounts, max) else {
        return;
    };
    let exact = members
        .iter()
        .map(|it| it.memory_by(tree::proportional_memory));
    if exact.sum::<u64>() > max {
        members[index].stop.because(Exit::Limit(Resource::Memory));
    }
}

/// If together they exceed `max`, the one that has grown most, and of equals the newest. As on the
/// virtual backend, whoever asks for more than is left is stopped.
fn culprit(amounts: &[Amount], max: u64) -> Option<usize> {
    if amounts.iter().map(|amount| amount.now).sum::<u64>() <= max {
        return None;
    }
    let blame = |&index: &usize| amounts[index].now.saturating_sub(amounts[index].before);
    (0..amounts.len()).max_by_key(blame)
}

impl Member {
    fn memory_by(&self, measure: fn(Pid) -> u64) -> u64 {
        let in_files = match self.shared_memory.as_ref().map(fstatvfs) {
            Some(Ok(usage)) => (usage.blocks() - usage.blocks_free()) * usage.fragment_size(),
            _ => 0,
        };
        in_files + self.family.processes().map(measure).sum::<u64>()
    }
}

fn private_shared_memory(member: Pid) -> Option<File> {
    let folder = File::open(format!("/proc/{member}/root/dev/shm")).ok()?;
    let device = folder.metadata().ok()?.dev();
    let is_hosts = fs::metadata("/dev/shm").is_ok_and(|hosts| hosts.dev() == device);
    (!is_hosts).then_some(folder)
}
