//! Commands written in Java.

use std::io::{Read, Write};
use std::thread;

use sandbox::{Builder, Invocation};

use crate::bridge::Peer;
use crate::failure::{Failure, Result, Status};
use crate::fields::{Fields, Reply, field};
use crate::files;
use crate::handles::Handles;

static INVOCATIONS: Handles<Invocation> = Handles::new();

/// `Commands` gets the name, a handle, the folder and the arguments. It gives a status, and a message if it threw.
/// `stopped` tells it that a command was stopped.
pub(crate) fn register(builder: Builder, name: String, commands: Peer) -> Builder {
    builder.command(name.clone(), move |invocation| {
        let handle = INVOCATIONS.insert(invocation.clone());
        let peer = commands.clone();
        // A cancellation comes on a coroutine's stack, from where Java must not be called.
        let _watch = invocation.cancel_handle().subscribe(move || {
            let peer = peer.clone();
            thread::Builder::new()
                .spawn(move || peer.call(vec![field("stopped")]).map(drop))
                .ok();
        });
        let start = [
            field("command"),
            field(&name),
            field(handle),
            invocation.working_dir().to_vec(),
        ];
        let reply = commands.call([&start, invocation.args()].concat());
        INVOCATIONS.remove(handle);
        let mut reply = reply?;
        let status = reply.parse().map_err(|failure| failure.message)?;
        reply
            .text()
            .map_or(Ok(status), |message| Err(message.into()))
    })
}

pub(crate) fn perform(operation: &str, handle: i64, fields: &mut Fields) -> Result<Reply> {
    let mut invocation = INVOCATIONS
        .get(handle)
        .ok_or_else(|| Failure::new(Status::Io, "the command has ended"))?;
    match operation.split_once('.').unwrap_or((operation, "")) {
        ("files", operation) => files::perform(operation, invocation.files(), fields),
        ("variables", "") => Ok(invocation
            .vars()
            .flat_map(|(name, value)| [name.into(), value.into()])
            .collect()),
        ("is-cancelled", "") => Ok(vec![field(invocation.cancel_handle().is_cancelled())]),
        ("stdin", "") => {
            let mut buffer = vec![0; fields.parse()?];
            let length = invocation.stdin().read(&mut buffer)?;
            buffer.truncate(length);
            Ok(vec![buffer])
        }
        ("stdout", "") => Ok(invocation
            .stdout()
            .write_all(&fields.bytes()?)
            .map(|()| Reply::new())?),
        ("stderr", "") => Ok(invocation
            .stderr()
            .write_all(&fields.bytes()?)
            .map(|()| Reply::new())?),
        _ => Err(Failure::unknown(operation)),
    }
}
