//! The files as a patch leaves them, and putting all of them in place or none.

use std::collections::BTreeMap;

use vbash_kernel::{Permission, Replacement, without_stopping};
use vbash_toolkit::framework::prelude::*;

pub(super) struct Content {
    pub(super) text: Buffer,
    /// A new file has none yet.
    pub(super) mode: Option<u32>,
}

/// The new content of each path, or `None` if it is removed. The folders of the paths are free of links.
pub(super) struct Plan<'a> {
    cx: &'a Context<'a>,
    files: BTreeMap<Vec<u8>, Option<Content>>,
    lease: Lease,
}

/// What takes back a step.
enum Undo<'a> {
    RemoveFolder(Vec<u8>),
    RemoveFile(&'a [u8]),
    RestoreLink(&'a [u8], Vec<u8>),
    Restore(&'a [u8], Buffer, Metadata),
}

impl<'a> Plan<'a> {
    pub(super) fn new(cx: &'a Context<'a>) -> Self {
        Self {
            cx,
            files: BTreeMap::new(),
            lease: Lease::default(),
        }
    }

    /// One spelling for each name, though it and its folders need not exist. A link at its end is not followed.
    pub(super) fn name_of(&self, name: &[u8]) -> Result<Vec<u8>> {
        let base = path::base_name(name);
        if name.ends_with(b"/") || matches!(base, b"." | b"..") {
            return Err(Errno::IsDirectory.into());
        }
        let mut folder = if name.starts_with(b"/") {
            b"/".to_vec()
        } else {
            self.cx.cwd().to_vec()
        };
        for part in path::components(path::dir_name(name)) {
            let joined = path::join(&folder, part);
            folder = match self.cx.canonicalize(&joined) {
                Err(Error::Os(Errno::NotFound)) if part == b"." => folder,
                Err(Error::Os(Errno::NotFound)) if part != b".." => joined,
                resolved => resolved?,
            };
        }
        Ok(path::join(&folder, base))
    }

    /// The same, but of the file that a link points at.
    pub(super) fn file_of(&self, name: &[u8]) -> Result<Vec<u8>> {
        let name = self.name_of(name)?;
        if self.files.contains_key(&name) {
            return Ok(name);
        }
        Ok(self.cx.canonicalize(&name).optional()?.unwrap_or(name))
    }

    pub(super) fn exists(&self, path: &[u8]) -> Result<bool> {
        if let Some(planned) = self.files.get(path) {
            return Ok(planned.is_some());
        }
        match self.cx.lstat(path) {
            Ok(found) if found.is_dir() => Err(Errno::IsDirectory.into()),
            Ok(_) => Ok(true),
            Err(Error::Os(Errno::NotFound)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub(super) fn read(&self, path: &[u8]) -> Result<Content> {
        if let Some(planned) = self.files.get(path) {
            let content = planned.as_ref().ok_or(Errno::NotFound)?;
            return Ok(Content {
                text: Buffer::adopt(content.text.to_vec())?,
                mode: content.mode,
            });
        }
        let found = self.cx.stat(path)?;
        if !found.is_file() {
            return Err(Error::new("not a regular file"));
        }
        Ok(Content {
            text: self.cx.read_file(path)?,
            mode: Some(found.mode & 0o777),
        })
    }

    pub(super) fn set(&mut self, path: Vec<u8>, content: Option<Content>) -> Result<()> {
        self.cx.require_unguarded(&path)?;
        let is_on_disk = self.cx.lstat(&path).optional()?.is_some();
        if is_on_disk && content.is_some() && !self.files.contains_key(&path) {
            self.cx.access(&path, Permission::Write)?;
        }
        self.lease.grow(2 * path.len() + 4 * size_of::<Undo>())?;
        if is_on_disk || content.is_some() {
            self.files.insert(path, content);
        } else {
            self.files.remove(&path);
        }
        Ok(())
    }

    pub(super) fn carry_out(&self) -> Result<()> {
        let mut steps = Vec::new();
        let result = self.write_all(&mut steps);
        if result.is_err() {
            without_stopping(|| {
                for step in steps.into_iter().rev() {
                    self.cx
                        .attempt(self.undo(step).context(|| "cannot take a change back"))?;
                }
                Ok::<(), Error>(())
            })?;
        }
        result
    }

    /// Whatever needs room or time comes first. Then only names change, and no limit or signal comes between them.
    fn write_all<'p>(&'p self, steps: &mut Vec<Undo<'p>>) -> Result<()> {
        let mut ready = Vec::new();
        for (path, content) in &self.files {
            let name = || path.as_bstr();
            let undo = self.undo_for(path).context(name)?;
            let draft = content.as_ref().map(|it| self.draft(path, it, steps));
            ready.push((path, draft.transpose().context(name)?, undo));
        }
        // A file that moves is removed only when its copy is there.
        ready.sort_by_key(|(_, draft, _)| draft.is_none());
        without_stopping(|| {
            for (path, draft, undo) in ready {
                let changed = match draft {
                    Some(draft) => draft.commit(),
                    None => self.cx.remove_file(path),
                };
                changed.context(|| path.as_bstr())?;
                steps.push(undo);
            }
            Ok(())
        })
    }

    fn draft(
        &self,
        path: &[u8],
        content: &Content,
        steps: &mut Vec<Undo>,
    ) -> Result<Replacement<'a>> {
        for slash in path.find_iter("/").skip(1) {
            let folder = &path[..slash];
            if self.cx.lstat(folder).optional()?.is_none() {
                self.cx.create_dir(folder, 0o777)?;
                steps.push(Undo::RemoveFolder(folder.into()));
            }
        }
        let draft = self.cx.replace(path)?;
        if let Some(mode) = content.mode {
            self.cx.chmod(draft.path(), mode)?;
        }
        draft.file().write_all(&content.text)?;
        Ok(draft)
    }

    fn undo_for<'p>(&self, path: &'p [u8]) -> Result<Undo<'p>> {
        Ok(match self.cx.lstat(path).optional()? {
            None => Undo::RemoveFile(path),
            Some(old) if old.is_symlink() => Undo::RestoreLink(path, self.cx.read_link(path)?),
            Some(old) => Undo::Restore(path, self.read_old(path, &old)?, old),
        })
    }

    fn read_old(&self, path: &[u8], old: &Metadata) -> Result<Buffer> {
        if !old.is_file() {
            return Err(Error::new("not a regular file"));
        }
        self.cx.read_file(path)
    }

    fn undo(&self, step: Undo) -> Result<()> {
        let cx = self.cx;
        match step {
            Undo::RemoveFolder(path) => cx.remove_dir(&path),
            Undo::RemoveFile(path) => cx.remove_file(path),
            Undo::RestoreLink(path, target) => {
                cx.replace_with(path, |new| cx.symlink(&target, new))
            }
            Undo::Restore(path, text, old) => {
                let draft = cx.replace(path)?;
                cx.chmod(draft.path(), old.mode & 0o777)?;
                draft.file().write_all(&text)?;
                cx.set_times(draft.path(), None, Some(old.modified), false)?;
                draft.commit()
            }
        }
    }
}
