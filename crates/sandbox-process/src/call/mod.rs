//! One call, from its request to its exit. The caller's thread moves the output, and a second thread keeps watch.
//!
//! If the call leaves processes running, both duties pass to the threads of a `job`.

mod complaints;
mod disk;
mod input_copy;
mod job;
mod monitor;
mod shell;
mod signals;
mod streams;
mod tether;
mod usage;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Instant;

use sandbox_core::{
    CancelHandle, Child, Denial, Error, Exit, Io, Job, Limits, Observer, Request, Resource, Result,
    Sink, Stdin, Subscription,
};

pub(crate) use self::complaints::Complaint;
use self::disk::DiskWatch;
pub(crate) use self::job::Jobs;
use self::monitor::{Ending, Monitor};
use self::shell::Dump;
pub(crate) use self::shell::ShellState;
use self::signals::{Foreground, Forwarding};
use self::streams::Streams;
pub use self::tether::Tether;
pub(crate) use self::usage::Limiter;
use crate::environment::Variables;
use crate::machine::Machine;
use crate::net::SharedGateway;
use crate::observe::ProgramWatch;
use crate::overlay::PinnedFolders;
use crate::process::Killer;
use crate::protect::Guarded;
use crate::{Command, Context, Launched, Launcher, Options};

pub(crate) struct Outcome {
    pub(crate) exit: Exit,

    pub(crate) shell_state: Option<Vec<u8>>,
}

/// Ends a call early, from any thread. The first reason counts.
#[derive(Clone)]
struct Stop {
    reason: Arc<OnceLock<Exit>>,
    killer: Killer,
}

impl Stop {
    fn because(&self, reason: Exit) {
        let _ = self.reason.set(reason);
        self.killer.kill();
    }

    fn has_reason(&self) -> bool {
        self.reason.get().is_some()
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.reason, &other.reason)
    }

    fn exit(&self, status: u8) -> Exit {
        self.reason.get().copied().unwrap_or(Exit::Code(status))
    }

    fn on_cancel(&self, handle: &CancelHandle) -> Subscription {
        let stop = self.clone();
        handle.subscribe(move || stop.because(Exit::Cancelled))
    }
}

/// Ends the sandbox if the caller's writer panics, since the monitor would otherwise wait for the command.
struct KillOnPanic<'a>(&'a Killer);

impl Drop for KillOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.kill();
        }
    }
}

/// What a call takes from its sandbox.
pub(crate) struct Call<'a> {
    pub(crate) launcher: &'a dyn Launcher,
    pub(crate) machine: Arc<Machine>,
    pub(crate) jobs: &'a Jobs,
    pub(crate) state: Option<ShellState<'a>>,
    pub(crate) variables: &'a Variables,
    pub(crate) limits: &'a Limits,
    pub(crate) options: &'a Options,
}

