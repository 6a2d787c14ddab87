//! `git worktree`

mod add;
mod list;
mod remove;

use crate::cli::{Args, Group, Row, wrong_usage};
use crate::paths::{absolute, normalize};
use crate::prelude::*;
use crate::worktree::{IN_MEMORY, WorkTree};

pub static WORKTREE: Group = Group {
    name: "worktree",
    summary: "Keep more work trees: add, list, move, remove, prune, lock or unlock",
    actions: &[
        &add::ADD,
        &list::LIST,
        &remove::MOVE,
        &remove::REMOVE,
        &remove::PRUNE,
        &LOCK,
        &UNLOCK,
    ],
};

static LOCK: Row<Option<Vec<u8>>> = Row::new(
    "git worktree lock",
    "[OPTION]... WORKTREE",
    "Keep one from being moved, removed or pruned",
    &[opt_table![Opt::value(
        "--reason",
        "TEXT",
        "say why",
        |reason, text| { set(reason, text) }
    )]],
    lock,
);
static UNLOCK: Row<()> = Row::new(
    "git worktree unlock",
    "WORKTREE",
    "Undo a lock",
    &[],
    unlock,
);

fn lock(repo: &Repo, reason: Option<Vec<u8>>, args: Args) -> Result<()> {
    let [name] = operands(args, "worktree lock")?;
    let tree = linked(repo, &name)?;
    if tree.file(repo, "locked")?.is_some() {
        return Err(fatal!("'{}' is already locked", name.as_bstr()));
    }
    let text = reason
        .map(|reason| bytes![reason, "\n"])
        .unwrap_or_default();
    repo.cx.write_file(&bytes![tree.git_dir, "/locked"], &text)
}

fn unlock(repo: &Repo, (): (), args: Args) -> Result<()> {
    let [name] = operands(args, "worktree unlock")?;
    let file = bytes![linked(repo, &name)?.git_dir, "/locked"];
    let removed = repo.cx.remove_file(&file).or_absent()?;
    removed.ok_or_else(|| fatal!("'{}' is not locked", name.as_bstr()))
}

fn operands<const COUNT: usize>(args: Args, command: &str) -> Result<[Vec<u8>; COUNT]> {
    args.all().try_into().map_err(|_| wrong_usage(command))
}

/// The canonical form of as much of a path as exists, and what is missing below that.
fn split_existing(cx: &Context, typed: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
    let full = absolute(&cx.cwd(), typed);
    let mut existing = path::trim_slashes(&full);
    loop {
        if let Some(canonical) = cx.canonicalize(existing).or_absent()? {
            let missing = normalize(&full[existing.len()..]);
            let missing = missing.ok_or_else(|| fatal!("invalid path '{}'", typed.as_bstr()))?;
            return Ok((canonical, missing));
        }
        existing = path::dir_name(existing);
    }
}

fn real_path(cx: &Context, typed: &[u8]) -> Result<Vec<u8>> {
    Ok(match split_existing(cx, typed)? {
        (existing, missing) if missing.is_empty() => existing,
        (existing, missing) => path::join(&existing, &missing),
    })
}

/// The linked worktree that has this path, or whose path alone ends in it.
fn linked(repo: &Repo, name: &[u8]) -> Result<WorkTree> {
    let (all, _lease) = repo.work_trees()?.into_parts();
    let ending = bytes!["/", name];
    let is_unique = all
        .iter()
        .filter(|tree| tree.path.ends_with(&ending))
        .count()
        == 1;
    let place = real_path(repo.cx, name)?;
    let found = all.into_iter().find(|tree| match is_unique {
        true => tree.path.ends_with(&ending),
        false => tree.path == place,
    });
    match found {
        Some(tree) if tree.is_main => Err(fatal!("'{}' is a main working tree", name.as_bstr())),
        Some(tree) => Ok(tree),
        None => Err(fatal!("'{}' is not a working tree", name.as_bstr())),
    }
}

#[derive(PartialEq)]
enum Presence {
    Present,
    /// With the reason.
    Gone(&'static str),
    /// It may well be on the host, where the sandbox cannot look.
    OutOfSight,
}

fn presence(repo: &Repo, tree: &WorkTree) -> Result<Presence> {
    let cx = repo.cx;
    if tree.path.is_empty() {
        let is_masked = cx.is_masked(&bytes![tree.git_dir, "/gitdir"]).or_absent()?;
        return Ok(
            match is_masked == Some(true) || cx.is_masked(&tree.git_dir)? {
                true => Presence::OutOfSight,
                false => Presence::Gone("gitdir file does not exist"),
            },
        );
    }
    if tree.is_main || cx.lstat(&bytes![tree.path, "/.git"]).or_absent()?.is_some() {
        return Ok(Presence::Present);
    }
    let (nearest, _) = split_existing(cx, &tree.path)?;
    let is_in_sight = match cx.has_same_path_outside(&nearest)? {
        true => !cx.is_masked(&nearest)?,
        false => cx.is_in_memory(&repo.common_dir)? || tree.is_only_in_sandbox(repo)?,
    };
    Ok(match is_in_sight {
        true => Presence::Gone("gitdir file points to non-existent location"),
        false => Presence::OutOfSight,
    })
}

/// Makes `place` free for a worktree. With enough force, one that is gone from there is forgotten.
fn clear_place(repo: &Repo, typed: &[u8], place: &[u8], force: usize) -> Result<()> {
    let shown = typed.as_bstr();
    if repo.cx.lstat(place).or_absent()?.is_some()
        && !repo
            .cx
            .read_dir(place)
            .optional()?
            .is_some_and(|entries| entries.is_empty())
    {
        return Err(fatal!("'{shown}' already exists"));
    }
    // Its files could pass for the repository's own.
    if crate::paths::is_within(place, &repo.common_dir) && repo.common_dir.ends_with(b"/.git") {
        return Err(fatal!("'{shown}' lies in the repository's own folder"));
    }
    for tree in repo.work_trees()?.iter().filter(|tree| tree.path == place) {
        let needed = 1 + usize::from(tree.file(repo, "locked")?.is_some());
        if presence(repo, tree)? == Presence::OutOfSight {
            return Err(remove::out_of_sight(tree));
        }
        if force < needed || tree.is_main {
            return Err(fatal!(
                "'{shown}' is a missing but already registered worktree;\nuse '-f' to override, or 'prune' or 'remove' to clear"
            ));
        }
        remove::unregister(repo, &tree.git_dir)?;
    }
    Ok(())
}

/// Tells the repository where a worktree is.
fn register_place(repo: &Repo, git_dir: &[u8], place: &[u8]) -> Result<()> {
    let cx = repo.cx;
    let pointer = bytes![place, "/.git\n"];
    cx.write_git_state(&bytes![git_dir, "/gitdir"], &pointer)?;
    if !cx.has_same_path_outside(place)? && !cx.is_in_memory(git_dir)? {
        cx.write_file(&bytes![git_dir, "/", IN_MEMORY], &pointer)?;
    }
    Ok(())
}
