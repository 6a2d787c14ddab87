//! Finds a project's dependency folders.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::format::Scope;
use super::walk::as_path;

pub(super) const NODE_MODULES: &str = "node_modules";
pub(super) const VENDOR: &str = "vendor";
const NAMES: [&str; 3] = [".venv", NODE_MODULES, VENDOR];
const BUILD_OUTPUTS: [&str; 4] = ["build", "dist", "out", "target"];
/// Below the root, a `vendor` with none of these beside it is the project's own source.
const VENDORING_MANIFESTS: [&str; 4] = ["Cargo.toml", "Gemfile", "composer.json", "go.mod"];

pub(super) fn is_dependency_name(name: &OsStr) -> bool {
    NAMES.iter().any(|known| name == *known)
}

/// Whether it is `venv`, `.env`, `venv311`, `api-env` or the like. A source folder may be called so too.
pub(super) fn is_virtualenv_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(|word| word.ends_with("env"))
}

/// Those in `scopes`, and those that were locked, whatever has become of them. None lies within another.
pub(super) fn find(project: &Path, scopes: &[Scope], locked: &[PathBuf]) -> Vec<PathBuf> {
    let mut candidates: BTreeSet<PathBuf> = locked.iter().cloned().collect();
    for scope in scopes {
        let folder = as_path(&scope.folder);
        candidates.extend(NAMES.map(|name| folder.join(name)));
        candidates.extend(search(project, scope));
    }
    let mut roots: Vec<PathBuf> = Vec::new();
    for root in candidates {
        let is_nested = roots.last().is_some_and(|outer| root.starts_with(outer));
        if !is_nested && is_in_place(&project.join(&root)) {
            roots.push(root);
        }
    }
    roots
}

/// Whether it exists, with no link on the way that could lead out of the project.
fn is_in_place(path: &Path) -> bool {
    let is_real = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
    path.symlink_metadata().is_ok() && path.parent().is_some_and(is_real)
}

fn search(project: &Path, scope: &Scope) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    let mut pending = vec![as_path(&scope.folder).to_owned()];
    while let Some(folder) = pending.pop() {
        let host_folder = project.join(&folder);
        for entry in fs::read_dir(&host_folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_root = name == NODE_MODULES
                || !scope.is_first_format && holds_dependencies(&host_folder, &name);
            let is_skipped = name.as_bytes().starts_with(b".")
                || is_dependency_name(&name)
                || BUILD_OUTPUTS.iter().any(|output| name == *output);
            if is_root {
                roots.push(folder.join(name));
            } else if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(folder.join(name));
            }
        }
    }
    roots
}

fn holds_dependencies(folder: &Path, name: &OsStr) -> bool {
    if name == VENDOR {
        let mut manifests = VENDORING_MANIFESTS.iter();
        return manifests.any(|manifest| folder.join(manifest).exists());
    }
    is_virtualenv_name(name) && folder.join(name).join("pyvenv.cfg").is_file()
}
