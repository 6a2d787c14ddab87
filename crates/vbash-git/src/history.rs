//! Making commits, and the files that tell of a merge which is not yet committed.

use crate::diff::{DEFAULT_SIMILARITY, DiffOptions, Report};
use crate::identity::Role;
use crate::index::Index;
use crate::object::Signature;
use crate::operation::{SEQUENCER, StateFolder};
use crate::paths::Pathspec;
use crate::prelude::*;

/// Each names the commit that an unfinished operation brings in or undoes.
pub const MERGE_HEAD: &str = "MERGE_HEAD";
pub const CHERRY_PICK_HEAD: &str = "CHERRY_PICK_HEAD";
pub const REVERT_HEAD: &str = "REVERT_HEAD";
pub const MERGE_MSG: &str = "MERGE_MSG";
pub const SQUASH_MSG: &str = "SQUASH_MSG";
pub const AUTOSTASH: &str = "MERGE_AUTOSTASH";

impl Repo<'_> {
    pub fn write_commit(
        &self,
        tree: Id,
        parents: &[Id],
        people: [&Signature; 2],
        message: &[u8],
    ) -> Result<Id> {
        let parents: String = parents
            .iter()
            .map(|parent| format!("parent {parent}\n"))
            .collect();
        let links = format!("tree {}\n{parents}", self.save_tree(tree)?);
        let _text = Lease::new(message.len())?;
        let text = bytes![
            links,
            "author ",
            people[0].encode(),
            "\ncommitter ",
            people[1].encode(),
            "\n\n",
            message
        ];
        self.store.write(ObjectKind::Commit, &text)
    }

    /// Commits by the user, as both author and committer unless `author` is given.
    pub fn commit_as_user(
        &self,
        tree: Id,
        parents: &[Id],
        author: Option<Signature>,
        message: &[u8],
    ) -> Result<Id> {
        let author = author.map_or_else(|| self.identity(Role::Author), Ok)?;
        self.write_commit(tree, parents, [&author, &self.committer()?], message)
    }

    /// The user, unless commits are to be signed.
    pub fn committer(&self) -> Result<Signature> {
        if self.config.is_on("commit.gpgsign") {
            return Err(fatal!(
                "commit.gpgSign is set, and signing is not supported; pass -c commit.gpgsign=false"
            ));
        }
        self.identity(Role::Committer)
    }

    /// Prints what `git commit` prints of a new commit.
    pub fn summarize_commit(&self, id: Id, is_first: bool, shows_date: bool) -> Result<()> {
        let (commit, head, out) = (self.commit(id)?, self.refs.head()?, &self.cx.out);
        let (author, root) = (
            commit.author(),
            if is_first { " (root-commit)" } else { "" },
        );
        out.line(&bytes![
            "[",
            head.branch_name().unwrap_or(b"detached HEAD"),
            root,
            " ",
            self.short(id)?,
            "] ",
            commit.subject()
        ])?;
        if author.person() != commit.committer().person() {
            out.line(&bytes![" Author: ", author.person()])?;
        }
        if shows_date {
            out.line(&bytes![
                " Date: ",
                crate::pretty::date::format(self.cx, author.time, b"")?
            ])?;
        }
        if commit.parents.len() > 1 {
            return Ok(());
        }
        self.summarize_changes(
            [self.tree_of(commit.parents.first().copied())?, commit.tree],
            false,
        )
    }

    pub fn summarize_changes(&self, trees: [Id; 2], lists_files: bool) -> Result<()> {
        let mut options = DiffOptions {
            renames: Some(Some(DEFAULT_SIMILARITY)),
            ..DiffOptions::default()
        };
        (
            options.formats.stat,
            options.formats.shortstat,
            options.formats.summary,
        ) = (lists_files, !lists_files, true);
        Report::new(self, &options)?
            .show(&options.refine(self, self.tree_changes(trees, &Pathspec::default())?)?)
    }

    /// Such as `1a2b3c4 Fix the build`.
    pub fn one_line(&self, id: Id) -> Result<Vec<u8>> {
        Ok(bytes![self.short(id)?, " ", self.commit(id)?.subject()])
    }

    /// The commits in one of the files above.
    pub fn pending(&self, name: &str) -> Result<Vec<Id>> {
        let text = self
            .cx
            .read_file(&self.git_path(name))
            .or_absent()?
            .unwrap_or_default();
        text.lines()
            .map(|line| Id::from_hex(line).map_err(|_| fatal!("Corrupt {name} file")))
            .collect()
    }

    /// What a line of a log starts with. A command that runs another may choose it.
    pub fn reflog_action(&self, usual: &[u8]) -> Vec<u8> {
        self.cx.var("GIT_REFLOG_ACTION").unwrap_or(usual.to_vec())
    }

    /// Ends the merge or the pick in progress, as a commit or a reset does.
    pub fn forget_pending(&self) -> Result<()> {
        let sequencer = StateFolder::new(self, SEQUENCER);
        let is_last = sequencer
            .find("todo")?
            .is_some_and(|list| list.lines().count() < 2);
        if is_last && (self.has_git_file(CHERRY_PICK_HEAD)? || self.has_git_file(REVERT_HEAD)?) {
            sequencer.remove()?;
        }
        if self.take_merge_autostash()?.is_some() {
            self.note("Autostash exists; creating a new stash entry.\nYour changes are safe in the stash.")?;
        }
        self.forget_merge()
    }

    /// Removes the files above, and leaves a longer operation as it is.
    pub fn forget_merge(&self) -> Result<()> {
        let names = [
            MERGE_HEAD,
            CHERRY_PICK_HEAD,
            REVERT_HEAD,
            MERGE_MSG,
            "MERGE_MODE",
            SQUASH_MSG,
            "AUTO_MERGE",
        ];
        names.iter().try_for_each(|name| {
            self.cx
                .remove_file(&self.git_path(name))
                .or_absent()
                .map(drop)
        })
    }

    /// Refuses to meddle with an operation that only real git can finish, which these files mark.
    pub fn require_none_of(&self, markers: &[&str]) -> Result<()> {
        for marker in markers {
            if self.has_git_file(marker)? {
                return Err(fatal!(
                    "an operation that is not implemented here is in progress ({marker} exists)"
                ));
            }
        }
        Ok(())
    }

    /// `doing` is such as `Committing`.
    pub fn require_no_conflicts(&self, index: &Index, doing: &str) -> Result<()> {
        if index.conflicts().next().is_none() {
            return Ok(());
        }
        self.note(format!(
            "error: {doing} is not possible because you have unmerged files.\n\
             hint: Fix them up in the work tree, and then use 'git add/rm <file>'\n\
             hint: as appropriate to mark resolution and make a commit."
        ))?;
        Err(fatal!("Exiting because of an unresolved conflict."))
    }

    /// Fails if an item of `paths` selects none of `known`.
    pub fn require_known<'p>(
        &self,
        paths: &Pathspec,
        known: impl Iterator<Item = &'p [u8]>,
    ) -> Result<()> {
        let complaints: Vec<_> = paths
            .unmatched(known)?
            .iter()
            .map(|item| {
                format!(
                    "pathspec '{}' did not match any file(s) known to git",
                    item.typed.as_bstr()
                )
            })
            .collect();
        if complaints.is_empty() {
            Ok(())
        } else {
            Err(error!("{}", complaints.join("\nerror: ")))
        }
    }
}
