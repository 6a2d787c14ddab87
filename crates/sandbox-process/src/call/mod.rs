//! One call, from its request to its exit. The caller's thread moves the output, and a second thread keeps watch.

mod complaints;
mod disk;
mod input_copy;
mod monitor;
mod shell;
mod signals;
mod streams;
mod usage;

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Instant;

use sandbox_core::{Denial, Error, Exit, Io, Job, Limits, Request, Resource, Result};

pub(crate) use self::complaints::Complaint;
use self::disk::DiskWatch;
use self::monitor::Monitor;
pub(crate) use self::shell::ShellState;
use self::signals::{Foreground, Forwarding};
use self::streams::Streams;
use crate::process::Killer;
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

pub(crate) fn run(
    launcher: &dyn Launcher,
    request: Request,
    io: Io<'_>,
    state: Option<ShellState<'_>>,
    limits: &Limits,
    options: &Options,
    denials: &mut Vec<Denial>,
) -> Result<Outcome> {
    let deadline = limits
        .time
        .or(None)
        .and_then(|time| Instant::now().checked_add(time));
    let waits_for_jobs = matches!(request.job, Job::Script { .. });
    let mut command = Command::default();
    let dump = shell::prepare(
        &mut command,
        launcher,
        request.job,
        request.args,
        state,
        options.keep_shell_state,
    )?;
    let output_limit = limits.streamed_output.or(None);
    let mut streams = Streams::connect(io, output_limit, launcher.guards_streams(), &mut command)
        .context("opening the streams")?;
    let _input_copy = streams.input_copy.take();
    let foreground = streams.uses_callers.then(Foreground::note).flatten();
    command.shares_terminal = foreground.is_some();

    let Launched {
        child,
        gateway,
        watch,
    } = launcher.launch(command)?;
    launcher.overlays().hold_reserves();
    let guarded = watch.guarded.clone();
    let disk_limit = limits.disk.or(None);
    let disk = disk_limit.map(|limit| DiskWatch::start(watch.writable_places(), limit.0));
    usage::set_backstop(&child, limits)?;
    let stop = Stop {
        reason: Arc::default(),
        killer: child.killer(),
    };
    // Before subscribing, which notices what the caller's own handlers have cancelled until now.
    let signals = options
        .forward_signals
        .then(|| Forwarding::start(foreground.is_some()))
        .transpose()?;
    let on_cancel = stop.clone();
    let _subscription = request
        .cancel
        .subscribe(move || on_cancel.because(Exit::Cancelled));
    let monitor = Monitor {
        child,
        gateway,
        guards: watch,
        disk,
        signals,
        dump: dump.as_ref(),
        stop: &stop,
        limits,
        deadline,
        waits_for_jobs,
        was_asked_to_end: false,
    };

    let (status, complaints) = thread::scope(|scope| {
        let watching = thread::Builder::new()
            .spawn_scoped(scope, || monitor.run(denials))
            .context("starting a thread")?;
        let _guard = KillOnPanic(&stop.killer);
        let pumped = streams.pump(|| stop.because(Exit::Limit(Resource::Output)));
        if pumped.is_err() {
            stop.killer.kill();
        }
        let ending = watching
            .join()
            .map_err(|_| Error::Internal("the sandbox's monitor failed".into()))?;
        pumped.and_then(|complaints| Ok((ending?, complaints)))
    })?;
    for complaint in &complaints {
        let denial = guarded.refusal_in(complaint, launcher.start_folder());
        denials.extend(denial.filter(|denial| !denials.contains(denial)));
    }
    let exit = stop.reason.get().copied().unwrap_or(Exit::Code(status));
    let shell_state = match dump.map(|dump| dump.read(exit, limits)) {
        Some(Ok(state)) => state,
        Some(Err(cause)) if matches!(exit, Exit::Code(_)) => {
            (options.warn)(&format!(
                "the shell's variables and functions stay as they were before this call: {cause}"
            ));
            None
        }
        // Whatever ends a call early loses them, and is reported itself.
        Some(Err(_)) | None => None,
    };
    Ok(Outcome { exit, shell_state })
}
