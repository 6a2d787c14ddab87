//! The stash of `--autostash`. It is in the list of stashes whenever no operation's file names it,
//! so a limit that ends the command cannot lose it.

use super::{REFERENCE, Saved, restore, save};
use crate::history::AUTOSTASH;
use crate::paths::Pathspec;
use crate::prelude::*;

impl Repo<'_> {
    /// Sets the changes to tracked files aside, if there are any.
    pub fn create_autostash(&self) -> Result<Option<Id>> {
        let id = save::autostash(self)?;
        if let Some(id) = id {
            writeln!(self.cx.out, "Created autostash: {}", self.short(id)?)?;
        }
        Ok(id)
    }

    /// Takes it off the list, once an operation's file names it.
    pub fn unlist_autostash(&self, id: Id) -> Result<()> {
        let mut entries = self.refs.log(REFERENCE)?;
        let is_it =
            |entry: &crate::refs::LogEntry| entry.new == id && entry.message == b"autostash";
        let Some(position) = entries.iter().position(is_it) else {
            return Ok(());
        };
        entries.drain(position..=position);
        self.refs.rewrite_log(REFERENCE, &entries)
    }

    pub fn list_autostash(&self, id: Id) -> Result<()> {
        self.update_ref(REFERENCE, self.refs.get(REFERENCE)?, id, b"autostash")
    }

    /// Brings a listed one back. It stays listed unless that succeeds.
    pub fn apply_autostash(&self, id: Id) -> Result<()> {
        let saved = Saved {
            name: id.to_string().into(),
            position: None,
            commit: self.commit(id)?,
        };
        let status = self.cx.status();
        self.cx.set_status(0);
        let is_applied = restore::apply_quietly(self, &saved).optional()?.is_some();
        let is_clean = is_applied && self.cx.status() == 0;
        self.cx.set_status(status);
        if is_clean {
            self.unlist_autostash(id)?;
            return self.note("Applied autostash.");
        }
        self.note(
            "Applying autostash resulted in conflicts.\nYour changes are safe in the stash.\n\
             You can run \"git stash pop\" or \"git stash drop\" at any time.",
        )
    }

    /// Moves the stash of an unfinished merge to the list.
    pub fn take_merge_autostash(&self) -> Result<Option<Id>> {
        let Some(&id) = self.pending(AUTOSTASH)?.first() else {
            return Ok(None);
        };
        self.list_autostash(id)?;
        self.cx.remove_file(&self.git_path(AUTOSTASH))?;
        Ok(Some(id))
    }

    /// Fails if a tracked file has changes. `doing` is such as `rebase`.
    pub fn require_clean(&self, doing: &str) -> Result<()> {
        let index = self.index()?;
        let problem = if !self
            .unstaged_changes(&index, &Pathspec::default())?
            .is_empty()
        {
            "You have unstaged changes"
        } else if self.draft_index(&index)? != self.head_tree()? {
            "Your index contains uncommitted changes"
        } else {
            return Ok(());
        };
        Err(error!(
            "cannot {doing}: {problem}.\nerror: Please commit or stash them."
        ))
    }
}
