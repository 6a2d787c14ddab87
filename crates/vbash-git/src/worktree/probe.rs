//! Looking at what a tracked path holds now.

use super::Extent;
use crate::index::{Entry, Index, Stat};
use crate::object::hash_object;
use crate::paths::{self, Pathspec};
use crate::prelude::*;

/// It never looks through a symbolic link. It is quickest for paths that come in order.
pub struct Probe<'a> {
    repo: &'a Repo<'a>,
    /// The last folder that was found to be real, like all above it.
    real_folder: Vec<u8>,
    trusts_mode: bool,
    has_links: bool,
}

/// Why a file is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Compare,
    Store,
}

impl Purpose {
    pub(super) fn identify(self, repo: &Repo, content: &[u8]) -> Result<Id> {
        match self {
            Self::Compare => hash_object(ObjectKind::Blob, content),
            Self::Store => repo.store.write(ObjectKind::Blob, content),
        }
    }
}

impl Probe<'_> {
    pub fn stat(&mut self, path: &[u8]) -> Result<Option<Metadata>> {
        if self.obstacle(path)?.is_some() {
            Ok(None)
        } else {
            self.lstat(path)
        }
    }

    fn lstat(&self, path: &[u8]) -> Result<Option<Metadata>> {
        self.repo
            .cx
            .lstat(&self.repo.work_path(path)?)
            .or_absent()
            .context(|| path.as_bstr())
    }

    /// The first of the folders above `path` that is missing or is something else, and what it is.
    pub fn obstacle<'p>(&mut self, path: &'p [u8]) -> Result<Option<(&'p [u8], Option<Metadata>)>> {
        if paths::parent(path) == self.real_folder {
            return Ok(None);
        }
        for folder in path.slashes().map(|slash| &path[..slash]) {
            if !paths::is_within(&self.real_folder, folder) {
                match self.lstat(folder)? {
                    Some(found) if found.is_dir() => self.real_folder = folder.to_vec(),
                    other => return Ok(Some((folder, other))),
                }
            }
        }
        Ok(None)
    }

    /// What would be staged for a tracked path. Its blob can be read, but is not stored.
    pub fn version(&mut self, path: &[u8], entry: &Entry) -> Result<Option<Version>> {
        if entry.is_assumed_unchanged || entry.skips_work_tree {
            return Ok(Some(entry.version));
        }
        let Some(file) = self.stat(path)? else {
            return Ok(None);
        };
        self.examine(path, &file, Some(entry), Purpose::Compare)
    }

    /// The same, even if git was told not to look. It is for deciding whether work would be lost.
    pub fn actual(&mut self, path: &[u8], entry: &Entry) -> Result<Option<Version>> {
        self.version(
            path,
            &Entry {
                is_assumed_unchanged: false,
                skips_work_tree: false,
                ..entry.clone()
            },
        )
    }

    /// Whether the sandbox keeps a file's content from git. It then counts as unchanged.
    pub fn is_masked(&self, path: &[u8]) -> Result<bool> {
        let is_masked = self.repo.cx.is_masked(&self.repo.work_path(path)?);
        Ok(is_masked.or_absent()?.unwrap_or(false))
    }

    /// Stores what a path holds, and gives its entry. It is `None` if the path is gone, or is
    /// masked and not tracked.
    pub fn store(&mut self, path: &[u8], known: Option<&Entry>) -> Result<Option<Entry>> {
        if let Some(entry) =
            known.filter(|entry| entry.is_assumed_unchanged || entry.skips_work_tree)
        {
            return Ok(Some(entry.clone()));
        }
        let Some(file) = self.stat(path)? else {
            return Ok(None);
        };
        // It must not be stored as its mask shows it.
        if !known.is_some_and(|entry| entry.is_unchanged(&file)) && self.is_masked(path)? {
            return Ok(known.cloned());
        }
        let version = self.examine(path, &file, known, Purpose::Store)?;
        Ok(version.map(|version| Entry::new(version, Stat::of(&file))))
    }

    fn examine(
        &self,
        path: &[u8],
        file: &Metadata,
        known: Option<&Entry>,
        purpose: Purpose,
    ) -> Result<Option<Version>> {
        let staged = known.map(|entry| entry.version);
        let mode = match (file.kind, staged.map(|version| version.mode)) {
            (Kind::Directory, _) => return self.submodule(path, staged),
            (Kind::Symlink, _) => Mode::Symlink,
            (Kind::File, Some(Mode::Symlink)) if !self.has_links => Mode::Symlink,
            (Kind::File, _) if self.trusts_mode => Mode::from_bits(0o100000 | file.mode),
            (Kind::File, mode) => mode.filter(|mode| mode.is_regular()).unwrap_or(Mode::File),
            _ => return Ok(None),
        };
        let id = match known.filter(|entry| entry.is_unchanged(file)) {
            Some(entry) => entry.version.id,
            None if self.is_masked(path)? => return Ok(staged),
            None => self.identify(path, file, known, purpose)?,
        };
        Ok(Some(Version { mode, id }))
    }

    fn identify(
        &self,
        path: &[u8],
        file: &Metadata,
        known: Option<&Entry>,
        purpose: Purpose,
    ) -> Result<Id> {
        let repo = self.repo;
        let staged = known.map(|entry| entry.version.id);
        let id = if file.is_file()
            && let Some(filter) = repo.conversion(path)?.filter
        {
            filter.identify(repo, file, known, purpose)?
        } else {
            purpose.identify(repo, &repo.read_work_file(path, staged)?)?
        };
        if purpose == Purpose::Compare && Some(id) != staged {
            let (files, lease) = &mut *repo.unstored.borrow_mut();
            lease.grow(path.len() + 100)?;
            files.insert(id, path.to_vec());
        }
        Ok(id)
    }

    fn submodule(&self, path: &[u8], staged: Option<Version>) -> Result<Option<Version>> {
        let head = self
            .repo
            .nested(path)?
            .map(|nested| nested.refs.get("HEAD"))
            .transpose()?
            .flatten();
        Ok(head
            .map(|id| Version {
                mode: Mode::Submodule,
                id,
            })
            .or(staged.filter(|version| version.mode == Mode::Submodule)))
    }
}

