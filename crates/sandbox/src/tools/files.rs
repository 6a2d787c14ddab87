//! The tools `read_file` and `write_file`.

use sandbox_core::{Error, Result, Sandbox};
use serde::Deserialize;

use super::{Clip, Reply};

pub(super) const READ_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "path": {"type": "string", "description": "Absolute, or relative to the shell's working folder."}
  },
  "required": ["path"],
  "additionalProperties": false
}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadArguments {
    path: String,
}

pub(super) fn read(sandbox: &mut dyn Sandbox, arguments: ReadArguments) -> Result<Reply> {
    let ReadArguments { path } = arguments;
    let content = sandbox.files().read(path.as_bytes())?;
    // A model that wrote a lossy copy back would damage the file.
    if let Err(error) = str::from_utf8(&content) {
        let message = format!("{path} is not UTF-8 text ({error}); use bash, with iconv or xxd");
        return Err(Error::InvalidRequest(message));
    }
    let mut clip = Clip::new(sandbox);
    clip.push(&content);
    let mut text = clip.into_text();
    // A model that does not know of the missing token would think that there is none.
    for denial in sandbox.denials() {
        text += &format!("\n[the policy {denial}]");
    }
    Ok(Reply::text(text))
}

pub(super) const WRITE_SCHEMA: &str = r#"{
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
pub(super) struct WriteArguments {
    path: String,
    content: String,
}

pub(super) fn write(sandbox: &mut dyn Sandbox, arguments: WriteArguments) -> Result<Reply> {
    let WriteArguments { path, content } = arguments;
    sandbox.files().write(path.as_bytes(), content.as_bytes())?;
    Ok(Reply::text(format!(
        "Wrote {} bytes to {path}.",
        content.len()
    )))
}
