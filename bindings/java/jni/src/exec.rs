//! Running a script, with its streams collected or led to Java's.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use sandbox::{CancelHandle, Denial, Exit, Handle, Io, Output, Request, Sandbox, Sink, Stdin};
use serde_json::json;

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply, field};
use crate::wording::in_builder_calls;

/// The reply is the call's result, and then the variables if they are wanted.
pub(crate) fn run(
    bash: &mut Handle,
    cancel: &CancelHandle,
    mut fields: Fields,
    peer: Option<Peer>,
) -> Result<Reply> {
    let input = fields.bytes()?;
    let reads_stream: bool = fields.parse()?;
    let writes_streams: bool = fields.parse()?;
    let wants_variables: bool = fields.parse()?;
    let request = read_request(&mut fields)?.cancelled_by(cancel);
    let limits = &bash.policy().limits;
    let has_own_timeout = request.time_limit(limits) != limits.time.or(None);

    let stream = |fd| match peer.clone() {
        Some(peer) => Ok(JavaStream { peer, fd }),
        None => Err(Failure::invalid("no streams")),
    };
    let stdin = if reads_stream {
        Stdin::Reader(Box::new(stream(0)?))
    } else if input.is_empty() {
        Stdin::Empty
    } else {
        Stdin::Bytes(input)
    };
    let output = if writes_streams {
        let mut stdout = stream(1)?;
        let mut stderr = stream(2)?;
        let io = Io::new(stdin, Sink::Writer(&mut stdout), Sink::Writer(&mut stderr));
        let started = Instant::now();
        let exit = bash.run(request, io)?;
        Output::new(exit, started.elapsed(), bash.denials())
    } else {
        bash.capture(request, stdin)?
    };

    let mut reply = encode(output, has_own_timeout);
    if wants_variables {
        reply.push(variables_json(bash)?);
    }
    Ok(reply)
}

/// What `ExecOptions.request` gives. It takes all the fields that are left.
pub(crate) fn read_request(fields: &mut Fields) -> Result<Request> {
    let mut request = Request::script(fields.bytes()?);
    if let Some(nanoseconds) = fields.optional()? {
        request = request.timeout(Duration::from_nanos(nanoseconds));
    }
    if fields.parse()? {
        request = request.leave_jobs();
    }
    Ok(request.args(fields.rest(Fields::bytes)?))
}

/// The fields of an `ExitStatus`.
pub(crate) fn exit_fields(exit: Exit, has_own_timeout: bool) -> [Vec<u8>; 3] {
    let ending = match exit {
        Exit::Limit(resource) => field(resource),
        other => field(other.termination()),
    };
    let message = if exit == Exit::TimedOut && has_own_timeout {
        format!("{exit}; raise it with ExecOptions.timeout")
    } else {
        exit.worded(in_builder_calls)
    };
    [field(exit.status()), ending, field(message)]
}

pub(crate) fn denial_fields(denial: &Denial) -> [Vec<u8>; 3] {
    [
        field(denial.kind()),
        field(denial.subject()),
        field(denial.worded(in_builder_calls)),
    ]
}

/// The fields in the order in which `ExecResult` reads them.
fn encode(output: Output, has_own_timeout: bool) -> Reply {
    let mut reply = Reply::from(exit_fields(output.exit, has_own_timeout));
    reply.extend([
        output.stdout,
        output.stderr,
        field(output.stdout_truncated),
        field(output.stderr_truncated),
        field(output.duration.as_nanos()),
        field(output.denials.len()),
    ]);
    reply.extend(output.denials.iter().flat_map(denial_fields));
    reply
}

fn variables_json(bash: &Handle) -> Result<Vec<u8>> {
    let mut variables = BTreeMap::new();
    for (name, value) in bash.exported_variables()? {
        let name = String::from_utf8_lossy(&name).into_owned();
        variables.insert(name, String::from_utf8_lossy(&value).into_owned());
    }
    Ok(field(json!(variables)))
}

/// One of the streams of a `Streams`.
struct JavaStream {
    peer: Peer,
    fd: u8,
}

impl Read for JavaStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut reply = self.peer.call(vec![field(self.fd), field(buffer.len())])?;
        reply
            .bytes()
            .map_err(|failure| io::Error::other(failure.message))?
            .as_slice()
            .read(buffer)
    }
}

impl Write for JavaStream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.peer
            .call(vec![field(self.fd), data.to_vec()])
            .map(|_| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
