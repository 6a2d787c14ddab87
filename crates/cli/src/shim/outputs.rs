//! What a tool was told to write outside the project. No denial shows that, and the tool may not even fail.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox::explain::Subject;
use sandbox::shim::Confined;
use sandbox::{FileKind, Handle, Key, Remedy, Sandbox};

use crate::report::{in_flags, one_word, say};

const PRIVATE_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];
const MAVEN_REPOSITORY: &str = ".m2/repository";

/// The sandbox must still be open, since its `/tmp` goes with it.
pub(super) fn report(call: &Confined, sandbox: &mut Handle, has_succeeded: bool) {
    // Outside a project, a failure has its own message.
    let may_have_been_refused = !has_succeeded && call.project.is_some();
    for path in call.arguments.iter().filter_map(|word| path_in(word)) {
        if is_writable(sandbox, &path) {
            continue;
        }
        let name = one_word(&path.to_string_lossy());
        if is_only_in_private_tmp(sandbox, &path) {
            say(format_args!(
                "did not keep {name}, since each command has its own /tmp; to keep it, name a path in the project"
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
}

/// The absolute path that `word` is, or that it gives to an option.
fn path_in(word: &OsStr) -> Option<PathBuf> {
    let word = word.to_str()?;
    let value = match word.split_once('=') {
        Some((option, value)) if option.starts_with('-') => value,
        _ => word,
    };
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

fn is_only_in_private_tmp(sandbox: &mut Handle, path: &Path) -> bool {
    if !PRIVATE_FOLDERS.iter().any(|tmp| path.starts_with(tmp)) {
        return false;
    }
    let Ok(inside) = sandbox.files().info(path.as_os_str().as_bytes()) else {
        return false;
    };
    if !path.exists() {
        return true;
    }
    // The host's file of that name is an older one, unless the command was shown it.
    let lacking = sandbox.out_of_reach(vec![Subject::Path(path.to_owned())]);
    inside.kind == FileKind::File && lacking.is_ok_and(|subjects| !subjects.is_empty())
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
