//! What the blocking and the async command share.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use sandbox_process::Command;
use sandbox_process::process::Child;

use crate::{Error, Profile};

/// Where one of a command's standard streams leads.
#[derive(Debug)]
#[non_exhaustive]
pub enum Stdio {
    /// The calling process's own. If that process has a terminal, the command shares it.
    Inherit,
    /// `/dev/null`.
    Null,
    /// A pipe, whose other end the child holds.
    Piped,
    /// This file, pipe or socket.
    Descriptor(OwnedFd),
}

/// A command that has not started.
#[derive(Debug)]
pub(crate) struct Plan {
    profile: Profile,
    command: OsString,
    workdir: PathBuf,
    pub(crate) streams: [Option<Stdio>; 3],
}

/// A running command, with the caller's ends of its pipes.
pub(crate) struct Started {
    pub(crate) child: Child,
    pub(crate) pipes: [Option<OwnedFd>; 3],
}

impl Plan {
    pub(crate) fn new(
        profile: &Profile,
        command: &OsStr,
        workdir: Option<&Path>,
    ) -> Result<Self, Error> {
        let workdir = profile.working_folder(workdir)?;
        Ok(Self {
            profile: profile.clone(),
            command: command.into(),
            workdir,
            streams: [None, None, None],
        })
    }

    /// Unless they were set, gives the command no input and pipes for its output.
    pub(crate) fn capture(&mut self) {
        for (stream, default) in
            self.streams
                .iter_mut()
                .zip([Stdio::Null, Stdio::Piped, Stdio::Piped])
        {
            stream.get_or_insert(default);
        }
    }

    pub(crate) fn start(self) -> Result<Started, Error> {
        let mut command = Command {
            arguments: self.profile.shell_command(&self.command),
            ..Command::default()
        };
        let (mut pipes, (stdin, stdout, stderr)) = (
            [None, None, None],
            (io::stdin(), io::stdout(), io::stderr()),
        );
        let callers = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
        for (number, stream) in self.streams.into_iter().enumerate() {
            let descriptor = match stream.unwrap_or(Stdio::Inherit) {
                Stdio::Inherit => {
                    command.shares_terminal = File::open("/dev/tty").is_ok();
                    callers[number].try_clone_to_owned()?
                }
                Stdio::Null => File::options()
                    .read(true)
                    .write(true)
                    .open("/dev/null")?
                    .into(),
                Stdio::Descriptor(descriptor) => descriptor,
                Stdio::Piped => {
                    let (reader, writer) = io::pipe()?;
                    let (theirs, ours) = if number == 0 {
                        (reader.into(), writer.into())
                    } else {
                        (writer.into(), reader.into())
                    };
                    pipes[number] = Some(ours);
                    theirs
                }
            };
            command.descriptors.insert(number as i32, descriptor);
        }
        let child = self.profile.start(command, &self.workdir)?;
        child.release();
        Ok(Started { child, pipes })
    }
}

/// Bubblewrap reports death by a signal as 128 plus its number, so the status is always a code.
pub(crate) fn wait(child: &mut Child) -> Result<ExitStatus, Error> {
    Ok(ExitStatus::from_raw(i32::from(child.wait()?) << 8))
}

/// The methods that are the same on both kinds of command and child.
macro_rules! shared_methods {
    () => {
        impl CommandWrap {
            /// Sets standard input.
            pub fn stdin(mut self, stream: $crate::Stdio) -> Self {
                self.0.streams[0] = Some(stream);
                self
            }

            /// Sets standard output.
            pub fn stdout(mut self, stream: $crate::Stdio) -> Self {
                self.0.streams[1] = Some(stream);
                self
            }

            /// Sets standard error.
            pub fn stderr(mut self, stream: $crate::Stdio) -> Self {
                self.0.streams[2] = Some(stream);
                self
            }
        }

        impl Child {
            /// The command's process id, outside the sandbox.
            pub fn id(&self) -> u32 {
                self.child.pid().as_raw().unsigned_abs()
            }

            /// Sends the command a signal, such as 15 for `SIGTERM`. Its traps run.
            pub fn signal(&self, signal: i32) -> Result<(), $crate::Error> {
                Ok(self.child.signal(signal)?)
            }

            /// Kills every process in the sandbox, without waiting for that.
            pub fn kill(&self) {
                self.child.killer().kill();
            }
        }
    };
}

pub(crate) use shared_methods;
