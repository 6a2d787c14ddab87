//! Describing many host files at once, on two cores.

use std::thread;

use super::Metadata;
use super::host::{HostDir, HostName};
use super::resolve::{Follow, Node, split_last};
use crate::{Process, Result, ResultExt, tick_bytes};

/// These bound the descriptors that a batch holds, and the time between two ticks.
const MAX_DIRS: usize = 32;
const MAX_NAMES: usize = 1024;
/// Fewer are not worth a thread.
const MIN_SHARED: usize = 128;

impl Process {
    /// What [`lstat`](Self::lstat) gives for those of the first absolute `paths` that are files of the host. It takes
    /// at least one path, and gives `None` for those that need an `lstat` of their own.
    pub fn lstat_ahead(
        &self,
        paths: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Vec<Option<Metadata>>> {
        let (mut names, mut dirs) = (Vec::new(), Vec::<(Vec<u8>, Option<HostDir>)>::new());
        for path in paths.take(MAX_NAMES) {
            let path = path?;
            let (parent, name) = split_last(&path);
            if dirs.last().is_none_or(|(last, _)| last != parent) {
                if dirs.len() == MAX_DIRS {
                    break;
                }
                dirs.push((
                    parent.to_vec(),
                    self.plain_host_dir(parent).optional()?.flatten(),
                ));
            }
            let dir = dirs
                .last()
                .and_then(|(_, dir)| dir.as_ref())
                .filter(|_| !matches!(name, b"" | b"." | b".."));
            names.push(dir.and_then(|dir| dir.name(name).ok()));
        }
        tick_bytes(names.len() << 10)?;
        Ok(describe_on_two_cores(&names))
    }

    /// The host directory at `path`, unless something is mounted in it.
    pub(super) fn plain_host_dir(&self, path: &[u8]) -> Result<Option<HostDir>> {
        let place = self.resolve(path, Follow::Always)?;
        match place.existing()? {
            Node::Host(name, _)
                if self
                    .kernel
                    .vfs
                    .mounts
                    .borrow()
                    .entries_of(&place.path)
                    .is_empty() =>
            {
                self.enter_host_dir(&place, name).map(Some)
            }
            _ => Ok(None),
        }
    }
}

fn describe_on_two_cores(names: &[Option<HostName>]) -> Vec<Option<Metadata>> {
    let describe = |names: &[Option<HostName>]| -> Vec<_> {
        names
            .iter()
            .map(|name| name.as_ref()?.metadata().ok().flatten())
            .collect()
    };
    if names.iter().flatten().count() < MIN_SHARED {
        return describe(names);
    }
    let (ours, theirs) = names.split_at(names.len() / 2);
    thread::scope(|scope| {
        let helper = thread::Builder::new()
            .name("vbash-worker".into())
            .spawn_scoped(scope, || describe(theirs));
        let mut found = describe(ours);
        // If the helper failed, its half is simply left to the caller.
        found.extend(
            helper
                .ok()
                .and_then(|helper| helper.join().ok())
                .unwrap_or_default(),
        );
        found
    })
}
