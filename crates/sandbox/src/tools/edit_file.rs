//! The tool `edit_file`.

use std::ops::ControlFlow;

use sandbox_core::{CancelHandle, Denial, Error, Result, Sandbox};
use serde::Deserialize;

use super::Reply;
use super::edit::{Edit, LARGEST_FILE};
use super::read_file::as_text;
use super::scan::scan;

pub(super) const DESCRIPTION: &str = "Replaces old_text by new_text in a UTF-8 text file in the sandbox. old_text \
must match exactly, white space included, and only once unless replace_all is true. Write \\n for the end of a line: \
a file with CRLF keeps it.";

pub(super) const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "path": {"type": "string", "description": "Absolute, or relative to the shell's working folder."},
    "old_text": {"type": "string", "description": "The text to replace, with enough around it to match only once."},
    "new_text": {"type": "string", "description": "What takes its place. Empty text deletes it."},
    "replace_all": {"type": "boolean", "default": false, "description": "Replace every match."}
  },
  "required": ["path", "old_text", "new_text"],
  "additionalProperties": false
}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    #[serde(deserialize_with = "super::arguments::path")]
    path: String,
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

pub(super) fn call(
    sandbox: &mut dyn Sandbox,
    arguments: Arguments,
    cancel: &CancelHandle,
) -> Result<Reply> {
    let path = &arguments.path;
    let unchanged = |cause| Error::InvalidRequest(format!("{path} was not changed: {cause}"));

    let content = scan(sandbox, path, cancel, Vec::new(), collect);
    // A masked view must never take the place of the real file. Leave to read it would not be
    // enough, so the denial is that of a change.
    for denial in sandbox.denials() {
        if let Denial::Read { path, guard } = denial.clone()
            && !matches!(content, Err(Error::Io { .. }))
        {
            return Err(Denial::Write { path, guard }.to_error());
        }
    }
    let content = content?;
    if content.len() > LARGEST_FILE {
        let cause = format!("it has more than {LARGEST_FILE} bytes; use bash, with sed -i");
        return Err(unchanged(cause));
    }

    let edit = Edit {
        old: &arguments.old_text,
        new: &arguments.new_text,
        replaces_all: arguments.replace_all.unwrap_or(false),
    };
    let edited = edit.apply(as_text(path, &content, 0)?).map_err(unchanged)?;
    let files = sandbox.files();
    files.rewrite(path.as_bytes(), edited.text.as_bytes())?;
    Ok(Reply::text(format!(
        "Edited {path}: replaced {}.",
        edited.places
    )))
}

fn collect(content: &mut Vec<u8>, piece: &[u8]) -> ControlFlow<()> {
    content.extend(piece);
    if content.len() > LARGEST_FILE {
        return ControlFlow::Break(());
    }
    ControlFlow::Continue(())
}
