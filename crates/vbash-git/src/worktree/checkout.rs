//! Writing and removing tracked files, whatever is in the way.

use crate::index::{Entry, Index, Stat, require_safe};
use crate::paths::{self, Pathspec};
use crate::prelude::*;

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

    pub fn write_work_file(&self, path: &[u8], mode: Mode, mut content: Rc<Buffer>) -> Result<()> {
        require_safe(path, mode)?;
        if mode.is_regular() {
            content = self.conversion(path)?.for_work_tree(content)?;
        }
        self.place(path, mode, &content)
            .context(|| format!("unable to create file {}", path.as_bstr()))?;
        if path.ends_with(b".gitattributes") {
            self.attributes.forget();
        }
        Ok(())
    }

    fn place(&self, path: &[u8], mode: Mode, content: &[u8]) -> Result<()> {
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
        match mode {
            Mode::Submodule | Mode::Tree => cx.create_dir(&file, 0o777),
            Mode::Symlink if self.config.flag("core.symlinks")? != Some(false) => {
                cx.symlink(content, &file)
            }
            _ => {
                let new = cx.replace(&file)?;
                new.file().write_all(content)?;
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

    /// Makes each path hold its version, in the work tree and in the index.
    pub fn update_files(
        &self,
        index: &mut Index,
        updates: &[(Vec<u8>, Option<Version>)],
    ) -> Result<()> {
        let written = || {
            updates
                .iter()
                .filter_map(|(path, version)| Some((path, (*version)?)))
        };
        // What is bound to fail does so before anything has changed.
        if self.config.is_on("core.sparsecheckout")
            && written().any(|(path, _)| index.get(path).is_none())
        {
            return Err(fatal!("adding files to a sparse checkout is not supported"));
        }
        for (path, version) in updates {
            let is_written = !index.get(path).is_some_and(|entry| entry.skips_work_tree);
            if is_written && version.is_none_or(|version| version.mode != Mode::Submodule) {
                self.cx
                    .require_unguarded(&self.work_path(path)?)
                    .context(|| format!("cannot update '{}'", path.as_bstr()))?;
            }
        }
        for (path, version) in written() {
            require_safe(path, version.mode)?;
            self.conversion(path)?;
        }
        for (path, _) in updates.iter().filter(|(_, version)| version.is_none()) {
            self.remove_work_file(path)?;
            index.remove(path);
        }
        let is_attributes = |(path, _): &(&Vec<u8>, Version)| path.ends_with(b".gitattributes");
        for (path, version) in written()
            .filter(is_attributes)
            .chain(written().filter(|update| !is_attributes(update)))
        {
            match index.get(path).filter(|entry| entry.skips_work_tree) {
                Some(_) => index.set(path, Some(version))?,
                None => index.insert(path, self.check_out(path, version)?)?,
            }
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
        let (mut probe, mut updates) = (self.probe(), Buffer::new());
        for (path, _) in index
            .iter()
            .filter(|(path, _)| removes && target.get(path).is_none())
        {
            if paths.matches(path)? {
                updates.push_owning(path.len(), (path.to_vec(), None))?;
            }
        }
        for (path, version) in target.files() {
            if paths.matches(path)? {
                let known = index.get(path).filter(|entry| {
                    entry.version == version && entry.conflict.is_none() && !entry.is_intended
                });
                let look = |entry: &Entry| {
                    if entry.skips_work_tree {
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
        self.update_files(index, &updates).map(|()| updates.len())
    }

    /// Makes the index and all tracked files what `tree` has, discarding changes.
    pub fn reset_hard(&self, index: &mut Index, tree: Id) -> Result<()> {
        self.force_files(index, &self.index_of(tree)?, &Pathspec::default(), true)
            .map(drop)
    }

    /// Makes the entries that `paths` selects what `target` has. No file is touched.
    pub fn reset_entries(&self, index: &mut Index, target: &Index, paths: &Pathspec) -> Result<()> {
        index
            .select(paths)?
            .iter()
            .filter(|(path, _)| target.get(path).is_none())
            .for_each(|(path, _)| index.remove(path));
        target
            .select(paths)?
            .iter()
            .try_for_each(|(path, entry)| index.set(path, Some(entry.version)))
    }
}
