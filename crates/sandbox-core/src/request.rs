//! What to run, and where its streams go.

use std::io::{Read, Write};
use std::time::Duration;

use crate::{CancelHandle, Limits, Observer};

/// One call into a sandbox.
///
/// ```
/// # use sandbox_core::{CancelHandle, Request};
/// let cancel = CancelHandle::new();
/// let request = Request::script(r#"wc -l "$1""#).args(["notes.txt"]).cancelled_by(&cancel);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The script or program.
    pub job: Job,
    /// A script's `$1`, `$2`..., or a program's arguments.
    pub args: Vec<Vec<u8>>,
    /// Ends the call with [`Exit::Cancelled`](crate::Exit::Cancelled).
    pub cancel: CancelHandle,
    /// See [`timeout`](Self::timeout).
    pub timeout: Option<Duration>,
    /// See [`leave_jobs`](Self::leave_jobs).
    pub leaves_jobs: bool,
    /// See [`interactive`](Self::interactive).
    pub is_interactive: bool,
    /// Where the backend tells of this call's commands, changes and connections.
    pub observer: Observer,
}

/// What a [`Request`] runs.
#[derive(Clone, Debug)]
pub enum Job {
    /// Bash source, run in the sandbox's lasting shell.
    #[non_exhaustive]
    Script {
        /// The source.
        text: Vec<u8>,
        /// `$0`, and the name in error messages.
        name: Vec<u8>,
        /// Whether it runs as `bash NAME` would, rather than as `bash -c TEXT NAME`.
        is_file: bool,
    },
    /// A program, by path or found on `PATH`. Its name and arguments are never read as shell syntax.
    Program(Vec<u8>),
}

impl Request {
    /// A script, run as by `bash -c`.
    pub fn script(text: impl Into<Vec<u8>>) -> Self {
        Self::named_script("bash", text)
    }

    /// A script whose `$0` is `name`.
    pub fn named_script(name: impl Into<Vec<u8>>, text: impl Into<Vec<u8>>) -> Self {
        Self::new(Job::Script {
            text: text.into(),
            name: name.into(),
            is_file: false,
        })
    }

    /// A script that the caller read from the file `path`.
    pub fn script_file(path: impl Into<Vec<u8>>, text: impl Into<Vec<u8>>) -> Self {
        Self::new(Job::Script {
            text: text.into(),
            name: path.into(),
            is_file: true,
        })
    }

    /// A program.
    pub fn program(name: impl Into<Vec<u8>>) -> Self {
        Self::new(Job::Program(name.into()))
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Lets `handle` end the call.
    #[must_use]
    pub fn cancelled_by(mut self, handle: &CancelHandle) -> Self {
        self.cancel = handle.clone();
        self
    }

    /// Ends the call after `time`, unless the sandbox's own limit comes first.
    #[must_use]
    pub fn timeout(mut self, time: Duration) -> Self {
        self.timeout = Some(time);
        self
    }

    /// Ends the call with its script, and not with its last process. What still runs a
    /// [moment](Self::GRACE) later becomes one of the sandbox's [`jobs`](crate::Sandbox::jobs),
    /// which has no time limit. A call that a limit or a cancellation ends leaves nothing.
    ///
    /// A spawned job then lasts until its daemons end too, which a Linux backend otherwise kills.
    #[must_use]
    pub fn leave_jobs(mut self) -> Self {
        self.leaves_jobs = true;
        self
    }

    /// How long a call that [leaves jobs](Self::leave_jobs) waits for them, so that the output of
    /// `> >(tee log)` is still its own.
    pub const GRACE: Duration = Duration::from_millis(100);

    /// Marks it as a line that a person typed. On the virtual backend, the next such line then
    /// still has its `set -e`, `-u`, `-x` and traps. Otherwise they end with their call.
    #[must_use]
    pub fn interactive(mut self) -> Self {
        self.is_interactive = true;
        self
    }

    /// How long the call may take in a sandbox with these limits.
    pub fn time_limit(&self, limits: &Limits) -> Option<Duration> {
        [self.timeout, limits.time.or(None)]
            .into_iter()
            .flatten()
            .min()
    }

    fn new(job: Job) -> Self {
        Self {
            job,
            args: Vec::new(),
            cancel: CancelHandle::new(),
            timeout: None,
            leaves_jobs: false,
            is_interactive: false,
            observer: Observer::default(),
        }
    }
}

/// The three standard streams of a call.
#[non_exhaustive]
pub struct Io<'a> {
    /// Standard input.
    pub stdin: Stdin,
    /// Standard output.
    pub stdout: Sink<'a>,
    /// Standard error.
    pub stderr: Sink<'a>,
}

impl<'a> Io<'a> {
    /// Streams chosen one by one.
    pub fn new(stdin: Stdin, stdout: Sink<'a>, stderr: Sink<'a>) -> Self {
        Self {
            stdin,
            stdout,
            stderr,
        }
    }

    /// The calling process's own streams, terminal included.
    pub fn inherit() -> Self {
        Self::new(Stdin::Inherit, Sink::Inherit, Sink::Inherit)
    }
}

/// Where a call's input comes from.
pub enum Stdin {
    /// Like `/dev/null`.
    Empty,
    /// These bytes, then the end of input.
    Bytes(Vec<u8>),
    /// A stream. It is owned and read on another thread, so that a blocked read cannot delay a timeout.
    Reader(Box<dyn Read + Send>),
    /// The calling process's standard input.
    Inherit,
}

/// Where one of a call's output streams goes.
pub enum Sink<'a> {
    /// Like `/dev/null`.
    Discard,
    /// A writer, called on the caller's thread. While it blocks, the call cannot return. Once it fails, the
    /// command sees a broken pipe.
    Writer(&'a mut dyn Write),
    /// The calling process's own stream.
    Inherit,
}
