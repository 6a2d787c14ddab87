//! Running a request, or a step of the embedder's, in a kernel.
//!
//! While no job lives, the kernel is built on the caller's thread, for that one call. Otherwise,
//! and for a call that may leave a job, it is the one that `jobs` keeps.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use sandbox_core::{CancelHandle, Error, Exit, Io, Job, Limits, Request, Result, Sink, Stdin};
use vbash_kernel::{Call, Denials, Errno, KernelSetup, Outcome, Process, Report, ResultExt};

use crate::Vbash;
use crate::host::MountedRoot;
use crate::sandbox::Setup;
use crate::shell::{Script, State, UnknownCommands};

/// What the first process of a call or a spawned job does.
pub(crate) struct Work {
    pub(crate) request: Request,
    pub(crate) setup: Arc<Setup>,
    pub(crate) unknown_commands: UnknownCommands,
    mounted: Option<Arc<dyn MountedRoot>>,
}

impl Work {
    pub(crate) fn new(request: Request, bash: &Vbash) -> Result<Self> {
        if request.args.iter().any(|arg| arg.contains(&0)) {
            return Err(Error::InvalidRequest("an argument holds a NUL byte".into()));
        }
        Ok(Self {
            request,
            setup: bash.setup.clone(),
            mounted: bash.mounted_overlays()?,
            unknown_commands: UnknownCommands::default(),
        })
    }

    pub(crate) fn run(self, process: &Process, shell: &mut State) -> vbash_kernel::Result<u8> {
        if let Some(mounted) = self.mounted {
            process.use_mounted_overlays(mounted)?;
        }
        let request = self.request;
        process.set_observer(&request.observer);
        let refused = self.setup.network.admit(process);
        process.shared::<Denials>().collect_from(refused);
        #[cfg(feature = "python")]
        self.setup.python.admit(process);
        self.unknown_commands.collect_in(process);
        let returned = match request.job {
            Job::Script {
                text,
                name,
                is_file,
                ..
            } => {
                let script = Script {
                    text,
                    name,
                    is_file,
                    args: request.args,
                    is_interactive: request.is_interactive,
                };
                shell.run(process, script)
            }
            Job::Program(name) => run_program(process, shell, name, request.args),
        };
        process.exit_with(returned)
    }
}

impl Vbash {
    /// What every kernel is built with, whether for one call or for as long as jobs run.
    pub(crate) fn kernel_setup(&self, limits: Limits) -> KernelSetup {
        KernelSetup {
            limits,
            programs: self.setup.loader.clone(),
            kept_bytes: self.shell.bytes(),
        }
    }

    pub(crate) fn call(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        let limits = self.setup.policy.limits;
        let call = Call {
            time_limit: request.time_limit(&limits),
            cancel: request.cancel.clone(),
            io,
        };
        let leave = request.leaves_jobs.then(|| self.leave(&request));
        let work = Work::new(request, self)?;
        let unknown_commands = work.unknown_commands.clone();
        self.edit_machine(|machine| machine.repair_programs())?;

        let visit = match leave {
            Some(_) => Some(self.visit_or_start()?),
            None => self.visit(),
        };
        let report = match visit {
            Some(visit) => {
                let lent = LentShell::new(&mut self.shell);
                let shell = lent.slot.clone();
                let body = move |process: &Process| work.run(process, &mut lock(&shell));
                visit.run(&mut self.machine, call, leave, body)
            }
            None => {
                let setup = self.kernel_setup(limits);
                let body = |process: &Process| work.run(process, &mut self.shell);
                self.machine.run(setup, call, body)
            }
        };
        self.rest_unless_jobs_run();

        let report = report?;
        self.denials = report.denials;
        self.unknown_commands = unknown_commands.take();
        match report.outcome {
            Outcome::Returned(status) => status
                .map(Exit::Code)
                .map_err(|error| Error::Internal(error.to_string())),
            Outcome::Ended(exit) => {
                self.shell.status = exit.status();
                Ok(exit)
            }
        }
    }

