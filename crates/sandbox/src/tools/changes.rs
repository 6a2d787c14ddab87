//! The tool `changes`.

use std::path::{Path, PathBuf};

use sandbox_core::{Result, Sandbox};
use sandbox_overlay::{Changes, DiffStyle};
use serde::Deserialize;

use super::{Clip, Reply};

pub(super) const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "paths": {"type": "array", "items": {"type": "string"}, "description": "Only these, from the project's top."},
    "stat": {"type": "boolean", "description": "One line for each file."}
  },
  "required": [],
  "additionalProperties": false
}"#;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Arguments {
    paths: Vec<PathBuf>,
    stat: bool,
}

pub(super) fn description(sandbox: &dyn Sandbox) -> &'static str {
    if sandbox.changes_dir().is_some() {
        "Shows as a diff what has been changed in the overlay. Only the user can apply it to the real files."
    } else {
        "Shows what has been changed in an overlay. This sandbox has none, so the tool fails."
    }
}

pub(super) fn call(sandbox: &dyn Sandbox, arguments: Arguments) -> Result<Reply> {
    let paths: Vec<&Path> = arguments.paths.iter().map(PathBuf::as_path).collect();
    let style = if arguments.stat {
        DiffStyle::Stat
    } else {
        DiffStyle::Text
    };
    let mut clip = Clip::new(sandbox);
    Changes::of(sandbox)?.diff_within(sandbox.policy(), &paths, style, &mut clip)?;

    let diff = clip.into_text();
    if diff.is_empty() {
        return Ok(Reply::text("No file has changed."));
    }
    Ok(Reply::text(diff))
}
