//! Moving from one tree to another, without losing anything that is not committed.

use std::collections::BTreeSet;

use super::{Probe, Scan};
use crate::index::Index;
use crate::paths::{Ignores, Pathspec};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub enum Operation {
    Checkout,
    Merge,
}

/// What would be lost.
#[derive(Default)]
struct Losses {
    changed: BTreeSet<Vec<u8>>,
    folders: BTreeSet<Vec<u8>>,
    untracked: BTreeSet<Vec<u8>>,
}

struct Check<'a> {
    repo: &'a Repo<'a>,
    index: &'a Index,
    probe: Probe<'a>,
    ignores: Ignores<'a>,
    /// The paths that the new tree no longer has.
    leaving: HashSet<&'a [u8]>,
    losses: Losses,
}

impl Repo<'_> {
    /// [`switch_trees`](Self::switch_trees), on the index as it is stored.
    pub fn move_files(&self, trees: [Id; 2], operation: Operation) -> Result<()> {
        let (lock, mut index) = self.lock_index()?;
        self.switch_trees(&mut index, trees, operation)?;
        self.save_index(lock, &mut index)
    }

    /// Applies what differs between the trees to the index and the files. Local changes to other paths stay.
    pub fn switch_trees(
        &self,
        index: &mut Index,
        [from, to]: [Id; 2],
        operation: Operation,
    ) -> Result<()> {
        let changes = self.tree_changes([from, to], &Pathspec::default())?;
        let leaving = changes
            .iter()
            .filter(|change| change.new.is_none())
            .map(|change| &change.path[..])
            .collect();
        let mut check = Check {
            repo: self,
            index,
            probe: self.probe(),
            ignores: Ignores::standard(self)?,
            leaving,
            losses: Losses::default(),
        };
        let mut updates = Buffer::new();
        for change in changes.iter() {
            if check.needs_update(&change.path, change.old, change.new)? {
                updates.push_owning(2 * change.path.len(), (change.path.clone(), change.new))?;
            }
        }
        check.losses.require_none(operation)?;
        self.update_files(index, &updates)
    }
}

impl Check<'_> {
    fn needs_update(
        &mut self,
        path: &[u8],
        old: Option<Version>,
        new: Option<Version>,
    ) -> Result<bool> {
        let entry = self.index.get(path);
        let staged = entry.map(|entry| entry.version);
        if staged == new && new.is_some() {
            return Ok(false);
        }
        match entry {
            None if new.is_none() => self.guard_untracked(path)?,
            _ if staged != old => drop(self.losses.changed.insert(path.to_vec())),
            None => self.guard_new(path)?,
            Some(entry) if entry.version.mode == Mode::Submodule => {}
            Some(entry) => {
                if self.probe.stat(path)?.is_some() && self.probe.actual(path, entry)? != staged {
                    self.losses.changed.insert(path.to_vec());
                } else if new.is_some() {
                    self.guard_folders_above(path)?;
                }
            }
        }
        Ok(entry.is_some() || new.is_some())
    }

    fn guard_untracked(&mut self, path: &[u8]) -> Result<()> {
        if self.probe.stat(path)?.is_some_and(|found| !found.is_dir())
            && !self.ignores.ignores(path, false)?
        {
            self.losses.untracked.insert(path.to_vec());
        }
        Ok(())
    }

    fn guard_folders_above(&mut self, path: &[u8]) -> Result<()> {
        match self.probe.obstacle(path)? {
            Some((file, Some(_))) if self.index.get(file).is_none() => self.guard_untracked(file),
            _ => Ok(()),
        }
    }

    /// A new file displaces what is at its path, a file above it, and all that is below it.
    fn guard_new(&mut self, path: &[u8]) -> Result<()> {
        let above = path
            .slashes()
            .map(|slash| &path[..slash])
            .filter(|file| self.index.get(file).is_some());
        let displaced = above.chain(self.index.below(path).map(|(path, _)| path));
        self.losses.changed.extend(
            displaced
                .filter(|path| !self.leaving.contains(path))
                .map(<[u8]>::to_vec),
        );
        self.guard_folders_above(path)?;
        self.guard_untracked(path)?;
        if self.probe.stat(path)?.is_some_and(|found| found.is_dir())
            && !Scan::new(self.repo, self.index, &Pathspec::literal(path))?
                .run()?
                .untracked
                .is_empty()
        {
            self.losses.folders.insert(path.to_vec());
        }
        Ok(())
    }
}

impl Losses {
    fn require_none(&self, operation: Operation) -> Result<()> {
        let (name, action) = match operation {
            Operation::Checkout => ("checkout", "switch branches"),
            Operation::Merge => ("merge", "merge"),
        };
        let kinds = [
            (
                &self.changed,
                format!("Your local changes to the following files would be overwritten by {name}"),
                format!("Please commit your changes or stash them before you {action}."),
            ),
            (
                &self.folders,
                "Updating the following directories would lose untracked files in them".into(),
                String::new(),
            ),
            (
                &self.untracked,
                format!(
                    "The following untracked working tree files would be overwritten by {name}"
                ),
                format!("Please move or remove them before you {action}."),
            ),
        ];
        let reports =
            kinds
                .iter()
                .filter(|(paths, ..)| !paths.is_empty())
                .map(|(paths, heading, advice)| {
                    format!(
                        "{heading}:\n{}{advice}",
                        paths
                            .iter()
                            .map(|path| format!("\t{}\n", path.as_bstr()))
                            .collect::<String>()
                    )
                });
        let report = reports.collect::<Vec<_>>().join("\nerror: ");
        if report.is_empty() {
            Ok(())
        } else {
            Err(error!("{report}\nAborting"))
        }
    }
}
