//! Which of a remote's references a fetch takes, and where each goes.

use std::collections::{BTreeMap, BTreeSet};

use crate::commands::exchange::reachable::IdSet;
use crate::commands::exchange::refspec::{ALL_TAGS, Refspec, full_destination};
use crate::commands::exchange::transport::{Listing, RemoteRef, require_storable};
use crate::prelude::*;
use crate::refs::Target;

/// What `FETCH_HEAD` says of a reference, in the order in which they are handled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Merge,
    NotForMerge,
    /// It only keeps a remote-tracking branch in step.
    Unlisted,
    /// A tag that points into the fetched history, below its tips.
    FollowedTag,
}

pub struct Item {
    /// Its full name on the remote, or an id.
    pub name: Vec<u8>,
    pub id: Id,
    pub destination: Option<Vec<u8>>,
    pub is_forced: bool,
    pub role: Role,
}

pub struct Plan {
    pub items: Buffer<Item>,
    /// Those of the command line, or else the configured ones.
    specs: Vec<Refspec>,
    /// The configured ones, if the command line has its own.
    tracking: Option<Vec<Refspec>>,
    /// What the current branch merges from this remote.
    upstreams: Vec<Vec<u8>>,
    tags: Option<bool>,
    /// The source of each destination so far. `items` pays for them.
    sources: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Plan {
    pub fn new(
        repo: &Repo,
        remote: &[u8],
        given: Vec<Refspec>,
        tags: Option<bool>,
        prunes_tags: bool,
    ) -> Result<Self> {
        let configured = Refspec::configured(repo, remote)?;
        let mut upstreams = Vec::new();
        if let Some(branch) = repo.refs.head()?.branch_name()
            && given.is_empty()
            && repo.config.get(bytes!["branch.", branch, ".remote"]) == Some(remote)
        {
            let names = repo.config.all(bytes!["branch.", branch, ".merge"]);
            upstreams.extend(names.map(<[u8]>::to_vec));
        }
        let (mut specs, tracking) = match given.is_empty() {
            true => (configured, None),
            false => (given, Some(configured)),
        };
        if specs.is_empty() && upstreams.is_empty() {
            specs.push(Refspec::split(b"HEAD"));
        }
        if prunes_tags {
            specs.push(Refspec::split(ALL_TAGS));
        }
        Ok(Self {
            items: Buffer::new(),
            specs,
            tracking,
            upstreams,
            tags,
            sources: BTreeMap::new(),
        })
    }

    /// How the names start that are of interest.
    pub fn prefixes(&self) -> Vec<Vec<u8>> {
        let mut prefixes: Vec<_> = self.specs.iter().flat_map(Refspec::prefixes).collect();
        for name in &self.upstreams {
            prefixes.extend(crate::refs::expansions(name));
        }
        if self.tags == Some(true) || self.follows_tags() {
            prefixes.push(b"refs/tags/".into());
        }
        prefixes
    }

    pub fn follows_tags(&self) -> bool {
        self.tags.is_none() && self.specs.iter().any(|spec| spec.destination.is_some())
    }

    pub fn select(&mut self, listing: &Listing) -> Result<()> {
        let is_given = self.tracking.is_some();
        for (position, spec) in self.specs.clone().iter().enumerate() {
            let is_default = position == 0 && self.upstreams.is_empty() && !spec.is_pattern();
            let role = match is_given || is_default {
                true => Role::Merge,
                false => Role::NotForMerge,
            };
            self.select_by(spec, listing, role)?;
        }
        for name in self.upstreams.clone() {
            let Some(found) = listing.find(&name) else {
                continue;
            };
            match self.items.iter_mut().find(|item| item.name == found.name) {
                Some(item) => item.role = Role::Merge,
                None => self.add(found, None, false, Role::Merge)?,
            }
        }
        let selected_count = self.items.len();
        if self.tags == Some(true) {
            self.select_by(&Refspec::split(ALL_TAGS), listing, Role::NotForMerge)?;
        }
        for spec in self.tracking.clone().unwrap_or_default() {
            for position in 0..selected_count {
                self.track(position, &spec)?;
            }
        }
        Ok(())
    }

    /// Also stores a reference that the command line names where the configuration would.
    fn track(&mut self, position: usize, spec: &Refspec) -> Result<()> {
        tick()?;
        let item = &self.items[position];
        let Some(destination) = spec.destination_of(&item.name) else {
            return Ok(());
        };
        let reference = bare_reference(&item.name, item.id);
        self.add(
            &reference,
            Some(destination),
            spec.is_forced,
            Role::Unlisted,
        )
    }

    fn select_by(&mut self, spec: &Refspec, listing: &Listing, role: Role) -> Result<()> {
        if spec.is_negative {
            return Ok(());
        }
        if spec.is_pattern() {
            for reference in listing.references.iter() {
                tick()?;
                if let Some(destination) = spec.destination_of(&reference.name) {
                    self.add(reference, Some(destination), spec.is_forced, role)?;
                }
            }
            return Ok(());
        }
        tick_bytes(64 * listing.references.len())?;
        let found = match Id::from_hex(&spec.source) {
            Ok(id) => Some(bare_reference(&spec.source, id)),
            Err(_) => listing.find(&spec.source).cloned(),
        };
        let missing = || fatal!("couldn't find remote ref {}", spec.source.as_bstr());
        let destination = spec.destination.as_deref().map(full_destination);
        self.add(
            &found.ok_or_else(missing)?,
            destination,
            spec.is_forced,
            role,
        )
    }

    fn add(
        &mut self,
        reference: &RemoteRef,
        destination: Option<Vec<u8>>,
        is_forced: bool,
        role: Role,
    ) -> Result<()> {
        let name = reference.name.clone();
        if self.is_excluded(&name) {
            return Ok(());
        }
        if let Some(destination) = &destination {
            require_storable(destination)?;
            match self.sources.get(destination) {
                Some(other) if *other == name || role == Role::Unlisted => return Ok(()),
                Some(other) => {
                    return Err(fatal!(
                        "Cannot fetch both {} and {} to {}",
                        other.as_bstr(),
                        name.as_bstr(),
                        destination.as_bstr()
                    ));
                }
                None => self.sources.insert(destination.clone(), name.clone()),
            };
        }
        let size = 2 * (name.len() + destination.as_ref().map_or(0, Vec::len)) + 100;
        let item = Item {
            name,
            id: reference.id,
            destination,
            is_forced,
            role,
        };
        self.items.push_owning(size, item)
    }

    fn is_excluded(&self, name: &[u8]) -> bool {
        self.specs.iter().any(|spec| spec.excludes(name))
    }

    /// The tips to ask for. As in git, a depth applies to those that have moved, or to all if none has.
    pub fn wanted_tips(&self, repo: &Repo) -> Result<Buffer<Id>> {
        let mut moved = Buffer::new();
        for item in self.items.iter() {
            let ours = item.destination.as_ref().map(|name| repo.refs.get(name));
            if ours.transpose()?.flatten() != Some(item.id) {
                moved.push(item.id)?;
            }
        }
        if moved.is_empty() {
            self.tips()
        } else {
            Ok(moved)
        }
    }

    fn tips(&self) -> Result<Buffer<Id>> {
        Buffer::adopt(self.items.iter().map(|item| item.id).collect())
    }

    /// To move such a branch would leave its files behind.
    pub fn require_none_checked_out(&self, repo: &Repo) -> Result<()> {
        for name in self.sources.keys() {
            if name.starts_with(b"refs/heads/")
                && let Some(place) = repo.work_tree_on(name)?
            {
                return Err(fatal!(
                    "refusing to fetch into branch '{}' checked out at '{}'",
                    name.as_bstr(),
                    place.as_bstr()
                ));
            }
        }
        Ok(())
    }

    /// Adds the new tags that point at the tips, or at objects which we have by now, and gives their ids.
    pub fn follow_tags(
        &mut self,
        repo: &Repo,
        listing: &Listing,
        role: Role,
    ) -> Result<Buffer<Id>> {
        let tips = IdSet::of(&self.tips()?)?;
        let mut ids = Buffer::new();
        for tag in listing.references.iter() {
            tick()?;
            let target = tag.peeled.unwrap_or(tag.id);
            if tag.name.starts_with(b"refs/tags/")
                && !self.sources.contains_key(&tag.name)
                && repo.refs.read(&tag.name)?.is_none()
                && !self.is_excluded(&tag.name)
                && (tips.contains(target) || repo.store.contains(target)?)
            {
                self.add(tag, Some(tag.name.clone()), false, role)?;
                ids.push(tag.id)?;
            }
        }
        Ok(ids)
    }

    /// Our references that the refspecs would fill, and whose sources are all gone.
    pub fn stale(&self, repo: &Repo, listing: &Listing) -> Result<Buffer<Vec<u8>>> {
        let _lease = Lease::new(32 * listing.references.len())?;
        let theirs: BTreeSet<_> = listing.references.iter().map(|found| &found.name).collect();
        let mut stale = Buffer::new();
        for ours in repo.refs.list(b"refs/")?.iter() {
            tick()?;
            let specs = self.specs.iter();
            let sources: Vec<_> = specs
                .filter_map(|spec| spec.source_of(&ours.name))
                .collect();
            let is_kept = |source: &Vec<u8>| {
                let mut names = crate::refs::expansions(source);
                names.any(|name| theirs.contains(&name)) || self.is_excluded(source)
            };
            if !sources.is_empty()
                && !sources.iter().any(is_kept)
                && !self.sources.contains_key(&ours.name)
                && !matches!(repo.refs.read(&ours.name)?, Some(Target::Symbolic(_)))
                && repo.work_tree_on(&ours.name)?.is_none()
            {
                stale.push_owning(ours.name.len(), ours.name.clone())?;
            }
        }
        Ok(stale)
    }
}

fn bare_reference(name: &[u8], id: Id) -> RemoteRef {
    RemoteRef {
        name: name.to_vec(),
        id,
        peeled: None,
        target: None,
    }
}
