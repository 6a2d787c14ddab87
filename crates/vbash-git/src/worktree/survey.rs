//! A first look at the work tree, on all cores. It leaves few files that need a closer one.

use vbash_kernel::{DirEntry, FileTest, SurveyPlan};

use crate::index::{Entry, Index};
use crate::paths::Pathspec;
use crate::prelude::*;

/// What a survey looks at.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Files,
    Folders,
    Both,
}

/// It tells how things were when it was made.
pub struct Survey<'i> {
    suspects: Buffer<(&'i [u8], &'i Entry)>,
    found: vbash_kernel::Survey<'i>,
}

impl Repo<'_> {
    /// Surveys the tracked files that `paths` selects.
    pub fn survey<'i>(
        &self,
        index: &'i Index,
        paths: &Pathspec,
        extent: Extent,
    ) -> Result<Survey<'i>> {
        let most = index.near(paths).size_hint().0;
        let mut files = Buffer::with_capacity(most)?;
        let mut entries = Buffer::with_capacity(most)?;
        for (path, entry) in index.near(paths) {
            if paths.matches(path)? {
                files.push(path)?;
                entries.push(entry)?;
            }
        }
        let selected: &[&Entry] = &entries;
        let test: FileTest = &|position, file| is_as_staged(selected[position], file);
        let plan = SurveyPlan {
            files: &files,
            test: (extent != Extent::Folders).then_some(test),
            lists_folders: extent != Extent::Files,
        };
        let found = match &self.work_tree {
            Some(top) => self.cx.survey(top, &plan)?,
            None => vbash_kernel::Survey::default(),
        };
        let mut suspects = Buffer::new();
        for (position, &path) in files.iter().enumerate() {
            if plan.test.is_some() && !found.has_passed(position) {
                suspects.push((path, entries[position]))?;
            }
        }
        Ok(Survey { suspects, found })
    }
}

/// Whether a regular file's attributes show that staging it would change nothing.
fn is_as_staged(entry: &Entry, file: &Metadata) -> bool {
    entry.conflict.is_none()
        && !entry.is_intended
        && entry.is_unchanged(file)
        && entry.version.mode == Mode::from_bits(0o100000 | file.mode)
}

impl<'i> Survey<'i> {
    /// The selected entries whose files may differ from them.
    pub fn suspects(&self) -> impl Iterator<Item = (&'i [u8], &'i Entry)> {
        self.suspects.iter().copied()
    }

    /// Whether a selected path is among them.
    pub fn suspects_file(&self, path: &[u8]) -> bool {
        let found = self
            .suspects
            .binary_search_by(|(suspect, _)| (*suspect).cmp(path));
        found.is_ok()
    }

    /// A copy of them, which lets the index change.
    pub fn copy_suspects(&self) -> Result<Buffer<(Vec<u8>, Entry)>> {
        let mut suspects = Buffer::new();
        for (path, entry) in self.suspects() {
            tick()?;
            suspects.push_owning(path.len(), (path.to_vec(), entry.clone()))?;
        }
        Ok(suspects)
    }

    /// What is in a folder, which ends in a slash, apart from some of its tracked files.
    pub(super) fn take_listing(
        &mut self,
        process: &Process,
        folder: &[u8],
    ) -> Result<Option<Buffer<DirEntry>>> {
        self.found.take_listing(process, folder)
    }
}
