//! The first checkout of a clone or a linked worktree.

use crate::index::{Entry, Stat, require_safe};
use crate::prelude::*;

impl Repo<'_> {
    /// Most projects hold a file that the guards let nobody create, such as a workflow. It is left out and
    /// marked as a sparse checkout marks it, so that no commit takes it for deleted.
    pub fn check_out_first(&self, tree: Id) -> Result<()> {
        let (lock, mut index) = self.lock_index()?;
        for (path, version) in self.index_of(tree)?.files() {
            require_safe(path, version.mode)?;
            if version.mode != Mode::Submodule && self.is_protected(path)? {
                let mut entry = Entry::new(version, Stat::default());
                entry.skips_work_tree = true;
                index.insert(path, entry)?;
            }
        }
        self.reset_hard(&mut index, tree)?;
        self.save_index(lock, &mut index)?;
        for (path, _) in index.iter().filter(|(_, entry)| entry.skips_work_tree) {
            let path = path.as_bstr();
            self.note(format!(
                "warning: {path:?} is protected, so it was left out and marked skip-worktree"
            ))?;
        }
        Ok(())
    }

    fn is_protected(&self, path: &[u8]) -> Result<bool> {
        match self.cx.require_unguarded(&self.work_path(path)?) {
            Ok(()) => Ok(false),
            Err(Error::Os(Errno::ReadOnly)) => Ok(true),
            Err(error) => Err(error),
        }
    }
}
