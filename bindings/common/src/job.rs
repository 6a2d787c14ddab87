//! A job.
//!
//! What waits takes nothing, and what takes never waits. So a wait can be given up at any moment,
//! and no output is lost.

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use sandbox::{CancelHandle, Child, ChildInput, ChildOutput};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::json;

use crate::exec::{Ending, WordedDenial};
use crate::failure::io_error;
use crate::reply::Shape;
use crate::{Failure, Language, Reply, Result, Work};

/// The most that one read gives.
const MOST_READ: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Operation {
    /// Gives `id`, `command`, `pids`, `is_running` and `denials`.
    Status,
    Kill,
    /// Gives its ending, or nothing if it runs on after this many seconds. Without a timeout, a
    /// stream that was never read or waited for keeps only its latest output from now on.
    Wait {
        timeout: Option<f64>,
    },
    /// Takes what nobody has read.
    NewOutput,
    /// Gives bytes, which are empty at the end, or nothing if there are none yet.
    Read(Stream),
    WaitForOutput(Stream),
    /// Stops reading it, so that it keeps only its latest output.
    CloseOutput(Stream),
    /// Gives how many bytes it took, which is 0 while there is no room.
    Write(ByteBuf),
    WaitForRoom,
    CloseInput,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Serialize)]
pub(crate) struct NewOutput {
    stdout: ByteBuf,
    stderr: ByteBuf,
    stdout_dropped: u64,
    stderr_dropped: u64,
}

pub(crate) struct Job {
    child: Child,
    language: Language,
    /// Opened at first use, since dropping it ends the input for every handle on the job.
    stdin: OnceLock<ChildInput>,
    /// Likewise, since a stream with a reader makes the job wait.
    stdout: OnceLock<ChildOutput>,
    stderr: OnceLock<ChildOutput>,
}

impl Job {
    pub(crate) fn new(child: Child, language: Language) -> Self {
        Self {
            child,
            language,
            stdin: OnceLock::new(),
            stdout: OnceLock::new(),
            stderr: OnceLock::new(),
        }
    }

    pub(crate) fn prepare(self: Arc<Self>, operation: Operation) -> Work {
        let waits = matches!(
            operation,
            Operation::Wait { .. } | Operation::WaitForOutput(_) | Operation::WaitForRoom
        );
        Work::new(!waits, move |cancel| self.perform(operation, cancel))
    }

    fn perform(&self, operation: Operation, cancel: &CancelHandle) -> Result<Reply> {
        match operation {
            Operation::Status => return Ok(self.status()),
            Operation::Wait { timeout } => return self.wait(timeout, cancel),
            Operation::NewOutput => return Ok(self.new_output()),
            Operation::Read(stream) => return self.read(stream),
            Operation::Write(bytes) => return self.write(&bytes),
            Operation::Kill => self.child.kill(),
            Operation::CloseInput => drop(self.child.stdin()),
            Operation::WaitForOutput(stream) => {
                let output = self.output(stream);
                wait_until(cancel, |time| output.is_ready_within(time))?;
            }
            Operation::CloseOutput(stream) => self.output(stream).keep_latest(),
            Operation::WaitForRoom => {
                wait_until(cancel, |time| self.input().is_ready_within(time))?;
            }
        }
        Ok(Reply::NOTHING)
    }

    fn status(&self) -> Reply {
        Reply::json(json!({
            "id": self.child.id(),
            "command": self.child.command(),
            "pids": self.child.pids(),
            "is_running": self.child.is_running(),
            "denials": WordedDenial::each(&self.child.denials(), self.language),
        }))
    }

    fn wait(&self, timeout: Option<f64>, cancel: &CancelHandle) -> Result<Reply> {
        if timeout.is_none() {
            self.child.keep_latest_output();
        }
        let seconds = timeout.unwrap_or(f64::INFINITY).max(0.0);
        let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        let started = Instant::now();
        loop {
            let left = time.saturating_sub(started.elapsed());
            let waited = self
                .child
                .wait_timeout(left.min(CancelHandle::POLL_INTERVAL));
            if let Some(exit) = self.language.tell(waited)? {
                return Ok(Reply::json(json!(Ending::new(exit, self.language))));
            }
            if cancel.is_cancelled() {
                return Err(Failure::cancelled());
            }
            if left.is_zero() {
                return Ok(Reply::NOTHING);
            }
        }
    }

    fn new_output(&self) -> Reply {
        let output = self.child.new_output();
        let output = NewOutput {
            stdout: output.stdout.into(),
            stderr: output.stderr.into(),
            stdout_dropped: output.stdout_dropped,
            stderr_dropped: output.stderr_dropped,
        };
        Shape::NewOutput(output).into()
    }

    fn read(&self, stream: Stream) -> Result<Reply> {
        let mut bytes = vec![0; MOST_READ];
        match self.output(stream).try_read(&mut bytes) {
            Ok(count) => Ok(Reply::bytes(bytes[..count].to_vec())),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Reply::NOTHING),
            Err(error) => Err(error.into()),
        }
    }

    fn write(&self, bytes: &[u8]) -> Result<Reply> {
        match self.input().try_write(bytes) {
            Ok(count) => Ok(Reply::json(count)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Reply::json(0)),
            Err(_) => Err(io_error(Some("EPIPE"), "the job's input is closed".into()).into()),
        }
    }

    fn input(&self) -> &ChildInput {
        self.stdin.get_or_init(|| self.child.stdin())
    }

    fn output(&self, stream: Stream) -> &ChildOutput {
        match stream {
            Stream::Stdout => self.stdout.get_or_init(|| self.child.stdout()),
            Stream::Stderr => self.stderr.get_or_init(|| self.child.stderr()),
        }
    }
}

fn wait_until(cancel: &CancelHandle, is_ready_within: impl Fn(Duration) -> bool) -> Result<()> {
    while !is_ready_within(CancelHandle::POLL_INTERVAL) {
        if cancel.is_cancelled() {
            return Err(Failure::cancelled());
        }
    }
    Ok(())
}
