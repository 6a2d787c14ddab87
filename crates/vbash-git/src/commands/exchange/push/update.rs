//! Judging each update of a push, and carrying it out.

use super::{Push, Update};
use crate::commands::exchange::download::{self, download};
use crate::commands::exchange::reachable::commit_behind;
use crate::commands::exchange::refspec::Refspec;
use crate::commands::exchange::reopen;
use crate::commands::exchange::transport::{Local, Transport, is_hidden};
use crate::prelude::*;
use crate::refs::without_category;

impl Push<'_> {
    pub(super) fn run(&mut self, updates: &[Update], url: &[u8]) -> Result<()> {
        let mut lines = Buffer::new();
        let mut has_failed = false;
        for update in updates {
            let old = self.target.refs.get(&update.destination)?;
            let names = match update.new {
                Some(_) => bytes![
                    without_category(&update.source),
                    " -> ",
                    without_category(&update.destination)
                ],
                None => without_category(&update.destination).to_vec(),
            };
            let (flag, summary, remark) = match self.objection(update, old)? {
                Some((summary, reason)) => ('!', summary.into(), format!(" ({reason})")),
                None => self.carry_out(update, old)?,
            };
            has_failed |= flag == '!';
            if flag != '=' {
                let line = bytes![format!(" {flag} {summary:17} "), names, remark];
                lines.push_owning(line.len(), line)?;
            }
        }
        if self.settings.is_quiet && !has_failed {
            return Ok(());
        }
        if lines.is_empty() {
            return self.repo.note("Everything up-to-date");
        }
        self.repo.note(bytes!["To ", url])?;
        lines.iter().try_for_each(|line| self.repo.note(line))?;
        if has_failed {
            return Err(error!("failed to push some refs to '{}'", url.as_bstr()));
        }
        Ok(())
    }

    /// Our reference that follows this one of the remote.
    fn tracking(&self, destination: &[u8]) -> Result<Option<Vec<u8>>> {
        let specs = Refspec::configured(self.repo, self.remote)?;
        Ok(specs
            .iter()
            .find_map(|spec| spec.destination_of(destination)))
    }

    fn is_fast_forward(&self, old: Id, new: Id) -> Result<bool> {
        let store = &self.repo.store;
        match commit_behind(store, old)?.zip(commit_behind(store, new)?) {
            Some((old, new)) => self.repo.is_ancestor(old, new),
            None => Ok(false),
        }
    }

    /// Who refuses the update, and why.
    fn objection(
        &self,
        update: &Update,
        old: Option<Id>,
    ) -> Result<Option<(&'static str, &'static str)>> {
        let ours = |reason| Ok(Some(("[rejected]", reason)));
        let theirs = |reason| Ok(Some(("[remote rejected]", reason)));
        if old == update.new {
            return Ok(None);
        }
        let name = &update.destination;
        if self.settings.has_lease && !update.is_forced {
            let last_seen = self.tracking(name)?.map(|name| self.repo.refs.get(name));
            if last_seen.transpose()?.flatten() != old {
                return ours("stale info");
            }
        }
        if is_hidden(&self.target, "receive", name)? {
            return theirs("deny updating a hidden ref");
        }
        let config = &self.target.config;
        let may_move_current = matches!(
            config.get("receive.denycurrentbranch"),
            Some(b"ignore" | b"warn" | b"false")
        );
        let is_branch = name.starts_with(b"refs/heads/");
        if let (Some(old), Some(new)) = (old, update.new) {
            let is_forced = update.is_forced || self.settings.has_lease;
            if !is_forced && name.starts_with(b"refs/tags/") {
                return ours("already exists");
            }
            if !is_forced && !self.repo.store.contains(old)? {
                return ours("fetch first");
            }
            let loses_commits = !self.is_fast_forward(old, new)?;
            if loses_commits && !is_forced {
                return ours("non-fast-forward");
            }
            if loses_commits && is_branch && config.is_on("receive.denynonfastforwards") {
                return theirs("non-fast-forward");
            }
        }
        match update.new {
            None if is_branch && config.is_on("receive.denydeletes") => {
                theirs("deletion prohibited")
            }
            None if self.target.refs.head()?.branch.as_ref() == Some(name) => {
                theirs("deletion of the current branch prohibited")
            }
            _ if !(may_move_current && update.new.is_some())
                && self.target.work_tree_on(name)?.is_some() =>
            {
                theirs("branch is currently checked out")
            }
            Some(new) if is_branch && commit_behind(&self.repo.store, new)? != Some(new) => {
                theirs("failed to update ref")
            }
            _ => Ok(None),
        }
    }

    /// Gives the flag, the summary and the remark of its line.
    fn carry_out(&mut self, update: &Update, old: Option<Id>) -> Result<(char, String, String)> {
        let repo = self.repo;
        if !self.settings.is_dry_run {
            if old != update.new {
                repo.cx.act_as_git_in(&self.target.common_dir);
                let outcome = self.update_target(update, old);
                repo.cx.act_as_git_in(&repo.common_dir);
                outcome?;
            }
            self.update_tracking(update)?;
        }
        let name = &update.destination;
        let (flag, summary) = match (old, update.new) {
            _ if old == update.new => ('=', String::new()),
            (_, None) => ('-', "[deleted]".into()),
            (None, _) if name.starts_with(b"refs/heads/") => ('*', "[new branch]".into()),
            (None, _) if name.starts_with(b"refs/tags/") => ('*', "[new tag]".into()),
            (None, _) => ('*', "[new reference]".into()),
            (Some(old), Some(new)) if self.is_fast_forward(old, new)? => {
                (' ', repo.short(old)? + ".." + &repo.short(new)?)
            }
            (Some(old), Some(new)) => ('+', repo.short(old)? + "..." + &repo.short(new)?),
        };
        let remark = if flag == '+' { " (forced update)" } else { "" };
        Ok((flag, summary, remark.into()))
    }

    /// To the other repository, a push is a fetch from this one.
    fn update_target(&mut self, update: &Update, old: Option<Id>) -> Result<()> {
        let Some(new) = update.new else {
            return self.target.refs.delete(&update.destination);
        };
        let mut source = Local {
            repo: reopen(self.repo)?,
        };
        let listing = source.list(&[])?;
        self.target = download(
            &self.target,
            &source,
            &listing,
            &[new],
            download::Options::default(),
        )?;
        self.target
            .update_ref(&update.destination, old, new, b"push")
    }

    fn update_tracking(&self, update: &Update) -> Result<()> {
        let repo = self.repo;
        if let Some(name) = self.tracking(&update.destination)? {
            match update.new {
                Some(new) => {
                    repo.update_ref(&name, repo.refs.get(&name)?, new, b"update by push")?
                }
                None => repo.refs.delete(&name)?,
            }
        }
        let (source, _) = repo.refs.follow(&update.source)?;
        if let Some(branch) = source.strip_prefix(b"refs/heads/")
            && self.settings.sets_upstream
            && update.destination.starts_with(b"refs/heads/")
        {
            repo.set_config(&bytes!["branch.", branch, ".remote"], self.remote)?;
            repo.set_config(&bytes!["branch.", branch, ".merge"], &update.destination)?;
            if !self.settings.is_quiet {
                let upstream = bytes![self.remote, "/", without_category(&update.destination)];
                repo.cx.out.line(&bytes![
                    "branch '",
                    branch,
                    "' set up to track '",
                    upstream,
                    "'."
                ])?;
            }
        }
        Ok(())
    }
}
