//! Removes what `git clean` has chosen. As git does, it goes on past what cannot be removed.

use crate::paths::Quoting;
use crate::prelude::*;

pub(super) struct Remover<'a> {
    pub(super) repo: &'a Repo<'a>,
    pub(super) quoting: &'a Quoting,
    pub(super) is_quiet: bool,
    pub(super) is_dry_run: bool,
}

impl Remover<'_> {
    /// Removes a file or a folder of the work tree, and says what went.
    pub(super) fn remove(&self, path: &[u8]) -> Result<()> {
        if self.is_dry_run {
            return self.say("Would remove ", path);
        }
        if self.remove_tree(path::trim_slashes(path))? {
            self.say("Removing ", path)?;
        }
        Ok(())
    }

    /// Whether all of `path` is gone. If only a part is, that part has been reported.
    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        let cx = self.repo.cx;
        let file = self.repo.work_path(path)?;
        if !cx.lstat(&file)?.is_dir() {
            return Ok(self.or_warn(path, cx.remove_file(&file))?.is_some());
        }
        let Some(entries) = self.or_warn(path, cx.read_dir(&file))? else {
            return Ok(false);
        };
        let mut removed = Buffer::new();
        for entry in entries.iter() {
            let child = path::join(path, &entry.name);
            if self.remove_tree(&child)? {
                removed.push_owning(child.len(), child)?;
            }
        }
        let is_empty = removed.len() == entries.len();
        if is_empty && self.or_warn(path, cx.remove_dir(&file))?.is_some() {
            return Ok(true);
        }
        for child in removed.iter() {
            self.say("Removing ", child)?;
        }
        Ok(false)
    }

    /// Turns a failed system call into a warning and a status of 1.
    fn or_warn<T>(&self, path: &[u8], result: Result<T>) -> Result<Option<T>> {
        let Err(Error::Os(cause)) = result else {
            return result.map(Some);
        };
        let shown = self.quoting.relative(path, &self.repo.prefix);
        self.repo.note(format!(
            "warning: failed to remove {}: {cause}",
            shown.as_bstr()
        ))?;
        self.repo.cx.set_status(1);
        Ok(None)
    }

    pub(super) fn say(&self, verb: &str, path: &[u8]) -> Result<()> {
        if self.is_quiet {
            return Ok(());
        }
        let shown = self.quoting.relative(path, &self.repo.prefix);
        self.repo.cx.out.line(&bytes![verb, shown])
    }
}
