//! Grants as they are typed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sandbox::grants::{Grant, Scope};

use crate::report::{from_here, one_word};

/// Its kind and its whole value, as in `read /srv/data`.
pub fn of(grant: &Grant) -> String {
    match grant {
        Grant::GitWrite => grant.kind().to_string(),
        _ => format!("{} {}", grant.kind(), quoted(&grant.value())),
    }
}

/// The command that does `verb` to grants of one kind, if it is pasted in the current folder.
pub fn line(verb: &str, scope: &Scope, grants: &[Grant]) -> String {
    let mut words = vec!["sandbox".to_owned(), verb.to_owned()];
    match scope {
        Scope::Global => words.push("--global".into()),
        Scope::Project(root) if is_current_project(root) => {}
        Scope::Project(root) => words.extend(["--project".into(), quoted(root.as_os_str())]),
    }
    words.extend(grants.first().map(|grant| grant.kind().to_string()));
    for grant in grants.iter().filter(|grant| **grant != Grant::GitWrite) {
        let value = match grant.path().and_then(Path::to_str) {
            Some(path) => one_word(&from_here(path)),
            None => quoted(&grant.value()),
        };
        // A command may have chosen the name, and it must not pass for an option.
        if value.starts_with('-') {
            words.push("--".into());
        }
        words.push(value);
    }
    words.join(" ")
}

fn is_current_project(root: &Path) -> bool {
    let current = sandbox::project::find(Path::new("."));
    current.is_ok_and(|current| current.as_deref() == Some(root))
}

fn quoted(value: &OsStr) -> String {
    match value.to_str() {
        Some(text) => one_word(text),
        None => format!("$'{}'", value.as_bytes().escape_ascii()),
    }
}
