//! A merge in the index and the files: making it, leaving it to the user, and taking it back.

use super::{Favor, Merged};
use crate::history::MERGE_MSG;
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;

impl Repo<'_> {
    /// The index must hold our tree, the second one, since what is staged would end up in the commit.
    pub fn merge_into_files(
        &self,
        trees: [Id; 3],
        label: &[u8],
        favor: Option<Favor>,
    ) -> Result<Merged> {
        let (lock, mut index) = self.lock_index()?;
        if self.draft_index(&index)? != trees[1] {
            return Err(error!(
                "your staged changes would be overwritten; commit or stash them first"
            ));
        }
        let merged = self.merge_trees_favoring(trees, [b"HEAD", label], favor)?;
        self.apply_merge(&mut index, trees[1], &merged)?;
        self.save_index(lock, &mut index)?;
        Ok(merged)
    }

    /// Leaves the commit to the user, with the message `text`. A conflict sets the status.
    pub fn suspend(&self, marker: Option<(&str, Id)>, text: &[u8], merged: &Merged) -> Result<()> {
        let mut message = Buffer::adopt(text.to_vec())?;
        if !merged.conflicts.is_empty() {
            self.cx.set_status(1);
            message.extend_from_slice(b"\n# Conflicts:\n")?;
        }
        for path in merged.conflicts.keys() {
            message.extend_from_slice(&bytes!["#\t", path, "\n"])?;
        }
        self.cx.write_file(&self.git_path(MERGE_MSG), &message)?;
        marker.map_or(Ok(()), |(name, id)| self.refs.set(name, id))
    }

    /// Takes a merge back, as `git reset --merge` does.
    pub fn reset_merge(&self, tree: Id) -> Result<()> {
        let (lock, mut index) = self.lock_index()?;
        self.reset_staged(&mut index, tree)?;
        self.save_index(lock, &mut index)
    }

    /// Resets what the index has other than `tree`, and so keeps the changes that are not staged.
    pub fn reset_staged(&self, index: &mut Index, tree: Id) -> Result<()> {
        let mut updates = Buffer::new();
        let mut probe = self.probe();
        for change in self
            .staged_changes(tree, index, &Pathspec::default())?
            .iter()
        {
            let path = &change.path;
            let is_lost = match index.get(path) {
                Some(entry) if entry.conflict.is_some() => false,
                Some(entry) => probe
                    .actual(path, entry)?
                    .is_some_and(|now| now != entry.version),
                None => probe.stat(path)?.is_some_and(|file| !file.is_dir()),
            };
            if is_lost {
                return Err(fatal!(
                    "Entry '{}' not uptodate. Cannot merge.",
                    path.as_bstr()
                ));
            }
            updates.push_owning(path.len(), (path.clone(), self.find_path(tree, path)?))?;
        }
        self.update_files(index, &updates)
    }
}
