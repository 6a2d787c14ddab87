//! What a tool was told to write outside the project. No denial shows that, and the tool may not even fail.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use sandbox::explain::Subject;
use sandbox::shim::Confined;
use sandbox::{FileInfo, FileKind, Handle, Key, Remedy, Sandbox};

use crate::report::{in_flags, one_word, say};

const PRIVATE_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];
/// An option with one of these in its name is for files that nobody wants afterwards.
const SCRATCH_WORDS: [&str; 3] = ["cache", "temp", "tmp"];
const MAVEN_REPOSITORY: &str = ".m2/repository";

/// Tells whether any output is lost. The sandbox must still be open, since its `/tmp` goes with it.
pub(super) fn deliver(call: &Confined, sandbox: &mut Handle, has_succeeded: bool) -> bool {
    // Outside a project, a failure has its own message.
    let may_have_been_refused = !has_succeeded && call.project.is_some();
    let mut is_any_lost = false;
    for (option, value) in values(&call.arguments) {
        let Some(path) = outside_path(value).filter(|path| !is_writable(sandbox, path)) else {
            continue;
        };
        let name = one_word(&path.to_string_lossy());
        if let Some(made) = made_in_private_tmp(sandbox, &path) {
            let is_scratch = SCRATCH_WORDS.iter().any(|word| option.contains(word));
            // A command could have planted a link on the way, and so chosen the place.
            let is_as_named = path == Path::new(value);
            if is_scratch || is_as_named && keep(sandbox, option, &path, made).is_some() {
                continue;
            }
            is_any_lost = true;
            let remedy = remedy_to_keep(&path, made);
            say(format_args!(
                "did not keep what was written to {name}, since each command has its own /tmp; {remedy}"
            ));
        } else if may_have_been_refused && let Some(remedy) = remedy_to_create(&path) {
            say(format_args!(
                "the command names {name}, and can create nothing there; {remedy}"
            ));
        }
    }

    if has_succeeded && installs_for_other_projects(call) {
        let repository = std::env::home_dir()
            .unwrap_or_default()
            .join(MAVEN_REPOSITORY);
        if !is_writable(sandbox, &repository) {
            let remedy = in_flags(&Remedy::RunOutside);
            say(format_args!(
                "installed it for this project alone, and not in ~/{MAVEN_REPOSITORY}; {remedy}"
            ));
        }
    }
    is_any_lost
}

/// Each argument's value, after the option that it may belong to.
fn values(arguments: &[OsString]) -> Vec<(&str, &str)> {
    let mut values = Vec::new();
    let mut option = "";
    for word in arguments
        .iter()
        .map(|word| word.to_str().unwrap_or_default())
    {
        let is_option = word.starts_with('-');
        let attached = word.split_once('=').filter(|_| is_option);
        values.push(attached.unwrap_or((option, word)));
        option = if is_option && attached.is_none() {
            word
        } else {
            ""
        };
    }
    values
}

fn outside_path(value: &str) -> Option<PathBuf> {
    let leads_out = value.starts_with('/') || value.starts_with("../");
    if !leads_out || value.contains(char::is_control) {
        return None;
    }
    let path = std::path::absolute(value).ok()?;
    let existing = path.ancestors().find(|folder| folder.exists())?;
    let mut real = existing.canonicalize().ok()?;
    real.extend(path.strip_prefix(existing).ok()?);
    Some(real)
}

fn is_writable(sandbox: &Handle, path: &Path) -> bool {
    let policy = sandbox.policy();
    let workspace = policy.workspace.iter().map(|workspace| &workspace.path);
    let mut folders = workspace.chain(&policy.paths.allow_write);
    folders.any(|folder| path.starts_with(folder))
}

