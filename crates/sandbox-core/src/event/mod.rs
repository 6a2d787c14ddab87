//! What happens in a sandbox, for its operator.
//!
//! A backend tells an [`Action`] to the [`Observer`] of a request. That makes an [`Event`] of it,
//! and puts it in a `queue`, whose own thread calls the embedder.

mod observer;
mod queue;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Serialize, Serializer};

pub use self::observer::Observer;
use crate::{Denial, Exit};

/// Something that happened in a sandbox. It never holds a script, an argument, a URL, a header,
/// a file's content or any output.
///
/// As JSON it is one flat object, whose key `event` names the [`Action`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// When it was noticed.
    #[serde(serialize_with = "as_rfc_3339")]
    pub time: SystemTime,
    /// A random name for this opening of the sandbox. A fork has its own.
    pub sandbox: String,
    /// The number of its call or file operation, from 1. A job keeps that of the call that
    /// started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// What happened.
    #[serde(flatten)]
    pub action: Action,
}

/// What an [`Event`] tells. A command may have chosen any path or host name in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Action {
    /// A call is about to run, or a job to be spawned.
    CallStarted {
        /// The script's length. A program has none.
        #[serde(skip_serializing_if = "Option::is_none")]
        script_bytes: Option<usize>,
        /// The script's SHA-256, in hexadecimal.
        #[serde(skip_serializing_if = "Option::is_none")]
        script_sha256: Option<String>,
        /// How many arguments it has.
        arguments: usize,
    },
    /// A call has ended.
    CallEnded {
        /// How, or `None` after an error.
        #[serde(flatten, serialize_with = "as_ending")]
        exit: Option<Exit>,
    },
    /// A job was spawned, or left by its call.
    JobStarted {
        /// Its [`id`](crate::Child::id).
        job: u32,
    },
    /// A job has ended.
    JobEnded {
        /// Its [`id`](crate::Child::id).
        job: u32,
        /// How, or `None` if the sandbox had to stop it.
        #[serde(flatten, serialize_with = "as_ending")]
        exit: Option<Exit>,
    },
    /// A program was started.
    CommandStarted {
        /// Its path in the sandbox.
        #[serde(serialize_with = "as_text")]
        program: PathBuf,
        /// Whether it is a real program, and not the virtual shell's.
        real: bool,
    },
    /// A host path was changed, or seems so in an overlay.
    FileChanged {
        /// The host's path.
        #[serde(serialize_with = "as_text")]
        path: PathBuf,
        /// What became of it.
        change: FileChange,
        /// Whether the change went to an overlay, and left the host's file alone.
        overlay: bool,
    },
    /// The embedder or the model used the [`Files`](crate::Files) API.
    FileOperation {
        /// The method's name.
        operation: &'static str,
        /// The path in the sandbox.
        #[serde(serialize_with = "as_text")]
        path: PathBuf,
        /// Whether it did its job.
        succeeded: bool,
    },
    /// A command asked for an outbound connection.
    Connection {
        /// The name or address.
        host: String,
        /// The port.
        port: u16,
        /// Whether it was let through. The host need not have answered.
        allowed: bool,
    },
    /// A command is waiting for an [`Approver`](crate::Approver)'s answer.
    ApprovalAsked {
        /// The name or address.
        host: String,
        /// The port.
        port: u16,
    },
    /// The policy blocked something.
    Denial(Denial),
    /// Some events are missing.
    Dropped {
        /// How many.
        count: u64,
    },
    /// The backend cannot see some kind of event here.
    Unobserved {
        /// What it misses, and why.
        reason: String,
    },
}

/// What became of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FileChange {
    /// It is new.
    Created,
    /// Its content or its attributes changed, or it was replaced.
    Modified,
    /// It is gone.
    Removed,
}

impl Action {
    /// An [`Action::Connection`]. A name that is longer than DNS allows is cut.
    pub fn connection(host: &str, port: u16, allowed: bool) -> Self {
        Self::Connection {
            host: host.chars().take(255).collect(),
            port,
            allowed,
        }
    }
}

fn as_rfc_3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    // The formatter panics on a clock that is set before 1970.
    let time = SystemTime::UNIX_EPOCH.max(*time);
    serializer.collect_str(&humantime::format_rfc3339_micros(time))
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

fn as_ending<S: Serializer>(exit: &Option<Exit>, serializer: S) -> Result<S::Ok, S::Error> {
    use serde::ser::SerializeMap;

    let mut object = serializer.serialize_map(None)?;
    object.serialize_entry("termination", exit.map_or("error", Exit::termination))?;
    if let Some(exit) = exit {
        object.serialize_entry("exit_code", &exit.status())?;
    }
    if let Some(Exit::Limit(resource)) = exit {
        object.serialize_entry("limit", &resource.to_string())?;
    }
    object.end()
}
