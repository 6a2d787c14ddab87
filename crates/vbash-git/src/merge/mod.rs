//! Three-way merges of trees, as `stash apply`, `merge`, `cherry-pick` and `revert` need them.

mod pending;
mod text;

use std::collections::BTreeMap;

use crate::diff::{DEFAULT_SIMILARITY, is_binary};
use crate::index::{Entry, Index, Stages};
use crate::object::EMPTY_TREE;
use crate::paths::{Attribute, Pathspec, parent};
use crate::prelude::*;
use crate::worktree::Operation;

const MAX_DEPTH: usize = 100;

pub struct Merged {
    /// What the work tree should hold, conflict markers included.
    pub tree: Id,
    pub conflicts: BTreeMap<Vec<u8>, Stages>,
    /// What to tell the user.
    pub messages: String,
}

/// The side that wins where both have changed the same lines.
#[derive(Clone, Copy, PartialEq)]
pub enum Favor {
    Ours,
    Theirs,
}

impl Favor {
    pub const OPTION: &str = "-X --strategy-option";
    pub const HELP: &str = "the side whose lines win a conflict";

    pub fn named(name: &[u8]) -> Result<Self> {
        choose(
            "--strategy-option",
            name,
            &[("ours", Self::Ours), ("theirs", Self::Theirs)],
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "ours",
            Self::Theirs => "theirs",
        }
    }
}

#[derive(Clone, Copy)]
struct Manner<'a> {
    /// The names of our side and theirs.
    labels: [&'a [u8]; 2],
    favor: Option<Favor>,
    /// Above 0, common ancestors are merged to serve as the base of another merge.
    depth: usize,
}

struct Merger<'a> {
    repo: &'a Repo<'a>,
    manner: Manner<'a>,
    conflicts: BTreeMap<Vec<u8>, Stages>,
    messages: String,
}

fn unsupported(kind: &str, path: &[u8]) -> Error {
    fatal!(
        "'{}' has a {kind} conflict, which is not supported; nothing was changed",
        path.as_bstr()
    )
}

