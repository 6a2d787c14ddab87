//! The package's end of a question.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use sandbox::Invocation;
use serde::Deserialize;
use serde_bytes::ByteBuf;

use crate::failure::{Kind, io_error};
use crate::providers::Stat;
use crate::{Failure, Language, Reply, Result, Work, commands};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Operation {
    /// Only the first counts.
    Answer(Answer),
    Command(commands::Operation),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Answer {
    Nothing,
    Status(u8),
    Flag(bool),
    Bytes(ByteBuf),
    Stat(Stat),
    Listing(Vec<(String, Stat)>),
    /// The user's code threw. `code` is such as `ENOENT`.
    Error {
        message: String,
        code: Option<String>,
    },
}

impl Answer {
    /// The error that it holds, for a question that takes another kind of answer.
    pub(crate) fn into_error(self) -> io::Error {
        match self {
            Self::Error { message, code } => io_error(code.as_deref(), message),
            _ => io::Error::other("the callback gave the wrong kind of value"),
        }
    }
}

type Respond = Box<dyn FnOnce(Answer) + Send>;

/// A question that was asked. If it is dropped without an answer, that counts as an error.
pub(crate) struct Callback {
    respond: Mutex<Option<Respond>>,
    invocation: Option<Invocation>,
    language: Language,
}

impl Callback {
    pub(crate) fn new(
        respond: impl FnOnce(Answer) + Send + 'static,
        invocation: Option<Invocation>,
        language: Language,
    ) -> Self {
        Self {
            respond: Mutex::new(Some(Box::new(respond))),
            invocation,
            language,
        }
    }

    pub(crate) fn prepare(self: Arc<Self>, operation: Operation) -> Work {
        match operation {
            Operation::Answer(answer) => Work::new(true, move |_| {
                self.answer(answer);
                Ok(Reply::NOTHING)
            }),
            Operation::Command(operation) => {
                Work::new(operation.is_direct(), move |_| self.serve(operation))
            }
        }
    }

    fn answer(&self, answer: Answer) {
        let mut respond = self.respond.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(respond) = respond.take() {
            respond(answer);
        }
    }

    fn serve(&self, operation: commands::Operation) -> Result<Reply> {
        let Some(invocation) = self.invocation.clone() else {
            return Err(Failure::new(Kind::Internal, "this is not a command"));
        };
        operation.perform(invocation, self.language)
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        self.answer(Answer::Error {
            message: "the callback gave no answer".into(),
            code: None,
        });
    }
}
