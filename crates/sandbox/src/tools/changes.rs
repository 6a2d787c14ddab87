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
    "stat": {"type": "boolean", "description": "One line for each file."},
    "ignored": {"type": "boolean", "description": "Also the files that git ignores."}
  },
  "required": [],
  "additionalProperties": false
}"#;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Arguments {
    paths: Vec<PathBuf>,
    stat: bool,
    ignored: bool,
}

pub(super) fn description(sandbox: &dyn Sandbox) -> &'static str {
    if sandbox.changes_dir().is_some() {
        "Shows as a diff what has been changed in the overlay, and lists the new commits. Only the user can apply it to the real files."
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
    let changes = Changes::of(sandbox)?.with_ignored(arguments.ignored);
    changes.diff_within(sandbox.policy(), &paths, style, &mut clip)?;
    let summary = changes.summary(&paths)?;
    for reference in &summary.references {
        clip.push(format!("{reference}\n").as_bytes());
    }
    if !summary.ignored.is_empty() {
        clip.push(format!("{}\n", summary.ignored).as_bytes());
    }

    let diff = clip.into_text();
    if diff.is_empty() {
        return Ok(Reply::text("No file has changed."));
    }
    Ok(Reply::text(diff))
}
