//! `git reset`

use crate::cli::{Args, Row};
use crate::diff::{DiffOptions, Report};
use crate::history::MERGE_HEAD;
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::worktree::Operation;

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Soft,
    Mixed,
    Hard,
    Keep,
    Merge,
}

#[derive(Default)]
pub struct Settings {
    reach: Option<Reach>,
    is_quiet: bool,
}

pub static RESET: Row<Settings> = Row::new(
    "git reset",
    "[OPTION]... [COMMIT]\n[TREE] [--] PATH...",
    "Move the current branch, or unstage files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--soft", "move only the branch", |s| {
        s.reach = Some(Reach::Soft)
    }),
    Opt::flag(
        "--mixed",
        "reset the index too, which is the default",
        |s| s.reach = Some(Reach::Mixed),
    ),
    Opt::flag(
        "--hard",
        "reset the files too, and lose their changes",
        |s| s.reach = Some(Reach::Hard),
    ),
    Opt::flag(
        "--keep",
        "reset the files too, and keep their changes",
        |s| s.reach = Some(Reach::Keep),
    ),
    Opt::flag(
        "--merge",
        "reset what is staged, and keep other changes",
        |s| s.reach = Some(Reach::Merge),
    ),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
];

fn run(repo: &Repo, settings: Settings, mut args: Args) -> Result<()> {
    let has_name = match args.words.first() {
        Some(word) => args.paths.is_some() || repo.resolve(word)?.is_some(),
        None => false,
    };
    if has_name && args.paths.is_none() {
        repo.require_no_file(&args.words[0])?;
    }
    let name = if has_name {
        args.words.remove(0)
    } else {
        b"HEAD".to_vec()
    };
    repo.require_paths(&args.words[..args.words.len().min(usize::from(!has_name))])?;
    let (paths, (lock, mut index)) = (Pathspec::parse(repo, &args.all())?, repo.lock_index()?);
    let (old, reach) = (repo.refs.head()?.id, settings.reach.unwrap_or(Reach::Mixed));
    let tree = if has_name {
        repo.require(&name, ObjectKind::Tree)?
    } else {
        repo.head_tree()?
    };
    let new = if has_name && paths.is_everything() {
        Some(repo.require(&name, ObjectKind::Commit)?)
    } else {
        old
    };
    if matches!(reach, Reach::Mixed | Reach::Hard) && paths.is_everything() {
        index.forget_trees();
    }
    match reach {
        Reach::Mixed => repo.reset_to_tree(&mut index, tree, &paths)?,
        _ if !paths.is_everything() => {
            return Err(fatal!("Cannot do this kind of reset with paths."));
        }
        Reach::Hard => repo.reset_hard(&mut index, tree)?,
        Reach::Merge => repo.reset_staged(&mut index, tree)?,
        _ if repo.has_git_file(MERGE_HEAD)? || index.conflicts().next().is_some() => {
            return Err(fatal!("Cannot do a soft reset in the middle of a merge."));
        }
        Reach::Keep => {
            repo.switch_trees(&mut index, [repo.head_tree()?, tree], Operation::Merge)
                .map_err(|error| error.with_status(128))?;
            repo.reset_to_tree(&mut index, tree, &paths)?
        }
        Reach::Soft => {}
    }
    repo.save_index(lock, &mut index)?;
    if paths.is_everything() {
        old.map_or(Ok(()), |old| repo.refs.set("ORIG_HEAD", old))?;
        new.map_or(Ok(()), |new| {
            repo.update_ref(b"HEAD", old, new, &bytes!["reset: moving to ", name])
        })?;
        repo.forget_pending()?;
    }
    match (reach, new) {
        (Reach::Hard, Some(id)) if !settings.is_quiet => repo
            .cx
            .out
            .line(&bytes!["HEAD is now at ", repo.one_line(id)?]),
        (Reach::Mixed, _) if !settings.is_quiet => list_unstaged(repo, &index),
        _ => Ok(()),
    }
}

fn list_unstaged(repo: &Repo, index: &Index) -> Result<()> {
    let (changes, mut options) = (
        repo.unstaged_changes(index, &Pathspec::default())?,
        DiffOptions::default(),
    );
    options.formats.name_status = true;
    if !changes.is_empty() {
        repo.cx.out.line(b"Unstaged changes after reset:")?;
    }
    Report::new(repo, &options)?.show(&changes)
}
