//! `git merge`, `git cherry-pick` and `git revert`, of one commit at a time.

use super::commit::COMMIT;
use crate::cli::{Args, Row, Subcommand};
use crate::history::{AUTOSTASH, CHERRY_PICK_HEAD, MERGE_HEAD, MERGE_MSG, REVERT_HEAD};
use crate::merge::Merged;
use crate::message::{self, HasMessage, Message};
use crate::object::subject;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::refs::without_category;
use crate::worktree::Operation;

#[derive(Default)]
pub struct Settings {
    message: Message,
    /// Whether it must or must not fast-forward. `Some(None)` is `--ff`, which overrides the configuration.
    fast_forwards: Option<Option<bool>>,
    leaves_uncommitted: bool,
    names_origin: bool,
    aborts: bool,
    continues: bool,
    is_quiet: bool,
}

impl HasMessage for Settings {
    fn message(&mut self) -> &mut Message {
        &mut self.message
    }
}

const USAGE: &str = "[OPTION]... COMMIT\n--abort|--continue";

pub static MERGE: Row<Settings> = Row::new(
    "git merge",
    USAGE,
    "Join a branch with the current one",
    &[MERGING, SHARED, Settings::MESSAGE_OPTIONS],
    merge,
);
pub static CHERRY_PICK: Row<Settings> = Row::new(
    "git cherry-pick",
    USAGE,
    "Repeat a commit's changes",
    &[PICKING, SHARED],
    |repo, settings, args| replay(repo, &settings, args, CHERRY_PICK_HEAD),
);
pub static REVERT: Row<Settings> = Row::new(
    "git revert",
    USAGE,
    "Undo a commit's changes",
    &[&[NO_COMMIT], SHARED],
    |repo, settings, args| replay(repo, &settings, args, REVERT_HEAD),
);

const NO_COMMIT: Opt<Settings> = Opt::flag(
    "-n --no-commit",
    "stage the result, and do not commit it",
    |s| s.leaves_uncommitted = true,
);
const PICKING: &[Opt<Settings>] = &[
    NO_COMMIT,
    Opt::flag("-x", "name the original in the message", |s| {
        s.names_origin = true
    }),
];
const MERGING: &[Opt<Settings>] = &[
    Opt::flag("--ff-only", "only move the branch forward", |s| {
        s.fast_forwards = Some(Some(true))
    }),
    Opt::flag("--no-ff", "always make a commit", |s| {
        s.fast_forwards = Some(Some(false))
    }),
    Opt::flag("--ff", "", |s| s.fast_forwards = Some(None)),
    Opt::flag("--no-verify", "hooks never run", |_| {}),
    Opt::flag(
        "--no-commit",
        "stage the result, and do not commit it",
        |s| s.leaves_uncommitted = true,
    ),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
];
const SHARED: &[Opt<Settings>] = &[
    Opt::flag("--abort --skip", "give up after a conflict", |s| {
        s.aborts = true
    }),
    Opt::flag(
        "--continue",
        "commit, once the conflicts are resolved",
        |s| s.continues = true,
    ),
    Opt::flag("--no-edit", "there is never an editor", |_| {}),
];

/// Deals with `--abort` and `--continue`. Otherwise it gives the operand, its commit and `HEAD`.
fn begin(
    repo: &Repo,
    settings: &Settings,
    args: Args,
    marker: &str,
) -> Result<Option<(Vec<u8>, Id, Id)>> {
    repo.require_none_of(&["sequencer", AUTOSTASH])?;
    if settings.aborts || settings.continues {
        if !repo.has_git_file(marker)? {
            return Err(fatal!("There is nothing in progress ({marker} missing)."));
        }
        return if settings.aborts {
            abort(repo)
        } else {
            COMMIT.run(repo.cx, vec!["--no-edit".into(), "--cleanup=strip".into()])
        }
        .map(|()| None);
    }
    repo.require_no_conflicts(&repo.index()?, "Merging")?;
    if repo.has_git_file(MERGE_HEAD)? {
        return Err(fatal!(
            "You have not concluded your merge (MERGE_HEAD exists).\nPlease, commit your changes before you merge."
        ));
    }
    let [name] = <[Vec<u8>; 1]>::try_from(args.all())
        .map_err(|_| fatal!("exactly one commit is supported here"))?;
    let unknown = || {
        error!("{} - not one commit that can be merged", name.as_bstr())
            .with_status(if marker == MERGE_HEAD { 1 } else { 128 })
    };
    let id = repo
        .resolve_as(&name, ObjectKind::Commit)?
        .ok_or_else(unknown)?;
    Ok(Some((name, id, repo.require(b"HEAD", ObjectKind::Commit)?)))
}

