//! The check that a backend makes before it starts.

use std::path::{Path, PathBuf};

use sandbox_core::{Policy, Result};
use sandbox_process::{ChangeKind, Context, Layout, Node, Reason, Scratch};

use super::{compare, load, refusal, walk};

/// A lock that a workspace has passed.
pub struct VerifiedLock {
    /// Where bundlers would keep their caches, which the lock does not cover.
    caches: Vec<PathBuf>,
}

impl VerifiedLock {
    /// Verifies the workspace of a resolved policy, if it has one with a lock.
    pub fn for_policy(policy: &Policy) -> Result<Option<Self>> {
        match &policy.workspace {
            Some(workspace) => Self::for_project(&workspace.path),
            None => Ok(None),
        }
    }

    /// Fails if the dependencies have changed. Bytecode that the lock does not
    /// vouch for is deleted instead, and Python compiles it again from the
    /// locked source.
    pub(super) fn for_project(project: &Path) -> Result<Option<Self>> {
        let Some(stored) = load(project)? else {
            return Ok(None);
        };
        let (changes, roots) = compare(project, &stored, &|_, _| {})?;
        let (bytecode, changes): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| walk::is_bytecode(&change.path));
        if !changes.is_empty() {
            return Err(refusal(&changes));
        }
        for change in bytecode {
            if change.kind != ChangeKind::Deleted {
                let action = format!("removing unlocked bytecode {}", change.path.display());
                walk::remove(project, &change.path).context(action)?;
            }
        }

        let mut caches = Vec::new();
        for root in roots {
            for name in walk::BUNDLER_CACHES {
                caches.push(project.join(&root).join(name));
            }
        }
        Ok(Some(Self { caches }))
    }

    /// Bundlers' caches are not hashed, so no command gets to load what an
    /// earlier sandbox left in them.
    pub fn replace_caches(&self, layout: &mut Layout, scratch: &Scratch) -> Result<()> {
        for (number, cache) in self.caches.iter().enumerate() {
            // A link in its place would lead the mount somewhere else.
            let is_real_folder = cache
                .canonicalize()
                .is_ok_and(|real| real == *cache && real.is_dir());
            if is_real_folder {
                let empty = scratch.folder(&format!("cache-{number}"))?;
                layout.set(cache, Node::writable(empty), Reason::UnlockedCache);
            }
        }
        Ok(())
    }
}
