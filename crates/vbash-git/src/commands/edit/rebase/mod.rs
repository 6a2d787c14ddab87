//! `git rebase`, without an editor.
//!
//! The new commits are made without touching a file. Only then do the files, the index and the
//! references move, once: to the end, or to the first conflict. So a refusal changes nothing.

mod plan;
mod state;

use self::state::Rebase;
use crate::cli::{Args, Row, wrong_usage};
use crate::history::{AUTOSTASH, CHERRY_PICK_HEAD, MERGE_HEAD, MERGE_MSG, REVERT_HEAD};
use crate::index::Index;
use crate::merge::Merged;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::refs::without_category;
use crate::worktree::Operation;

#[derive(Default)]
pub struct Settings {
    onto: Option<Vec<u8>>,
    step: Option<Step>,
    is_quiet: bool,
}

#[derive(Clone, Copy)]
enum Step {
    Continue,
    Skip,
    Abort,
}

pub static REBASE: Row<Settings> = Row::new(
    "git rebase",
    "[OPTION]... [UPSTREAM [BRANCH]]\n--continue|--skip|--abort",
    "Repeat a branch's commits on another base",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::value("--onto", "COMMIT", "the new base", |s, name| {
        set(&mut s.onto, name)
    }),
    Opt::flag(
        "--continue",
        "go on, once the conflicts are resolved",
        |s| s.step = Some(Step::Continue),
    ),
    Opt::flag("--skip", "go on without the commit in conflict", |s| {
        s.step = Some(Step::Skip)
    }),
    Opt::flag("--abort", "return to where the rebase started", |s| {
        s.step = Some(Step::Abort)
    }),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag("--no-verify", "hooks never run", |_| {}),
    Opt::unsupported(
        "-i --interactive --autosquash",
        "there is no editor; try git reset --soft, and commit again",
    ),
    Opt::unsupported("--autostash", "it is not implemented; try git stash"),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    repo.require_none_of(&["rebase-apply", "sequencer", AUTOSTASH])?;
    let words = args.all();
    let Some(step) = settings.step else {
        return start(repo, &settings, &words);
    };
    if !words.is_empty() || settings.onto.is_some() {
        return Err(wrong_usage("rebase"));
    }
    let rebase = Rebase::load(repo)?;
    Rebase::require_savable(repo)?;
    let head = repo.require(b"HEAD", ObjectKind::Commit)?;
    match step {
        Step::Abort => {
            discard_changes(repo, rebase.original)?;
            return_to_branch(repo, &rebase, rebase.original, "abort")
        }
        Step::Skip => {
            discard_changes(repo, head)?;
            pick_rest(repo, &settings, rebase, head)
        }
        Step::Continue => {
            let tip = commit_resolution(repo, &rebase, head)?;
            pick_rest(repo, &settings, rebase, tip)
        }
    }
}

fn start(repo: &Repo, settings: &Settings, words: &[Vec<u8>]) -> Result<()> {
    if Rebase::is_in_progress(repo)? {
        return Err(fatal!(
            "a rebase is in progress; use git rebase --continue, --skip or --abort"
        ));
    }
    for marker in [MERGE_HEAD, CHERRY_PICK_HEAD, REVERT_HEAD] {
        if repo.has_git_file(marker)? {
            return Err(fatal!("cannot rebase while {marker} exists"));
        }
    }
    let (branch, original) = match words {
        [] | [_] => (
            repo.refs.head()?.branch,
            repo.require(b"HEAD", ObjectKind::Commit)?,
        ),
        [_, name] => named_tip(repo, name)?,
        _ => return Err(wrong_usage("rebase")),
    };
    let upstream = match words.first() {
        Some(name) if name == b"-" => Some(b"@{-1}".to_vec()),
        Some(name) => Some(name.clone()),
        None => branch.as_ref().and_then(|branch| repo.upstream(branch)),
    };
    let upstream = upstream
        .ok_or_else(|| error!("there is no upstream; name the branch to rebase against"))?;
    let upstream = repo
        .resolve_as(&upstream, ObjectKind::Commit)?
        .ok_or_else(|| fatal!("invalid upstream '{}'", upstream.as_bstr()))?;
    let onto = match &settings.onto {
        Some(name) => repo.require(name, ObjectKind::Commit)?,
        None => upstream,
    };
    let index = repo.index()?;
    require_no_unstaged_changes(repo, &index)?;
    if repo.draft_tree(index.files())? != repo.head_tree()? {
        return Err(error!(
            "cannot rebase: Your index contains uncommitted changes.\nerror: Please commit or stash them."
        ));
    }
    let rebase = Rebase {
        branch,
        original,
        onto,
        picks: plan::commits_to_pick(repo, upstream, original)?,
        tried: 0,
    };
    pick_rest(repo, settings, rebase, onto)
}

