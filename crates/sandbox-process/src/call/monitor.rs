//! Watches a running sandbox: its deadline, its usage, its protected paths, its network and the caller's signals.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout};
use sandbox_core::{Denial, Exit, JobTable, Observer, Request, Resource, Result};

use super::Stop;
use super::disk::DiskWatch;
use super::shell::Dump;
use super::signals::Forwarding;
use super::tether::Tether;
use crate::machine::Machine;
use crate::net::SharedGateway;
use crate::overlay::PinnedFolders;
use crate::process::{Child, is_ready, poll};
use crate::{Context, Options, Watch};

/// How often the monitor looks at what it cannot wait for.
const TICK: Duration = Duration::from_millis(15);

/// The same for a job, which may idle all day.
const JOB_TICK: Duration = Duration::from_millis(50);

/// How long a signal waits for the shell to write its state.
const LONGEST_DUMP: Duration = Duration::from_secs(2);
const LONGEST_REAPING: Duration = Duration::from_secs(5);

/// A listing can miss a process whose parent is just ending, so one empty listing proves nothing.
const TICKS_WITHOUT_JOBS: u32 = 3;

/// The fields are in the order in which they must go.
pub(super) struct Monitor {
    pub(super) child: Child,
    pub(super) gateway: Option<SharedGateway>,
    /// Those of the gateway, until it has its first connection.
    pub(super) idle_listeners: Vec<OwnedFd>,
    /// `None` once the call is over.
    pub(super) guards: Option<Watch>,
    /// Where the command starts, as it sees that.
    pub(super) start_folder: PathBuf,
    pub(super) pinned: PinnedFolders,
    pub(super) disk: Option<DiskWatch>,
    pub(super) signals: Option<Forwarding>,
    pub(super) tether: Option<Tether>,
    pub(super) dump: Option<Arc<Dump>>,
    pub(super) stop: Stop,
    pub(super) deadline: Option<Instant>,
    pub(super) waits_for_jobs: bool,
    /// Whether a spawned job lasts until its detached processes end too.
    pub(super) keeps_daemons: bool,
    /// Whether a signal such as Ctrl-C has arrived.
    pub(super) was_asked_to_end: bool,
    pub(super) is_job: bool,
    pub(super) observer: Observer,
    pub(super) options: Options,
    pub(super) machine: Arc<Machine>,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Command,
    EveryProcess,
}

/// How the part of a call that its caller waits for has ended.
pub(super) struct Ending {
    pub(super) status: u8,
    /// It goes on watching the processes that were left, if any were.
    pub(super) rest: Option<Monitor>,
}

impl Monitor {
    /// Runs the command. What it was refused goes to `denials`.
    pub(super) fn run(mut self, leaves_jobs: bool, denials: &mut Vec<Denial>) -> Result<Ending> {
        self.release();
        let watched = if leaves_jobs {
            self.watch_script(denials)
        } else {
            self.watch(Self::report_to_shell).map(|()| None)
        };
        if let Ok(Some(status)) = watched {
            let rest = Some(self);
            return Ok(Ending { status, rest });
        }
        let status = self.finish(watched.map(drop), Child::wait, denials)?;
        Ok(Ending { status, rest: None })
    }

    /// Runs a spawned command. `report` gets what it is refused, as that happens.
    pub(super) fn run_as_job(mut self, report: &dyn Fn(Vec<Denial>)) -> Result<u8> {
        self.become_job();
        self.release();
        let watched = if self.keeps_daemons {
            self.watch_every_process(report)
        } else {
            self.watch(|monitor| monitor.report_for_job(report))
        };
        self.finish_job(watched, Child::wait, report)
    }

    /// Watches what a call has left, and gives the status of the last process.
    pub(super) fn run_on(mut self, report: &dyn Fn(Vec<Denial>)) -> Result<u8> {
        let watched = self.watch_every_process(report);
        self.finish_job(watched, |child| Ok(child.end()), report)
    }

    fn watch_every_process(&mut self, report: &dyn Fn(Vec<Denial>)) -> Result<()> {
        while !self.tick(Awaited::EveryProcess)? {
            self.report_for_job(report)?;
        }
        Ok(())
    }

