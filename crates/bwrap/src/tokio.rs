//! Sandboxed commands for tokio.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Output};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::unix::pipe;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::command::{self, Plan, Started};
use crate::{Error, Profile};

/// Prepares the shell command `command`. `workdir` is as for [`wrap_command`](crate::wrap::wrap_command).
///
/// ```ignore
/// # let folder = tempfile::tempdir()?;
/// # let profile = bwrap::Builder::public_bot(folder.path(), folder.path(), folder.path(), None).build()?;
/// # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
/// let output = bwrap::tokio::build_command_wrap(&profile, "echo $HOME", None)?.output().await?;
/// assert_eq!(output.stdout, b"/home/sandbox\n");
/// # Ok::<(), bwrap::Error>(())
/// # })?;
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
    pub async fn spawn(self) -> Result<Child, Error> {
        let started = tokio::task::spawn_blocking(|| self.0.start())
            .await
            .map_err(io::Error::other)?;
        let Started {
            child,
            pipes: [stdin, stdout, stderr],
        } = started?;
        Ok(Child {
            child,
            stdin: stdin
                .map(|pipe| ChildStdin::from_std(pipe.into()))
                .transpose()?,
            stdout: stdout
                .map(|pipe| ChildStdout::from_std(pipe.into()))
                .transpose()?,
            stderr: stderr
                .map(|pipe| ChildStderr::from_std(pipe.into()))
                .transpose()?,
        })
    }

    /// Runs it, by default with no input, and collects all of its output. Dropping the future kills the sandbox.
    pub async fn output(mut self) -> Result<Output, Error> {
        self.0.capture();
        let mut child = self.spawn().await?;
        let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
        let (status, stdout, stderr) = tokio::try_join!(child.wait(), stdout, stderr)?;
        Ok(Output {
            status,
            stdout,
            stderr,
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
    pub async fn wait(&mut self) -> Result<ExitStatus, Error> {
        self.stdin = None;
        // It is no pipe, but only its readiness is used.
        pipe::Receiver::from_owned_fd_unchecked(self.child.handle().try_clone_to_owned()?)?
            .readable()
            .await?;
        // What is left blocks only while the kernel takes the sandbox down.
        command::wait(&mut self.child)
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
