//! What a git folder that a command could write may hold for the host's git to run.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::harmless::harmless_part;
use crate::files::entries;
use crate::{LARGEST_INSPECTED, read_small};

const BUILT_IN_STRATEGIES: [&str; 6] =
    ["octopus", "ort", "ours", "recursive", "resolve", "subtree"];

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

/// The lines with which a rebase in progress runs a program.
pub fn rebase_commands(git_folder: &Path) -> Vec<Vec<u8>> {
    let rebase = git_folder.join("rebase-merge");
    let list = read_small(&rebase.join("git-rebase-todo")).unwrap_or_default();
    let mut commands: Vec<Vec<u8>> = list
        .lines()
        .filter(|line| is_exec(line))
        .map(Vec::from)
        .collect();
    commands.extend(read_small(&rebase.join("strategy")));
    commands
}

/// The hazards of a rebase in progress, beyond the [`rebase_commands`] that were
/// `known`. A command may carry a rebase on, so its files cannot be read-only.
pub fn rebase_hazards(git_folder: &Path, known: &[Vec<u8>]) -> Vec<Hazard> {
    let rebase = git_folder.join("rebase-merge");
    if rebase.is_symlink() {
        return vec![Hazard::whole(rebase)];
    }
    let is_known = |text: &[u8]| known.iter().any(|known| known == text);
    let check_list = |list: &[u8]| {
        let is_harmless = |line: &&[u8]| !is_exec(line) || line.lines().all(is_known);
        let kept = bstr::concat(list.lines_with_terminator().filter(is_harmless));
        (kept != list).then_some(kept)
    };
    let check_strategy =
        |name: &[u8]| (!is_built_in_strategy(name) && !is_known(name)).then(Vec::new);
    let list = check_file(rebase.join("git-rebase-todo"), check_list);
    let strategy = check_file(rebase.join("strategy"), check_strategy);
    list.into_iter().chain(strategy).collect()
}

pub(super) fn is_built_in_strategy(name: &[u8]) -> bool {
    BUILT_IN_STRATEGIES
        .iter()
        .any(|built_in| name.trim_ascii() == built_in.as_bytes())
}

pub(super) fn is_exec(line: &[u8]) -> bool {
    matches!(
        line.fields_with(|letter| letter.is_ascii_whitespace())
            .next(),
        Some(b"exec" | b"x")
    )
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
