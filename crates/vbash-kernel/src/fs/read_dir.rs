//! Listing a directory: its mount points, its stored entries, and the names that `/usr/bin` and
//! `/dev/fd` generate.

use super::host::HostDir;
use super::inode::{Ino, Role};
use super::proc::ProcNode;
use super::resolve::{Follow, Node};
use super::tree::ENTRY_BYTES;
use super::{DirEntry, Kind, Permission};
use crate::{Buffer, Errno, Lease, Process, Result, budget, catch_stop, or_unwind, tick};

/// The allocator's share of a name.
pub(super) const NAME_OVERHEAD: usize = 16;

/// An open host directory, and its canonical path in the guest.
type OpenDir = (HostDir, Vec<u8>);

impl Process {
    /// A directory's entries, sorted by name, without `.` and `..`.
    pub fn read_dir(&self, path: &[u8]) -> Result<Buffer<DirEntry>> {
        let (entries, _) = self.read_dir_and_keep(path)?;
        Ok(entries)
    }

    /// Whether no mount point and no pipe in memory lies in the host directory at the canonical `path`.
    pub(super) fn shows_only_host_entries(&self, path: &[u8]) -> bool {
        let mount_points = self.kernel.vfs.mounts.borrow().entries_of(path);
        mount_points.is_empty() && self.mounted_pipes_in(path).is_empty()
    }

    /// Also gives the directory, if all of its entries are the host's.
    pub(super) fn read_dir_and_keep(
        &self,
        path: &[u8],
    ) -> Result<(Buffer<DirEntry>, Option<OpenDir>)> {
        let mut kept = None;
        let resolved = self.resolve(path, Follow::Always)?;
        let mount_points = self.kernel.vfs.mounts.borrow().entries_of(&resolved.path);
        let mount_count = mount_points.len();
        let mut entries = Buffer::adopt(mount_points)?;
        let mut names_lease = Lease::default();
        let mut add = |entry: DirEntry| {
            tick()?;
            names_lease.grow(entry.name.len() + NAME_OVERHEAD)?;
            let mount_points = &entries[..mount_count];
            let is_covered = mount_points.iter().any(|mount| mount.name == entry.name);
            if !is_covered {
                entries.push(entry)?;
            }
            Ok(())
        };
        match resolved.existing()? {
            Node::Host(name, metadata) if metadata.is_dir() => {
                let dir = self.enter_host_dir(&resolved, name)?;
                let mut pipes = self.mounted_pipes_in(&resolved.path);
                let is_plain = mount_count == 0 && pipes.is_empty();
                self.list_guarded(name, metadata, &dir, |entry| {
                    pipes.retain(|pipe| pipe.name != entry.name);
                    if self.is_draft(&dir, &entry.name) {
                        return Ok(());
                    }
                    add(entry)
                })?;
                pipes.into_iter().try_for_each(add)?;
                kept = is_plain.then_some(dir);
            }
            Node::Provided(name, found) if found.is_folder => self.list_provided(name, add)?,
            Node::Proc(ProcNode::Directory(dir)) => {
                self.list_in_proc(*dir).into_iter().try_for_each(add)?;
            }
            Node::Memory(ino, _) => self.list_memory_dir(*ino, add)?,
            _ => return Err(Errno::NotDirectory.into()),
        }
        catch_stop(|| {
            entries.sort_unstable_by(|a, b| {
                or_unwind(tick());
                a.name.cmp(&b.name)
            });
        })?;
        entries.hold(names_lease);
        Ok((entries, kept.map(|dir| (dir, resolved.path))))
    }

    fn list_memory_dir(&self, ino: Ino, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
        // A clone, because other processes may change the tree at any tick.
        let tree = self.kernel.vfs.tree.borrow().clone();
        // Twice the names, since `rm *` holds them as words and as arguments.
        let names = tree.get(ino)?.directory()?.list().flatten();
        budget::allow_listing(names.map(|(name, _)| 2 * (ENTRY_BYTES + name.len())).sum());
        let dir_inode = tree.get(ino)?;
        let directory = dir_inode.directory()?;
        dir_inode.require(Permission::Read)?;
        for found in directory.list() {
            let (name, entry) = found?;
            let inode = tree.get(entry.ino)?;
            // `/usr` starts unlisted, and shows once it holds more than `bin`.
            let is_shown = entry.is_listed
                || inode.directory().is_ok_and(|usr| usr.entries.len() > 1) && name == b"usr";
            if is_shown {
                add(DirEntry {
                    name: name.to_vec(),
                    kind: inode.kind(),
                })?;
            }
        }
        for name in self.generated_names(directory.role) {
            let kind = Kind::File;
            add(DirEntry { name, kind })?;
        }
        Ok(())
    }

    fn generated_names(&self, role: Role) -> Vec<Vec<u8>> {
        match role {
            Role::Plain => Vec::new(),
            Role::Programs => {
                let names = self.programs().names();
                names.into_iter().map(Vec::from).collect()
            }
            Role::Descriptors => {
                let fds = self.open_fds();
                fds.iter().map(|fd| fd.to_string().into_bytes()).collect()
            }
        }
    }
}
