//! A clone's first checkout.

use crate::index::{Entry, Stat, require_safe};
use crate::prelude::*;

/// Most projects hold a file that the guards let nobody create, such as a workflow. It is left out and
/// marked as a sparse checkout marks it, so that no commit takes it for deleted.
pub fn check_out(repo: &Repo, tree: Id) -> Result<()> {
    let (lock, mut index) = repo.lock_index()?;
    for (path, version) in repo.index_of(tree)?.files() {
        require_safe(path, version.mode)?;
        if version.mode != Mode::Submodule && is_protected(repo, path)? {
            let mut entry = Entry::new(version, Stat::default());
            entry.skips_work_tree = true;
            index.insert(path, entry)?;
        }
    }
    repo.reset_hard(&mut index, tree)?;
    repo.save_index(lock, &mut index)?;
    for (path, _) in index.iter().filter(|(_, entry)| entry.skips_work_tree) {
        let path = path.as_bstr();
        repo.note(format!(
            "warning: {path:?} is protected, so it was left out and marked skip-worktree"
        ))?;
    }
    Ok(())
}

fn is_protected(repo: &Repo, path: &[u8]) -> Result<bool> {
    match repo.cx.require_unguarded(&repo.work_path(path)?) {
        Ok(()) => Ok(false),
        Err(Error::Os(Errno::ReadOnly)) => Ok(true),
        Err(error) => Err(error),
    }
}
