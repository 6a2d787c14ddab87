//! What a push sends, and to which references.

use super::{Push, Settings, Update};
use crate::commands::exchange::reachable::{IdSet, commit_behind, stored_commit};
use crate::commands::exchange::refspec::Refspec;
use crate::commands::exchange::transport::{default_remote, require_storable};
use crate::prelude::*;
use crate::refs::without_category;

pub fn default_refspecs(
    repo: &Repo,
    settings: &mut Settings,
    remote: &[u8],
) -> Result<Vec<Vec<u8>>> {
    let config = &repo.config;
    let configured: Vec<_> = config
        .all(bytes!["remote.", remote, ".push"])
        .map(Vec::from)
        .collect();
    if !configured.is_empty() {
        return Ok(configured);
    }
    let branch = repo.refs.head()?.branch;
    let branch = branch.ok_or_else(|| fatal!("You are not currently on a branch."))?;
    let name = without_category(&branch).as_bstr();
    let is_own_remote = default_remote(repo)?.as_deref() == Some(remote);
    let upstream = config.get(bytes!["branch.", name, ".merge"]);
    let destination = match (config.get("push.default").unwrap_or(b"simple"), upstream) {
        (b"current", _) => &branch[..],
        (b"simple", _) if !is_own_remote => &branch,
        (b"simple" | b"upstream", None) if config.is_on("push.autosetupremote") => {
            settings.sets_upstream = true;
            &branch
        }
        (b"simple" | b"upstream", None) => {
            return Err(fatal!(
                "The current branch {name} has no upstream branch.\n\
                 To push the current branch and set the remote as upstream, use\n\n    \
                 git push --set-upstream {} {name}\n",
                remote.as_bstr()
            ));
        }
        (b"simple", Some(upstream)) if upstream != branch => {
            return Err(fatal!(
                "The upstream branch of your current branch does not match\nthe name of your current branch."
            ));
        }
        (b"simple" | b"upstream", Some(upstream)) if is_own_remote => upstream,
        (mode, _) => {
            return Err(fatal!(
                "with push.default={}, name what to push",
                mode.as_bstr()
            ));
        }
    };
    Ok(vec![bytes![branch, ":", destination]])
}

impl Push<'_> {
    pub(super) fn expand(&self, spec: &Refspec, updates: &mut Buffer<Update>) -> Result<()> {
        let mut add = |source: Vec<u8>, new, destination: Vec<u8>| {
            require_storable(&destination)?;
            let size = source.len() + destination.len();
            let is_forced = spec.is_forced || self.settings.is_forced;
            updates.push_owning(
                size,
                Update {
                    source,
                    new,
                    destination,
                    is_forced,
                },
            )
        };
        if spec.is_negative {
            return Err(fatal!("pushing with a negative refspec is not supported"));
        }
        if spec.is_pattern() {
            let pattern = spec.destination.as_ref().unwrap_or(&spec.source);
            for ours in self.repo.refs.list(b"refs/")?.iter() {
                if let Some(destination) = crate::refs::translate(&ours.name, &spec.source, pattern)
                {
                    add(ours.name.clone(), Some(ours.id), destination)?;
                }
            }
            return Ok(());
        }
        let mut new = None;
        let mut full_source = Vec::new();
        if !spec.source.is_empty() {
            let unknown = || error!("src refspec {} does not match any", spec.source.as_bstr());
            new = Some(self.repo.resolve(&spec.source)?.ok_or_else(unknown)?);
            if let Some(name) = self.repo.full_name(&spec.source)? {
                full_source = self.repo.refs.follow(&name)?.0;
            }
        }
        let destination = match &spec.destination {
            Some(name) => self.full_destination(name, &full_source, new.is_none())?,
            None => full_source.clone(),
        };
        let is_named = !full_source.is_empty() && spec.source != b"HEAD";
        add(
            if is_named {
                full_source
            } else {
                spec.source.clone()
            },
            new,
            destination,
        )
    }

    /// Adds the annotated tags that the remote lacks, of the commits that it has or is about to get.
    pub(super) fn follow_tags(&self, updates: &mut Buffer<Update>) -> Result<()> {
        let store = &self.repo.store;
        let theirs = self.target.refs.list(b"refs/")?;
        let pushed = updates.iter().filter_map(|update| update.new);
        let mut waiting = Buffer::new();
        for id in pushed.chain(theirs.iter().map(|reference| reference.id)) {
            waiting.extend_from_slice(commit_behind(store, id)?.as_slice())?;
        }
        let mut history = IdSet::default();
        while let Some(id) = waiting.pop() {
            if history.insert(id)? && self.repo.shallow.binary_search(&id).is_err() {
                waiting.extend_from_slice(&stored_commit(store, id)?.parents)?;
            }
        }
        for tag in self.repo.refs.list(b"refs/tags/")?.iter() {
            tick_bytes(16 * updates.len())?;
            let tagged = commit_behind(store, tag.id)?;
            if tagged.is_some_and(|commit| commit != tag.id && history.contains(commit))
                && self.target.refs.get(&tag.name)?.is_none()
                && updates.iter().all(|update| update.destination != tag.name)
            {
                self.expand(&Refspec::split(&tag.name), updates)?;
            }
        }
        Ok(())
    }

    fn full_destination(&self, name: &[u8], source: &[u8], deletes: bool) -> Result<Vec<u8>> {
        if name.starts_with(b"refs/") {
            return Ok(name.to_vec());
        }
        if let Some(existing) = self.target.refs.expand(name)? {
            return Ok(existing.name);
        }
        let mut folders = ["refs/heads/", "refs/tags/"].into_iter();
        match folders.find(|folder| source.starts_with_str(folder)) {
            Some(folder) => Ok(bytes![folder, name]),
            None if deletes => Err(error!(
                "unable to delete '{}': remote ref does not exist",
                name.as_bstr()
            )),
            None => Err(error!(
                "The destination '{}' is not a full refname",
                name.as_bstr()
            )),
        }
    }
}
