//! Which paths differ.

use std::cmp::Ordering;

use gix_object::tree::name_order;

use super::Dirt;
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::tree;
use crate::worktree::{Extent, Survey};

#[derive(Clone)]
pub struct Change {
    pub path: Vec<u8>,
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// The path that it was renamed from, and how alike they are, in percent. With 0, they are only compared by name.
    pub source: Option<(Vec<u8>, usize)>,
    /// Its source is still there.
    pub is_copy: bool,
    pub is_unmerged: bool,
    /// What has changed inside a submodule, on the old side and on the new.
    pub dirt: [Dirt; 2],
}

pub type Changes = Buffer<Change>;

impl Change {
    pub fn new(path: &[u8], [old, new]: [Option<Version>; 2]) -> Self {
        Self {
            path: path.to_vec(),
            old,
            new,
            source: None,
            is_copy: false,
            is_unmerged: false,
            dirt: Default::default(),
        }
    }

    fn unmerged(path: &[u8]) -> Self {
        Self {
            is_unmerged: true,
            ..Self::new(path, [None, None])
        }
    }

    pub fn old_path(&self) -> &[u8] {
        self.source.as_ref().map_or(&self.path, |(path, _)| path)
    }

    /// The source of a rename or a copy, and the similarity.
    pub fn renamed_from(&self) -> Option<(&[u8], usize)> {
        let (path, similarity) = self.source.as_ref()?;
        (*similarity > 0).then_some((path, *similarity))
    }

    pub fn letter(&self) -> char {
        match (self.old, self.new) {
            _ if self.is_unmerged => 'U',
            _ if self.is_copy => 'C',
            _ if self.renamed_from().is_some() => 'R',
            (None, _) => 'A',
            (_, None) => 'D',
            (Some(old), Some(new)) if old.mode.is_same_type(new.mode) => 'M',
            _ => 'T',
        }
    }

    pub fn add_to(self, changes: &mut Changes) -> Result<()> {
        changes.push_owning(2 * self.path.len(), self)
    }
}

/// What takes a path with its old and new versions.
type Visit<'a> = &'a mut dyn FnMut(&[u8], [Option<Version>; 2]) -> Result<()>;

impl Repo<'_> {
    /// Visits the files that differ, in order. Folders that are the same are not opened.
    pub fn compare_trees(
        &self,
        trees: [Option<Id>; 2],
        paths: &Pathspec,
        visit: Visit,
    ) -> Result<()> {
        self.compare_folders(&mut Buffer::new(), trees, paths, visit)
    }

    fn compare_folders(
        &self,
        path: &mut Buffer,
        trees: [Option<Id>; 2],
        paths: &Pathspec,
        visit: Visit,
    ) -> Result<()> {
        if trees[0] == trees[1] {
            return Ok(());
        }
        let read = |tree: Option<Id>| tree.map_or(Ok(Rc::default()), |id| self.tree(id));
        let (old_data, new_data, folder_len) = (read(trees[0])?, read(trees[1])?, path.len());
        let mut rests = [&old_data[..], &new_data[..]];
        loop {
            tree::skip_shared_entries(&mut rests)?;
            let mut afters = rests;
            let heads = [
                tree::take_entry(&mut afters[0])?,
                tree::take_entry(&mut afters[1])?,
            ];
            let (name, order) = match heads {
                [None, None] => return Ok(()),
                [Some((name, _)), None] => (name, Ordering::Less),
                [None, Some((name, _))] => (name, Ordering::Greater),
                [Some((a, old)), Some((b, new))] => {
                    match name_order(a, old.mode == Mode::Tree, b, new.mode == Mode::Tree) {
                        Ordering::Greater => (b, Ordering::Greater),
                        order => (a, order),
                    }
                }
            };
            let mut versions = [None, None];
            for (side, is_next) in [order.is_le(), order.is_ge()].into_iter().enumerate() {
                if is_next {
                    versions[side] = heads[side].map(|(_, version)| version);
                    rests[side] = afters[side];
                }
            }
            if versions[0] == versions[1] {
                continue;
            }
            path.truncate(folder_len);
            path.extend_from_slice(name)?;
            if versions
                .iter()
                .flatten()
                .all(|version| version.mode != Mode::Tree)
            {
                if paths.matches(path)? {
                    visit(path, versions)?;
                }
            } else if paths.reaches_into(path) {
                path.push(b'/')?;
                self.compare_folders(
                    path,
                    versions.map(|version| version.map(|version| version.id)),
                    paths,
                    visit,
                )?;
            }
        }
    }

    pub fn tree_changes(&self, trees: [Id; 2], paths: &Pathspec) -> Result<Changes> {
        let mut changes = Changes::new();
        self.compare_trees(trees.map(Some), paths, &mut |path, versions| {
            Change::new(path, versions).add_to(&mut changes)
        })?;
        Ok(changes)
    }

    /// How the index differs from `tree`.
    pub fn staged_changes(&self, tree: Id, index: &Index, paths: &Pathspec) -> Result<Changes> {
        if index.known_top() == Some(tree) {
            return Ok(Changes::new());
        }
        let mut changes = self.tree_changes([tree, self.draft_index(index)?], paths)?;
        changes.retain(|change| {
            index
                .get(&change.path)
                .is_none_or(|entry| entry.conflict.is_none())
        });
        for (path, _) in index.conflicts() {
            if paths.matches(path)? {
                Change::unmerged(path).add_to(&mut changes)?;
            }
        }
        sort_by(&mut changes, |a, b| a.path.cmp(&b.path))?;
        Ok(changes)
    }

    /// How the work tree differs from the index. A path in conflict comes twice: as such, and against our side.
    pub fn unstaged_changes(&self, index: &Index, paths: &Pathspec) -> Result<Changes> {
        self.surveyed_changes(&self.survey(index, paths, Extent::Files)?)
    }

    /// The same, for the files of a survey.
    pub fn surveyed_changes(&self, survey: &Survey) -> Result<Changes> {
        let mut probe = self.probe();
        let mut changes = Changes::new();
        for (path, entry) in survey.suspects() {
            tick()?;
            if let Some(stages) = &entry.conflict {
                Change::unmerged(path).add_to(&mut changes)?;
                if stages[1].is_none() {
                    continue;
                }
            }
            let new = probe.version(path, entry)?;
            let old = (!entry.is_intended || new.is_none()).then_some(entry.version);
            if old != new {
                Change::new(path, [old, new]).add_to(&mut changes)?;
            }
        }
        Ok(changes)
    }

    /// What is compared line by line.
    pub fn content(&self, version: Option<Version>) -> Result<Rc<Buffer>> {
        match version {
            None => Ok(Rc::default()),
            Some(Version {
                mode: Mode::Submodule,
                id,
            }) => Buffer::adopt(format!("Subproject commit {id}\n").into()).map(Rc::new),
            Some(version) => self.blob(version.id),
        }
    }
}
