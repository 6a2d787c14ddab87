//! Bringing a stash back, and dropping it.

use super::{REFERENCE, Saved};
use crate::cli::{Args, Row};
use crate::commands::inspect::status;
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    restores_index: bool,
    is_quiet: bool,
}

const USAGE: &str = "[OPTION]... [STASH]";
const QUIET: OptTable<Settings> = opt_table![Opt::flag("-q --quiet", "print nothing", |s| {
    s.is_quiet = true
})];
const INDEX: OptTable<Settings> = opt_table![Opt::flag("--index", "stage what was staged", |s| {
    s.restores_index = true
})];

pub static APPLY: Row<Settings> = Row::new(
    "git stash apply",
    USAGE,
    "Bring a stash back",
    &[INDEX, QUIET],
    |repo, settings, args| apply(repo, &settings, &Saved::named(repo, args)?),
);
pub static POP: Row<Settings> = Row::new(
    "git stash pop",
    USAGE,
    "Bring a stash back, and drop it",
    &[INDEX, QUIET],
    pop,
);
pub static DROP: Row<Settings> = Row::new(
    "git stash drop",
    USAGE,
    "Drop a stash",
    &[QUIET],
    |repo, settings, args| drop(repo, &settings, &Saved::named(repo, args)?),
);

fn pop(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let saved = Saved::named(repo, args)?;
    let applied = apply(repo, &settings, &saved);
    if applied.is_ok() && repo.cx.status() == 0 {
        return drop(repo, &settings, &saved);
    }
    repo.cx
        .out
        .line(b"The stash entry is kept in case you need it again.")
        .and(applied)
}

fn drop(repo: &Repo, settings: &Settings, saved: &Saved) -> Result<()> {
    let mut entries = repo.refs.log(REFERENCE)?;
    let position = saved.position.filter(|&position| position < entries.len());
    let position =
        position.ok_or_else(|| error!("'{}' is not a stash reference", saved.name.as_bstr()))?;
    entries.drain(position..=position);
    repo.refs.rewrite_log(REFERENCE, &entries)?;
    if settings.is_quiet {
        Ok(())
    } else {
        writeln!(
            repo.cx.out,
            "Dropped {} ({})",
            saved.name.as_bstr(),
            saved.commit.id
        )
    }
}

pub(super) fn apply_quietly(repo: &Repo, saved: &Saved) -> Result<()> {
    let settings = Settings {
        restores_index: false,
        is_quiet: true,
    };
    apply(repo, &settings, saved)
}

fn apply(repo: &Repo, settings: &Settings, saved: &Saved) -> Result<()> {
    let (lock, mut index) = repo.lock_index()?;
    if index.conflicts().next().is_some() {
        return Err(error!("cannot apply a stash in the middle of a merge"));
    }
    let (base, staged, ours) = (
        saved.parent_tree(repo, 0)?,
        saved.parent_tree(repo, 1)?,
        repo.draft_index(&index)?,
    );
    let (untracked, labels) = (
        repo.index_of(saved.parent_tree(repo, 2)?)?,
        [&b"Updated upstream"[..], b"Stashed changes"],
    );
    let restaged = (settings.restores_index && staged != base)
        .then(|| repo.merge_trees([base, ours, staged], labels))
        .transpose()?;
    if restaged
        .as_ref()
        .is_some_and(|merged| !merged.conflicts.is_empty())
    {
        return Err(error!("conflicts in index. Try without --index."));
    }
    let merged = repo.merge_trees([base, ours, saved.commit.tree], labels)?;
    // As in git, the untracked files come back and the status is shown even if the merge is refused.
    let applied = repo.apply_merge(&mut index, ours, &merged);
    let all = Pathspec::default();
    match restaged {
        _ if applied.is_err() => {}
        _ if !merged.conflicts.is_empty() => repo.cx.set_status(1),
        Some(restaged) => repo.reset_to_tree(&mut index, restaged.tree, &all)?,
        // Only new files stay staged.
        None => repo
            .tree_changes([ours, merged.tree], &all)?
            .iter()
            .filter(|change| change.old.is_some())
            .try_for_each(|change| index.set(&change.path, change.old))?,
    }
    repo.save_index(lock, &mut index)?;
    let restored = restore_untracked(repo, &untracked);
    if !settings.is_quiet {
        let messages = if base == saved.commit.tree {
            "Already up to date.\n"
        } else {
            &merged.messages
        };
        repo.cx.out.write(if applied.is_ok() {
            messages.as_bytes()
        } else {
            b""
        })?;
        status::describe(repo, &repo.index()?, "No commits yet")?;
    }
    applied.and(restored)
}

fn restore_untracked(repo: &Repo, untracked: &Index) -> Result<()> {
    let mut outcome = Ok(());
    for (path, version) in untracked.files() {
        let is_blocked = repo
            .probe()
            .obstacle(path)?
            .is_some_and(|(_, file)| file.is_some());
        if is_blocked || repo.probe().stat(path)?.is_some() {
            repo.note(bytes![path, " already exists, no checkout"])?;
            outcome = Err(error!("could not restore untracked files from stash"));
        } else {
            repo.check_out(path, version)?;
        }
    }
    outcome
}
