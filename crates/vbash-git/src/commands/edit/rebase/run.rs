//! Taking the steps of a rebase.
//!
//! The new commits are made without touching a file. The files, the index and the references move
//! only when it stops, runs a command or ends. So a refusal changes nothing since the last of those.

use vbash_kernel::without_stopping;

use super::state::{Empty, Rebase, Unfinished};
use super::todo::{Action, Step, fold_request};
use crate::identity::Role;
use crate::merge::Merged;
use crate::message::{sign_off, tidy};
use crate::object::{Signature, body};
use crate::prelude::*;
use crate::worktree::Operation;

pub(super) struct Run<'a> {
    repo: &'a Repo<'a>,
    pub rebase: Rebase,
    /// Whether a commit that needs no change is made anew all the same.
    pub is_forced: bool,
    /// The latest commit, which `HEAD` may not have reached.
    tip: Id,
    /// The commits on the way from `HEAD` to the tip, with their lines for its log.
    unlogged: Buffer<(Id, Vec<u8>)>,
    /// Whether the tip's message is due for the editor, once nothing more folds into it.
    has_squashed: bool,
}

impl<'a> Run<'a> {
    pub fn new(repo: &'a Repo<'a>, rebase: Rebase, tip: Id) -> Self {
        Self {
            repo,
            is_forced: rebase.signs_off,
            rebase,
            tip,
            unlogged: Buffer::new(),
            has_squashed: false,
        }
    }

    pub fn advance(&mut self, id: Id, stage: &str, text: &[u8]) -> Result<()> {
        let action = self.repo.reflog_action(b"rebase");
        let first_line = text.lines().next().unwrap_or_default();
        let reason = bytes![action, " (", stage, "): ", first_line];
        self.tip = id;
        self.unlogged.push_owning(reason.len(), (id, reason))
    }

    pub fn take_steps(&mut self) -> Result<()> {
        while let Some(step) = self.rebase.steps.get(self.rebase.taken).cloned() {
            tick()?;
            self.rebase.taken += 1;
            let goes_on = match step {
                Step::Commit(Action::Drop, _) => true,
                Step::Commit(action, id) => self.pick(action, &*self.repo.commit(id)?)?,
                Step::Exec { command, .. } => self.execute(command)?,
                Step::Break => {
                    self.stop(None, None)?;
                    self.repo
                        .note(bytes!["Stopped at ", self.repo.one_line(self.tip)?])?;
                    false
                }
            };
            if !goes_on {
                return Ok(());
            }
        }
        self.finish()
    }

    /// The parents of a commit that follows the tip.
    fn parents(&self) -> Vec<Id> {
        match self.rebase.no_parent == Some(self.tip) {
            true => Vec::new(),
            false => vec![self.tip],
        }
    }

    /// Makes a commit after the tip, or in its place.
    pub fn commit(
        &mut self,
        tree: Id,
        author: Option<Signature>,
        text: &[u8],
        stage: &str,
    ) -> Result<()> {
        let (parents, author) = match author {
            Some(author) => (self.parents(), author),
            None => {
                let amended = self.repo.commit(self.tip)?;
                (amended.parents.clone(), amended.author())
            }
        };
        let id = self
            .repo
            .commit_as_user(tree, &parents, Some(author), text)?;
        self.advance(id, stage, text)
    }

    pub fn edited(&self, text: &[u8]) -> Result<Buffer> {
        let text = self.repo.edited_message(text)?;
        if text.is_empty() {
            return Err(error!("Aborting commit due to empty commit message."));
        }
        Ok(text)
    }

