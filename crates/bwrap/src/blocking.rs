//! Sandboxed commands for blocking code.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Output};
use std::thread;

use crate::command::{self, Plan, Started};
use crate::{Error, Profile};

/// Prepares the shell command `command`. `workdir` is as for [`wrap_command`](crate::wrap::wrap_command).
///
/// ```ignore
/// # let folder = tempfile::tempdir()?;
/// # let profile = bwrap::Builder::public_bot(folder.path(), folder.path(), folder.path(), None).build()?;
/// let output = bwrap::blocking::build_command_wrap(&profile, "pwd; exit 3", None)?.output()?;
/// assert_eq!((output.stdout.as_slice(), output.status.code()), (b"/workspace\n".as_slice(), Some(3)));
/// # Ok::<(), bwrap::Error>(())
/// ```
pub fn build_command_wrap(
    profile: &Profile,
    command: impl AsRef<OsStr>,
    workdir: Option<&Path>,
) -> Result<CommandWrap, Error> {
    Plan::new(profile, command.as_ref(), workdir).map(CommandWrap)
}

/// A command that is ready to start.
#[derive(Debug)]
#[must_use]
pub struct CommandWrap(Plan);

command::shared_methods!();

impl CommandWrap {
    /// Starts it, by default on the caller's own streams. If set-up fails, that is an error here, never a status.
    pub fn spawn(self) -> Result<Child, Error> {
        let Started {
            child,
            pipes: [stdin, stdout, stderr],
        } = self.0.start()?;
        Ok(Child {
            child,
            stdin: stdin.map(Into::into),
            stdout: stdout.map(Into::into),
            stderr: stderr.map(Into::into),
        })
    }

    /// Runs it, by default with no input, and collects all of its output.
    pub fn output(mut self) -> Result<Output, Error> {
        self.0.capture();
        let mut child = self.spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        thread::scope(|scope| {
            let (stdout, stderr) = (
                scope.spawn(|| read_all(stdout)),
                scope.spawn(|| read_all(stderr)),
            );
            let status = child.wait();
            drop(child);
            let [stdout, stderr] = [stdout, stderr]
                .map(|reader| reader.join().unwrap_or(Err(io::ErrorKind::Other.into())));
            Ok(Output {
                status: status?,
                stdout: stdout?,
                stderr: stderr?,
            })
        })
    }
}

/// A running command. Dropping it kills everything in its sandbox, and so does the end of the calling process.
pub struct Child {
    child: sandbox_process::process::Child,
    /// Its standard input, if that is [`Piped`](crate::Stdio::Piped).
    pub stdin: Option<ChildStdin>,
    /// Its standard output, if that is piped.
    pub stdout: Option<ChildStdout>,
    /// Its standard error, if that is piped.
    pub stderr: Option<ChildStderr>,
}

impl Child {
    /// Closes its input, waits for it, and kills whatever it left running. A signal gives 128 plus its number.
    pub fn wait(&mut self) -> Result<ExitStatus, Error> {
        self.stdin = None;
        command::wait(&mut self.child)
    }
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.map(|mut pipe| pipe.read_to_end(&mut bytes))
        .transpose()?;
    Ok(bytes)
}
