//! Undoing, between calls, what would keep every later call from running. There is no root user
//! who could, and `chmod` itself is a program in `/usr/bin`.

use bstr::ByteSlice;
use jiff::Timestamp;

use super::inode::{Body, Directory, Entry, Ino, Inode, Role};
use super::path::split_last;
use super::tree::{ROOT, Tree};
use crate::budget::MeterScope;
use crate::{Kind, Machine, Result};

const OWNER_SEARCHES: u32 = 0o100;
const OWNER_WRITES: u32 = 0o200;

impl Machine {
    /// Makes the programs in `/usr/bin` reachable again, if a command has closed, moved or removed
    /// the way to them.
    pub fn repair_programs(&mut self) {
        // Each step looks only at what the step before has found or made.
        let _ = self.tree.repair_programs(self.clock.now());
    }

    /// Lets the user reach `path`, and create what is missing of it, as far as in-memory folders
    /// are in the way.
    pub fn open_way_to(&mut self, path: &[u8]) {
        let (parent, _) = split_last(path);
        let mut dir = ROOT;
        for name in parent.split_str("/").filter(|name| !name.is_empty()) {
            self.tree.permit(dir, OWNER_SEARCHES);
            match self.tree.child(dir, name) {
                Some((ino, Kind::Directory)) => dir = ino,
                Some(_) => return,
                None => return self.tree.permit(dir, OWNER_WRITES),
            }
        }
        self.tree.permit(dir, OWNER_SEARCHES);
    }

    /// Starts the next call in `folder`, even if that is closed. The path must be canonical.
    pub fn force_working_dir(&mut self, folder: &[u8]) {
        self.cwd = folder.into();
    }

    /// Sets the umask of the next call, and gives the old one.
    pub fn replace_umask(&mut self, umask: u32) -> u32 {
        std::mem::replace(&mut self.umask, umask)
    }
}

impl Tree {
    fn repair_programs(&mut self, now: Timestamp) -> Result<()> {
        self.permit(ROOT, OWNER_SEARCHES);
        let usr = self.ensure_folder(ROOT, b"usr", now)?;
        let bin = self.ensure_folder(usr, b"bin", now)?;
        if self.get(bin)?.directory()?.role != Role::Programs
            && let Body::Directory(directory) = &mut self.get_mut(bin)?.body
        {
            directory.role = Role::Programs;
        }
        Ok(())
    }

    /// Gives the folder `name`, open to search. Anything else of that name is renamed.
    fn ensure_folder(&mut self, dir: Ino, name: &[u8], now: Timestamp) -> Result<Ino> {
        let found = self.child(dir, name);
        if let Some((ino, Kind::Directory)) = found {
            self.permit(ino, OWNER_SEARCHES);
            return Ok(ino);
        }
        // A full sandbox is repaired too, and a call that runs on this thread must not pay for it.
        let _meter = MeterScope::enter(0, usize::MAX);
        if found.is_some() {
            let mut aside = [name, b".moved"].concat();
            for number in 1_u64.. {
                if self.child(dir, &aside).is_none() {
                    break;
                }
                aside = [name, format!(".moved.{number}").as_bytes()].concat();
            }
            self.rename((dir, name), (dir, &aside), now)?;
        }
        let folder = Inode::new(Body::Directory(Directory::default()), 0o755, now);
        let ino = self.allocate(folder);
        self.attach(dir, name, Entry::listed(ino), now)?;
        Ok(ino)
    }

    pub(super) fn child(&self, dir: Ino, name: &[u8]) -> Option<(Ino, Kind)> {
        let entries = &self.get(dir).ok()?.directory().ok()?.entries;
        let ino = entries.get(name).ok()??.ino;
        Some((ino, self.get(ino).ok()?.kind()))
    }

    /// Adds to an inode's mode. It looks first, since a change unshares the inode from forks.
    fn permit(&mut self, ino: Ino, bits: u32) {
        let is_lacking = self.get(ino).is_ok_and(|inode| inode.mode & bits != bits);
        if is_lacking && let Ok(inode) = self.get_mut(ino) {
            inode.mode |= bits;
        }
    }
}