/// Resets what is staged, and so keeps the changes that were there before.
fn abort(repo: &Repo) -> Result<()> {
    let ((lock, mut index), head) = (repo.lock_index()?, repo.head_tree()?);
    let staged = repo.staged_changes(head, &index, &Pathspec::default())?;
    let updates = staged
        .iter()
        .map(|change| Ok((change.path.clone(), repo.find_path(head, &change.path)?)))
        .collect::<Result<Vec<_>>>()?;
    let mut probe = repo.probe();
    for (path, _) in &updates {
        let is_lost = match index.get(path) {
            Some(entry) => {
                entry.conflict.is_none()
                    && probe
                        .actual(path, entry)?
                        .is_some_and(|now| now != entry.version)
            }
            None => probe.stat(path)?.is_some_and(|file| !file.is_dir()),
        };
        if is_lost {
            return Err(fatal!(
                "Entry '{}' not uptodate. Cannot merge.",
                path.as_bstr()
            ));
        }
    }
    repo.update_files(&mut index, &updates)?;
    repo.save_index(lock, &mut index)
        .and_then(|()| repo.forget_pending())
}

/// Merges into the index and the files. Nothing may be staged, since it would end up in the commit.
fn merge_into_files(
    repo: &Repo,
    [base, theirs]: [Id; 2],
    label: &[u8],
    status: u8,
) -> Result<Merged> {
    let ((lock, mut index), ours) = (repo.lock_index()?, repo.head_tree()?);
    if repo.draft_tree(index.files())? != ours {
        return Err(
            error!("your staged changes would be overwritten; commit or stash them first")
                .with_status(status),
        );
    }
    let merged = repo.merge_trees([base, ours, theirs], [b"HEAD", label])?;
    repo.apply_merge(&mut index, ours, &merged)
        .map_err(|error| error.with_status(status))?;
    repo.save_index(lock, &mut index).map(|()| merged)
}

fn suspend(repo: &Repo, marker: Option<(&str, Id)>, text: &[u8], merged: &Merged) -> Result<()> {
    let conflicts: Vec<u8> = merged
        .conflicts
        .keys()
        .flat_map(|path| bytes!["#\t", path, "\n"])
        .collect();
    repo.cx.write_file(
        &repo.git_path(MERGE_MSG),
        &bytes![
            text,
            if conflicts.is_empty() {
                ""
            } else {
                "\n# Conflicts:\n"
            },
            conflicts
        ],
    )?;
    repo.cx.set_status(u8::from(!conflicts.is_empty()));
    marker.map_or(Ok(()), |(name, id)| repo.refs.set(name, id))
}

fn merge(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let Some((name, theirs, ours)) = begin(repo, &settings, args, MERGE_HEAD)? else {
        return Ok(());
    };
    let say = |text: &str| {
        if settings.is_quiet {
            Ok(())
        } else {
            repo.cx.out.write(text.as_bytes())
        }
    };
    let base = match repo.merge_bases(ours, &[theirs])?[..] {
        [] => return Err(fatal!("refusing to merge unrelated histories")),
        [base] if base == theirs => return say("Already up to date.\n"),
        [base] => base,
        _ => {
            return Err(fatal!(
                "merging with several common ancestors is not supported"
            ));
        }
    };
    let fast_forwards = match (settings.fast_forwards, repo.config.get("merge.ff")) {
        (Some(chosen), _) => chosen,
        (None, Some(b"only")) => Some(true),
        (None, _) => repo
            .config
            .flag("merge.ff")?
            .filter(|&is_allowed| !is_allowed),
    };
    repo.refs.set("ORIG_HEAD", ours)?;
    let (old_tree, their_tree) = (repo.head_tree()?, repo.tree_of(Some(theirs))?);
    let (id, outcome) = if base == ours && fast_forwards != Some(false) {
        say(&format!(
            "Updating {}..{}\n",
            repo.short(ours)?,
            repo.short(theirs)?
        ))?;
        let (lock, mut index) = repo.lock_index()?;
        repo.switch_trees(&mut index, [old_tree, their_tree], Operation::Merge)?;
        repo.save_index(lock, &mut index)
            .map(|()| (theirs, "Fast-forward"))?
    } else if fast_forwards == Some(true) {
        return Err(fatal!("Not possible to fast-forward, aborting."));
    } else {
        let text = message::tidy(
            &settings
                .message
                .read(repo.cx)?
                .map_or_else(|| Buffer::adopt(title(repo, &name)?), Ok)?,
            false,
        )?;
        repo.identity(crate::identity::Role::Committer)?;
        let merged = merge_into_files(repo, [repo.tree_of(Some(base))?, their_tree], &name, 2)?;
        repo.cx.out.write(merged.messages.as_bytes())?;
        if settings.leaves_uncommitted || !merged.conflicts.is_empty() {
            suspend(repo, Some((MERGE_HEAD, theirs)), &text, &merged)?;
            return match merged.conflicts.is_empty() {
                true => {
                    repo.note("Automatic merge went well; stopped before committing as requested")
                }
                false => repo
                    .cx
                    .out
                    .line(b"Automatic merge failed; fix conflicts and then commit the result."),
            };
        }
        (
            repo.commit_as_user(merged.tree, &[ours, theirs], None, &text)?,
            "Merge made by the 'ort' strategy.",
        )
    };
    repo.update_ref(
        b"HEAD",
        Some(ours),
        id,
        &bytes!["merge ", name, ": ", outcome],
    )?;
    say(&format!("{outcome}\n"))?;
    if settings.is_quiet {
        Ok(())
    } else {
        repo.summarize_changes([old_tree, repo.head_tree()?], true)
    }
}

