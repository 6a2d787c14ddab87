//! Three-way merges of trees, as `stash apply`, `merge`, `cherry-pick` and `revert` need them.

mod file;
mod pending;
mod renames;
mod text;

use std::collections::BTreeMap;

use self::file::Merger;
use crate::index::{Entry, Index, Stages};
use crate::object::EMPTY_TREE;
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
    /// Whether a new file follows the rename of its folder.
    follows_folders: bool,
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
            follows_folders: true,
        };
        self.merge_in_manner(trees, manner)
    }

    /// The same, where the base and theirs hold only the files of a patch, and so tell nothing of folders.
    pub fn merge_patch(&self, trees: [Id; 3], labels: [&[u8]; 2]) -> Result<Merged> {
        let manner = Manner {
            labels,
            favor: None,
            depth: 0,
            follows_folders: false,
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
            follows_folders: false,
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
        let mut merger = Merger::new(self, manner);
        let (paths, _lease) = merger.align(base, [ours, theirs])?;
        let holds_change = |folder: &[u8]| {
            let next = paths.range(folder.to_vec()..).next();
            next.is_some_and(|(path, _)| path.starts_with(folder))
        };
        let mut files = self.sparse_index_of(ours, &holds_change)?;
        // Backwards, so that it is known whether a folder remains before a file asks for its place.
        for (path, slot) in paths.iter().rev() {
            if !files.has_folder(path) || slot.is_removed() {
                let result = merger.merge_path(path, slot)?;
                files.set(path, result)?;
                continue;
            }
            let is_taken = |name: &[u8]| {
                paths.contains_key(name) || files.get(name).is_some() || files.has_folder(name)
            };
            let (aside, result) = merger.move_aside(path, slot, is_taken)?;
            files.set(&aside, result)?;
        }
        Ok(Merged {
            tree: self.draft_index(&files)?,
            conflicts: merger.conflicts,
            messages: merger.messages.into_values().collect(),
        })
    }

    /// Brings the index and the work tree from `ours` to the result of a merge.
    pub fn apply_merge(&self, index: &mut Index, ours: Id, merged: &Merged) -> Result<()> {
        // A conflict must show in its file. One that stayed absent would be committed as deleted.
        for path in merged.conflicts.keys() {
            if let Some(entry) = index.get(path).filter(|entry| entry.skips_work_tree) {
                self.require_changeable(path)?;
                index.insert(path, Entry::new(entry.version, Default::default()))?;
            }
        }
        self.switch_trees(index, [ours, merged.tree], Operation::Merge)?;
        merged.conflicts.iter().try_for_each(|(path, &stages)| {
            Entry::conflicted(stages).map_or(Ok(()), |entry| index.insert(path, entry))
        })
    }
}
