//! The `sandbox allow` line at the end of a remedy.

use std::sync::atomic::{AtomicBool, Ordering};

use sandbox::grants::{Grant, Kind, Scope};
use sandbox::{Key, Remedy};

use super::words;
use crate::report::from_here;

static IS_IN_SHIM: AtomicBool = AtomicBool::new(false);

/// From now on, remedies leave out the flag if they can, since a shim takes none.
pub fn speak_for_shim() {
    IS_IN_SHIM.store(true, Ordering::Relaxed);
}

pub fn is_in_shim() -> bool {
    IS_IN_SHIM.load(Ordering::Relaxed)
}

/// `for_one_run`, which names the flag, and then the line that makes it last.
pub fn complete(remedy: &Remedy, for_one_run: String) -> String {
    let Some(line) = line_for(remedy) else {
        if is_in_shim() && matches!(remedy, Remedy::Allow { .. }) {
            return format!("{for_one_run} on `sandbox run`, since a shim takes no flags");
        }
        return for_one_run;
    };
    if !is_in_shim() && has_flag(remedy) {
        return format!("{for_one_run} or for good with: {line}");
    }
    match remedy {
        Remedy::Allow { .. } => format!("allow it with: {line}"),
        _ => format!("accept that for good with: {line}"),
    }
}

fn has_flag(remedy: &Remedy) -> bool {
    match remedy {
        // The flag would take what follows a comma for a second path.
        Remedy::Allow {
            key: Key::AllowRead | Key::AllowWrite,
            value: Some(path),
        } => !from_here(path).contains(','),
        _ => true,
    }
}

/// Nothing, where saving would not help.
fn line_for(remedy: &Remedy) -> Option<String> {
    let saved = super::saved()?;
    let (kind, values) = wanted(remedy)?;
    let mut grants = Vec::new();
    for value in values {
        let grant = Grant::new(kind, value.as_ref()).ok()?;
        if !saved.would_use(&grant) {
            return None;
        }
        grants.push(grant);
    }
    let scope = match saved.project() {
        // A gap is the machine's, whatever the project.
        Some(root) if kind != Kind::Gap => Scope::Project(root.into()),
        _ => Scope::Global,
    };
    Some(words::line("allow", &scope, &grants))
}

fn wanted(remedy: &Remedy) -> Option<(Kind, Vec<&str>)> {
    let (key, value) = match remedy {
        Remedy::AcceptGaps { names } => {
            return Some((Kind::Gap, names.iter().map(String::as_str).collect()));
        }
        Remedy::Allow { key, value } => (*key, value.as_deref()),
        Remedy::Set {
            key: key @ Key::AcceptGap,
            value,
        } => (*key, value.as_deref()),
        _ => return None,
    };
    match (key, value) {
        (Key::AllowGitWrite, _) => Some((Kind::GitWrite, vec![""])),
        (Key::AllowRead, Some(path)) => Some((Kind::Read, vec![path])),
        (Key::AllowWrite, Some(path)) => Some((Kind::Write, vec![path])),
        (Key::AllowNetOut, Some(hosts)) => Some((Kind::Net, hosts.split(',').collect())),
        (Key::AllowEnv, Some(names)) => Some((Kind::Env, names.split(',').collect())),
        (Key::AcceptGap, Some(names)) => Some((Kind::Gap, names.split(',').collect())),
        _ => None,
    }
}
