//! `Job`: what runs on between calls.
//!
//! Nothing here needs the sandbox, so a job can be used during a call. No wait is longer than
//! [`SLICE`], after which Java looks for an interrupt and asks again.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sandbox::{Child, ChildInput, ChildOutput, Handle, Sandbox};

use crate::exec::{denial_fields, exit_fields, read_request};
use crate::failure::{Failure, Result, Status};
use crate::fields::{Fields, Reply, field};
use crate::handles::Handles;

const SLICE: Duration = Duration::from_millis(50);

static JOBS: Handles<Arc<Job>> = Handles::new();

struct Job {
    child: Child,
    /// It is made by the first write, since dropping it ends the input.
    input: Mutex<Option<Arc<ChildInput>>>,
    /// Standard output and error, while Java has them open. The job waits for such a reader.
    outputs: Mutex<[Option<Arc<ChildOutput>>; 2]>,
}

pub(crate) fn spawn(bash: &mut Handle, mut fields: Fields) -> Result<Reply> {
    Ok(open(bash.spawn(read_request(&mut fields)?)?))
}

pub(crate) fn list(bash: &Handle) -> Reply {
    bash.jobs().into_iter().flat_map(open).collect()
}

/// A new handle, the job's number and its command.
fn open(child: Child) -> Reply {
    let id = field(child.id());
    let command = field(child.command());
    let handle = JOBS.insert(Arc::new(Job {
        child,
        input: Mutex::default(),
        outputs: Mutex::default(),
    }));
    vec![field(handle), id, command]
}

pub(crate) fn perform(operation: &str, handle: i64, fields: &mut Fields) -> Result<Reply> {
    let job = JOBS
        .get(handle)
        .ok_or_else(|| Failure::invalid("the job was released"))?;
    let child = &job.child;
    match operation {
        "pids" => return Ok(child.pids().iter().map(field).collect()),
        "denials" => return Ok(child.denials().iter().flat_map(denial_fields).collect()),
        "is-running" => return Ok(vec![field(child.is_running())]),
        "new-output" => return Ok(job.new_output()),
        "wait" => return job.wait(Duration::from_nanos(fields.parse()?)),
        "write" => return job.write(&fields.bytes()?),
        "read" => return job.read(stream(fields)?, fields.parse()?),
        "open-output" => job.open_output(stream(fields)?),
        "close-output" => lock(&job.outputs)[stream(fields)?] = None,
        "close-input" => drop(child.stdin()),
        "keep-latest-output" => child.keep_latest_output(),
        "kill" => child.kill(),
        "release" => drop(JOBS.remove(handle)),
        _ => return Err(Failure::unknown(operation)),
    }
    Ok(Reply::new())
}

impl Job {
    fn new_output(&self) -> Reply {
        let output = self.child.new_output();
        vec![
            output.stdout,
            output.stderr,
            field(output.stdout_dropped),
            field(output.stderr_dropped),
        ]
    }

    /// The reply is empty while the job runs.
    fn wait(&self, time: Duration) -> Result<Reply> {
        match self.child.wait_timeout(time.min(SLICE))? {
            Some(exit) => Ok(exit_fields(exit, true).into()),
            None => Ok(Reply::new()),
        }
    }

    /// The reply is how many bytes were taken.
    fn write(&self, data: &[u8]) -> Result<Reply> {
        let input = lock(&self.input)
            .get_or_insert_with(|| Arc::new(self.child.stdin()))
            .clone();
        input.is_ready_within(SLICE);
        match input.try_write(data) {
            Ok(count) => Ok(vec![field(count)]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(vec![field(0)]),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Failure::new(
                Status::Io,
                "the job has ended, or its input is closed",
            )),
            Err(error) => Err(error.into()),
        }
    }

    fn open_output(&self, stream: usize) {
        let output = match stream {
            0 => self.child.stdout(),
            _ => self.child.stderr(),
        };
        lock(&self.outputs)[stream] = Some(Arc::new(output));
    }

    /// The reply is empty if nothing has come yet, and has no bytes at the end of the stream.
    fn read(&self, stream: usize, most: usize) -> Result<Reply> {
        let output = lock(&self.outputs)[stream].clone();
        let output = output.ok_or_else(|| Failure::new(Status::Io, "the stream is closed"))?;
        output.is_ready_within(SLICE);
        let mut buffer = vec![0; most];
        match output.try_read(&mut buffer) {
            Ok(length) => buffer.truncate(length),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Reply::new()),
            Err(error) => return Err(error.into()),
        }
        Ok(vec![buffer])
    }
}

/// A place in [`Job::outputs`].
fn stream(fields: &mut Fields) -> Result<usize> {
    match &*fields.text()? {
        "stdout" => Ok(0),
        "stderr" => Ok(1),
        other => Err(Failure::unknown(other)),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