    /// Does something for the embedder, with a command's rights and memory budget. It has a time
    /// limit only once it waits for a provider or a lazy file.
    pub(crate) fn run_step<T: Send + 'static>(
        &mut self,
        action: impl FnOnce(&Process) -> vbash_kernel::Result<T> + Send + 'static,
    ) -> Result<Report<T>> {
        let time = self.setup.policy.limits.time.or(None);
        let action = move |process: &Process| {
            process.limit_waiting(time);
            let outcome = action(process);
            let sent = process.send_closed_files();
            outcome.and_then(|value| sent.map(|()| value))
        };
        let Some(visit) = self.visit() else {
            let setup = self.kernel_setup(self.setup.policy.limits);
            return self.machine.run(setup, quiet_call(), action);
        };
        let report = visit.run(&mut self.machine, quiet_call(), None, action);
        self.rest_unless_jobs_run();
        report
    }

    /// A [step](Self::run_step) whose errors name `subject`.
    pub(crate) fn with_process<T: Send + 'static>(
        &mut self,
        subject: &[u8],
        action: impl FnOnce(&Process) -> vbash_kernel::Result<T> + Send + 'static,
    ) -> Result<T> {
        result_of(subject, self.run_step(action)?.outcome)
    }

    /// The same on this thread, so that `action` may borrow. It is for a new sandbox or a fork,
    /// which has no jobs.
    pub(crate) fn with_process_within<T>(
        &mut self,
        limits: Limits,
        subject: &[u8],
        action: impl FnOnce(&Process) -> vbash_kernel::Result<T>,
    ) -> Result<T> {
        let setup = self.kernel_setup(limits);
        let report = self.machine.run(setup, quiet_call(), |process| {
            process.limit_waiting(limits.time.or(None));
            action(process)
        })?;
        result_of(subject, report.outcome)
    }
}

fn quiet_call() -> Call<'static> {
    Call {
        time_limit: None,
        cancel: CancelHandle::new(),
        io: Io::new(Stdin::Empty, Sink::Discard, Sink::Discard),
    }
}

pub(crate) fn result_of<T>(subject: &[u8], outcome: Outcome<T>) -> Result<T> {
    let cause = match outcome {
        Outcome::Returned(Ok(value)) => return Ok(value),
        Outcome::Returned(Err(error)) => error.into(),
        Outcome::Ended(Exit::TimedOut) => {
            let message = "the time limit passed while a provider or a lazy file was asked";
            std::io::Error::new(std::io::ErrorKind::TimedOut, message)
        }
        Outcome::Ended(exit) => {
            std::io::Error::new(std::io::ErrorKind::OutOfMemory, exit.to_string())
        }
    };
    Err(Error::io(subject.to_str_lossy(), cause))
}

/// The shell's state while a call on another thread has it. It comes back however that ends.
struct LentShell<'a> {
    owner: &'a mut State,
    slot: Arc<Mutex<State>>,
}

impl<'a> LentShell<'a> {
    fn new(owner: &'a mut State) -> Self {
        let slot = Arc::new(Mutex::new(owner.take()));
        Self { owner, slot }
    }
}

impl Drop for LentShell<'_> {
    fn drop(&mut self) {
        std::mem::swap(self.owner, &mut lock(&self.slot));
    }
}

fn lock(slot: &Mutex<State>) -> MutexGuard<'_, State> {
    slot.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a program as the shell would, in a child, so that it cannot move the shell's working folder.
fn run_program(
    process: &Process,
    shell: &State,
    name: Vec<u8>,
    args: Vec<Vec<u8>>,
) -> vbash_kernel::Result<u8> {
    process.set_environment(shell.environment());
    let argv = std::iter::once(name.clone()).chain(args).collect();
    let (cause, status) = match process.run_child(|child| child.exec(argv)) {
        Err(vbash_kernel::Error::Os(Errno::NotFound)) => ("command not found".to_owned(), 127),
        Err(vbash_kernel::Error::Os(errno)) => (errno.to_string(), 126),
        other => return other.map(|status| status.code()),
    };
    process
        .fd(2)?
        .write_all(&[b"bash: ", &name[..], b": ", cause.as_bytes(), b"\n"].concat())
        .optional()?;
    Ok(status)
}