fn title(repo: &Repo, name: &[u8]) -> Result<Vec<u8>> {
    let (full, head) = (repo.full_name(name)?.unwrap_or_default(), repo.refs.head()?);
    let kinds = [
        ("refs/heads/", "branch"),
        ("refs/remotes/", "remote-tracking branch"),
        ("refs/tags/", "tag"),
    ];
    let found = kinds
        .iter()
        .find(|(folder, _)| full.starts_with_str(folder));
    let (kind, name) = found.map_or(("commit", name), |(_, kind)| {
        (kind, without_category(&full))
    });
    let target = Some(head.branch_name().unwrap_or(b"HEAD"))
        .filter(|name| !matches!(*name, b"master" | b"main"));
    Ok(bytes![
        "Merge ",
        kind,
        " '",
        name,
        "'",
        target
            .map(|name| bytes![" into ", name])
            .unwrap_or_default()
    ])
}

fn replay(repo: &Repo, settings: &Settings, args: Args, marker: &str) -> Result<()> {
    let Some((_, id, head)) = begin(repo, settings, args, marker)? else {
        return Ok(());
    };
    let (commit, undoes) = (repo.commit(id)?, marker == REVERT_HEAD);
    if commit.parents.len() > 1 {
        return Err(fatal!(
            "commit {id} is a merge, which is not supported here"
        ));
    }
    let (before, label) = (
        repo.tree_of(commit.parents.first().copied())?,
        bytes![repo.short(id)?, " (", commit.subject(), ")"],
    );
    let (trees, label, text) = if undoes {
        (
            [commit.tree, before],
            bytes!["parent of ", label],
            bytes![
                "Revert \"",
                commit.subject(),
                format!("\"\n\nThis reverts commit {id}.\n")
            ],
        )
    } else {
        let origin = if settings.names_origin {
            format!("\n(cherry picked from commit {id})\n")
        } else {
            String::new()
        };
        (
            [before, commit.tree],
            label,
            bytes![commit.message(), origin],
        )
    };
    repo.identity(crate::identity::Role::Committer)?;
    let merged = merge_into_files(repo, trees, &label, 128)?;
    repo.cx.out.write(merged.messages.as_bytes())?;
    if settings.leaves_uncommitted || !merged.conflicts.is_empty() {
        suspend(
            repo,
            Some((marker, id)).filter(|_| undoes || !settings.leaves_uncommitted),
            &text,
            &merged,
        )?;
        let complaint = bytes![
            "error: could not ",
            if undoes { "revert " } else { "apply " },
            repo.short(id)?,
            "... ",
            commit.subject()
        ];
        return if merged.conflicts.is_empty() {
            Ok(())
        } else {
            repo.note(complaint)
        };
    }
    if merged.tree == repo.head_tree()? {
        if undoes {
            return Err(error!("that would change nothing, so no commit was made"));
        }
        suspend(repo, Some((marker, id)), &text, &merged)?;
        return Err(error!(
            "the cherry-pick is empty; use `git commit --allow-empty` or `git cherry-pick --abort`"
        ));
    }
    let new = repo.commit_as_user(
        merged.tree,
        &[head],
        (!undoes).then(|| commit.author()),
        &text,
    )?;
    repo.update_ref(
        b"HEAD",
        Some(head),
        new,
        &bytes![
            if undoes { "revert: " } else { "cherry-pick: " },
            subject(&text)
        ],
    )?;
    repo.summarize_commit(new, false, true)
}