impl Repo<'_> {
    pub fn probe(&self) -> Probe<'_> {
        let is_on = |key| self.config.get(key).is_none() || self.config.is_on(key);
        Probe {
            repo: self,
            real_folder: Vec::new(),
            trusts_mode: is_on("core.filemode"),
            has_links: is_on("core.symlinks"),
        }
    }

    /// A file's content, or a link's target, as it would be stored.
    pub fn read_work_file(&self, path: &[u8], staged: Option<Id>) -> Result<Buffer> {
        let file = self.work_path(path)?;
        if let Some(target) = self.cx.read_link(&file).optional()? {
            return Buffer::adopt(target);
        }
        let content = self
            .cx
            .read_file(&file)
            .context(|| format!("cannot read '{}'", path.as_bstr()))?;
        self.conversion(path)?.for_repository(self, content, staged)
    }

    /// A blob's content, even if it is still only in the work tree.
    pub fn blob(&self, id: Id) -> Result<Rc<Buffer>> {
        let Some(path) = self.unstored.borrow().0.get(&id).cloned() else {
            return self.store.read_as(id, ObjectKind::Blob);
        };
        // Once it is stored, as by a stash, the file may have been replaced.
        if self.store.contains(id)? {
            return self.store.read_as(id, ObjectKind::Blob);
        }
        if let Some(filter) = self.conversion(&path)?.filter
            && self.cx.lstat(&self.work_path(&path)?)?.is_file()
        {
            return filter.cleaned(self).map(Rc::new);
        }
        let content = self.read_work_file(&path, None)?;
        // Its line endings may have been left alone because of the staged blob.
        let is_right = !self.conversion(&path)?.changes_endings()
            || hash_object(ObjectKind::Blob, &content)? == id;
        Ok(Rc::new(if is_right {
            content
        } else {
            self.cx.read_file(&self.work_path(&path)?)?
        }))
    }

    /// Stages the tracked files that `paths` selects as they are now.
    pub fn stage_tracked(&self, index: &mut Index, paths: &Pathspec) -> Result<()> {
        let mut probe = self.probe();
        let suspects = self.survey(index, paths, Extent::Files)?.copy_suspects()?;
        for (path, entry) in suspects.iter() {
            match probe.store(path, Some(entry))? {
                Some(entry) => index.insert(path, entry)?,
                None => index.remove(path),
            }
        }
        Ok(())
    }

    /// The tree of the tracked files that `paths` selects, as they are now.
    pub fn draft_work_tree(&self, index: &Index, paths: &Pathspec) -> Result<Id> {
        let mut probe = self.probe();
        let mut overrides = Buffer::new();
        for (path, entry) in self.survey(index, paths, Extent::Files)?.suspects() {
            tick()?;
            let version = probe.version(path, entry)?;
            if entry.is_intended || version != Some(entry.version) {
                overrides.push((path, version))?;
            }
        }
        self.draft_index_with(index, &overrides)
    }
}
