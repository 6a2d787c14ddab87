//! Writing and removing tracked files, whatever is in the way.

use super::Extent;
use super::filter::Content;
use crate::index::{Entry, Index, Stat, require_safe};
use crate::paths::{self, Pathspec};
use crate::prelude::*;

/// A path, and what it is to hold.
pub type Update = (Vec<u8>, Option<Version>);

fn is_attributes_file(path: &[u8]) -> bool {
    path::base_name(path) == b".gitattributes"
}

impl Repo<'_> {
    /// Writes a file as `version` has it, and gives its entry.
    pub fn check_out(&self, path: &[u8], version: Version) -> Result<Entry> {
        let content = match version.mode {
            Mode::Submodule | Mode::Tree => Rc::default(),
            _ => self.store.read_as(version.id, ObjectKind::Blob)?,
        };
        self.write_work_file(path, version.mode, content)?;
        Ok(Entry::new(
            version,
            Stat::of(&self.cx.lstat(&self.work_path(path)?)?),
        ))
    }

    pub fn write_work_file(&self, path: &[u8], mode: Mode, content: Rc<Buffer>) -> Result<()> {
        require_safe(path, mode)?;
        let conversion = self.conversion(path)?;
        let content = match &conversion.filter {
            _ if !mode.is_regular() => Content::Bytes(content),
            Some(filter) => filter.smudged(self, content)?,
            None => Content::Bytes(conversion.for_work_tree(content)?),
        };
        self.place(path, mode, &content)
            .context(|| format!("unable to create file {}", path.as_bstr()))?;
        if is_attributes_file(path) {
            self.attributes.forget();
        }
        Ok(())
    }

    /// Fails if a guard would keep a file from being written or removed.
    pub fn require_changeable(&self, path: &[u8]) -> Result<()> {
        self.cx
            .require_unguarded(&self.work_path(path)?)
            .context(|| format!("cannot update '{}'", path.as_bstr()))
    }

    /// Fails if [`write_work_file`](Self::write_work_file) would refuse what `blob` gives.
    pub fn require_writable(
        &self,
        path: &[u8],
        mode: Mode,
        blob: impl FnOnce() -> Result<Rc<Buffer>>,
    ) -> Result<()> {
        require_safe(path, mode)?;
        if let Some(filter) = self.conversion(path)?.filter
            && mode.is_regular()
        {
            filter.smudged(self, blob()?)?;
        }
        Ok(())
    }

    fn place(&self, path: &[u8], mode: Mode, content: &Content) -> Result<()> {
        let (cx, file) = (self.cx, self.work_path(path)?);
        if let Some((folder, obstacle)) = self.probe().obstacle(path)? {
            obstacle.map_or(Ok(()), |_| cx.remove_file(&self.work_path(folder)?))?;
            cx.create_dir_all(path::dir_name(&file), 0o777)?;
        }
        match cx.lstat(&file).or_absent()? {
            Some(old) if old.is_dir() && mode == Mode::Submodule => return Ok(()),
            Some(old) if !old.is_file() || !mode.is_regular() => cx.remove_all(&file)?,
            _ => {}
        }
        match (mode, content) {
            (Mode::Submodule | Mode::Tree, _) => cx.create_dir(&file, 0o777),
            (Mode::Symlink, Content::Bytes(target))
                if self.config.flag("core.symlinks")? != Some(false) =>
            {
                cx.symlink(target, &file)
            }
            _ => {
                let new = cx.replace(&file)?;
                content.write_to(cx, new.file())?;
                cx.chmod(
                    new.path(),
                    if mode == Mode::Executable {
                        0o777
                    } else {
                        0o666
                    } & !cx.umask(),
                )?;
                new.commit()
            }
        }
    }

    /// Removes a file, and the folders that this leaves empty.
    pub fn remove_work_file(&self, path: &[u8]) -> Result<()> {
        require_safe(path, Mode::File)?;
        match self.probe().stat(path)? {
            Some(found) if found.is_dir() => {
                self.cx.remove_dir(&self.work_path(path)?).optional()?;
            }
            Some(_) => self
                .cx
                .remove_file(&self.work_path(path)?)
                .context(|| format!("unable to unlink '{}'", path.as_bstr()))?,
            None if matches!(self.probe().obstacle(path)?, Some((_, Some(_)))) => return Ok(()),
            None => {}
        }
        let mut folder = paths::parent(path);
        while !paths::is_within(&self.prefix, folder)
            && self
                .cx
                .remove_dir(&self.work_path(folder)?)
                .optional()?
                .is_some()
        {
            folder = paths::parent(folder);
        }
        Ok(())
    }

    /// Fails if [`update_files`](Self::update_files) is bound to, before anything has changed.
    pub fn require_updatable(&self, index: &Index, updates: &[Update]) -> Result<()> {
        let is_new = |(path, version): &Update| version.is_some() && index.get(path).is_none();
        if self.config.is_on("core.sparsecheckout") && updates.iter().any(is_new) {
            return Err(fatal!("adding files to a sparse checkout is not supported"));
        }
        let is_on_disk =
            |(path, _): &&Update| !index.get(path).is_some_and(|entry| entry.skips_work_tree);
        for (path, version) in updates.iter().filter(is_on_disk) {
            if version.is_none_or(|version| version.mode != Mode::Submodule) {
                self.require_changeable(path)?;
                self.require_room(path)?;
            }
            if let Some(entry) = index.get(path) {
                self.require_other_copy(path, entry)?;
            }
        }
        for (path, _) in updates {
            if let Some(entry) = index.get(path).filter(|entry| entry.skips_work_tree) {
                self.require_no_hidden_changes(path, entry)?;
            }
        }
        let outcome = self.require_convertible(updates.iter().filter(is_on_disk));
        self.attributes.forget();
        outcome
    }

    /// Fails unless a file that is marked skip-worktree is absent or may be replaced. No status shows its changes.
    fn require_no_hidden_changes(&self, path: &[u8], entry: &Entry) -> Result<()> {
        match self.probe().actual(path, entry)? {
            None => Ok(()),
            Some(version) if version == entry.version => self.require_changeable(path),
            Some(_) => Err(fatal!(
                "Entry '{}' not uptodate. Cannot merge.",
                path.as_bstr()
            )),
        }
    }

    /// Fails if a guard holds a file that must make way for `path`: one above it, or one below it.
    fn require_room(&self, path: &[u8]) -> Result<()> {
        let mut probe = self.probe();
        if let Some((file, Some(_))) = probe.obstacle(path)? {
            return self.require_changeable(file);
        }
        if probe.stat(path)?.is_some_and(|found| found.is_dir()) && !self.holds_repository(path)? {
            for entry in self.cx.read_dir(&self.work_path(path)?)?.iter() {
                let inner = path::join(path, &entry.name);
                self.require_changeable(&inner)?;
                self.require_room(&inner)?;
            }
        }
        Ok(())
    }

    /// The attributes that count are those that the updates bring.
    fn require_convertible<'u>(
        &self,
        updates: impl Iterator<Item = &'u Update> + Clone,
    ) -> Result<()> {
        let blob = |version: &Version| self.store.read_as(version.id, ObjectKind::Blob);
        for (path, version) in updates.clone().filter(|(path, _)| is_attributes_file(path)) {
            let text = version
                .as_ref()
                .filter(|version| version.mode.is_regular())
                .map(blob);
            self.attributes.assume(
                self.work_path(path)?,
                &text.transpose()?.unwrap_or_default(),
            )?;
        }
        for (path, version) in updates {
            if let Some(version) = version {
                self.require_writable(path, version.mode, || blob(version))?;
            }
        }
        Ok(())
    }

    /// Makes each path hold its version, in the work tree and in the index.
    pub fn update_files(&self, index: &mut Index, updates: &[Update]) -> Result<()> {
        self.require_updatable(index, updates)?;
        let written = || {
            updates
                .iter()
                .filter_map(|(path, version)| Some((path, (*version)?)))
        };
        for (path, _) in updates.iter().filter(|(_, version)| version.is_none()) {
            self.remove_work_file(path)?;
            index.remove(path);
        }
        let is_attributes = |(path, _): &(&Vec<u8>, Version)| is_attributes_file(path);
        for (path, version) in written()
            .filter(is_attributes)
            .chain(written().filter(|update| !is_attributes(update)))
        {
            let is_skipped = index.get(path).is_some_and(|entry| entry.skips_work_tree);
            if is_skipped && self.probe().stat(path)?.is_none() {
                index.set(path, Some(version))?;
                continue;
            }
            let mut entry = self.check_out(path, version)?;
            entry.skips_work_tree = is_skipped;
            index.insert(path, entry)?;
        }
        Ok(())
    }

    /// Makes the tracked files that `paths` selects what `target` has, discarding changes. It tells how many it wrote.
    pub fn force_files(
        &self,
        index: &mut Index,
        target: &Index,
        paths: &Pathspec,
        removes: bool,
    ) -> Result<usize> {
        let updates = self.forced_updates(index, target, paths, removes)?;
        self.update_files(index, &updates).map(|()| updates.len())
    }

    /// What [`force_files`](Self::force_files) would do.
    pub fn forced_updates(
        &self,
        index: &Index,
        target: &Index,
        paths: &Pathspec,
        removes: bool,
    ) -> Result<Buffer<Update>> {
        let (mut probe, mut updates) = (self.probe(), Buffer::new());
        for (path, _) in index
            .near(paths)
            .filter(|(path, _)| removes && target.get(path).is_none())
        {
            if paths.matches(path)? {
                updates.push_owning(path.len(), (path.to_vec(), None))?;
            }
        }
        let survey = self.survey(index, paths, Extent::Files)?;
        for (path, wanted) in target.near(paths) {
            let version = wanted.version;
            if !wanted.is_intended && paths.matches(path)? {
                let known = index.get(path).filter(|entry| {
                    entry.version == version && entry.conflict.is_none() && !entry.is_intended
                });
                let look = |entry: &Entry| {
                    if entry.skips_work_tree || !survey.suspects_file(path) {
                        Ok(Some(version))
                    } else {
                        probe.actual(path, entry)
                    }
                };
                if known.map(look).transpose()?.flatten() != Some(version) {
                    updates.push_owning(path.len(), (path.to_vec(), Some(version)))?;
                }
            }
        }
        Ok(updates)
    }

    /// Makes the index and all tracked files what `tree` has, discarding changes.
    pub fn reset_hard(&self, index: &mut Index, tree: Id) -> Result<()> {
        let target = self.index_like(index, tree)?;
        self.force_files(index, &target, &Pathspec::default(), true)
            .map(drop)
    }

    /// Makes the entries that `paths` selects what `tree` has. No file is touched.
    pub fn reset_to_tree(&self, index: &mut Index, tree: Id, paths: &Pathspec) -> Result<()> {
        let target = self.index_like(index, tree)?;
        self.reset_entries(index, &target, paths)
    }

    /// Makes the entries that `paths` selects what `target` has. No file is touched.
    pub fn reset_entries(&self, index: &mut Index, target: &Index, paths: &Pathspec) -> Result<()> {
        let mut leaving = Buffer::new();
        for (path, _) in index.near(paths) {
            if paths.matches(path)? && target.get(path).is_none() {
                leaving.push_owning(path.len(), path.to_vec())?;
            }
        }
        for path in leaving.iter().rev() {
            tick()?;
            index.remove(path);
        }
        for (path, entry) in target.near(paths) {
            if paths.matches(path)? {
                index.set(path, Some(entry.version))?;
            }
        }
        Ok(())
    }
}