/// The branch that `name` is, if it is one, and its commit.
fn named_tip(repo: &Repo, name: &[u8]) -> Result<(Option<Vec<u8>>, Id)> {
    let branch = bytes!["refs/heads/", name];
    let Some(id) = repo.refs.get(&branch).optional()?.flatten() else {
        return Ok((None, repo.require(name, ObjectKind::Commit)?));
    };
    if repo.refs.head()?.branch.as_ref() != Some(&branch)
        && let Some(place) = repo.work_tree_on(&branch)?
    {
        return Err(fatal!(
            "'{}' is already checked out at '{}'",
            name.as_bstr(),
            place.as_bstr()
        ));
    }
    Ok((Some(branch), id))
}

fn require_no_unstaged_changes(repo: &Repo, index: &Index) -> Result<()> {
    if repo
        .unstaged_changes(index, &Pathspec::default())?
        .is_empty()
    {
        return Ok(());
    }
    Err(error!(
        "cannot rebase: You have unstaged changes.\nerror: Please commit or stash them."
    ))
}

fn discard_changes(repo: &Repo, commit: Id) -> Result<()> {
    let (lock, mut index) = repo.lock_index()?;
    repo.reset_hard(&mut index, repo.tree_of(Some(commit))?)?;
    repo.save_index(lock, &mut index)
}

/// Commits what is staged in place of the commit in conflict, and gives the new `HEAD`.
fn commit_resolution(repo: &Repo, rebase: &Rebase, head: Id) -> Result<Id> {
    let index = repo.index()?;
    if index.conflicts().next().is_some() {
        return Err(error!(
            "You must edit all merge conflicts and then\nmark them as resolved using git add"
        ));
    }
    require_no_unstaged_changes(repo, &index)?;
    let tree = repo.draft_tree(index.files())?;
    if tree == repo.head_tree()? {
        return Ok(head);
    }
    let stopped_at = rebase.picks[..rebase.tried].last();
    let commit = repo.commit(*stopped_at.ok_or_else(|| fatal!("no commit is being rebased"))?)?;
    let id = repo.commit_as_user(tree, &[head], Some(commit.author()), commit.message())?;
    let reason = bytes!["rebase (continue): ", commit.subject()];
    repo.update_ref(b"HEAD", Some(head), id, &reason)?;
    Ok(id)
}

/// Repeats the commits that are left on `tip`.
fn pick_rest(repo: &Repo, settings: &Settings, mut rebase: Rebase, mut tip: Id) -> Result<()> {
    while let Some(&id) = rebase.picks.get(rebase.tried) {
        rebase.tried += 1;
        let commit = repo.commit(id)?;
        if commit.parents == [tip] {
            tip = id;
            continue;
        }
        let before = repo.tree_of(commit.parents.first().copied())?;
        let ours = repo.tree_of(Some(tip))?;
        let label = bytes![repo.short(id)?, " (", commit.subject(), ")"];
        let merged = repo.merge_trees([before, ours, commit.tree], [b"HEAD", &label])?;
        if !merged.conflicts.is_empty() {
            return stop(repo, &rebase, tip, &commit, &merged);
        }
        // A commit is dropped if it has become empty, and kept if it always was.
        if merged.tree != ours || before == commit.tree {
            let author = Some(commit.author());
            tip = repo.commit_as_user(merged.tree, &[tip], author, commit.message())?;
        }
    }
    finish(repo, settings, &rebase, tip)
}

