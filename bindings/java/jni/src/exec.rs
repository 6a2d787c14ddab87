//! Running a script, with its streams collected or led to Java's.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use serde_json::json;
use vbash::{CancelHandle, Exit, Io, Request, Sandbox, Sink, Stdin, Vbash};

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply, field};

/// The reply is what `ExecResult` reads: the exit code, what ended the call, that in words, both streams, whether
/// each was cut, and the variables.
pub(crate) fn run(
    bash: &mut Vbash,
    cancel: &CancelHandle,
    mut fields: Fields,
    peer: Option<Peer>,
) -> Result<Reply> {
    let (script, input) = (fields.bytes()?, fields.bytes()?);
    let [reads_stream, writes_streams, wants_variables]: [bool; 3] =
        [fields.parse()?, fields.parse()?, fields.parse()?];
    let request = Request::script(script)
        .args(fields.rest(Fields::bytes)?)
        .cancelled_by(cancel);
    let stream = |fd| {
        peer.clone()
            .map(|peer| JavaStream { peer, fd })
            .ok_or_else(|| Failure::invalid("no streams"))
    };
    let stdin = match input {
        _ if reads_stream => Stdin::Reader(Box::new(stream(0)?)),
        input if input.is_empty() => Stdin::Empty,
        input => Stdin::Bytes(input),
    };
    let (exit, output) = if writes_streams {
        let exit = bash.run(
            request,
            Io::new(
                stdin,
                Sink::Writer(&mut stream(1)?),
                Sink::Writer(&mut stream(2)?),
            ),
        )?;
        (exit, [Vec::new(), Vec::new(), field(false), field(false)])
    } else {
        let output = bash.capture(request, stdin)?;
        (
            output.exit,
            [
                output.stdout,
                output.stderr,
                field(output.stdout_truncated),
                field(output.stderr_truncated),
            ],
        )
    };
    let cause = if let Exit::Limit(resource) = exit {
        field(resource)
    } else {
        field(exit.termination())
    };
    let variables = wants_variables.then(|| variables_json(bash)).transpose()?;
    Ok([field(exit.status()), cause, field(exit)]
        .into_iter()
        .chain(output)
        .chain(variables)
        .collect())
}

fn variables_json(bash: &Vbash) -> Result<Vec<u8>> {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let variables: BTreeMap<_, _> = bash
        .exported_variables()?
        .into_iter()
        .map(|(name, value)| (text(name), text(value)))
        .collect();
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
