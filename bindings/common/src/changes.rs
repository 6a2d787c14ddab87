//! Reviewing what was done to overlays.

use std::path::{Path, PathBuf};

use sandbox::{Applied, Change, ChangeKind, Changes, DiffStyle, Refusal};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Reply;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Review {
    action: Action,
    /// `None` stands for every change, and an empty list for none.
    paths: Option<Vec<PathBuf>>,
    /// Whether to take what git ignores too.
    #[serde(default)]
    ignored: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    /// Gives text for a person, with the commits.
    Summary,
    /// Gives bytes that `git apply` takes.
    Patch,
    /// The same for reading: binary files are only named.
    Diff,
    /// Gives bytes too, a line for each file.
    Stat,
    Apply,
    Discard,
}

impl Review {
    pub(crate) fn perform(self, changes: Changes) -> sandbox::Result<Reply> {
        let changes = changes.with_ignored(self.ignored);
        let is_all = self.paths.is_none();
        let paths: Vec<&Path> = self.paths.iter().flatten().map(PathBuf::as_path).collect();
        // The methods that only look would take no path for all of them.
        let is_none = !is_all && paths.is_empty();
        let diff = |style| {
            let mut text = Vec::new();
            if !is_none {
                changes.diff(&paths, style, &mut text)?;
            }
            Ok(Reply::bytes(text))
        };
        match self.action {
            Action::List if is_none => Ok(Reply::json(json!([]))),
            Action::List => Ok(Reply::json(describe_each(&changes.list(&paths)?))),
            Action::Summary if is_none => Ok(Reply::json("")),
            Action::Summary => Ok(Reply::json(changes.summary(&paths)?.to_string())),
            Action::Patch => diff(DiffStyle::Patch),
            Action::Diff => diff(DiffStyle::Text),
            Action::Stat => diff(DiffStyle::Stat),
            Action::Apply if is_all => Ok(describe_applied(&changes.apply_all()?)),
            Action::Apply => Ok(describe_applied(&changes.apply(&paths)?)),
            Action::Discard if is_all => changes.discard_all().map(|()| Reply::NOTHING),
            Action::Discard => changes.discard(&paths).map(|()| Reply::NOTHING),
        }
    }
}

fn describe_applied(applied: &Applied) -> Reply {
    let describe_refusal =
        |refusal: &Refusal| json!({"change": describe(&refusal.change), "reason": refusal.reason});
    let refused: Vec<Value> = applied.refused.iter().map(describe_refusal).collect();
    let ignored = applied.ignored.paths.iter();
    let ignored: Vec<_> = ignored.map(|path| path.to_string_lossy()).collect();
    Reply::json(json!({
        "written": describe_each(&applied.written),
        "refused": refused,
        "ignored": ignored,
    }))
}

fn describe_each(changes: &[Change]) -> Value {
    changes.iter().map(describe).collect()
}

fn describe(change: &Change) -> Value {
    let kind = match change.kind() {
        ChangeKind::Added => "added",
        ChangeKind::Deleted => "deleted",
        _ => "modified",
    };
    json!({
        "path": change.path().to_string_lossy(),
        "kind": kind,
        "is_folder": change.is_folder(),
        "is_conflict": change.is_conflict(),
    })
}
