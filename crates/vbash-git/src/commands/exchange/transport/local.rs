//! A repository that the sandbox can see.

use super::{Depth, Listing, RemoteRef, Request, ShallowUpdate, Transport, WHOLE_DEPTH};
use crate::commands::exchange::reachable::{self, IdSet, commit_behind, stored_commit};
use crate::config::Scope;
use crate::paths::{absolute, is_within};
use crate::prelude::*;
use crate::repository::git_dir_at;
use crate::store::Incoming;

pub struct Local<'a> {
    pub repo: Repo<'a>,
}

impl<'a> Local<'a> {
    pub fn find(cx: &'a Context<'a>, base: &[u8], path: &[u8]) -> Result<Option<Self>> {
        let folder = absolute(base, &crate::config::expand_home(cx, path));
        let folder = path::trim_slashes(&folder);
        for suffix in ["/.git", "", ".git/.git", ".git"] {
            if let Some(git_dir) = git_dir_at(cx, &bytes![folder, suffix])? {
                let place = cx.canonicalize(&bytes![folder, suffix.trim_end_matches("/.git")])?;
                let top = suffix.ends_with("/.git").then_some(&place[..]);
                let repo = Repo::open(cx, git_dir, None, top)?;
                return Ok(Some(Self { repo }));
            }
        }
        Ok(None)
    }

    pub fn require(cx: &'a Context<'a>, base: &[u8], path: &[u8]) -> Result<Self> {
        Self::find(cx, base, path)?.ok_or_else(|| {
            fatal!(
                "'{}' does not appear to be a git repository\n\
                 fatal: Could not read from remote repository.\n\n\
                 Please make sure you have the correct access rights\nand the repository exists.",
                path.as_bstr()
            )
        })
    }

    fn describe(&self, name: &[u8], id: Id) -> Result<RemoteRef> {
        let (target, _) = self.repo.refs.follow(name)?;
        let (peeled, _) = self.repo.peel(id)?;
        Ok(RemoteRef {
            name: name.to_vec(),
            id,
            peeled: (peeled != id).then_some(peeled),
            target: (target != name).then_some(target),
        })
    }

    /// Goes down from `level`, a generation at a time, and notes where history ends after `depth`
    /// of them. It gives the parents of the receiver's shallow commits above that.
    fn cut(
        &self,
        mut level: Buffer<Id>,
        depth: u32,
        their_shallow: &IdSet,
        update: &mut ShallowUpdate,
    ) -> Result<Buffer<Id>> {
        let mut seen = IdSet::default();
        let mut uncovered = Buffer::new();
        for generation in 1..=depth {
            let mut next = Buffer::new();
            for &id in level.iter() {
                if !seen.insert(id)? {
                    continue;
                }
                if generation == depth || self.repo.shallow.binary_search(&id).is_ok() {
                    update.shallow.push(id)?;
                    continue;
                }
                let commit = stored_commit(&self.repo.store, id)?;
                next.extend_from_slice(&commit.parents)?;
                if their_shallow.contains(id) {
                    update.unshallow.push(id)?;
                    uncovered.extend_from_slice(&commit.parents)?;
                }
            }
            if next.is_empty() {
                break;
            }
            level = next;
        }
        Ok(uncovered)
    }

    /// Adds the annotated tags that point straight at one of `ids`.
    fn add_tags(&self, ids: &mut Buffer<Id>) -> Result<()> {
        let mut sent = IdSet::of(ids)?;
        for tag in self.repo.refs.list(b"refs/tags/")?.iter() {
            let object = self.repo.store.read(tag.id)?;
            if object.kind == ObjectKind::Tag
                && sent.contains(crate::object::tag_target(tag.id, &object.data)?)
                && sent.insert(tag.id)?
            {
                ids.push(tag.id)?;
            }
        }
        Ok(())
    }

    /// Decides where the history that is sent ends, and gives the further commits to start from.
    fn deepen(&self, request: &Request, update: &mut ShallowUpdate) -> Result<Buffer<Id>> {
        let (starts, depth) = match request.depth {
            Some(Depth::Total(depth)) if depth < WHOLE_DEPTH => (request.wants.to_vec(), depth),
            // To end being shallow, a repository needs the parents on its other branches too.
            Some(Depth::Total(depth)) => ([request.wants, request.shallow].concat(), depth),
            Some(Depth::More(more)) => (request.shallow.to_vec(), more + 1),
            None => {
                update.shallow.extend_from_slice(&self.repo.shallow)?;
                return Ok(Buffer::new());
            }
        };
        let mut commits = Buffer::new();
        for id in starts {
            commits.extend_from_slice(commit_behind(&self.repo.store, id)?.as_slice())?;
        }
        self.cut(commits, depth, &IdSet::of(request.shallow)?, update)
    }
}

/// Whether a repository's own settings keep a reference from the users of `service`. The last one
/// that covers it decides.
pub fn is_hidden(repo: &Repo, service: &str, name: &[u8]) -> Result<bool> {
    let mut is_hidden = false;
    for setting in repo.config.settings.iter() {
        tick()?;
        let section = setting.key.strip_suffix(b".hiderefs").unwrap_or_default();
        let is_rule = section == b"transfer" || section == service.as_bytes();
        if !is_rule || setting.scope == Scope::Command {
            continue;
        }
        let rule = setting.value.as_deref().unwrap_or_default();
        let folder = rule.trim_start_with(|sign| matches!(sign, '!' | '^'));
        if !folder.is_empty() && is_within(name, path::trim_slashes(folder)) {
            is_hidden = !rule.starts_with(b"!");
        }
    }
    Ok(is_hidden)
}

impl Transport for Local<'_> {
    fn list(&mut self, prefixes: &[Vec<u8>]) -> Result<Listing> {
        let mut listing = Listing::default();
        let head = self.repo.refs.head()?;
        match head.id {
            Some(id) => listing.add(self.describe(b"HEAD", id)?)?,
            None => listing.unborn_branch = head.branch.filter(|name| crate::refs::is_valid(name)),
        }
        for reference in self.repo.refs.list(b"refs/")?.iter() {
            tick_bytes(16 * prefixes.len())?;
            if prefixes
                .iter()
                .any(|start| reference.name.starts_with(start))
                && !is_hidden(&self.repo, "uploadpack", &reference.name)?
            {
                listing.add(self.describe(&reference.name, reference.id)?)?;
            }
        }
        Ok(listing)
    }

    fn fetch(&self, request: &Request, pack: &Incoming) -> Result<ShallowUpdate> {
        let store = &self.repo.store;
        let mut update = ShallowUpdate::default();
        let mut tips = self.deepen(request, &mut update)?;
        tips.extend_from_slice(request.wants)?;
        let ends = [request.shallow, &update.shallow, &self.repo.shallow].concat();
        let known = [request.haves, request.shallow].concat();
        let mut ids = reachable::objects(store, &tips, &known, &IdSet::of(&ends)?)?;
        if request.includes_tags {
            self.add_tags(&mut ids)?;
        }
        pack.fill_from(store, &ids)?;
        Ok(update)
    }
}
