//! Host directories that a walk may ask directly.

use super::host::HostDir;
use super::resolve::{Follow, Node};
use crate::{Process, Result};

impl Process {
    /// The host directory at `path`, unless something is mounted in it.
    pub(super) fn plain_host_dir(&self, path: &[u8]) -> Result<Option<HostDir>> {
        let resolved = self.resolve(path, Follow::Always)?;
        let Node::Host(name, _) = resolved.existing()? else {
            return Ok(None);
        };
        let mount_points = self.kernel.vfs.mounts.borrow().entries_of(&resolved.path);
        if !mount_points.is_empty() {
            return Ok(None);
        }
        let dir = self.enter_host_dir(&resolved, name)?;
        Ok(Some(dir))
    }
}