fn made_in_private_tmp(sandbox: &mut Handle, path: &Path) -> Option<FileInfo> {
    if !PRIVATE_FOLDERS.iter().any(|tmp| path.starts_with(tmp)) {
        return None;
    }
    let inside = info(sandbox, path)?;
    if !path.exists() {
        return Some(inside);
    }
    // What the host has of that name is older, unless the command was shown it.
    if !is_private_folder(path) && is_shown(sandbox, path) {
        return None;
    }
    if inside.kind == FileKind::File {
        return Some(inside);
    }
    // Tools keep folders of their own at the top, and other folders may only lead to what is shown.
    let names = sandbox.files().list(path.as_os_str().as_bytes()).ok()?;
    let mut paths = names.iter().map(|name| path.join(OsStr::from_bytes(name)));
    let is_made = |path: PathBuf| {
        info(sandbox, &path).is_some_and(|found| found.kind == FileKind::File)
            && !is_shown(sandbox, &path)
    };
    paths.any(is_made).then_some(inside)
}

fn is_shown(sandbox: &Handle, path: &Path) -> bool {
    let lacking = sandbox.out_of_reach(vec![Subject::Path(path.to_owned())]);
    path.exists() && lacking.is_ok_and(|subjects| subjects.is_empty())
}

fn info(sandbox: &mut Handle, path: &Path) -> Option<FileInfo> {
    sandbox.files().info(path.as_os_str().as_bytes()).ok()
}

fn is_private_folder(path: &Path) -> bool {
    PRIVATE_FOLDERS.map(Path::new).contains(&path)
}

/// Copies a file at the top of `/tmp` to the host. The command never saw an older one there, and may
/// have meant to add to it, so that is replaced only if it is empty or is named as the output.
fn keep(sandbox: &mut Handle, option: &str, path: &Path, made: FileInfo) -> Option<()> {
    let is_output = option == "-o" || option.trim_start_matches('-').starts_with("out");
    let is_in_the_way = |older: Metadata| !older.is_file() || older.len() > 0 && !is_output;
    let older = path.symlink_metadata().ok();
    // A file from `mktemp` stays private.
    let mode = older.as_ref().map_or(0o777, |older| older.mode() | 0o100) & made.mode & 0o777;
    if made.kind != FileKind::File
        || !is_private_folder(path.parent()?)
        || older.is_some_and(is_in_the_way)
    {
        return None;
    }
    let content = sandbox.files().read(path.as_os_str().as_bytes()).ok()?;
    let temporary = path.with_added_extension(std::process::id().to_string());
    let mut options = File::options();
    options.write(true).create_new(true).mode(mode);
    let mut file = options.open(&temporary).ok()?;
    let kept = file
        .write_all(&content)
        .and_then(|()| fs::rename(&temporary, path));
    if kept.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    kept.ok()
}

fn remedy_to_keep(path: &Path, made: FileInfo) -> String {
    let place = match path.parent() {
        Some(folder) if made.kind == FileKind::File && !path.exists() => folder,
        _ => path,
    };
    if is_private_folder(place) {
        return "to keep it, name a path in the project".into();
    }
    if place.exists() {
        return in_flags(&Remedy::allow(Key::AllowWrite, place.to_string_lossy()));
    }
    let place = one_word(&place.to_string_lossy());
    format!("allow it with: mkdir -p {place} && sandbox allow write {place}")
}

/// `None` unless `path` is a new one in the user's own folders. Any other is likely no output.
fn remedy_to_create(path: &Path) -> Option<String> {
    let home = std::env::home_dir()?.canonicalize().ok()?;
    let folder = path.ancestors().find(|folder| folder.exists())?;
    if folder == path || !folder.starts_with(home) {
        return None;
    }
    // A folder that is no project, such as the home, is too much to grant.
    let is_project = sandbox::project::find(folder).is_ok_and(|root| root.is_some());
    let holds_this_project = std::env::current_dir().ok()?.starts_with(folder);
    if is_project && !holds_this_project {
        let grant = Remedy::allow(Key::AllowWrite, folder.to_string_lossy());
        return Some(format!("if it should, {}", in_flags(&grant)));
    }
    Some(in_flags(&Remedy::RunOutside))
}

fn installs_for_other_projects(call: &Confined) -> bool {
    let goal = match call.tool.as_str() {
        "mvn" => "install",
        "gradle" => "publishToMavenLocal",
        _ => return false,
    };
    call.arguments.iter().any(|word| word == goal)
}