fn stop(repo: &Repo, rebase: &Rebase, tip: Id, commit: &Commit, merged: &Merged) -> Result<()> {
    let short = repo.short(commit.id)?;
    Rebase::require_savable(repo).context(|| {
        format!("{short} has a conflict, and a rebase can stop at one only in an overlay")
    })?;
    let (lock, mut index) = repo.lock_index()?;
    repo.apply_merge(&mut index, repo.head_tree()?, merged)?;
    repo.save_index(lock, &mut index)?;
    rebase.save(repo, commit)?;
    repo.cx
        .write_file(&repo.git_path(MERGE_MSG), commit.message())?;
    repo.refs.set("ORIG_HEAD", rebase.original)?;
    let old = repo.refs.head()?.id;
    repo.refs.set("HEAD", tip)?;
    let reason = format!("rebase (start): checkout {tip}");
    repo.append_log(b"HEAD", old, tip, reason.as_bytes())?;

    repo.cx.out.write(merged.messages.as_bytes())?;
    repo.cx.set_status(1);
    repo.note(bytes![
        format!("error: could not apply {short}... "),
        commit.subject(),
        "\nhint: Resolve all conflicts, mark them as resolved with \"git add/rm <file>\",",
        "\nhint: then run \"git rebase --continue\". Or run \"git rebase --skip\" or \"git rebase --abort\"."
    ])
}

fn finish(repo: &Repo, settings: &Settings, rebase: &Rebase, tip: Id) -> Result<()> {
    let was_stopped = Rebase::is_in_progress(repo)?;
    let (lock, mut index) = repo.lock_index()?;
    let trees = [repo.head_tree()?, repo.tree_of(Some(tip))?];
    repo.switch_trees(&mut index, trees, Operation::Checkout)?;
    repo.save_index(lock, &mut index)?;
    if tip != rebase.original {
        repo.refs.set("ORIG_HEAD", rebase.original)?;
        if let Some(branch) = &rebase.branch {
            let reason = bytes![
                "rebase (finish): ",
                branch,
                format!(" onto {}", rebase.onto)
            ];
            repo.update_ref(branch, Some(rebase.original), tip, &reason)?;
        }
    }
    return_to_branch(repo, rebase, tip, "finish")?;

    let name = rebase.branch.as_deref();
    if settings.is_quiet {
        Ok(())
    } else if tip == rebase.original && !was_stopped {
        let line = match name {
            Some(name) => bytes!["Current branch ", without_category(name), " is up to date."],
            None => b"HEAD is up to date.".into(),
        };
        repo.cx.out.line(&line)
    } else {
        let name = name.unwrap_or(b"detached HEAD");
        repo.note(bytes!["Successfully rebased and updated ", name, "."])
    }
}

/// Ends the rebase with `HEAD` on its branch, which is at `tip`.
fn return_to_branch(repo: &Repo, rebase: &Rebase, tip: Id, stage: &str) -> Result<()> {
    let old = repo.refs.head()?;
    if old.branch != rebase.branch || old.id != Some(tip) {
        let place = match &rebase.branch {
            Some(branch) => {
                repo.refs.set_symbolic(b"HEAD", branch)?;
                branch.clone()
            }
            None => {
                repo.refs.set("HEAD", tip)?;
                tip.to_string().into()
            }
        };
        let reason = bytes!["rebase (", stage, "): returning to ", place];
        repo.append_log(b"HEAD", old.id, tip, &reason)?;
    }
    Rebase::forget(repo)
}