impl Repo<'_> {
    /// Merges the base, ours and theirs.
    pub fn merge_trees(&self, trees: [Id; 3], labels: [&[u8]; 2]) -> Result<Merged> {
        self.merge_trees_favoring(trees, labels, None)
    }

    pub fn merge_trees_favoring(
        &self,
        trees: [Id; 3],
        labels: [&[u8]; 2],
        favor: Option<Favor>,
    ) -> Result<Merged> {
        let manner = Manner {
            labels,
            favor,
            depth: 0,
        };
        self.merge_in_manner(trees, manner)
    }

    /// The base of a merge with these common ancestors, newest first. Several are merged into one.
    pub fn base_tree(&self, ancestors: &[Id]) -> Result<Id> {
        self.merge_ancestors(ancestors, 1)
    }

    fn merge_ancestors(&self, ancestors: &[Id], depth: usize) -> Result<Id> {
        if depth > MAX_DEPTH {
            return Err(fatal!(
                "the common ancestors are merges of each other more than {MAX_DEPTH} times over"
            ));
        }
        let Some((&oldest, newer)) = ancestors.split_last() else {
            return Ok(EMPTY_TREE);
        };
        let manner = Manner {
            labels: [b"Temporary merge branch 1", b"Temporary merge branch 2"],
            favor: None,
            depth,
        };
        let mut tree = self.tree_of(Some(oldest))?;
        for (position, &next) in newer.iter().enumerate().rev() {
            let shared = self.merge_bases(next, &ancestors[position + 1..])?;
            let base = self.merge_ancestors(&shared, depth + 1)?;
            tree = self
                .merge_in_manner([base, tree, self.tree_of(Some(next))?], manner)?
                .tree;
        }
        Ok(tree)
    }

    fn merge_in_manner(&self, [base, ours, theirs]: [Id; 3], manner: Manner) -> Result<Merged> {
        let mut merger = Merger {
            repo: self,
            manner,
            conflicts: BTreeMap::new(),
            messages: String::new(),
        };
        let mut files = self.index_of(ours)?;
        let (paths, _lease) = self.align(base, [ours, theirs])?;
        let mut results = Buffer::new();
        for (path, &stages) in &paths {
            results.push((path, merger.merge_path(path, stages)?))?;
        }
        results
            .iter()
            .filter(|(_, result)| result.is_none())
            .for_each(|(path, _)| files.remove(path));
        for (path, result) in results.iter().filter(|(_, result)| result.is_some()) {
            if files.has_folder(path)
                || path
                    .find_iter("/")
                    .any(|slash| files.get(&path[..slash]).is_some())
            {
                return Err(unsupported("file/directory", path));
            }
            files.set(path, *result)?;
        }
        Ok(Merged {
            tree: self.draft_tree(files.files())?,
            conflicts: merger.conflicts,
            messages: merger.messages,
        })
    }

    /// The three versions of each path that a side has changed. A renamed file has them all under its new name.
    fn align(&self, base: Id, sides: [Id; 2]) -> Result<(BTreeMap<Vec<u8>, Stages>, Lease)> {
        let (mut paths, mut lease, mut renames) = (
            BTreeMap::<Vec<u8>, Stages>::new(),
            Lease::default(),
            BTreeMap::new(),
        );
        for (side, tree) in [1, 2].into_iter().zip(sides) {
            let mut changes = self.tree_changes([base, tree], &Pathspec::default())?;
            for change in changes.iter() {
                lease.grow(3 * change.path.len() + 400)?;
                paths.entry(change.path.clone()).or_insert([change.old; 3])[side] = change.new;
            }
            self.detect_renames(&mut changes, DEFAULT_SIMILARITY)?;
            for change in changes.iter().filter(|change| change.source.is_some()) {
                renames
                    .entry(change.old_path().to_vec())
                    .or_insert([None, None, None])[side] = Some(change.path.clone());
            }
        }
        self.refuse_folder_renames(sides, &paths, &renames)?;
        for (old, new) in renames {
            let [base, ours, theirs] = paths.insert(old.clone(), [None; 3]).unwrap_or_default();
            let (new, other, version) = match new {
                [_, Some(one), Some(other)] if one == other => (one, 0, base),
                [_, Some(new), None] => (new, 2, theirs),
                [_, None, Some(new)] => (new, 1, ours),
                _ => return Err(unsupported("rename/rename", &old)),
            };
            let stages = paths.entry(new).or_default();
            if version.is_none() || stages[other].is_some() {
                return Err(unsupported(
                    if version.is_none() {
                        "rename/delete"
                    } else {
                        "rename/add"
                    },
                    &old,
                ));
            }
            (stages[0], stages[other]) = (base, version);
        }
        Ok((paths, lease))
    }

    /// git would ask whether a file that one side added to a folder should follow the other side's rename of it.
    fn refuse_folder_renames(
        &self,
        sides: [Id; 2],
        paths: &BTreeMap<Vec<u8>, Stages>,
        renames: &BTreeMap<Vec<u8>, [Option<Vec<u8>>; 3]>,
    ) -> Result<()> {
        for (side, other) in [(1, 2), (2, 1)] {
            let emptied: HashSet<_> = renames
                .iter()
                .filter(|(_, new)| new[side].is_some())
                .map(|(old, _)| parent(old))
                .collect();
            for (path, _) in paths
                .iter()
                .filter(|(_, stages)| stages[0].is_none() && stages[other].is_some())
            {
                for folder in path
                    .find_iter("/")
                    .map(|slash| &path[..slash])
                    .filter(|folder| emptied.contains(folder))
                {
                    if self.find_path(sides[side - 1], folder)?.is_none() {
                        return Err(unsupported("directory rename", path));
                    }
                }
            }
        }
        Ok(())
    }

    /// Brings the index and the work tree from `ours` to the result of a merge.
    pub fn apply_merge(&self, index: &mut Index, ours: Id, merged: &Merged) -> Result<()> {
        self.switch_trees(index, [ours, merged.tree], Operation::Merge)?;
        merged.conflicts.iter().try_for_each(|(path, &stages)| {
            Entry::conflicted(stages).map_or(Ok(()), |entry| index.insert(path, entry))
        })
    }
}

