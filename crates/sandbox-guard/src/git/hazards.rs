//! What a git folder that a command could write may hold for the host's git to run.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::harmless::harmless_part;
use super::operations::{OPERATION_FOLDERS, OPTION_FILES, is_exec, is_harmless_state};
use crate::files::entries;
use crate::{LARGEST_INSPECTED, read_small};

const REBASE_LIST: &str = "rebase-merge/git-rebase-todo";

/// Something in a git folder that the host's git would obey.
#[derive(Debug)]
pub struct Hazard {
    /// Where it is.
    pub path: PathBuf,
    /// What of a file's content can stay, so that the repository still works.
    pub harmless_part: Option<Vec<u8>>,
}

impl Hazard {
    fn whole(path: PathBuf) -> Self {
        Self {
            path,
            harmless_part: None,
        }
    }
}

/// All of them in a new git folder, apart from those of its submodules and
/// worktrees. What `git init` and `git clone` make has none.
pub fn hazards(git_folder: &Path) -> Vec<Hazard> {
    let mut found = rebase_hazards(git_folder, &[]);
    for name in ["config", "config.worktree"] {
        let check = |text: &[u8]| harmless_part(git_folder, text);
        found.extend(check_file(git_folder.join(name), check));
    }

    let hooks = git_folder.join("hooks");
    let is_sample =
        |hook: std::fs::DirEntry| hook.file_name().as_encoded_bytes().ends_with(b".sample");
    if hooks.is_symlink() || is_unlistable(&hooks) || !entries(&hooks).all(is_sample) {
        found.push(Hazard::whole(hooks));
    }

    // A worktree's folder leads back to its repository, and nothing else may lead anywhere.
    let pointer = git_folder.join("commondir");
    let is_worktree = git_folder
        .parent()
        .is_some_and(|parent| parent.ends_with("worktrees"));
    let leads_back = read_small(&pointer).is_some_and(|text| text == b"../..\n");
    let is_usual = is_worktree && leads_back && !pointer.is_symlink();
    if pointer.symlink_metadata().is_ok() && !is_usual {
        found.push(Hazard::whole(pointer));
    }
    found
}

fn is_unlistable(folder: &Path) -> bool {
    folder.is_dir() && folder.read_dir().is_err()
}

/// The lines and options with which an unfinished rebase, cherry-pick or `am` runs a program.
pub fn rebase_commands(git_folder: &Path) -> Vec<Vec<u8>> {
    let list = read_small(&git_folder.join(REBASE_LIST)).unwrap_or_default();
    let commands = list.lines().filter(|line| is_exec(line)).map(Vec::from);
    let options = OPTION_FILES
        .iter()
        .filter_map(|within| read_small(&git_folder.join(within)));
    commands.chain(options).collect()
}

/// The hazards of such an operation, beyond the [`rebase_commands`] that were
/// `known`. A command may carry it on, so its files cannot be read-only.
pub fn rebase_hazards(git_folder: &Path, known: &[Vec<u8>]) -> Vec<Hazard> {
    let folders = OPERATION_FOLDERS.iter().map(|name| git_folder.join(name));
    let links: Vec<PathBuf> = folders.filter(|folder| folder.is_symlink()).collect();
    let is_known = |text: &[u8]| known.iter().any(|known| known == text);
    let check_list = |list: &[u8]| {
        let is_harmless = |line: &&[u8]| !is_exec(line) || line.lines().all(is_known);
        let kept = bstr::concat(list.lines_with_terminator().filter(is_harmless));
        (kept != list).then_some(kept)
    };
    let mut found = Vec::from_iter(check_file(git_folder.join(REBASE_LIST), check_list));
    for within in OPTION_FILES {
        let check_options = |text: &[u8]| {
            let is_harmless = is_known(text) || is_harmless_state(Path::new(within), b"", text);
            (!is_harmless).then(Vec::new)
        };
        found.extend(check_file(git_folder.join(within), check_options));
    }
    found.retain(|hazard| !links.iter().any(|link| hazard.path.starts_with(link)));
    found.extend(links.into_iter().map(Hazard::whole));
    found
}

/// `harmless_part` gives `None` for a content that is harmless as a whole.
fn check_file(path: PathBuf, harmless_part: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Hazard> {
    let metadata = path.symlink_metadata().ok()?;
    // Through a second name, it could be changed after this check.
    let is_plain =
        metadata.is_file() && metadata.len() <= LARGEST_INSPECTED && !has_other_names(&metadata);
    let Some(content) = read_small(&path).filter(|_| is_plain) else {
        return Some(Hazard::whole(path));
    };
    let harmless_part = Some(harmless_part(&content)?);
    Some(Hazard {
        path,
        harmless_part,
    })
}

#[cfg(unix)]
fn has_other_names(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(not(unix))]
fn has_other_names(_: &std::fs::Metadata) -> bool {
    false
}
