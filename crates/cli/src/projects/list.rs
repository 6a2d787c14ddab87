//! `sandbox projects list`

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use sandbox::Result;
use sandbox::project::{self, Presence, Project};
use serde_json::{Value, json};

use super::title;
use crate::{SUCCESS, report};

const DAY: u64 = 24 * 60 * 60;

pub fn execute(as_json: bool) -> Result<u8> {
    let projects = project::list()?;
    if as_json {
        let projects: Vec<Value> = projects.iter().map(json_of).collect();
        return report::answer(json!({ "projects": projects }));
    }
    if projects.is_empty() {
        report::say("nothing is kept for any project");
    }
    for project in &projects {
        let state = state(project);
        let kept = kept(project);
        report::print_line(format_args!("{}{state}\n    {kept}", title(project)))?;
    }
    Ok(SUCCESS)
}

fn state(project: &Project) -> String {
    let id = &project.stored.id;
    match project.stored.presence {
        Presence::Gone => " (gone)".into(),
        Presence::Unreachable => " (out of reach, perhaps on a disk that is not mounted)".into(),
        Presence::Replaced => format!(" (an earlier folder at that path) {id}"),
        _ if project.stored.folder.is_none() => format!(" {id}"),
        _ => String::new(),
    }
}

/// What is kept for it, in one line.
pub fn kept(project: &Project) -> String {
    let stored = &project.stored;
    let mut parts = Vec::new();
    if stored.home.is_some() {
        parts.push(format!("home of {}", size(stored.home_bytes())));
    }
    for (has, what) in [
        (!stored.logins().is_empty(), "a login in the home"),
        (stored.has_lock, "lock"),
        (stored.has_grants, "grants"),
        (stored.has_registries, "trusted registries"),
        (stored.replaced_files.is_some(), "files from a reinstall"),
    ] {
        if has {
            parts.push(what.into());
        }
    }
    match project.unapplied_changes().len() {
        0 => {}
        1 => parts.push("unapplied changes of 1 run".into()),
        count => parts.push(format!("unapplied changes of {count} runs")),
    }
    match project.tmp_folders().len() {
        0 => {}
        1 => parts.push("/tmp of 1 session".into()),
        count => parts.push(format!("/tmp of {count} sessions")),
    }
    parts.extend(stored.last_use.map(last_use));
    parts.join(", ")
}

fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        1_000_000.. => format!("{} MB", bytes / 1_000_000),
        _ => format!("{} kB", bytes.div_ceil(1000)),
    }
}

fn last_use(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / DAY {
        0 => "used in the last day".into(),
        1 => "used 1 day ago".into(),
        days => format!("used {days} days ago"),
    }
}

fn json_of(project: &Project) -> Value {
    let stored = &project.stored;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let texts = |paths: Vec<&Path>| Vec::from_iter(paths.into_iter().map(text));
    let folder = match stored.presence {
        Presence::Present => "present",
        Presence::Gone => "gone",
        Presence::Unreachable => "unreachable",
        Presence::Replaced => "replaced",
        _ => "unknown",
    };
    let last_use = stored.last_use.map(|time| time.duration_since(UNIX_EPOCH));
    json!({
        "id": stored.id,
        "path": stored.folder.as_deref().map(text),
        "folder": folder,
        "last_use": last_use.map(|since| since.unwrap_or_default().as_secs()),
        "home": stored.home.as_deref().map(text),
        "home_bytes": stored.home_bytes(),
        "logins": stored.logins(),
        "lock": stored.has_lock,
        "grants": stored.has_grants,
        "registries": stored.has_registries,
        "replaced_files": stored.replaced_files.as_deref().map(text),
        "unapplied_changes": texts(project.unapplied_changes()),
        "tmp_folders": texts(project.tmp_folders()),
    })
}
