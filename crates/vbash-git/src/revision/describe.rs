//! Naming a commit after the nearest tag before it.

use super::{Tip, Walk, WalkOptions};
use crate::object::{Signature, header};
use crate::paths::{Pathspec, matches_any};
use crate::prelude::*;
use crate::refs::without_category;

const USUAL_CANDIDATES: usize = 10;

#[derive(Default)]
pub struct Naming {
    pub takes_light_tags: bool,
    pub takes_all: bool,
    pub is_long: bool,
    pub first_parent: bool,
    pub abbrev: Option<usize>,
    /// How many of the latest names are compared.
    pub candidates: Option<usize>,
    pub included: Vec<Vec<u8>>,
    pub excluded: Vec<Vec<u8>>,
}

/// Of several names for one commit, the greatest is used.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Other,
    LightTag,
    /// With the time at which it was made.
    AnnotatedTag(i64),
}

pub struct Describer<'a> {
    repo: &'a Repo<'a>,
    naming: &'a Naming,
    names: HashMap<Id, (Rank, Vec<u8>)>,
    /// Some tags were left out for not being annotated.
    pub has_skipped_tags: bool,
    _lease: Lease,
}

impl Naming {
    fn accepts(&self, reference: &[u8]) -> Result<bool> {
        let short = without_category(reference);
        let has_patterns = !self.included.is_empty() || !self.excluded.is_empty();
        if !self.takes_all && !reference.starts_with(b"refs/tags/")
            || has_patterns && short == reference
        {
            return Ok(false);
        }
        let is_excluded = !self.excluded.is_empty() && matches_any(&self.excluded, short)?;
        Ok(!is_excluded && matches_any(&self.included, short)?)
    }
}

impl<'a> Describer<'a> {
    pub fn new(repo: &'a Repo<'a>, naming: &'a Naming) -> Result<Self> {
        let mut names = HashMap::<Id, (Rank, Vec<u8>)>::default();
        let mut lease = Lease::default();
        let mut has_skipped_tags = false;
        for reference in repo.refs.list(b"refs/")?.iter() {
            if !naming.accepts(&reference.name)? {
                continue;
            }
            let object = repo.store.read(reference.id)?;
            let rank = if object.kind == ObjectKind::Tag {
                Rank::AnnotatedTag(
                    Signature::parse(header(&object.data, "tagger").unwrap_or_default())
                        .time
                        .seconds,
                )
            } else if reference.name.starts_with(b"refs/tags/") {
                Rank::LightTag
            } else {
                Rank::Other
            };
            if rank == Rank::LightTag && !naming.takes_light_tags && !naming.takes_all {
                has_skipped_tags = true;
                continue;
            }
            let name = if naming.takes_all {
                &reference.name["refs/".len()..]
            } else {
                without_category(&reference.name)
            };
            let commit = repo.peel(reference.id)?.0;
            if names.get(&commit).is_none_or(|(known, _)| *known < rank) {
                lease.grow(name.len() + 100)?;
                names.insert(commit, (rank, name.to_vec()));
            }
        }
        Ok(Self {
            repo,
            naming,
            names,
            has_skipped_tags,
            _lease: lease,
        })
    }

    pub fn has_names(&self) -> bool {
        !self.names.is_empty()
    }

    /// Such as `v1.0-3-g1a2b3c4`.
    pub fn describe(&self, id: Id) -> Result<Option<Vec<u8>>> {
        let Some((distance, name)) = self.nearest(id)? else {
            return Ok(None);
        };
        if self.naming.abbrev == Some(0) || distance == 0 && !self.naming.is_long {
            return Ok(Some(name.to_vec()));
        }
        let short = self.repo.abbreviate(id, self.naming.abbrev)?;
        Ok(Some(bytes![name, format!("-{distance}-g{short}")]))
    }

    /// The name that lacks the fewest of the commits that `id` has, and their number.
    fn nearest(&self, id: Id) -> Result<Option<(usize, &[u8])>> {
        if let Some((_, name)) = self.names.get(&id) {
            return Ok(Some((0, name)));
        }
        let options = WalkOptions {
            first_parent: self.naming.first_parent,
            ..WalkOptions::default()
        };
        let mut walk = Walk::new(
            self.repo,
            &[Tip::shown(id, b"")],
            options,
            Pathspec::default(),
        )?;
        let mut left = self
            .naming
            .candidates
            .unwrap_or(USUAL_CANDIDATES)
            .min(self.names.len());
        let mut best: Option<(usize, &[u8])> = None;
        let mut passed = 0;
        // A name further down lacks at least the commits that have been passed.
        while left > 0
            && best.is_none_or(|(least, _)| passed < least)
            && let Some(step) = walk.next()?
        {
            if let Some((_, name)) = self.names.get(&step.commit.id) {
                left -= 1;
                let distance = if self.naming.first_parent {
                    passed
                } else {
                    self.repo.commits_between(&[step.commit.id], id)?.len()
                };
                if best.is_none_or(|(least, _)| distance < least) {
                    best = Some((distance, name));
                }
            }
            passed += 1;
        }
        Ok(best)
    }
}
