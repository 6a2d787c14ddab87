//! Repeating or undoing one commit.

use super::{Action, Choices};
use crate::commands::inspect::status;
use crate::message::{add_trailer, sign_off};
use crate::prelude::*;
use crate::worktree::Operation;

/// Whether it went through. If not, the user has been told what is left to do.
pub(super) fn pick(repo: &Repo, action: Action, choices: Choices, id: Id) -> Result<bool> {
    let commit = repo.commit(id)?;
    let head = repo.require(b"HEAD", ObjectKind::Commit)?;
    let parent = mainline(&commit, choices)?;
    let before = repo.tree_of(parent)?;
    let ours = match choices.leaves_uncommitted {
        true => repo.draft_index(&repo.index()?)?,
        false => repo.head_tree()?,
    };
    if choices.fast_forwards && parent == Some(head) {
        repo.move_files([ours, commit.tree], Operation::Merge)?;
        repo.update_ref(b"HEAD", Some(head), id, b"cherry-pick: fast-forward")?;
        return Ok(true);
    }
    let short = repo.short(id)?;
    let label = bytes![short, " (", commit.subject(), ")"];
    let (trees, label) = match action {
        Action::Pick => ([before, ours, commit.tree], label),
        Action::Revert => ([commit.tree, ours, before], bytes!["parent of ", label]),
    };
    let mut text = message(repo, action, choices, &commit, parent)?;
    let merged = repo
        .merge_into_files(trees, &label, choices.favor)
        .map_err(|error| error.with_status(128))?;
    repo.cx.out.write(merged.messages.as_bytes())?;
    let marker = (action.marker(), id);
    if choices.leaves_uncommitted || !merged.conflicts.is_empty() {
        let is_marked = action == Action::Revert || !choices.leaves_uncommitted;
        repo.suspend(is_marked.then_some(marker), &text, &merged)?;
        if !merged.conflicts.is_empty() {
            let name = action.name();
            let verb = if action == Action::Pick {
                "apply"
            } else {
                "revert"
            };
            repo.note(bytes![
                format!("error: could not {verb} {short}... "),
                commit.subject(),
                "\nhint: Resolve the conflicts, mark them with \"git add/rm <file>\", then run",
                format!("\nhint: \"git {name} --continue\". Or run \"git {name} --skip\" or \"git {name} --abort\".")
            ])?;
        }
        return Ok(merged.conflicts.is_empty());
    }
    let may_be_empty = choices.keeps_redundant || choices.allows_empty && before == commit.tree;
    if merged.tree == ours && !may_be_empty {
        repo.suspend((action == Action::Pick).then_some(marker), &text, &merged)?;
        repo.cx.set_status(1);
        if action == Action::Pick {
            repo.note("The cherry-pick is empty; use 'git commit --allow-empty' or 'git cherry-pick --skip'")?;
        }
        status::describe(repo, &repo.index()?, "Initial commit")?;
        return Ok(false);
    }
    // Until the commit is made, the user can make it.
    if choices.edits {
        repo.suspend(Some(marker), &text, &merged)?;
        text = repo.edited_message(&text)?;
    }
    let author = (action == Action::Pick).then(|| commit.author());
    let new = repo.commit_as_user(merged.tree, &[head], author, &text)?;
    let first_line = text.lines().next().unwrap_or_default();
    let reason = bytes![
        repo.reflog_action(action.name().as_bytes()),
        ": ",
        first_line
    ];
    repo.update_ref(b"HEAD", Some(head), new, &reason)?;
    repo.forget_merge()?;
    repo.summarize_commit(new, false, true)?;
    Ok(true)
}

/// The parent against which the commit's changes are taken.
fn mainline(commit: &Commit, choices: Choices) -> Result<Option<Id>> {
    let id = commit.id;
    match (choices.mainline, &commit.parents[..]) {
        (_, []) => Ok(None),
        (None, [parent]) => Ok(Some(*parent)),
        (None, _) => Err(fatal!("commit {id} is a merge but no -m option was given.")),
        (Some(number), parents) => match parents.get(number.wrapping_sub(1)) {
            Some(parent) => Ok(Some(*parent)),
            None => Err(fatal!("commit {id} does not have parent {number}")),
        },
    }
}

fn message(
    repo: &Repo,
    action: Action,
    choices: Choices,
    commit: &Commit,
    parent: Option<Id>,
) -> Result<Buffer> {
    let id = commit.id;
    let mut text = Buffer::adopt(match action {
        Action::Pick => commit.message().to_vec(),
        Action::Revert => {
            let side = match parent.filter(|_| commit.parents.len() > 1) {
                Some(parent) => format!(", reversing\nchanges made to {parent}"),
                None => String::new(),
            };
            let title = commit.message().lines().next().unwrap_or_default();
            bytes![
                "Revert \"",
                title,
                format!("\"\n\nThis reverts commit {id}{side}.\n")
            ]
        }
    })?;
    if choices.names_origin {
        add_trailer(
            &mut text,
            format!("(cherry picked from commit {id})\n").as_bytes(),
        )?;
    }
    let committer = repo.committer()?;
    if choices.signs_off {
        sign_off(&mut text, &committer)?;
    }
    Ok(text)
}
