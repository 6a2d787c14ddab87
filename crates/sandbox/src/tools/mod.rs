//! A sandbox as tools for a language model.
//!
//! The MCP server and the bindings offer these, so a model gets the same texts
//! and results through each. No tool takes a setting or applies changes, so the
//! model has only what the user granted.
//!
//! ```
//! use sandbox::tools::Tool;
//! use sandbox::{CancelHandle, Config, Permissions};
//!
//! let mut shell = Config::new().open(Permissions::new())?;
//! let arguments = serde_json::from_str(r#"{"command": "echo hi; false"}"#)?;
//! let reply = Tool::Bash.call(&mut shell, arguments, &CancelHandle::new())?;
//! assert_eq!(reply.text, "hi\n[exit status 1]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod bash;
mod changes;
mod clip;
mod edit;
mod edit_file;
mod job_status;
mod jobs;
mod lines;
mod long_output;
mod not_found;
mod progress;
mod read_file;
mod scan;
mod text;
mod write_file;

use std::collections::BTreeSet;

use sandbox_core::{BashTool, CancelHandle, Exit, Network, Output, Result, Sandbox};

use self::arguments::parse;
pub use self::arguments::read_arguments;
use self::clip::Clip;
use self::long_output::KeptFiles;
pub use self::progress::Progress;
use crate::Handle;

/// A tool's arguments: the JSON object that the model wrote.
pub type Arguments = serde_json::Map<String, serde_json::Value>;

/// One of the model's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    /// Runs a script.
    Bash,
    /// Lists the jobs that scripts left, reads their output, or stops one.
    Jobs,
    /// Reads lines of a text file, or an image.
    ReadFile,
    /// Writes a text file.
    WriteFile,
    /// Replaces a piece of a text file.
    EditFile,
    /// Shows the overlays' diff.
    Changes,
}

/// What a tool answers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The whole answer, for the model to read.
    pub text: String,
    /// The same as data, if the tool has an [output schema](Tool::output_schema).
    pub data: Option<serde_json::Value>,
    /// The script's result, from [`Tool::Bash`].
    pub output: Option<Output>,
    /// An image to show beside the text, from [`Tool::ReadFile`].
    pub image: Option<Image>,
}

/// An image in a [`Reply`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: &'static str,
    /// The file's content.
    pub bytes: Vec<u8>,
}

impl Reply {
    fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            data: None,
            output: None,
            image: None,
        }
    }

    /// Whether a limit or a cancellation ended the call. A status that is not 0
    /// is an answer, as from `grep` or `test`.
    pub fn is_error(&self) -> bool {
        match &self.output {
            Some(output) => !matches!(output.exit, Exit::Code(_)),
            None => false,
        }
    }
}

impl Tool {
    /// Every tool.
    pub const ALL: &[Self] = &[
        Self::Bash,
        Self::Jobs,
        Self::ReadFile,
        Self::WriteFile,
        Self::EditFile,
        Self::Changes,
    ];

    /// The tool of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|tool| tool.name() == name)
    }

    /// The name that the model calls it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => BashTool::NAME,
            Self::Jobs => "jobs",
            Self::ReadFile => "read_file",
            Self::WriteFile => "write_file",
            Self::EditFile => "edit_file",
            Self::Changes => "changes",
        }
    }

    /// Its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Bash => "Run a script",
            Self::Jobs => "List, read or stop jobs",
            Self::ReadFile => "Read a file",
            Self::WriteFile => "Write a file",
            Self::EditFile => "Edit a file",
            Self::Changes => "Show the changes",
        }
    }

    /// What it does in `sandbox`, as that is now. It names no host path.
    pub fn description(self, sandbox: &dyn Sandbox) -> String {
        let long = long_output::describe(sandbox);
        match self {
            Self::Bash => format!("{}\n{long}", bash::description(sandbox)),
            Self::Jobs => format!("{}\n{long}", jobs::DESCRIPTION),
            Self::ReadFile => read_file::description(sandbox),
            Self::WriteFile => write_file::DESCRIPTION.into(),
            Self::EditFile => edit_file::DESCRIPTION.into(),
            Self::Changes => changes::description(sandbox).into(),
        }
    }

    /// The JSON schema of its arguments.
    pub fn input_schema(self) -> &'static str {
        match self {
            Self::Bash => BashTool::INPUT_SCHEMA,
            Self::Jobs => jobs::SCHEMA,
            Self::ReadFile => read_file::SCHEMA,
            Self::WriteFile => write_file::SCHEMA,
            Self::EditFile => edit_file::SCHEMA,
            Self::Changes => changes::SCHEMA,
        }
    }

    /// The JSON schema of [`Reply::data`], if it gives one.
    pub fn output_schema(self) -> Option<&'static str> {
        match self {
            Self::Bash => Some(BashTool::OUTPUT_SCHEMA),
            Self::Jobs => Some(jobs::OUTPUT_SCHEMA),
            _ => None,
        }
    }

    /// Whether it changes nothing.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::ReadFile | Self::Changes)
    }

    /// Whether a second call with the same arguments changes nothing more.
    pub fn is_idempotent(self) -> bool {
        self.is_read_only() || self == Self::WriteFile
    }

    /// Whether it can reach other machines from `sandbox`.
    pub fn reaches_network(self, sandbox: &dyn Sandbox) -> bool {
        let policy = sandbox.policy();
        let has_network = policy.network != Network::Deny || policy.approver.is_some();
        self == Self::Bash && has_network
    }

    /// Does what the model asked for. Arguments that do not fit the schema are an
    /// [`Error::InvalidRequest`](crate::Error::InvalidRequest), whose message the model should get.
    pub fn call(
        self,
        sandbox: &mut Handle,
        arguments: Arguments,
        cancel: &CancelHandle,
    ) -> Result<Reply> {
        self.call_with_progress(sandbox, arguments, cancel, &Progress::new())
    }

    /// A [`call`](Self::call) that another thread can watch through `progress`.
    pub fn call_with_progress(
        self,
        sandbox: &mut Handle,
        arguments: Arguments,
        cancel: &CancelHandle,
        progress: &Progress,
    ) -> Result<Reply> {
        match self {
            Self::Bash => bash::call(sandbox, parse(arguments)?, cancel, progress),
            Self::Jobs => jobs::call(sandbox, parse(arguments)?, cancel),
            Self::ReadFile => read_file::call(sandbox, parse(arguments)?, cancel),
            Self::WriteFile => write_file::call(sandbox, parse(arguments)?),
            Self::EditFile => edit_file::call(sandbox, parse(arguments)?, cancel),
            Self::Changes => changes::call(sandbox, parse(arguments)?),
        }
    }
}

/// What the tools remember of one sandbox from call to call.
#[derive(Default)]
pub(crate) struct Memory {
    kept: KeptFiles,
    jobs_known_to_have_ended: BTreeSet<u32>,
}

impl Memory {
    /// A fork has the files, and no job.
    pub(crate) fn for_fork(&self) -> Self {
        Self {
            kept: self.kept.clone(),
            jobs_known_to_have_ended: BTreeSet::new(),
        }
    }
}
