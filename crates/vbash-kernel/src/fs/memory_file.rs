//! An open in-memory file.

use std::cell::Cell;
use std::io::SeekFrom;
use std::rc::Rc;

use super::inode::{Body, Ino};
use super::{Metadata, Open, Vfs};
use crate::io::Stream;
use crate::{Errno, Lease, ReadOptions, Result};

const MAX_LEN: u64 = i64::MAX as u64;

/// An open in-memory file or directory. It is counted among its inode's open files until it is
/// dropped, which keeps the inode alive after its last name has gone.
pub(super) struct MemoryFile {
    vfs: Rc<Vfs>,
    ino: Ino,
    mode: Open,
    position: Cell<u64>,
    _lease: Lease,
}

impl MemoryFile {
    pub(super) fn new(vfs: Rc<Vfs>, ino: Ino, mode: Open) -> Result<Self> {
        let lease = Lease::new(2 * size_of::<Self>())?;
        *vfs.open_counts.borrow_mut().entry(ino).or_default() += 1;
        Ok(Self {
            vfs,
            ino,
            mode,
            position: Cell::new(0),
            _lease: lease,
        })
    }
}

impl Stream for MemoryFile {
    fn metadata(&self) -> Result<Metadata> {
        self.vfs.tree.borrow().metadata(self.ino)
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        if !self.mode.reads {
            return Err(Errno::BadDescriptor.into());
        }
        let tree = self.vfs.tree.borrow();
        let Body::File(content) = &tree.get(self.ino)?.body else {
            return Err(Errno::IsDirectory.into());
        };
        let count = content.read_at(self.position.get(), buffer, options.until)?;
        self.position.set(self.position.get() + count as u64);
        Ok(count)
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        if !self.mode.writes {
            return Err(Errno::BadDescriptor.into());
        }
        let mut tree = self.vfs.tree.borrow_mut();
        tree.edit(self.ino, self.vfs.clock.now(), |content| {
            let offset = if self.mode.appends {
                content.len()
            } else {
                self.position.get()
            };
            if offset + data.len() as u64 > MAX_LEN {
                return Err(Errno::TooLarge.into());
            }
            let count = content.write_at(offset, data)?;
            self.position.set(offset + count as u64);
            Ok(count)
        })
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        let target = match position {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.get().checked_add_signed(offset),
            SeekFrom::End(offset) => self.metadata()?.size.checked_add_signed(offset),
        };
        match target {
            Some(target) if target <= MAX_LEN => {
                self.position.set(target);
                Ok(target)
            }
            _ => Err(Errno::Invalid.into()),
        }
    }

    fn set_len(&self, len: u64) -> Result<()> {
        if !self.mode.writes || len > MAX_LEN {
            return Err(Errno::Invalid.into());
        }
        let mut tree = self.vfs.tree.borrow_mut();
        tree.edit(self.ino, self.vfs.clock.now(), |content| {
            content.set_len(len)
        })
    }

    fn inode(&self) -> Option<Ino> {
        Some(self.ino)
    }
}

impl Drop for MemoryFile {
    fn drop(&mut self) {
        let mut counts = self.vfs.open_counts.borrow_mut();
        match counts.get_mut(&self.ino) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                counts.remove(&self.ino);
                drop(counts);
                self.vfs.free_if_unused(self.ino);
            }
        }
    }
}
