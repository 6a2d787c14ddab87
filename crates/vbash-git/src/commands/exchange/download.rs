//! Getting the objects that some tips need. When it succeeds they are all there, and when it fails
//! the repository is as it was.

use super::reachable::{self, IdSet, commit_behind, stored_commit};
use super::reopen;
use super::transport::{Depth, Listing, Request, ShallowUpdate, Transport};
use crate::lock::Lock;
use crate::prelude::*;
use crate::revision::Queue;
use crate::store::Incoming;

/// There is one round of negotiation, so it offers more commits than git's first rounds do.
const MAX_RECENT_COMMITS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub depth: Option<Depth>,
    /// Whether history may end where the remote's does, if that is shallow.
    pub accepts_shallow: bool,
    /// Whether the tags that point at the new commits should come along.
    pub includes_tags: bool,
}

/// Gives a view of the repository that has the objects.
pub fn download<'a>(
    repo: &Repo<'a>,
    remote: &dyn Transport,
    listing: &Listing,
    tips: &[Id],
    options: Options,
) -> Result<Repo<'a>> {
    if repo.config.get("extensions.partialclone").is_some() {
        return Err(fatal!("fetching into a partial clone is not supported"));
    }
    let mut view = reopen(repo)?;
    let known = known_tips(&view)?;
    let wants = wants(&view, tips, &known, options)?;
    if wants.is_empty() {
        return Ok(view);
    }
    let mut incoming = Incoming::new(&view.store)?;
    let request = Request {
        wants: &wants,
        haves: &haves(&view, &known, listing)?,
        shallow: &view.shallow,
        depth: options.depth,
        includes_tags: options.includes_tags,
    };
    let update = remote.fetch(&request, &incoming)?;
    incoming.check(&mut view.store)?;

    let shallow = new_shallow(&view, &update, options)?;
    let mut roots = Buffer::adopt(tips.to_vec())?;
    let mut trusted = &known[..];
    if !update.unshallow.is_empty() && options.depth.is_some() {
        // The history below our own references has grown, so they vouch for nothing.
        roots.extend_from_slice(&known)?;
        trusted = &[];
    }
    let outcome = reachable::objects(&view.store, &roots, trusted, &IdSet::of(&shallow)?);
    outcome.context(|| match update.shallow.is_empty() || may_cut(options) {
        true => "the remote did not send all necessary objects",
        false => "the remote is shallow, which only --update-shallow or --depth accepts",
    })?;

    // The lock comes first, so that a failure to take it changes nothing.
    let shallow_file = bytes![view.common_dir, "/shallow"];
    let lock = match shallow[..] == view.shallow[..] {
        true => None,
        false => Some(Lock::take(view.cx, &shallow_file)?),
    };
    incoming.install()?;
    match lock {
        Some(_held) if shallow.is_empty() => view.cx.remove_file(&shallow_file)?,
        Some(lock) => lock.commit(&lines(&shallow)?)?,
        None => {}
    }
    reopen(repo)
}

fn may_cut(options: Options) -> bool {
    options.accepts_shallow || options.depth.is_some()
}

/// What our references point at. All that these lead to is there.
fn known_tips(repo: &Repo) -> Result<Buffer<Id>> {
    let mut tips = Buffer::new();
    let references = repo.refs.list(b"refs/")?;
    let ids = references.iter().map(|reference| reference.id);
    for id in ids.chain(repo.refs.head()?.id) {
        if repo.store.contains(id)? {
            tips.push(id)?;
        }
    }
    Ok(tips)
}

fn wants(repo: &Repo, tips: &[Id], known: &[Id], options: Options) -> Result<Buffer<Id>> {
    let mut wants = Buffer::new();
    let mut present = Buffer::new();
    let mut seen = IdSet::default();
    for &tip in tips {
        if !seen.insert(tip)? {
            continue;
        }
        if options.depth.is_none() && repo.store.contains(tip)? {
            present.push(tip)?;
        } else {
            wants.push(tip)?;
        }
    }
    // An object that no reference names may be what an interrupted fetch left.
    let below = reachable::objects(&repo.store, &present, known, &IdSet::of(&repo.shallow)?);
    if below.optional()?.is_none() {
        wants.extend_from_slice(&present)?;
    }
    Ok(wants)
}

/// Our tips that the remote has too, and then our newest commits.
fn haves(repo: &Repo, known: &[Id], listing: &Listing) -> Result<Buffer<Id>> {
    let mut theirs = IdSet::default();
    for reference in listing.references.iter() {
        theirs.insert(reference.peeled.unwrap_or(reference.id))?;
    }
    let mut haves = Buffer::new();
    let mut seen = IdSet::default();
    let mut queue = Queue::default();
    for &tip in known {
        let Some(id) = commit_behind(&repo.store, tip)? else {
            continue;
        };
        if !seen.insert(id)? {
            continue;
        }
        if theirs.contains(id) {
            haves.push(id)?;
        } else {
            queue.push(stored_commit(&repo.store, id)?);
        }
    }
    for _ in 0..MAX_RECENT_COMMITS {
        let Some(commit) = queue.pop() else { break };
        haves.push(commit.id)?;
        if theirs.contains(commit.id) || repo.shallow.binary_search(&commit.id).is_ok() {
            continue;
        }
        for &parent in &commit.parents {
            if seen.insert(parent)? {
                queue.push(stored_commit(&repo.store, parent)?);
            }
        }
    }
    // A tip that is older than all of those is often where the remote's branch was.
    for commit in queue.iter().take(MAX_RECENT_COMMITS) {
        haves.push(commit.id)?;
    }
    Ok(haves)
}

/// The commits whose parents will be left out, in order.
fn new_shallow(repo: &Repo, update: &ShallowUpdate, options: Options) -> Result<Buffer<Id>> {
    let mut shallow = Buffer::adopt(repo.shallow.to_vec())?;
    if !may_cut(options) {
        return Ok(shallow);
    }
    let mut seen = IdSet::of(&shallow)?;
    for &id in update.shallow.iter() {
        if seen.insert(id)? && ends_history(repo, id, options)? {
            shallow.push(id)?;
        }
    }
    if options.depth.is_some() {
        let completed = IdSet::of(&update.unshallow)?;
        shallow.retain(|&id| !completed.contains(id));
    }
    sort_by(&mut shallow, Id::cmp)?;
    Ok(shallow)
}

/// A shallow remote also names commits that we lack, or whose parents we have.
fn ends_history(repo: &Repo, id: Id, options: Options) -> Result<bool> {
    if commit_behind(&repo.store, id)? != Some(id) {
        return Ok(false);
    }
    if options.depth.is_some() {
        return Ok(true);
    }
    let commit = stored_commit(&repo.store, id)?;
    for &parent in &commit.parents {
        if !repo.store.contains(parent)? {
            return Ok(true);
        }
    }
    Ok(commit.parents.is_empty())
}

fn lines(ids: &[Id]) -> Result<Buffer> {
    let mut text = Buffer::new();
    for id in ids {
        text.extend_from_slice(format!("{id}\n").as_bytes())?;
    }
    Ok(text)
}
