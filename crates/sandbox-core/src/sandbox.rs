//! The trait that every backend implements.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::time::Instant;

use crate::explain::Subject;
use crate::output::Collector;
use crate::{
    Child, Denial, Enforcement, Error, Exit, Files, Io, Mount, Output, Policy, Remedy, Request,
    Result, Sink, Stdin, explain,
};

/// The state of a sandbox's own `python3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltInPython {
    /// It has none, or a host command or a custom command has taken its place.
    Absent,
    /// It only says that its runtime is not installed.
    NotInstalled,
    /// It has a runtime. A damaged or outdated one is noticed when Python starts.
    Installed,
}

/// A place to run untrusted commands.
///
/// The working folder, variables, functions and files persist from call to
/// call. A call that hits a limit returns an [`Exit`] that names it, and the
/// sandbox stays usable.
///
/// You may implement it, for a backend of your own or for a test. Four methods
/// are required. The others, and those that later releases add here or to
/// [`Files`], have defaults; one that a backend cannot offer fails with
/// [`Error::Unsupported`].
pub trait Sandbox: Send {
    /// Runs `request` to its end, streaming its input and output through `io`.
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit>;

    /// The files that commands in this sandbox see.
    fn files(&mut self) -> &mut dyn Files;

    /// The policy in force: the one that it was built from,
    /// [resolved](Policy::resolve), with the backend's default limits.
    fn policy(&self) -> &Policy;

    /// What really holds on this machine.
    fn enforcement(&self) -> &Enforcement;

    /// Runs a bash script with no input, and collects its output.
    fn exec(&mut self, script: &str) -> Result<Output> {
        self.capture(Request::script(script), Stdin::Empty)
    }

    /// Runs `request`, and collects its output up to
    /// [`Limits::captured_output`](crate::Limits::captured_output).
    fn capture(&mut self, request: Request, stdin: Stdin) -> Result<Output> {
        let mut stdout = Collector::new(&self.policy().limits);
        let mut stderr = Collector::new(&self.policy().limits);
        let io = Io::new(stdin, Sink::Writer(&mut stdout), Sink::Writer(&mut stderr));

        let started = Instant::now();
        let exit = self.run(request, io)?;

        let mut output = Output::new(exit, started.elapsed(), self.denials());
        output.stdout = stdout.bytes;
        output.stdout_truncated = stdout.truncated;
        output.stderr = stderr.bytes;
        output.stderr_truncated = stderr.truncated;
        Ok(output)
    }

    /// Starts `request` as a job, and returns at once. It starts from the shell's state, and
    /// changes none of it. Calls can reach its servers and signal its processes.
    ///
    /// It has no time limit but the request's own [`timeout`](Request::timeout).
    fn spawn(&mut self, request: Request) -> Result<Child> {
        let _ = request;
        Err(unsupported(self.enforcement(), "run jobs"))
    }

    /// The jobs that are running, and the last few that have ended, oldest first.
    fn jobs(&self) -> Vec<Child> {
        Vec::new()
    }

    /// What the policy blocked during the last call or file operation, where the
    /// backend can tell.
    fn denials(&self) -> &[Denial] {
        &[]
    }

    /// Those of the host's paths and variables among `subjects` that commands do not get, and that
    /// a grant would give them. A backend that cannot tell names none.
    fn out_of_reach(&self, subjects: Vec<Subject>) -> Result<Vec<Subject>> {
        drop(subjects);
        Ok(Vec::new())
    }

    /// The first commands that the last call could not find, where the backend
    /// can tell.
    fn commands_not_found(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether the last script left the shell, by `exit`, `exec` or `set -e`,
    /// where the backend can tell. The sandbox is usable either way.
    fn has_exited(&self) -> bool {
        false
    }

    /// The folder that the next command starts in, as it sees it, where the
    /// backend can tell.
    fn working_dir(&self) -> Option<&[u8]> {
        None
    }

    /// The names of all its commands and shell builtins, in order. It is empty
    /// where the host's programs run.
    fn commands(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Which of the host's programs a virtual sandbox runs. `*` is every one
    /// that it lacks.
    fn host_commands(&self) -> &[String] {
        &[]
    }

    /// Whether `python3` is the virtual shell's own, and has its runtime.
    fn built_in_python(&self) -> BuiltInPython {
        BuiltInPython::Absent
    }

    /// The host folder that holds the changes to its
    /// [overlays](crate::Access::Overlay), if it has any. `Changes::of` reviews
    /// them.
    fn changes_dir(&self) -> Option<&Path> {
        None
    }

    /// Describes the policy for a person, or says why one host path,
    /// `HOST[:PORT]` or variable is allowed or not.
    fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        let explained = explain::policy(
            self.policy(),
            self.enforcement(),
            subject,
            Remedy::to_string,
        );
        Ok(explained)
    }

    /// What lasts from call to call, as bytes that [`restore`](Self::restore)
    /// reads on the same backend. A session stores them. They hold no rights,
    /// but they do hold the values of variables, unencrypted.
    fn snapshot(&self) -> Result<Vec<u8>> {
        Err(unsupported(self.enforcement(), "save its state"))
    }

    /// Replaces its state by a [`snapshot`](Self::snapshot). The policy stays.
    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        let _ = snapshot;
        Err(unsupported(self.enforcement(), "restore its state"))
    }

    /// The backend itself, if a session has a quicker way to save it than a snapshot.
    #[doc(hidden)]
    fn as_any_mut(&mut self) -> Option<&mut dyn std::any::Any> {
        None
    }

    /// An independent copy, with the same policy. What either writes to a mount
    /// or an overlay, both see.
    fn try_fork(&self) -> Result<Box<dyn Sandbox>> {
        Err(unsupported(self.enforcement(), "be forked"))
    }

    /// Shows one more host path, from now on.
    fn add_mount(&mut self, mount: Mount) -> Result<()> {
        let _ = mount;
        Err(unsupported(self.enforcement(), "change its mounts"))
    }

    /// Removes the mount at `guest`. What it covered is visible again.
    fn remove_mount(&mut self, guest: &str) -> Result<()> {
        let _ = guest;
        Err(unsupported(self.enforcement(), "change its mounts"))
    }

    /// The names and values of the variables that the next command would get.
    fn exported_variables(&self) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        Err(unsupported(self.enforcement(), "list its variables"))
    }
}

fn unsupported(enforcement: &Enforcement, action: &str) -> Error {
    let backend = enforcement.backend;
    Error::Unsupported(format!("a {backend} sandbox cannot {action}"))
}
