//! Which references a clone gets, and what it checks out.

use super::Settings;
use crate::commands::exchange::refspec::{ALL_TAGS, Refspec};
use crate::commands::exchange::transport::{Listing, require_storable};
use crate::config::{Config, section_text};
use crate::lock::Lock;
use crate::prelude::*;
use crate::refs::{Reference, without_category};

pub struct Layout {
    /// The full name of the branch that `HEAD` is on.
    pub branch: Option<Vec<u8>>,
    /// What `HEAD` is at. It can be a tag.
    pub start: Option<Id>,
    /// The one that is stored in the configuration, unless the clone is bare.
    refspec: Option<Vec<u8>>,
    references: Buffer<Reference>,
}

impl Layout {
    pub fn new(settings: &Settings, config: &Config, listing: &Listing) -> Result<Self> {
        let (source, start) = find_start(settings, config, listing)?;
        let branch = source
            .clone()
            .filter(|name| name.starts_with(b"refs/heads/"));
        let folder = match settings.is_bare {
            true => b"refs/heads/".to_vec(),
            false => bytes!["refs/remotes/", settings.origin(), "/"],
        };
        let refspec = match (&source, &branch) {
            _ if !settings.takes_one_branch() && settings.is_mirror => {
                Some(b"+refs/*:refs/*".to_vec())
            }
            _ if !settings.takes_one_branch() => Some(bytes!["+refs/heads/*:", folder, "*"]),
            (_, Some(branch)) => Some(bytes!["+", branch, ":", folder, without_category(branch)]),
            (Some(tag), None) => Some(bytes!["+", tag, ":", tag]),
            (None, None) => None,
        };
        let mut layout = Self {
            branch,
            start,
            refspec,
            references: Buffer::new(),
        };
        if let Some(text) = layout.refspec.clone() {
            layout.select(&text, listing)?;
        }
        if !settings.skips_tags && !settings.takes_one_branch() && !settings.is_mirror {
            layout.select(ALL_TAGS, listing)?;
        }
        Ok(layout)
    }

    fn select(&mut self, refspec: &[u8], listing: &Listing) -> Result<()> {
        let spec = Refspec::split(refspec);
        for reference in listing.references.iter() {
            tick()?;
            if let Some(name) = spec.destination_of(&reference.name) {
                self.add(name, reference.id)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, name: Vec<u8>, id: Id) -> Result<()> {
        require_storable(&name)?;
        self.references
            .push_owning(name.len(), Reference { name, id })
    }

    /// Adds the tags that point at objects which the clone has.
    pub fn follow_tags(&mut self, repo: &Repo, listing: &Listing) -> Result<()> {
        let first = self.references.first().map(|found| found.name.clone());
        for tag in listing.references.iter() {
            if tag.name.starts_with(b"refs/tags/")
                && first.as_ref() != Some(&tag.name)
                && repo.store.contains(tag.peeled.unwrap_or(tag.id))?
            {
                self.add(tag.name.clone(), tag.id)?;
            }
        }
        Ok(())
    }

    pub fn tips(&self) -> Result<Buffer<Id>> {
        let ids = self.references.iter().map(|reference| reference.id);
        Buffer::adopt(ids.chain(self.start).collect())
    }

    pub fn config_text(&self, settings: &Settings, url: &[u8]) -> Vec<u8> {
        let mut remote = vec![("url", url)];
        if settings.skips_tags {
            remote.push(("tagOpt", b"--no-tags"));
        }
        if !settings.is_bare || settings.is_mirror {
            remote.extend(self.refspec.as_deref().map(|text| ("fetch", text)));
        }
        if settings.is_mirror {
            remote.push(("mirror", b"true"));
        }
        let mut text = section_text(&bytes!["remote.", settings.origin()], &remote);
        if let Some(branch) = self.branch.as_ref().filter(|_| !settings.is_bare) {
            let section = bytes!["branch.", without_category(branch)];
            text.extend(section_text(
                &section,
                &[("remote", settings.origin()), ("merge", branch)],
            ));
        }
        text
    }

    /// Writes them all as one file, since a repository can have many thousands.
    pub fn write_references(&mut self, repo: &Repo) -> Result<()> {
        sort_by(&mut self.references, |a, b| a.name.cmp(&b.name))?;
        let mut text = Buffer::new();
        for (position, Reference { name, id }) in self.references.iter().enumerate() {
            tick()?;
            let earlier = &self.references[..position];
            for end in name.find_iter("/").chain([name.len()]) {
                if earlier
                    .binary_search_by(|other| other.name[..].cmp(&name[..end]))
                    .is_ok()
                {
                    let (first, second) = (name[..end].as_bstr(), name.as_bstr());
                    return Err(fatal!("'{first}' exists; cannot create '{second}'"));
                }
            }
            if name.starts_with(b"refs/heads/") {
                repo.store.read_as(*id, ObjectKind::Commit)?;
            }
            text.extend_from_slice(&bytes![format!("{id} "), name, "\n"])?;
        }
        if text.is_empty() {
            return Ok(());
        }
        Lock::take(repo.cx, &repo.git_path("packed-refs"))?.commit(&text)
    }
}

/// The remote's reference that the clone starts from, and its object unless the branch is unborn.
fn find_start(
    settings: &Settings,
    config: &Config,
    listing: &Listing,
) -> Result<(Option<Vec<u8>>, Option<Id>)> {
    if let Some(name) = &settings.branch {
        let below = |folder: &str| listing.get(&bytes![folder, name]);
        let Some(found) = below("refs/heads/").or_else(|| below("refs/tags/")) else {
            return Err(fatal!(
                "Remote branch {} not found in upstream {}",
                name.as_bstr(),
                settings.origin().as_bstr()
            ));
        };
        return Ok((Some(found.name.clone()), Some(found.id)));
    }
    let head = listing.get(b"HEAD").map(|head| head.id);
    let branch = match (listing.head_branch(), head) {
        (Some(branch), _) => branch.to_vec(),
        // The remote is detached, and git takes a branch that is at the same commit.
        (None, Some(id)) => {
            let mut all = listing.references.iter();
            let same = all.find(|found| found.id == id && found.name.starts_with(b"refs/heads/"));
            return Ok((same.map(|found| found.name.clone()), head));
        }
        (None, None) => bytes![
            "refs/heads/",
            config.get("init.defaultbranch").unwrap_or(b"master")
        ],
    };
    require_storable(&branch)?;
    let id = listing.get(&branch).map(|found| found.id);
    Ok((Some(branch), id.or(head)))
}
