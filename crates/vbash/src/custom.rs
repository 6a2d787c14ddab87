//! Commands that the embedder writes.
//!
//! The closure runs on a thread of its own, and its process makes the system calls for it. So it has a real stack,
//! as foreign runtimes need; any number of them can share a pipeline; and one that blocks cannot delay a timeout.

use std::io;
use std::sync::Arc;

use bstr::ByteSlice;
use sandbox_core::{CancelHandle, Denial, Error, Files, Result};
use vbash_kernel::{Denials, Environment, Fd, Process, Remote};
use vbash_toolkit::framework::Context;

/// The most that one read or write copies between the threads.
const MAX_TRANSFER: usize = 256 << 10;

type Outcome = Result<u8, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone)]
pub(crate) struct CustomCommand(pub(crate) Arc<dyn Fn(&mut Invocation) -> Outcome + Send + Sync>);

impl CustomCommand {
    pub(crate) fn run(
        &self,
        process: &Process,
        name: &[u8],
        args: Vec<Vec<u8>>,
    ) -> vbash_kernel::Result<u8> {
        let closure = self.0.clone();
        serve(process, name, args, move |call| closure(call))
    }
}

/// Runs `closure` as the command `name`.
pub(crate) fn serve(
    process: &Process,
    name: &[u8],
    args: Vec<Vec<u8>>,
    closure: impl FnOnce(&mut Invocation) -> Outcome + Send + 'static,
) -> vbash_kernel::Result<u8> {
    let cancel = CancelHandle::new();
    let (environment, working_dir, handle) = (
        process.environment(),
        process.cwd().to_vec(),
        cancel.clone(),
    );
    let may_leave_jobs = process.may_leave_jobs();
    let outcome = process.serve(move |remote| {
        closure(&mut Invocation {
            args,
            environment,
            working_dir,
            cancel: handle,
            may_leave_jobs,
            remote,
        })
    });
    let outcome = outcome.inspect_err(|_| cancel.cancel())?;

    let name = name.to_str_lossy();
    let cx = Context::new(process, &name, 1);
    let result = outcome
        .map(|status| cx.set_status(status))
        .map_err(vbash_kernel::Error::new);
    cx.finish(result, 1, 1)
}

/// One run of a custom command: see [`Builder::command`](crate::Builder::command).
///
/// Once a limit or a signal has ended the command, its streams and files fail, and its cancel handle is cancelled.
/// A clone serves the same run, for use on another thread.
#[derive(Clone)]
pub struct Invocation {
    args: Vec<Vec<u8>>,
    environment: Environment,
    working_dir: Vec<u8>,
    cancel: CancelHandle,
    may_leave_jobs: bool,
    remote: Remote,
}

impl Invocation {
    /// The arguments after the command's name.
    pub fn args(&self) -> &[Vec<u8>] {
        &self.args
    }

    /// An exported variable.
    pub fn var(&self, name: &str) -> Option<&[u8]> {
        self.environment.get(name)
    }

    /// The names and values of all exported variables.
    pub fn vars(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.environment.iter()
    }

    /// The guest folder that it runs in.
    pub fn working_dir(&self) -> &[u8] {
        &self.working_dir
    }

    /// Standard input.
    pub fn stdin(&self) -> Stream {
        self.stream(0)
    }

    /// Standard output.
    pub fn stdout(&self) -> Stream {
        self.stream(1)
    }

    /// Standard error.
    pub fn stderr(&self) -> Stream {
        self.stream(2)
    }

    /// The sandbox's files.
    pub fn files(&mut self) -> &mut dyn Files {
        self
    }

    /// Tells long work that nobody waits for it any more.
    pub fn cancel_handle(&self) -> &CancelHandle {
        &self.cancel
    }

    /// Whether its call may [leave jobs](crate::Request::leave_jobs).
    pub fn may_leave_jobs(&self) -> bool {
        self.may_leave_jobs
    }

    /// Adds something that the command was refused to the call's
    /// [`denials`](crate::Sandbox::denials).
    pub fn report_denial(&self, denial: Denial) -> Result<()> {
        let noted = self.remote.call(move |process| {
            process.shared::<Denials>().note(denial);
            Ok(())
        });
        noted.map_err(|error| Error::io("cannot report a denial", error))
    }

    fn stream(&self, fd: Fd) -> Stream {
        Stream {
            fd,
            remote: self.remote.clone(),
        }
    }

    pub(crate) fn with_file<T: Send + 'static>(
        &self,
        path: &[u8],
        action: impl FnOnce(&Process, &[u8]) -> vbash_kernel::Result<T> + Send + 'static,
    ) -> Result<T> {
        let owned = path.to_vec();
        self.remote
            .call(move |process| action(process, &owned))
            .map_err(|error| Error::io(path.to_str_lossy(), error))
    }
}

/// A standard stream of a custom command. It is not buffered, and each call crosses threads.
pub struct Stream {
    fd: Fd,
    remote: Remote,
}

impl io::Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(
            &mut &self.remote.read(self.fd, buffer.len().min(MAX_TRANSFER))?[..],
            buffer,
        )
    }
}

impl io::Write for Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let (fd, bytes) = (self.fd, data[..data.len().min(MAX_TRANSFER)].to_vec());
        Ok(self
            .remote
            .call(move |process| process.fd(fd)?.write_all(&bytes).map(|()| bytes.len()))?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