    fn release(&self) {
        if !self.stop.has_reason() {
            self.child.release();
        }
    }

    fn become_job(&mut self) {
        self.is_job = true;
        self.machine.limiter.mark_as_job(&self.stop);
    }

    /// The script's status, if it has left processes that are to run on.
    fn watch_script(&mut self, denials: &mut Vec<Denial>) -> Result<Option<u8>> {
        while !self.tick(Awaited::Command)? {
            self.report_to_shell()?;
        }
        let ended = Instant::now();
        self.deadline = None;
        while ended.elapsed() < self.grace() {
            if self.tick(Awaited::EveryProcess)? {
                return Ok(None);
            }
        }
        let status = self.child.wait_for_command()?;
        if self.stop.has_reason() || self.was_asked_to_end {
            return Ok(None);
        }
        denials.extend(self.take_network_denials());
        if let Some(guards) = &mut self.guards {
            guards.hand_over(denials)?;
        }
        self.machine.files.report(&self.observer);
        self.signals = None;
        self.tether = None;
        self.become_job();
        self.check_pinned_folders()?;
        Ok(Some(status))
    }

    /// On a loaded machine the reaper alone may be slow to end, and that is no job.
    fn grace(&self) -> Duration {
        match self.child.family().orphans().next() {
            Some(_) => Request::GRACE,
            None => LONGEST_REAPING,
        }
    }

    fn report_for_job(&mut self, report: &dyn Fn(Vec<Denial>)) -> Result<()> {
        let mut denials = self.take_network_denials();
        let guarded = self.guard_job(&mut denials);
        if !denials.is_empty() {
            report(denials);
        }
        guarded
    }

    /// Another shell does not say which of its commands are in a job, so beside a job each may be.
    fn report_to_shell(&mut self) -> Result<()> {
        let mut jobs = self.options.one_machine.iter().flat_map(JobTable::list);
        if self.tether.is_none() || !jobs.any(|job| job.is_running()) {
            return Ok(());
        }
        let mut denials = Vec::new();
        let guarded = self.guard_job(&mut denials);
        if let Some(tether) = &self.tether
            && !denials.is_empty()
        {
            (tether.report)(denials);
        }
        guarded
    }

    /// Does what cannot wait for the end, since a job may never end.
    fn guard_job(&mut self, denials: &mut Vec<Denial>) -> Result<()> {
        let settled = match &mut self.guards {
            Some(guards) if guards.is_due_to_settle() => guards.settle(denials),
            _ => Ok(()),
        };
        warn_of_moved_files(&self.options, denials);
        settled.and_then(|()| self.check_pinned_folders())
    }

    fn check_pinned_folders(&mut self) -> Result<()> {
        match &self.guards {
            Some(guards) => self.pinned.check(&guards.guarded, self.child.processes()),
            None => Ok(()),
        }
    }

    /// The proxy cannot tell who asked, so a call that is running gets them all.
    fn take_network_denials(&self) -> Vec<Denial> {
        match &self.gateway {
            Some(_) if self.is_job && !self.machine.limiter.has_only_jobs() => Vec::new(),
            Some(gateway) => gateway.take_denials(),
            None => Vec::new(),
        }
    }

    fn finish_job(
        self,
        watched: Result<()>,
        end: fn(&mut Child) -> Result<u8>,
        report: &dyn Fn(Vec<Denial>),
    ) -> Result<u8> {
        let mut denials = Vec::new();
        let options = self.options.clone();
        let status = self.finish(watched, end, &mut denials);
        warn_of_moved_files(&options, &denials);
        report(denials);
        status
    }

    /// `end` ends what is left, and gives the status.
    fn finish(
        mut self,
        watched: Result<()>,
        end: fn(&mut Child) -> Result<u8>,
        denials: &mut Vec<Denial>,
    ) -> Result<u8> {
        if watched.is_err() {
            self.stop.killer.kill();
        }
        let status = end(&mut self.child);
        self.machine.limiter.remove(&self.stop);
        if status
            .as_ref()
            .is_ok_and(|&status| status == Exit::Cancelled.status())
            && self.was_interrupted()
        {
            self.stop.because(Exit::Cancelled);
        }
        // A quick command can pass the limit between two rounds.
        if self
            .disk
            .as_mut()
            .is_some_and(|disk| disk.is_exceeded_exactly([].into_iter()))
        {
            self.stop.because(Exit::Limit(Resource::Disk));
        }
        denials.extend(self.take_network_denials());
        let settled = match self.guards.take() {
            Some(guards) => guards.finish(denials),
            None => Ok(()),
        };
        self.machine.files.report(&self.observer);
        settled.and(watched).and(status)
    }

