//! Watches a running sandbox: its deadline, its usage, its protected paths, its network and the caller's signals.

use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout};
use sandbox_core::{Denial, Exit, Limits, Resource, Result};

use super::disk::DiskWatch;
use super::shell::Dump;
use super::signals::Forwarding;
use super::{Stop, usage};
use crate::net::Gateway;
use crate::process::{Child, is_ready, poll};
use crate::{Context, Watch};

/// How often the monitor looks at what it cannot wait for.
const TICK: Duration = Duration::from_millis(15);

/// How long a signal waits for the shell to write its state.
const LONGEST_DUMP: Duration = Duration::from_secs(2);

/// A listing can miss a process whose parent is just ending, so one empty listing proves nothing.
const TICKS_WITHOUT_JOBS: u32 = 3;

pub(super) struct Monitor<'a> {
    pub(super) child: Child,
    pub(super) gateway: Option<Gateway>,
    pub(super) guards: Watch,
    pub(super) disk: Option<DiskWatch>,
    pub(super) signals: Option<Forwarding>,
    pub(super) dump: Option<&'a Dump>,
    pub(super) stop: &'a Stop,
    pub(super) limits: &'a Limits,
    pub(super) deadline: Option<Instant>,
    pub(super) waits_for_jobs: bool,
    /// Whether a signal such as Ctrl-C has arrived.
    pub(super) was_asked_to_end: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Command,
    EveryProcess,
}

impl Monitor<'_> {
    /// Runs the command, and gives its status. What it was refused goes to `denials`.
    pub(super) fn run(mut self, denials: &mut Vec<Denial>) -> Result<u8> {
        if self.stop.reason.get().is_none() {
            self.child.release();
        }
        let watched = self.watch();
        if watched.is_err() {
            self.stop.killer.kill();
        }
        let status = self.child.wait();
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
        denials.extend(self.gateway.take().map(Gateway::close).unwrap_or_default());
        self.guards.finish(denials).and(watched).and(status)
    }

    /// Whether this process got the signal that the command has died of.
    fn was_interrupted(&self) -> bool {
        match &self.signals {
            Some(signals) if !self.was_asked_to_end => signals.await_interrupt(),
            _ => self.was_asked_to_end,
        }
    }

    fn watch(&mut self) -> Result<()> {
        while !self.tick(Awaited::Command)? {}
        let mut idle_ticks = 0;
        while self.waits_for_jobs && !self.was_asked_to_end && idle_ticks < TICKS_WITHOUT_JOBS {
            if self.tick(Awaited::EveryProcess)? {
                break;
            }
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
            return Ok(true);
        }
        if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            self.stop.because(Exit::TimedOut);
            self.deadline = None;
        }
        if let Some(resource) = usage::exceeded(&self.child, self.limits) {
            self.stop.because(Exit::Limit(resource));
        }
        if self
            .disk
            .as_mut()
            .is_some_and(|disk| disk.is_exceeded(self.child.processes()))
        {
            self.stop.because(Exit::Limit(Resource::Disk));
        }
        self.guards.check()?;
        if let Some(gateway) = &mut self.gateway {
            gateway.tick().context("starting the proxy")?;
        }
        Ok(false)
    }

    fn pass_signals_on(&mut self) {
        let Some(signals) = &self.signals else {
            return;
        };
        let arrived = signals.take_arrived();
        if arrived.is_empty() {
            return;
        }
        // A shell that dies now would leave half of its state.
        let patience = Instant::now() + LONGEST_DUMP;
        while self.dump.is_some_and(Dump::is_being_written)
            && self.child.jobs().next().is_some()
            && Instant::now() < patience
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.was_asked_to_end |= signals.pass_on(&arrived, &self.child);
    }

    fn sleep(&self, awaited: Awaited) -> Result<bool> {
        let readable = |source| PollFd::new(source, PollFlags::POLLIN);
        let mut events = vec![match awaited {
            Awaited::Command => readable(self.child.handle()),
            Awaited::EveryProcess => self.child.emptied(),
        }];
        events.extend(self.signals.iter().map(Forwarding::arrivals).map(readable));
        events.extend(
            self.gateway
                .iter()
                .flat_map(Gateway::idle_listeners)
                .map(readable),
        );
        poll(
            &mut events,
            PollTimeout::try_from(TICK).unwrap_or(PollTimeout::ZERO),
        )
        .context("watching the command")?;
        Ok(is_ready(&events[0]))
    }
}