impl Call<'_> {
    /// What it is refused goes to `denials`.
    pub(crate) fn run(
        self,
        request: Request,
        io: Io<'_>,
        mut tether: Option<Tether>,
        denials: &mut Vec<Denial>,
    ) -> Result<Outcome> {
        let deadline = match tether {
            Some(_) => None,
            None => deadline_after(request.time_limit(self.limits)),
        };
        let cancel = request.cancel.clone();
        let summary = request.leaves_jobs.then(|| match &tether {
            Some(tether) => tether.summary.clone(),
            None => request.summary(),
        });
        let keeps_state = self.options.keep_shell_state;
        let mut prepared = self.prepare(request, io, keeps_state)?;
        if let Some(input) = tether.as_mut().and_then(|tether| tether.input.take()) {
            let descriptors = &mut prepared.command.descriptors;
            descriptors.insert(libc::STDIN_FILENO, input);
        }
        let _input_copy = prepared.streams.input_copy.take();
        let foreground = prepared
            .streams
            .uses_callers
            .then(Foreground::note)
            .flatten();
        prepared.command.shares_terminal = foreground.is_some();
        let dump = prepared.dump.clone();
        let (mut monitor, mut streams, guarded) = self.launch(prepared, deadline)?;
        monitor.tether = tether;
        let stop = monitor.stop.clone();
        // Before subscribing, which notices what the caller's own handlers have cancelled until now.
        if self.options.forward_signals {
            monitor.signals = Some(Forwarding::start(foreground.is_some())?);
        }
        let subscription = stop.on_cancel(&cancel);

        let (ending, complaints) = attend(monitor, &mut streams, summary.is_some(), denials)?;
        drop(subscription);
        for complaint in &complaints {
            let denial = guarded.refusal_in(complaint, self.launcher.start_folder());
            denials.extend(denial.filter(|denial| !denials.contains(denial)));
        }
        let exit = stop.exit(ending.status);
        if let Some((rest, summary)) = ending.rest.zip(summary) {
            self.jobs.take_over(rest, streams.into_pipes(), summary)?;
        }
        let shell_state = dump.and_then(|dump| self.read_state(&dump, exit));
        Ok(Outcome { exit, shell_state })
    }

    pub(crate) fn spawn(self, request: Request) -> Result<Child> {
        let deadline = deadline_after(request.timeout);
        let cancel = request.cancel.clone();
        let summary = request.summary();
        let keeps_daemons = request.leaves_jobs;
        // The job is listed only once it has started, so until then its streams lead nowhere.
        let (commands_input, input) = io::pipe().context("opening the streams")?;
        let mut nowhere = [io::sink(), io::sink()];
        let [stdout, stderr] = nowhere.each_mut().map(|sink| Sink::Writer(sink));
        let mut prepared = self.prepare(request, Io::new(Stdin::Empty, stdout, stderr), false)?;
        let descriptors = &mut prepared.command.descriptors;
        descriptors.insert(libc::STDIN_FILENO, commands_input.into());
        let (mut monitor, streams, _) = self.launch(prepared, deadline)?;
        monitor.keeps_daemons = keeps_daemons;
        let pipes = streams.into_pipes();
        self.jobs.start(monitor, input, pipes, summary, &cancel)
    }

    fn prepare<'io>(
        &self,
        request: Request,
        io: Io<'io>,
        keeps_state: bool,
    ) -> Result<Prepared<'io>> {
        let waits_for_jobs = matches!(request.job, Job::Script { .. });
        let mut command = Command {
            environment: self.variables.clone(),
            joined: self.machine.namespaces(),
            ..Command::default()
        };
        let shell = shell::Start {
            launcher: self.launcher,
            state: self.state,
            keeps_state,
            jobs: self.jobs,
        };
        let dump = shell.prepare(&mut command, request.job, request.args)?;
        let output_limit = self.limits.streamed_output.or(None);
        let guards_streams = self.launcher.guards_streams();
        let streams = Streams::connect(io, output_limit, guards_streams, &mut command)
            .context("opening the streams")?;
        Ok(Prepared {
            command,
            streams,
            dump: dump.map(Arc::new),
            observer: request.observer,
            waits_for_jobs,
        })
    }

    /// Sets the sandbox up. Its monitor releases the command.
    fn launch<'io>(
        &self,
        mut prepared: Prepared<'io>,
        deadline: Option<Instant>,
    ) -> Result<(Monitor, Streams<'io>, Arc<Guarded>)> {
        let observer = prepared.observer;
        self.machine.files.begin(&observer, self.launcher);
        let policy = self.launcher.protection().guards().policy();
        let programs = ProgramWatch::start(&observer, policy, &mut prepared.command.descriptors)?;
        let Launched {
            child,
            gateway,
            watch,
        } = self.launcher.launch(prepared.command)?;
        let gateway = gateway.map(SharedGateway::new);
        let gateway = gateway.or_else(|| self.machine.gateway.clone());
        if let Some(gateway) = &gateway {
            gateway.oversee(&observer, policy.approver.as_ref());
        }
        if let Some(programs) = programs {
            programs.begin();
        }
        let idle_listeners = match &gateway {
            Some(gateway) => gateway.idle_listeners().context("starting the proxy")?,
            None => Vec::new(),
        };
        let guarded = watch.guarded.clone();
        let disk_limit = self.limits.disk.or(None);
        let disk = disk_limit.map(|limit| DiskWatch::start(watch.writable_places(), limit.0));
        usage::set_backstop(&child, self.limits)?;
        let stop = Stop {
            reason: Arc::default(),
            killer: child.killer(),
        };
        self.machine.limiter.add(&child, &stop);
        let monitor = Monitor {
            child,
            gateway,
            idle_listeners,
            guards: Some(watch),
            start_folder: self.launcher.start_folder().into(),
            pinned: PinnedFolders::new(self.launcher.overlays()),
            disk,
            signals: None,
            tether: None,
            dump: prepared.dump,
            stop,
            deadline,
            waits_for_jobs: prepared.waits_for_jobs,
            keeps_daemons: false,
            was_asked_to_end: false,
            is_job: false,
            observer,
            options: self.options.clone(),
            machine: self.machine.clone(),
        };
        Ok((monitor, prepared.streams, guarded))
    }

    fn read_state(&self, dump: &Dump, exit: Exit) -> Option<Vec<u8>> {
        match dump.read(exit, self.limits) {
            Ok(state) => state,
            Err(cause) if matches!(exit, Exit::Code(_)) => {
                (self.options.warn)(&format!(
                    "the shell's variables and functions stay as they were before this call: {cause}"
                ));
                None
            }
            // Whatever ends a call early loses them, and is reported itself.
            Err(_) => None,
        }
    }
}

/// A command that is ready for its launcher.
struct Prepared<'io> {
    command: Command,
    streams: Streams<'io>,
    dump: Option<Arc<Dump>>,
    observer: Observer,
    waits_for_jobs: bool,
}

/// A time too long to represent is no limit.
fn deadline_after(time: Option<std::time::Duration>) -> Option<Instant> {
    Instant::now().checked_add(time?)
}

/// Moves the output on this thread, while the monitor runs on another.
fn attend(
    monitor: Monitor,
    streams: &mut Streams<'_>,
    leaves_jobs: bool,
    denials: &mut Vec<Denial>,
) -> Result<(Ending, Vec<Complaint>)> {
    let stop = monitor.stop.clone();
    let (has_left, leaving) = io::pipe().context("opening the streams")?;
    let watch = || {
        let ending = monitor.run(leaves_jobs, denials)?;
        if ending.rest.is_some() {
            (&leaving).write_all(b"\n").context("leaving a job")?;
        }
        Ok(ending)
    };
    thread::scope(|scope| {
        let watching = thread::Builder::new()
            .spawn_scoped(scope, watch)
            .context("starting a thread")?;
        let _guard = KillOnPanic(&stop.killer);
        let on_overflow = || stop.because(Exit::Limit(Resource::Output));
        let mut complaints = Vec::new();
        let hear = |complaint| complaints.push(complaint);
        let pumped = streams.pump(Some(has_left.as_fd()), on_overflow, hear);
        if pumped.is_err() {
            stop.killer.kill();
        }
        let ending: Result<Ending> = watching
            .join()
            .map_err(|_| Error::Internal("the sandbox's monitor failed".into()))?;
        pumped.and_then(|()| Ok((ending?, complaints)))
    })
}