    /// Whether it can go on afterwards.
    fn pick(&mut self, action: Action, commit: &Commit) -> Result<bool> {
        let repo = self.repo;
        if commit.parents.len() > 1 {
            return Err(error!(
                "commit {} is a merge, which cannot be picked",
                commit.id
            ));
        }
        let mut text = self.message(action, commit)?;
        let is_unchanged = commit.parents == self.parents() && !self.is_forced && !action.folds();
        if is_unchanged {
            self.skip_to(commit.id)?;
        } else {
            let before = repo.tree_of(commit.parents.first().copied())?;
            let ours = repo.tree_of(Some(self.tip))?;
            let label = bytes![repo.short(commit.id)?, " (", commit.subject(), ")"];
            let trees = [before, ours, commit.tree];
            let merged = repo.merge_trees_favoring(trees, [b"HEAD", &label], self.rebase.favor)?;
            // A commit that was empty from the start is meant to be there.
            let has_become_empty = merged.tree == ours && before != commit.tree && !action.folds();
            if !merged.conflicts.is_empty() || has_become_empty && self.rebase.empty == Empty::Ask {
                self.stop_at_conflict(action, commit, &text, &merged)?;
                return Ok(false);
            }
            if has_become_empty && self.rebase.empty == Empty::Drop {
                let dropped = bytes![format!("dropping {} ", commit.id), commit.subject()];
                repo.note(bytes![dropped, " -- patch contents already upstream"])?;
                return Ok(true);
            }
            self.has_squashed |= action == Action::Squash;
            if self.has_squashed && !self.is_fold_next() {
                self.has_squashed = false;
                text = self.edited(&text)?;
            }
            let author = (!action.folds()).then(|| commit.author());
            self.commit(merged.tree, author, &text, action.name())?;
        }
        match action {
            Action::Reword => {
                let text = self.edited(&text)?;
                self.commit(repo.tree_of(Some(self.tip))?, None, &text, "reword")?;
            }
            Action::Edit => {
                self.stop_to_edit(commit, &text)?;
                return Ok(false);
            }
            _ => {}
        }
        Ok(true)
    }

    /// Goes on to a commit that needs no change.
    fn skip_to(&mut self, id: Id) -> Result<()> {
        self.tip = id;
        let mut commits = self.rebase.steps[..self.rebase.taken].iter();
        if let [(start, _)] = &mut self.unlogged[..]
            && commits.all(|step| matches!(step, Step::Commit(Action::Pick, _)))
        {
            *start = id;
            return Ok(());
        }
        let reason = bytes![self.repo.reflog_action(b"rebase"), ": fast-forward"];
        self.unlogged.push_owning(reason.len(), (id, reason))
    }

    fn is_fold_next(&self) -> bool {
        let next = self.rebase.steps.get(self.rebase.taken);
        matches!(next, Some(Step::Commit(action, _)) if action.folds())
    }

    fn message(&self, action: Action, commit: &Commit) -> Result<Buffer> {
        let tip = self.repo.commit(self.tip)?;
        // The title of such a commit only says where it belongs.
        let own = match fold_request(&commit.subject()) {
            Some(_) => body(commit.message()),
            None => commit.message(),
        };
        let mut text = match action {
            Action::Fixup => return Buffer::adopt(tip.message().into()),
            Action::Amend if !self.has_squashed => tidy(own, false)?,
            Action::Squash | Action::Amend => tidy(&bytes![tip.message(), "\n\n", own], false)?,
            _ => Buffer::adopt(commit.message().into())?,
        };
        if self.rebase.signs_off {
            sign_off(&mut text, &self.repo.identity(Role::Committer)?)?;
        }
        Ok(text)
    }

    fn stop_at_conflict(
        &mut self,
        action: Action,
        commit: &Commit,
        text: &[u8],
        merged: &Merged,
    ) -> Result<()> {
        let repo = self.repo;
        let unfinished = Unfinished {
            id: commit.id,
            author: commit.author(),
            message: text,
            amends: action.folds().then_some(self.tip),
        };
        self.stop(Some(merged), Some(&unfinished))?;
        repo.suspend(None, text, merged)?;
        repo.cx.out.write(merged.messages.as_bytes())?;
        repo.cx.set_status(1);
        let advice = match merged.conflicts.is_empty() {
            true => "The commit has become empty. To keep it, run \"git commit --allow-empty\",",
            false => "Resolve all conflicts, mark them as resolved with \"git add/rm <file>\",",
        };
        repo.note(bytes![
            format!("error: could not apply {}... ", repo.short(commit.id)?),
            commit.subject(),
            "\nhint: ",
            advice,
            "\nhint: then run \"git rebase --continue\". Or run \"git rebase --skip\" or \"git rebase --abort\"."
        ])
    }

