//! Applying and committing the mails of a session, one by one.

use vbash_kernel::without_stopping;

use super::Manner;
use super::mail::Mail;
use super::session::{Session, folder, mail_name};
use crate::commands::edit::apply;
use crate::identity::Role;
use crate::message::sign_off;
use crate::object::Signature;
use crate::paths::Pathspec;
use crate::prelude::*;

const GO_ON: &str = "\
When you have resolved this problem, run \"git am --continue\".
If you prefer to skip this patch, run \"git am --skip\" instead.";
const GIVE_UP: &str = "To restore the original branch and stop patching, run \"git am --abort\".";

pub(super) struct Am<'a> {
    repo: &'a Repo<'a>,
    session: Session,
    manner: Manner,
}

impl<'a> Am<'a> {
    pub fn new(repo: &'a Repo<'a>, session: Session, manner: Manner) -> Self {
        Self {
            repo,
            session,
            manner,
        }
    }

    fn say(&self, line: &[u8]) -> Result<()> {
        if self.session.choices.is_quiet {
            return Ok(());
        }
        self.repo.cx.out.line(line)
    }

    fn stop(&self, problem: &[u8]) -> Result<()> {
        self.repo
            .cx
            .out
            .line(&bytes![problem, "\n", GO_ON, "\n", GIVE_UP])?;
        exit(self.repo.cx, 128)
    }

    pub fn resume(mut self, allows_empty: bool) -> Result<()> {
        let repo = self.repo;
        let message = folder(repo).read("final-commit")?;
        self.say(&bytes!["Applying: ", first_line(&message)])?;
        let index = repo.index()?;
        if index.conflicts().next().is_some() {
            return self.stop(
                b"You still have unmerged paths in your index.\n\
                  You should 'git add' each file with resolved conflicts to mark them as such.\n\
                  You might run `git rm` on a file to accept \"deleted by them\" for it.",
            );
        }
        let is_empty = repo.draft_index(&index)? == repo.head_tree()?;
        if is_empty && allows_empty && folder(repo).read("patch")?.is_empty() {
            repo.cx
                .out
                .line(b"No changes - recorded it as an empty commit.")?;
        } else if is_empty {
            return self.stop(
                b"No changes - did you forget to use 'git add'?\n\
                  If there is nothing left to stage, chances are that something else\n\
                  already introduced the same changes; you might want to skip this patch.",
            );
        }
        self.commit(&folder(repo).author()?, &message)?;
        self.apply_rest()
    }

    /// Whatever ends it early, a limit included, leaves a session that can go on or be given up.
    pub fn apply_rest(mut self) -> Result<()> {
        let repo = self.repo;
        while self.session.next < self.session.mails.len() {
            let mut current = None;
            let outcome = self.apply_next(&mut current);
            if outcome != Ok(true) {
                without_stopping(|| self.session.save(repo, current.as_ref()))?;
                return outcome.map(drop);
            }
        }
        folder(repo).remove()
    }

    /// Whether the next mail is done with. `current` gets its content.
    fn apply_next(&mut self, current: &mut Option<Mail>) -> Result<bool> {
        let (repo, session) = (self.repo, &self.session);
        let mail = current.insert(Mail::parse(
            repo,
            &session.mails[session.next],
            session.choices.keep,
        )?);
        if session.choices.signs_off {
            sign_off(&mut mail.message, &repo.identity(Role::Committer)?)?;
        }
        if mail.author.name.is_empty() {
            return Err(fatal!("the mail names no author"));
        }
        let title = first_line(&mail.message);
        if mail.patch.is_empty() {
            return self.take_empty(mail);
        }
        self.say(&bytes!["Applying: ", title])?;
        let settings = session.choices.apply_settings(repo.cx)?;
        let mut applied = apply::to_repository(repo, &settings, &mail.patch).map(|()| true);
        if applied.is_err() && session.choices.merges == Some(true) {
            applied.optional()?;
            applied = self.merge(&settings, mail);
            if applied == Ok(true) && repo.draft_index(&repo.index()?)? == repo.head_tree()? {
                self.say(b"No changes -- Patch already applied.")?;
                self.session.next += 1;
                return Ok(true);
            }
        }
        match applied {
            Ok(true) => return self.commit(&mail.author, &mail.message).map(|()| true),
            Ok(false) => repo.note("error: Failed to merge in the changes.")?,
            Err(Error::Stopped) => return applied,
            Err(error) => repo.note(format!("error: {error}"))?,
        }
        repo.note("hint: Use 'git am --show-current-patch=diff' to see the failed patch")?;
        self.stop(&bytes![
            "Patch failed at ",
            mail_name(session.next),
            " ",
            title
        ])?;
        Ok(false)
    }

    fn take_empty(&mut self, mail: &Mail) -> Result<bool> {
        let title = first_line(&mail.message);
        match self.manner.keeps_empty {
            Some(true) => {
                self.say(&bytes!["Creating an empty commit: ", title])?;
                self.commit(&mail.author, &mail.message)?;
            }
            Some(false) => {
                self.say(&bytes!["Skipping: ", title])?;
                self.session.next += 1;
            }
            None => {
                let offer =
                    "To record the empty patch as an empty commit, run \"git am --allow-empty\".";
                writeln!(
                    self.repo.cx.out,
                    "Patch is empty.\n{GO_ON}\n{offer}\n{GIVE_UP}"
                )?;
                self.repo.cx.set_status(128);
            }
        }
        Ok(self.manner.keeps_empty.is_some())
    }

    /// Whether the merge is free of conflicts.
    fn merge(&self, settings: &apply::Settings, mail: &Mail) -> Result<bool> {
        let repo = self.repo;
        let [base, theirs] = apply::three_way::trees(repo, settings, &mail.patch)?;
        let ours = repo.head_tree()?;
        self.say(b"Using index info to reconstruct a base tree...")?;
        for change in repo
            .tree_changes([ours, base], &Pathspec::default())?
            .iter()
        {
            if change.new.is_some() {
                self.say(&bytes![format!("{}\t", change.letter()), change.path])?;
            }
        }
        self.say(b"Falling back to patching base and 3-way merge...")?;
        let merged =
            repo.merge_patch([base, ours, theirs], [b"HEAD", first_line(&mail.message)])?;
        let (lock, mut index) = repo.lock_index()?;
        repo.apply_merge(&mut index, ours, &merged)?;
        repo.save_index(lock, &mut index)?;
        if !self.session.choices.is_quiet {
            repo.cx.out.write(merged.messages.as_bytes())?;
        }
        Ok(merged.conflicts.is_empty())
    }

    /// Commits what is staged for the next mail.
    fn commit(&mut self, author: &Signature, message: &[u8]) -> Result<()> {
        let repo = self.repo;
        let tree = repo.draft_index(&repo.index()?)?;
        let head = repo.refs.head()?.id;
        let mut committer = repo.committer()?;
        if self.manner.keeps_date {
            committer.time = author.time;
        }
        let id = repo.write_commit(tree, head.as_slice(), [author, &committer], message)?;
        let reason = bytes![repo.reflog_action(b"am"), ": ", first_line(message)];
        without_stopping(|| repo.update_ref(b"HEAD", head, id, &reason))?;
        self.session.next += 1;
        Ok(())
    }
}

fn first_line(message: &[u8]) -> &[u8] {
    message.lines().next().unwrap_or_default()
}
