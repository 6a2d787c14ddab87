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

mod bash;
mod changes;
mod clip;
mod files;

use sandbox_core::{BashTool, CancelHandle, Error, Exit, Output, Result, Sandbox};
use serde::de::DeserializeOwned;

use self::clip::Clip;
use crate::Handle;

/// A tool's arguments: the JSON object that the model wrote.
pub type Arguments = serde_json::Map<String, serde_json::Value>;

/// One of the model's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    /// Runs a script.
    Bash,
    /// Reads a text file.
    ReadFile,
    /// Writes a text file.
    WriteFile,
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
    pub output: Option<Output>,
}

impl Reply {
    fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            output: None,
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
    pub const ALL: &[Self] = &[Self::Bash, Self::ReadFile, Self::WriteFile, Self::Changes];

    /// The tool of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|tool| tool.name() == name)
    }

    /// The name that the model calls it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => BashTool::NAME,
            Self::ReadFile => "read_file",
            Self::WriteFile => "write_file",
            Self::Changes => "changes",
        }
    }

    /// What it does in `sandbox`, as that is now. It names no host path.
    pub fn description(self, sandbox: &dyn Sandbox) -> String {
        let cut = Clip::new(sandbox).describe();
        match self {
            Self::Bash => format!("{}\n{cut}", BashTool::description(sandbox)),
            Self::ReadFile => format!("Reads a UTF-8 text file in the sandbox. {cut}"),
            Self::WriteFile => {
                "Creates or overwrites a file in the sandbox, and creates its folders.".into()
            }
            Self::Changes => changes::description(sandbox).into(),
        }
    }

    /// The JSON schema of its arguments.
    pub fn input_schema(self) -> &'static str {
        match self {
            Self::Bash => BashTool::INPUT_SCHEMA,
            Self::ReadFile => files::READ_SCHEMA,
            Self::WriteFile => files::WRITE_SCHEMA,
            Self::Changes => changes::SCHEMA,
        }
    }

    /// The JSON schema of [`Reply::output`], if it gives one.
    pub fn output_schema(self) -> Option<&'static str> {
        match self {
            Self::Bash => Some(BashTool::OUTPUT_SCHEMA),
            _ => None,
        }
    }

    /// Whether it changes nothing.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::ReadFile | Self::Changes)
    }

    /// Does what the model asked for. Arguments that do not fit the schema are an
    /// [`Error::InvalidRequest`], whose message the model should get.
    pub fn call(
        self,
        sandbox: &mut Handle,
        arguments: Arguments,
        cancel: &CancelHandle,
    ) -> Result<Reply> {
        match self {
            Self::Bash => bash::call(sandbox, parse(arguments)?, cancel),
            Self::ReadFile => files::read(sandbox, parse(arguments)?),
            Self::WriteFile => files::write(sandbox, parse(arguments)?),
            Self::Changes => changes::call(sandbox, parse(arguments)?),
        }
    }
}

fn parse<T: DeserializeOwned>(arguments: Arguments) -> Result<T> {
    serde_json::from_value(arguments.into())
        .map_err(|error| Error::InvalidRequest(format!("invalid arguments: {error}")))
}
