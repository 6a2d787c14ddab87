//! The tool `write_file`.

use sandbox_core::{Result, Sandbox};
use serde::Deserialize;

use super::Reply;

pub(super) const DESCRIPTION: &str = "Creates or overwrites a file in the sandbox, and creates its folders. \
To change a part of a file, use edit_file.";

pub(super) const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "path": {"type": "string", "description": "Absolute, or relative to the shell's working folder."},
    "content": {"type": "string"}
  },
  "required": ["path", "content"],
  "additionalProperties": false
}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    #[serde(deserialize_with = "super::arguments::path")]
    path: String,
    content: String,
}

pub(super) fn call(sandbox: &mut dyn Sandbox, arguments: Arguments) -> Result<Reply> {
    let Arguments { path, content } = arguments;
    let files = sandbox.files();
    files.rewrite(path.as_bytes(), content.as_bytes())?;
    let bytes = content.len();
    Ok(Reply::text(format!("Wrote {bytes} bytes to {path}.")))
}
