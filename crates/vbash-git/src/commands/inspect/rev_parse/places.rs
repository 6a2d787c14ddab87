//! The folders and files that `git rev-parse` tells of.

use crate::paths::{absolute, is_within, normalize, relative};
use crate::prelude::*;

/// It is empty if there is none.
pub fn superproject(repo: &Repo) -> Result<Vec<u8>> {
    let top = repo.work_tree.as_deref().unwrap_or_default();
    for slash in top.rfind_iter("/") {
        let folder = &top[..slash.max(1)];
        if let Some(git_dir) = crate::repository::git_dir_at(repo.cx, &path::join(folder, b".git"))?
        {
            let index = Repo::open(repo.cx, git_dir, Some(folder.to_vec()), None)?.index()?;
            let is_submodule = index
                .get(&top[slash + 1..])
                .is_some_and(|entry| entry.version.mode == Mode::Submodule);
            return Ok(if is_submodule {
                folder.to_vec()
            } else {
                Vec::new()
            });
        }
    }
    Ok(Vec::new())
}

pub fn print_place(repo: &Repo, place: &[u8], is_absolute: Option<bool>) -> Result<()> {
    let cwd = repo.cx.cwd();
    let whole = bytes!["/", normalize(&absolute(&cwd, place)).unwrap_or_default()];
    match is_absolute {
        _ if place.is_empty() => Ok(()),
        None => repo.cx.out.line(place),
        Some(true) => repo.cx.out.line(&whole),
        Some(false) if is_within(&cwd, &whole) => repo
            .cx
            .out
            .line(&relative(&path::join(&whole, b""), &path::join(&cwd, b""))),
        Some(false) => repo.cx.out.line(&relative(&whole, &path::join(&cwd, b""))),
    }
}

/// `.git` or `.` where that names the folder, and else its absolute path.
pub fn nearby(repo: &Repo, dir: &[u8]) -> Vec<u8> {
    let cwd = repo.cx.cwd();
    [(&cwd[..], &b"."[..]), (&path::join(&cwd, b".git"), b".git")]
        .iter()
        .find(|(place, _)| *place == dir)
        .map_or(dir, |(_, name)| name)
        .to_vec()
}

pub fn from_here(repo: &Repo, dir: &[u8]) -> Vec<u8> {
    let is_usual = repo.work_path(b".git").is_ok_and(|usual| usual == dir);
    if is_usual {
        relative(b".git", &repo.prefix).into()
    } else {
        nearby(repo, dir)
    }
}

/// Linked work trees share most of the repository's folder.
pub fn git_path(repo: &Repo, name: &[u8]) -> Vec<u8> {
    let is_any = |folders: &str| {
        folders
            .split(' ')
            .any(|folder| is_within(name, folder.as_bytes()))
    };
    if let Some(hooks) = repo
        .config
        .get("core.hookspath")
        .filter(|_| is_any("hooks"))
    {
        let hooks = bytes![
            crate::config::expand_home(repo.cx, hooks),
            &name["hooks".len()..]
        ];
        return if hooks.starts_with(b"/") {
            hooks
        } else {
            relative(&hooks, &repo.prefix).into()
        };
    }
    let is_shared = is_any(
        "config hooks info logs objects packed-refs refs remotes rr-cache shallow worktrees",
    ) && !is_any(
        "info/sparse-checkout logs/HEAD logs/refs/bisect refs/bisect refs/rewritten refs/worktree",
    );
    path::join(
        &from_here(
            repo,
            if is_shared {
                &repo.common_dir
            } else {
                &repo.git_dir
            },
        ),
        name,
    )
}
