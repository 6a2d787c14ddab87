//! Finding the real tools on `PATH`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::environment::host_path;

use super::folder::{is_shim, is_shim_folder};
use super::tools;

/// The program that a shim stands in for: the first on `PATH` that is not a shim.
pub fn real_tool(tool: &str) -> Result<PathBuf> {
    let missing =
        || Error::InvalidRequest(format!("{tool} is not installed: PATH has only its shim"));
    real_tools(tool).next().ok_or_else(missing)
}

/// What a shell would run for `tool`.
pub fn first_on_path(tool: &str) -> Option<PathBuf> {
    programs(tool).next()
}

/// Every program of this name that is not a shim, in the order of `PATH`.
pub(super) fn real_tools(tool: &str) -> impl Iterator<Item = PathBuf> {
    programs(tool).filter(|path| !is_shim(path))
}

/// The same, with the shims.
pub(super) fn programs(tool: &str) -> impl Iterator<Item = PathBuf> {
    which::which_all(tool).into_iter().flatten()
}

/// The names of the real tools in these folders.
pub(super) fn tools_in(folders: &[PathBuf]) -> BTreeSet<String> {
    let folders = folders.iter().filter(|folder| !is_shim_folder(folder));
    programs_in(folders, |name| tools::usual_name(name).is_some())
}

/// The names of all programs in the virtualenvs among these folders. Their `#!` lines lead to no shim.
pub(super) fn programs_of_virtualenvs(folders: &[PathBuf]) -> BTreeSet<String> {
    let folders = folders.iter().filter(|folder| is_of_virtualenv(folder));
    // A shell searches `PATH` for the file in `source activate`, too.
    programs_in(folders, |name| !name.starts_with("activate"))
}

pub(super) fn is_of_virtualenv(folder: &Path) -> bool {
    folder.with_file_name("pyvenv.cfg").exists()
}

fn programs_in<'a>(
    folders: impl Iterator<Item = &'a PathBuf>,
    is_wanted: fn(&str) -> bool,
) -> BTreeSet<String> {
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let named = entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)));
    named
        .filter(|(name, entry)| is_wanted(name) && is_real_program(&entry.path()))
        .map(|(name, _)| name)
        .collect()
}

fn is_real_program(path: &Path) -> bool {
    which::which(path).is_ok() && !is_shim(path)
}

/// `PATH`, less the shims.
pub(super) fn path_without_shims() -> Vec<PathBuf> {
    let mut path = host_path();
    path.retain(|entry| !is_shim_folder(entry));
    path
}