    fn stop_to_edit(&mut self, commit: &Commit, text: &[u8]) -> Result<()> {
        let unfinished = Unfinished {
            id: commit.id,
            author: commit.author(),
            message: text,
            amends: Some(self.tip),
        };
        self.stop(None, Some(&unfinished))?;
        self.repo.note(bytes![
            format!("Stopped at {}...  ", self.repo.short(commit.id)?),
            commit.subject(),
            "\nYou can amend the commit now, with \"git commit --amend\". Then run \"git rebase --continue\"."
        ])
    }

    /// Brings the files and a detached `HEAD` to the tip, and stores what is left to do.
    pub fn stop(&mut self, merged: Option<&Merged>, unfinished: Option<&Unfinished>) -> Result<()> {
        let repo = self.repo;
        let lists = self.rebase.lists(repo)?;
        let (lock, mut index) = repo.lock_index()?;
        // The index, since `HEAD` may not have the commit yet that `--continue` has made of it.
        let present = repo.draft_index(&index)?;
        match merged {
            Some(merged) => repo.apply_merge(&mut index, present, merged)?,
            None => {
                let trees = [present, repo.tree_of(Some(self.tip))?];
                repo.switch_trees(&mut index, trees, Operation::Checkout)?
            }
        }
        without_stopping(|| {
            repo.save_index(lock, &mut index)?;
            self.rebase.save(repo, &lists, unfinished)?;
            self.detach_at_tip()
        })
    }

    fn detach_at_tip(&mut self) -> Result<()> {
        let repo = self.repo;
        let mut old = repo.refs.head()?.id;
        for (id, reason) in self.unlogged.iter() {
            repo.append_log(b"HEAD", old, *id, reason)?;
            old = Some(*id);
        }
        self.unlogged.clear();
        repo.refs.set("ORIG_HEAD", self.rebase.original)?;
        repo.refs.set("HEAD", self.tip)?;
        repo.forget_merge()
    }

    /// Runs a command in the virtual shell, and tells whether the rebase can go on.
    fn execute(&mut self, command: Vec<u8>) -> Result<bool> {
        let repo = self.repo;
        self.stop(None, None)?;
        repo.note(bytes!["Executing: ", command])?;
        repo.cx.chdir(repo.top()?)?;
        let status = repo
            .cx
            .run(vec!["sh".into(), "-c".into(), command.clone()])?
            .code();
        repo.forget_cached();
        let outcome = match repo.require_clean("rebase").optional()? {
            _ if status != 0 => "failed",
            None => "left changes",
            Some(()) => {
                self.tip = repo.require(b"HEAD", ObjectKind::Commit)?;
                return Ok(true);
            }
        };
        repo.cx.set_status(1);
        repo.note(bytes![
            format!("warning: execution {outcome}: "),
            command,
            "\nYou can fix the problem, and then run\n\n  git rebase --continue\n"
        ])?;
        Ok(false)
    }

    fn finish(&mut self) -> Result<()> {
        let repo = self.repo;
        // Checked first, since the files must not move without the branch.
        if let Some(branch) = &self.rebase.branch
            && repo.refs.get(branch)? != Some(self.rebase.original)
        {
            return Err(error!(
                "{} has moved since the rebase started",
                branch.as_bstr()
            ));
        }
        let (lock, mut index) = repo.lock_index()?;
        let trees = [repo.draft_index(&index)?, repo.tree_of(Some(self.tip))?];
        repo.switch_trees(&mut index, trees, Operation::Checkout)?;
        without_stopping(|| {
            repo.save_index(lock, &mut index)?;
            self.detach_at_tip()?;
            let rebase = &self.rebase;
            if let Some(branch) = &rebase.branch {
                let action = bytes![repo.reflog_action(b"rebase"), " (finish): "];
                let reason = bytes![action, branch, format!(" onto {}", rebase.onto)];
                repo.update_ref(branch, Some(rebase.original), self.tip, &reason)?;
                repo.refs.set_symbolic(b"HEAD", branch)?;
                let reason = bytes![action, "returning to ", branch];
                repo.append_log(b"HEAD", Some(self.tip), self.tip, &reason)?;
            }
            rebase.forget(repo)
        })?;
        if let Some(id) = self.rebase.autostash.take() {
            repo.apply_autostash(id)?;
        }
        if self.rebase.is_quiet {
            return Ok(());
        }
        let name = self.rebase.branch.as_deref().unwrap_or(b"detached HEAD");
        repo.note(bytes!["Successfully rebased and updated ", name, "."])
    }
}
