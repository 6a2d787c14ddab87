//! `git worktree move`, `remove` and `prune`

use vbash_kernel::without_stopping;

use super::{Presence, clear_place, linked, operands, presence, real_path, register_place};
use crate::cli::{Args, Row};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::repository::git_dir_at;
use crate::worktree::{Scan, WorkTree};

const FORCE: OptTable<usize> = opt_table![Opt::flag(
    "-f --force",
    "even with changes; given twice, even if it is locked",
    |force| *force += 1,
)];

pub static MOVE: Row<usize> = Row::new(
    "git worktree move",
    "[OPTION]... WORKTREE PATH",
    "Move one",
    &[FORCE],
    relocate,
);
pub static REMOVE: Row<usize> = Row::new(
    "git worktree remove",
    "[OPTION]... WORKTREE",
    "Remove one, with its files",
    &[FORCE],
    remove,
);

#[derive(Default)]
pub struct Pruning {
    only_tells: bool,
    is_verbose: bool,
}

pub static PRUNE: Row<Pruning> = Row::new(
    "git worktree prune",
    "[OPTION]...",
    "Forget those whose folder is gone",
    &[opt_table![
        Opt::flag("-n --dry-run", "only name them", |s| s.only_tells = true),
        Opt::flag("-v --verbose", "name them", |s| s.is_verbose = true),
    ]],
    prune,
);

pub(super) fn out_of_sight(tree: &WorkTree) -> Error {
    fatal!(
        "the worktree '{}' lies outside the sandbox",
        tree.path.as_bstr()
    )
}

pub(super) fn unregister(repo: &Repo, git_dir: &[u8]) -> Result<()> {
    without_stopping(|| {
        repo.cx
            .remove_git_state(git_dir)
            .context(|| git_dir.as_bstr())?;
        repo.cx
            .remove_dir(path::dir_name(git_dir))
            .optional()
            .map(drop)
    })
}

fn prune(repo: &Repo, settings: Pruning, args: Args) -> Result<()> {
    let [] = operands(args, "worktree prune")?;
    for tree in repo.work_trees()?.iter() {
        let Presence::Gone(reason) = presence(repo, tree)? else {
            continue;
        };
        if tree.file(repo, "locked")?.is_some() {
            continue;
        }
        if settings.only_tells || settings.is_verbose {
            repo.note(bytes![
                "Removing worktrees/",
                path::base_name(&tree.git_dir),
                ": ",
                reason
            ])?;
        }
        if !settings.only_tells {
            unregister(repo, &tree.git_dir)?;
        }
    }
    Ok(())
}

/// The repository as the worktree has it, unless its folder is gone.
fn open<'a>(repo: &Repo<'a>, tree: &WorkTree, force: usize) -> Result<Option<Repo<'a>>> {
    let shown = tree.path.as_bstr();
    if force < 2 && tree.file(repo, "locked")?.is_some() {
        return Err(fatal!(
            "'{shown}' is locked;\nuse '-f -f' to override, or unlock it first"
        ));
    }
    if presence(repo, tree)? == Presence::OutOfSight {
        return Err(out_of_sight(tree));
    }
    if repo.cx.lstat(&tree.path).or_absent()?.is_none() {
        return Ok(None);
    }
    if git_dir_at(repo.cx, &bytes![tree.path, "/.git"])?.as_ref() != Some(&tree.git_dir) {
        return Err(fatal!(
            "validation failed: '{shown}/.git' does not lead back to this repository"
        ));
    }
    let inner = Repo::open(repo.cx, tree.git_dir.clone(), Some(tree.path.clone()), None)?;
    let mut has_submodule = inner.has_git_file("modules")?;
    for (path, version) in inner.index()?.files() {
        has_submodule |= version.mode == Mode::Submodule && inner.holds_repository(path)?;
    }
    if has_submodule {
        return Err(fatal!(
            "working trees containing submodules cannot be moved or removed"
        ));
    }
    Ok(Some(inner))
}

fn relocate(repo: &Repo, force: usize, args: Args) -> Result<()> {
    let [name, typed] = operands(args, "worktree move")?;
    let tree = linked(repo, &name)?;
    let mut place = real_path(repo.cx, &typed)?;
    if repo
        .cx
        .stat(&place)
        .or_absent()?
        .is_some_and(|found| found.is_dir())
    {
        place = path::join(&place, path::base_name(&tree.path));
    }
    open(repo, &tree, force)?.ok_or_else(|| fatal!("'{}' does not exist", tree.path.as_bstr()))?;
    clear_place(repo, &typed, &place, force)?;
    without_stopping(|| {
        let moved = repo.cx.rename(&tree.path, &place);
        moved.context(|| {
            format!(
                "failed to move '{}' to '{}'",
                tree.path.as_bstr(),
                place.as_bstr()
            )
        })?;
        register_place(repo, &tree.git_dir, &place)
    })
}

fn remove(repo: &Repo, force: usize, args: Args) -> Result<()> {
    let [name] = operands(args, "worktree remove")?;
    let tree = linked(repo, &name)?;
    let Some(inner) = open(repo, &tree, force)? else {
        return unregister(repo, &tree.git_dir);
    };
    let index = inner.index()?;
    let is_clean = inner.require_clean("remove").optional()?.is_some()
        && Scan::new(&inner, &index, &Pathspec::default())?
            .run()?
            .untracked
            .is_empty();
    if !is_clean && force == 0 {
        return Err(fatal!(
            "'{}' contains modified or untracked files, use --force to delete it",
            name.as_bstr()
        ));
    }
    let mut entries = repo.cx.read_dir(&tree.path)?;
    entries.retain(|entry| entry.name != b".git");
    for entry in entries.iter() {
        require_removable(&inner, &entry.name)?;
    }
    for entry in entries.iter() {
        repo.cx.remove_all(&inner.work_path(&entry.name)?)?;
    }
    without_stopping(|| {
        repo.cx
            .remove_git_state(&tree.path)
            .context(|| tree.path.as_bstr())?;
        unregister(repo, &tree.git_dir)
    })
}

/// Fails if a guard holds this path, or anything below it.
fn require_removable(repo: &Repo, top: &[u8]) -> Result<()> {
    let mut pending = Buffer::adopt(vec![top.to_vec()])?;
    while let Some(path) = pending.pop() {
        let full = repo.work_path(&path)?;
        if !repo.cx.lstat(&full)?.is_dir() || repo.cx.is_masked(&full)? {
            repo.require_changeable(&path)?;
            continue;
        }
        for entry in repo.cx.read_dir(&full)?.iter() {
            pending.push_owning(path.len(), path::join(&path, &entry.name))?;
        }
    }
    Ok(())
}
