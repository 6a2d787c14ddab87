//! Describing many host files at once, on two cores.

use std::thread;

use super::Metadata;
use super::host::{HostDir, HostName};
use super::path::split_last;
use super::resolve::{Follow, Node};
use crate::{Process, Result, ResultExt, tick_bytes};

/// These bound the descriptors that a batch holds, and the time between two ticks.
const MAX_DIRS: usize = 32;
const MAX_NAMES: usize = 1024;
/// Fewer are not worth a thread.
const MIN_FOR_TWO_CORES: usize = 128;

impl Process {
    /// What [`lstat`](Self::lstat) gives for those of the first absolute `paths` that are files of
    /// the host. It takes at least one path, and gives `None` for those that need an `lstat` of
    /// their own.
    pub fn lstat_batch(
        &self,
        paths: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Vec<Option<Metadata>>> {
        let mut names = Vec::new();
        // Each run of paths with one parent resolves it once. It is `None` if it is no plain host
        // directory.
        let mut dirs: Vec<(Vec<u8>, Option<HostDir>)> = Vec::new();
        for path in paths.take(MAX_NAMES) {
            let path = path?;
            let (parent, name) = split_last(&path);
            let is_new_parent = dirs.last().is_none_or(|(last, _)| last != parent);
            if is_new_parent {
                if dirs.len() == MAX_DIRS {
                    break;
                }
                let dir = self.plain_host_dir(parent).optional()?.flatten();
                dirs.push((parent.to_vec(), dir));
            }
            // Only the resolver may interpret these: on the host, `..` could leave the mount.
            let is_entry = !matches!(name, b"" | b"." | b"..");
            let host_name = match dirs.last() {
                Some((_, Some(dir))) if is_entry => dir.name(name).ok(),
                _ => None,
            };
            names.push(host_name);
        }
        // Asking the host about a name counts as handling a kibibyte.
        tick_bytes(names.len() << 10)?;
        Ok(describe_on_two_cores(&names))
    }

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

fn describe_on_two_cores(names: &[Option<HostName>]) -> Vec<Option<Metadata>> {
    if names.iter().flatten().count() < MIN_FOR_TWO_CORES {
        return describe_each(names);
    }
    let (first_half, second_half) = names.split_at(names.len() / 2);
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .name("vbash-worker".into())
            .spawn_scoped(scope, || describe_each(second_half));
        let mut found = describe_each(first_half);
        // If the worker failed, its half is simply left to the caller.
        if let Ok(worker) = worker
            && let Ok(rest) = worker.join()
        {
            found.extend(rest);
        }
        found
    })
}

/// A failure gives `None`. The caller's own `lstat` then finds the error.
fn describe_each(names: &[Option<HostName>]) -> Vec<Option<Metadata>> {
    let describe = |name: &Option<HostName>| name.as_ref()?.metadata().unwrap_or(None);
    names.iter().map(describe).collect()
}
