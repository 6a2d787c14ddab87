//! Gives a project its own copies of the installed files that it shares with a package manager's store.
//!
//! pnpm, bun and uv install by hard links. A command that wrote to such a file would change it in the
//! user's store, and in every other project.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::io::ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use sandbox_core::{Access, Policy, Result};
use sandbox_process::{Context, Warn};

use crate::state;

/// Each file that an install on the host changes, with the folder that it fills.
const NODE_INSTALLS: &[(&str, &str)] = &[
    ("node_modules/.modules.yaml", "node_modules"),
    ("bun.lock", "node_modules"),
    ("bun.lockb", "node_modules"),
];

const RECORDS: &str = "own-files";

/// Fewer copies take no time that anyone would wonder about.
const WORTH_TELLING: usize = 1000;

/// Makes the copies in a writable workspace. It walks only after an install.
pub fn make_own(policy: &Policy, warn: &Warn) -> Result<()> {
    let copies = copy_all(policy)?;
    if copies >= WORTH_TELLING {
        warn(&format!(
            "copied {copies} installed files that were hard links, so that no command can change your package store"
        ));
    }
    Ok(())
}

fn copy_all(policy: &Policy) -> Result<usize> {
    let workspace = policy.workspace.as_ref();
    let Some(workspace) = workspace.filter(|workspace| workspace.access == Access::ReadWrite)
    else {
        return Ok(0);
    };
    let project = &workspace.path;
    let mut folders = Vec::new();
    let mut stamp = String::new();
    for (mark, folder) in installs(project) {
        if let Some((mark, filled)) =
            changed(&project.join(mark)).zip(changed(&project.join(&folder)))
        {
            stamp.push_str(&format!("{mark} {filled}\n"));
            folders.push(folder);
        }
    }
    if folders.is_empty() {
        return Ok(0);
    }
    // Without a state folder, each run walks.
    let record = state::state_path(RECORDS, project).ok();
    let is_done = || {
        let recorded = record.as_ref().and_then(|record| fs::read(record).ok());
        recorded.as_deref() == Some(stamp.as_bytes())
    };
    if is_done() {
        return Ok(0);
    }
    let _turn = wait_for_turn();
    if is_done() {
        return Ok(0);
    }

    let root = Dir::open_ambient_dir(project, ambient_authority()).context(project.display())?;
    let owner = rustix::process::geteuid().as_raw();
    let mut copies = 0;
    let mut is_complete = true;
    while let Some(folder) = folders.pop() {
        match copy_shared_in(&root, &folder, owner, &mut folders) {
            // No command can write there now, but one may later.
            Err(error) if error.kind() == ReadOnlyFilesystem => is_complete = false,
            copied => {
                copies += copied.context(format!(
                    "copying the files that {} shares with a package store",
                    project.join(&folder).display()
                ))?;
            }
        }
    }
    if is_complete && let Some(record) = record {
        let _ = state::store(&record, stamp.as_bytes());
    }
    Ok(copies)
}

/// So that runs which start together copy each file once. No command can reach this lock.
fn wait_for_turn() -> Option<fs::File> {
    let folder = state::create_folder(&state::state_folder(RECORDS).ok()?).ok()?;
    let folder = fs::File::open(folder).ok()?;
    folder.lock().ok()?;
    Some(folder)
}

fn installs(project: &Path) -> Vec<(PathBuf, PathBuf)> {
    let pair = |(mark, folder): &(&str, &str)| (PathBuf::from(mark), PathBuf::from(folder));
    let mut installs: Vec<_> = NODE_INSTALLS.iter().map(pair).collect();
    for library in [".venv/lib", "venv/lib"].map(Path::new) {
        for python in fs::read_dir(project.join(library))
            .into_iter()
            .flatten()
            .flatten()
        {
            let packages = library.join(python.file_name()).join("site-packages");
            installs.push((packages.clone(), packages));
        }
    }
    installs
}

/// No command can set this time back.
fn changed(path: &Path) -> Option<String> {
    let found = path
        .symlink_metadata()
        .ok()
        .filter(|found| !found.is_symlink())?;
    Some(format!(
        "{}:{}.{}",
        found.ino(),
        found.ctime(),
        found.ctime_nsec()
    ))
}

/// The folders within `path` go to `pending`.
fn copy_shared_in(
    root: &Dir,
    path: &Path,
    owner: u32,
    pending: &mut Vec<PathBuf>,
) -> io::Result<usize> {
    let folder = match root.open_dir(path) {
        Ok(folder) => folder,
        // It has gone since, is closed to commands too, or is a link out of the project.
        Err(error) if is_out_of_reach(&error) => return Ok(0),
        Err(error) => return Err(error),
    };
    let mut copies = 0;
    for entry in folder.entries()?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name();
        let Ok(found) = entry.metadata() else {
            continue;
        };
        if found.is_dir() && !is_projects_own_package(&name) {
            pending.push(path.join(&name));
        } else if found.is_file() && found.nlink() > 1 && found.uid() == owner {
            match replace_by_copy(&folder, &name) {
                Ok(()) => copies += 1,
                Err(error) if error.kind() == NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(copies)
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.kind(), NotFound | PermissionDenied)
}

/// pnpm links a `file:` dependency to its source, so that edits show.
fn is_projects_own_package(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.contains("@file+") && !name.contains("..") && !name.contains(".tgz")
}

fn replace_by_copy(folder: &Dir, name: &OsStr) -> io::Result<()> {
    let mut original = folder.open(name)?.into_std();
    let found = original.metadata()?;
    // After a kill the file is still shared, so the next run comes here and removes what was left.
    let temporary = format!(".sandbox-copy-{}", found.ino());
    let _ = folder.remove_file(&temporary);
    let options = OpenOptions::new().write(true).create_new(true).clone();
    let mut copy = folder.open_with(&temporary, &options)?.into_std();
    let replaced = io::copy(&mut original, &mut copy)
        .and_then(|_| copy.set_permissions(found.permissions()))
        .and_then(|()| copy.set_modified(found.modified()?))
        .and_then(|()| folder.rename(&temporary, folder, name));
    if replaced.is_err() {
        let _ = folder.remove_file(&temporary);
    }
    replaced
}
