//! The check that a backend makes before it starts.

use std::path::{Path, PathBuf};

use sandbox_core::{Policy, Result};
use sandbox_process::{ChangeKind, Context, Layout, Node, Reason, Scratch};

use super::comparison::Comparison;
use super::locate::LockFiles;
use super::roots::NODE_MODULES;
use super::{brief_refusal, reinstall, walk};

/// A lock that a workspace has passed.
pub struct VerifiedLock {
    /// Where bundlers would keep their caches, which the lock does not cover.
    caches: Vec<PathBuf>,
}

impl VerifiedLock {
    /// Verifies the workspace of a resolved policy, if it has one with a lock.
    pub fn for_policy(policy: &Policy) -> Result<Option<Self>> {
        match &policy.workspace {
            Some(workspace) => Self::for_workspace(&workspace.path),
            None => Ok(None),
        }
    }

    /// Fails if the dependencies have changed. Bytecode that the lock does not
    /// vouch for is deleted instead, and Python compiles it again from the
    /// locked source.
    pub(super) fn for_workspace(workspace: &Path) -> Result<Option<Self>> {
        let files = LockFiles::find(workspace)?;
        let Some(lock) = files.decode()? else {
            super::enclosing::verify(workspace)?;
            return Ok(None);
        };
        let project = files.project()?;
        let is_reinstall = reinstall::is_in_this_process(&project)?;
        if !is_reinstall {
            reinstall::recover(&project)?;
        }

        let mut found = Comparison::make(&project, &lock, &|_, _| {})?;
        if is_reinstall {
            found
                .changes
                .retain(|change| change.kind != ChangeKind::Deleted);
        }
        if !found.changes.is_empty() {
            return Err(brief_refusal(workspace, &found.changes));
        }
        remove_bytecode(&project, &found)?;

        let mut caches = Vec::new();
        for root in found
            .roots
            .iter()
            .filter(|root| root.ends_with(NODE_MODULES))
        {
            for name in walk::BUNDLER_CACHES {
                caches.push(project.join(root).join(name));
            }
        }
        // A mount elsewhere would show a folder that the command was not given.
        caches.retain(|cache| cache.starts_with(workspace));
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

fn remove_bytecode(project: &Path, found: &Comparison) -> Result<()> {
    for change in found
        .bytecode
        .iter()
        .filter(|change| change.kind != ChangeKind::Deleted)
    {
        for root in &found.roots {
            if let Ok(below) = change.path.strip_prefix(root) {
                let action = format!("removing unlocked bytecode {}", change.path.display());
                walk::remove(&project.join(root), below).context(action)?;
            }
        }
    }
    Ok(())
}
