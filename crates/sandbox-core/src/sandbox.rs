//! The trait that every backend implements.

use std::path::Path;
use std::time::Instant;

use crate::output::Collector;
use crate::{Denial, Enforcement, Exit, Files, Io, Output, Policy, Request, Result, Sink, Stdin};

/// A place to run untrusted commands.
///
/// The working folder, variables, functions and files persist from call to call. A call that hits a limit
/// returns an [`Exit`] that names it, and the sandbox stays usable.
///
/// You may implement it, to wrap a backend or for a test. Methods that later releases add to it or to [`Files`] have defaults.
pub trait Sandbox: Send {
    /// Runs `request` to its end, streaming its input and output through `io`.
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit>;

    /// The files that commands in this sandbox see.
    fn files(&mut self) -> &mut dyn Files;

    /// The policy in force: the one that it was built from, resolved, with the backend's default limits.
    fn policy(&self) -> &Policy;

    /// What really holds on this machine.
    fn enforcement(&self) -> &Enforcement;

    /// What the policy blocked during the last call, where the backend can tell.
    fn denials(&self) -> &[Denial] {
        &[]
    }

    /// The names of all its commands and shell builtins, in order. It is empty where the host's programs run.
    fn commands(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The host folder that holds the changes to its [overlays](crate::Access::Overlay), if it has any. Each backend's
    /// crate has `Changes::of` to review them.
    #[doc(hidden)]
    fn changes_dir(&self) -> Option<&Path> {
        None
    }

    /// Runs a bash script with no input, and collects its output.
    fn exec(&mut self, script: &str) -> Result<Output> {
        self.capture(Request::script(script), Stdin::Empty)
    }

    /// Runs `request`, and collects its output up to [`Limits::captured_output`](crate::Limits::captured_output).
    fn capture(&mut self, request: Request, stdin: Stdin) -> Result<Output> {
        let cap = self.policy().limits.captured_output;
        let (mut stdout, mut stderr) = (Collector::new(cap), Collector::new(cap));
        let started = Instant::now();
        let exit = self.run(
            request,
            Io::new(stdin, Sink::Writer(&mut stdout), Sink::Writer(&mut stderr)),
        )?;
        Ok(Output {
            exit,
            stdout: stdout.bytes,
            stderr: stderr.bytes,
            stdout_truncated: stdout.truncated,
            stderr_truncated: stderr.truncated,
            duration: started.elapsed(),
            denials: self.denials().to_vec(),
        })
    }
}
