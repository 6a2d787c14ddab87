//! `sandbox changes list --json`

use std::path::Path;

use sandbox::{Change, ChangeKind, Commit, ReferenceChange, Summary};
use serde_json::{Value, json};

pub fn of(summary: &Summary) -> Value {
    let ignored = &summary.ignored;
    let ignored_paths = ignored.paths.iter().map(|path| with_path(path, json!({})));
    json!({
        "changes": Vec::from_iter(summary.changes.iter().map(change)),
        "references": Vec::from_iter(summary.references.iter().map(reference)),
        "history": {"files": summary.history_files, "conflicts": summary.history_conflicts},
        "ignored": {
            "files": ignored.files,
            "host_files": ignored.host_files,
            "paths": Vec::from_iter(ignored_paths),
        },
    })
}

fn change(change: &Change) -> Value {
    let kind = match change.kind() {
        ChangeKind::Added => "added",
        ChangeKind::Deleted => "deleted",
        _ => "modified",
    };
    let fields = json!({
        "kind": kind,
        "folder": change.is_folder(),
        "conflict": change.is_conflict(),
        "ignored": change.is_ignored(),
    });
    with_path(change.path(), fields)
}

fn reference(reference: &ReferenceChange) -> Value {
    let commit = |commit: &Commit| json!({"id": commit.id, "subject": commit.subject});
    json!({
        "repository": with_path(&reference.repository, json!({})),
        "name": reference.name,
        "old": reference.old,
        "new": reference.new,
        "commits": Vec::from_iter(reference.commits.iter().map(commit)),
        "may_have_more": reference.may_have_more,
    })
}

/// JSON holds only Unicode, so any other name is also given as its bytes.
fn with_path(path: &Path, mut object: Value) -> Value {
    object["path"] = path.to_string_lossy().into();
    if path.to_str().is_none() {
        object["path_bytes"] = path.as_os_str().as_encoded_bytes().into();
    }
    object
}
