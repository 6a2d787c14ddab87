//! What a package is told without having asked.

use sandbox::Event;
use serde::Serialize;
use serde_bytes::ByteBuf;

use crate::{Failure, Reply};

/// One flat object whose `kind` says what it is, and a value that goes with it.
pub struct Message {
    content: Content,
    /// The reply of work that has finished, or the callback that takes a question's answer.
    pub value: Reply,
}

impl Message {
    pub(crate) fn new(content: Content, value: Reply) -> Self {
        Self { content, value }
    }

    /// The object.
    pub fn content(&self) -> &impl Serialize {
        &self.content
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Content {
    Finished {
        id: u32,
    },
    Failed {
        id: u32,
        failure: Failure,
    },
    /// It takes no answer.
    Warning {
        owner: u32,
        text: String,
    },
    /// Nobody waits for the answer to that question any more.
    Abandoned {
        owner: u32,
        id: u32,
    },
    #[serde(untagged)]
    Question {
        /// The number that the package gave its sandbox, or its call's streams.
        owner: u32,
        id: u32,
        #[serde(flatten)]
        question: Question,
    },
}

/// What the user's code is wanted for. Each names the `Answer` that it takes, besides `error`.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Question {
    /// `status`. Until then, its callback also serves the command's streams and files.
    Command {
        name: String,
        args: Vec<ByteBuf>,
        cwd: ByteBuf,
    },
    /// `flag`.
    Approve { host: String, port: u16 },
    /// `nothing`, once the listener has had it.
    Event { event: Event },
    /// `nothing`, once the user has taken it. `fd` is 1 or 2.
    Output { fd: u8, bytes: ByteBuf },
    /// `bytes`, of any length. None end the input.
    Input,
    /// `bytes`. `path` is as in the options.
    LazyFile { path: String },
    /// `mount` is the provider's path in the options.
    #[serde(untagged)]
    Provider {
        mount: String,
        #[serde(flatten)]
        request: ProviderRequest,
    },
}

/// The methods of a `Provider`. Those that change something take `nothing`.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum ProviderRequest {
    /// `stat`.
    Stat {
        path: String,
    },
    /// `listing`.
    List {
        path: String,
    },
    /// `bytes`.
    Read {
        path: String,
        offset: u64,
        length: usize,
    },
    Write {
        path: String,
        content: ByteBuf,
    },
    CreateDir {
        path: String,
    },
    RemoveFile {
        path: String,
    },
    RemoveDir {
        path: String,
    },
    Rename {
        path: String,
        to: String,
    },
}
