//! Custom commands.

use std::io::{Read, Write};

use sandbox::{Builder, Invocation};
use serde::Deserialize;
use serde_bytes::ByteBuf;

use crate::callback::Answer;
use crate::channel::Channel;
use crate::message::Question;
use crate::{Language, Reply, Result, files};

/// The most that one read gives.
const MOST_READ: usize = 256 << 10;

/// What a running command can do. Once it has been stopped, its streams and files fail.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Operation {
    /// Gives at most this many bytes of standard input, and none at its end.
    Read(usize),
    WriteStdout(ByteBuf),
    WriteStderr(ByteBuf),
    Files(files::Operation),
    /// Gives the exported ones, each name followed by its value.
    Variables,
    IsCancelled,
}

impl Operation {
    pub(crate) fn is_direct(&self) -> bool {
        matches!(self, Self::Variables | Self::IsCancelled)
    }

    pub(crate) fn perform(self, mut invocation: Invocation, language: Language) -> Result<Reply> {
        match self {
            Self::Read(length) => {
                let mut bytes = vec![0; length.min(MOST_READ)];
                let count = invocation.stdin().read(&mut bytes)?;
                bytes.truncate(count);
                Ok(Reply::bytes(bytes))
            }
            Self::WriteStdout(bytes) => {
                invocation.stdout().write_all(&bytes)?;
                Ok(Reply::NOTHING)
            }
            Self::WriteStderr(bytes) => {
                invocation.stderr().write_all(&bytes)?;
                Ok(Reply::NOTHING)
            }
            Self::Files(operation) => language.tell(operation.perform(invocation.files())),
            Self::Variables => {
                let variables = invocation.vars();
                let owned = variables.map(|(name, value)| (name.to_vec(), value.to_vec()));
                Ok(Reply::variables(owned))
            }
            Self::IsCancelled => Ok(Reply::json(invocation.cancel_handle().is_cancelled())),
        }
    }
}

pub(crate) fn register(builder: Builder, name: String, channel: Channel) -> Builder {
    builder.command(name.clone(), move |invocation| {
        let args = invocation.args().iter().cloned();
        let question = Question::Command {
            name: name.clone(),
            args: args.map(ByteBuf::from).collect(),
            cwd: invocation.working_dir().to_vec().into(),
        };
        match channel.ask(question, Some(invocation))? {
            Answer::Status(status) => Ok(status),
            other => Err(other.into_error().into()),
        }
    })
}