/// The side that has changed, unless both have in different ways.
fn trivial<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if base == ours {
        Some(theirs)
    } else {
        (base == theirs || ours == theirs).then_some(ours)
    }
}

impl Merger<'_> {
    fn merge_path(&mut self, path: &[u8], stages: Stages) -> Result<Option<Version>> {
        tick()?;
        let [base, ours, theirs] = stages;
        if let Some(result) = trivial(base, ours, theirs) {
            return Ok(result);
        }
        let (Some(ours), Some(theirs)) = (ours, theirs) else {
            // In a base, neither side may be taken for right.
            if self.manner.depth > 0 {
                return Ok(base);
            }
            let [kept, gone] =
                [0, 1].map(|at| self.manner.labels[at ^ usize::from(ours.is_none())].as_bstr());
            let name = path.as_bstr();
            self.messages += &format!(
                "CONFLICT (modify/delete): {name} deleted in {gone} and modified in {kept}.  Version {kept} of {name} left in tree.\n"
            );
            self.conflicts.insert(path.to_vec(), stages);
            return Ok(ours.or(theirs));
        };
        if !ours.mode.is_same_type(theirs.mode) || ours.mode == Mode::Submodule {
            return Err(unsupported("type or submodule", path));
        }
        let mode = trivial(
            base.map(|base| base.mode),
            Some(ours.mode),
            Some(theirs.mode),
        )
        .flatten();
        let (id, is_clean) =
            match trivial(base.map(|base| base.id), Some(ours.id), Some(theirs.id)).flatten() {
                Some(id) => (id, true),
                None if ours.mode == Mode::Symlink && self.manner.depth > 0 => return Ok(base),
                None if ours.mode == Mode::Symlink => self.choose_whole([ours, theirs]),
                None => self.merge_contents(path, base, [ours, theirs])?,
            };
        if !is_clean || mode.is_none() {
            let kind = if base.is_some() { "content" } else { "add/add" };
            self.messages += &format!("CONFLICT ({kind}): Merge conflict in {}\n", path.as_bstr());
            self.conflicts.insert(path.to_vec(), stages);
        }
        Ok(Some(Version {
            mode: mode.unwrap_or(ours.mode),
            id,
        }))
    }

    /// The same as [`merge_contents`](Self::merge_contents), for what has no lines.
    fn choose_whole(&self, [ours, theirs]: [Version; 2]) -> (Id, bool) {
        match self.manner.favor {
            Some(Favor::Theirs) => (theirs.id, true),
            favor => (ours.id, favor.is_some()),
        }
    }

    /// The merged blob, and whether it is free of conflicts.
    fn merge_contents(
        &mut self,
        path: &[u8],
        base: Option<Version>,
        [ours, theirs]: [Version; 2],
    ) -> Result<(Id, bool)> {
        let repo = self.repo;
        let texts = [
            repo.content(base)?,
            repo.blob(ours.id)?,
            repo.blob(theirs.id)?,
        ];
        let is_binary = match repo.attributes_of(path, ["merge"])? {
            [Attribute::Value(driver)] if driver != b"text" => {
                return Err(unsupported("merge driver's", path));
            }
            [setting] => setting == Attribute::Unset || texts.iter().any(|text| is_binary(text)),
        };
        if is_binary && self.manner.depth > 0 {
            return Ok((repo.store.write(ObjectKind::Blob, &texts[0])?, true));
        }
        if is_binary && self.manner.favor.is_none() {
            let [ours, theirs] = self.manner.labels.map(|label| label.as_bstr());
            self.messages += &format!(
                "warning: Cannot merge binary files: {} ({ours} vs. {theirs})\n",
                path.as_bstr()
            );
        }
        self.messages += &format!("Auto-merging {}\n", path.as_bstr());
        if is_binary {
            return Ok(self.choose_whole([ours, theirs]));
        }
        let (text, is_clean) = text::merge([&texts[0], &texts[1], &texts[2]], self.manner)?;
        Ok((repo.store.write(ObjectKind::Blob, &text)?, is_clean))
    }
}