    /// Whether this process got the signal that the command has died of.
    fn was_interrupted(&self) -> bool {
        match &self.signals {
            Some(signals) if !self.was_asked_to_end => signals.await_interrupt(),
            _ => self.was_asked_to_end,
        }
    }

    /// Waits for the command and, if it is a script, for its background jobs.
    fn watch(&mut self, mut each_round: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.tick(Awaited::Command)? {
            each_round(self)?;
        }
        let mut idle_ticks = 0;
        while self.waits_for_jobs && !self.was_asked_to_end && idle_ticks < TICKS_WITHOUT_JOBS {
            if self.tick(Awaited::EveryProcess)? {
                break;
            }
            each_round(self)?;
            idle_ticks = if self.child.jobs().next().is_some() {
                0
            } else {
                idle_ticks + 1
            };
        }
        Ok(())
    }

    /// Waits a moment and does the rounds. Tells whether `awaited` has ended.
    fn tick(&mut self, awaited: Awaited) -> Result<bool> {
        let has_ended = self.sleep(awaited)?;
        self.pass_signals_on();
        if has_ended {
            // A signal may have come just as the shell started the subshell that writes it.
            if self.was_asked_to_end {
                self.await_dump();
            }
            return Ok(true);
        }
        if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            self.stop.because(Exit::TimedOut);
            self.deadline = None;
        }
        self.machine.limiter.enforce();
        if self
            .disk
            .as_mut()
            .is_some_and(|disk| disk.is_exceeded(self.child.processes()))
        {
            self.stop.because(Exit::Limit(Resource::Disk));
        }
        if let Some(guards) = &mut self.guards {
            guards.check()?;
        }
        if let Some(gateway) = &self.gateway {
            let is_idle = gateway.tick().context("starting the proxy")?;
            if !is_idle {
                self.idle_listeners.clear();
            }
        }
        Ok(false)
    }

    fn pass_signals_on(&mut self) {
        if let Some(tether) = &self.tether {
            self.was_asked_to_end |= tether.pass_signals_on(&self.child);
        }
        let Some(signals) = &self.signals else {
            return;
        };
        let arrived = signals.take_arrived();
        if arrived.is_empty() {
            return;
        }
        // A shell that dies now would leave half of its state.
        self.await_dump();
        self.was_asked_to_end |= signals.pass_on(&arrived, &self.child);
    }

    fn await_dump(&self) {
        let patience = Instant::now() + LONGEST_DUMP;
        while self.dump.as_deref().is_some_and(Dump::is_being_written)
            && self.child.jobs().next().is_some()
            && Instant::now() < patience
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn sleep(&self, awaited: Awaited) -> Result<bool> {
        let readable = |source| PollFd::new(source, PollFlags::POLLIN);
        let mut events = vec![match awaited {
            Awaited::Command => readable(self.child.handle()),
            Awaited::EveryProcess => self.child.emptied(),
        }];
        events.extend(self.signals.iter().map(Forwarding::arrivals).map(readable));
        events.extend(self.idle_listeners.iter().map(AsFd::as_fd).map(readable));
        let tick = if self.is_job { JOB_TICK } else { TICK };
        poll(
            &mut events,
            PollTimeout::try_from(tick).unwrap_or(PollTimeout::ZERO),
        )
        .context("watching the command")?;
        Ok(is_ready(&events[0]))
    }
}

/// The user may miss a file, and nobody need ever ask the job.
fn warn_of_moved_files(options: &Options, denials: &[Denial]) {
    for denial in denials {
        if matches!(denial, Denial::SetAside { .. }) {
            (options.warn)(&denial.worded(options.wording));
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.machine.limiter.remove(&self.stop);
    }
}
