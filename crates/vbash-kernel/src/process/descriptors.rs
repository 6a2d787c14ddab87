//! A process's table of descriptors.

use super::{Entry, Fd, Process};
use crate::{Errno, File, Result};

/// Descriptors are numbered below this, as under the usual `ulimit -n`.
const FD_LIMIT: Fd = 1024;

impl Process {
    /// The open file behind a descriptor.
    pub fn fd(&self, fd: Fd) -> Result<File> {
        Ok(self.entry.file(fd).ok_or(Errno::BadDescriptor)?)
    }

    /// A function that gives whichever file is behind a descriptor when it is called.
    pub fn follow_fd(&self, fd: Fd) -> impl Fn() -> Option<File> + use<> {
        let entry = self.entry.clone();
        move || entry.file(fd)
    }

    /// Points a descriptor at `file`, or closes it, and gives back what it held. A file closes when
    /// its last clone is dropped.
    pub fn set_fd(&self, fd: Fd, file: impl Into<Option<File>>) -> Result<Option<File>> {
        let mut descriptors = self.entry.descriptors.borrow_mut();
        let index = descriptors.iter().position(|(number, _)| *number == fd);
        match (index, file.into()) {
            (Some(index), Some(file)) => {
                let (_, slot) = &mut descriptors[index];
                Ok(Some(std::mem::replace(slot, file)))
            }
            (Some(index), None) => {
                let (_, closed) = descriptors.swap_remove(index);
                Ok(Some(closed))
            }
            (None, Some(_)) if fd >= FD_LIMIT => Err(Errno::BadDescriptor.into()),
            (None, Some(file)) => {
                descriptors.push((fd, file));
                Ok(None)
            }
            (None, None) => Ok(None),
        }
    }

    /// The lowest unused descriptor from `from` up.
    pub fn free_fd(&self, from: Fd) -> Result<Fd> {
        let open = self.open_fds();
        let free = (from..FD_LIMIT).find(|fd| open.binary_search(fd).is_err());
        free.ok_or(Errno::TooManyFiles.into())
    }

    /// The descriptors in use, in order.
    pub fn open_fds(&self) -> Vec<Fd> {
        self.entry.open_fds()
    }
}

impl Entry {
    pub(crate) fn file(&self, fd: Fd) -> Option<File> {
        let descriptors = self.descriptors.borrow();
        let (_, file) = descriptors.iter().find(|(number, _)| *number == fd)?;
        Some(file.clone())
    }

    pub(crate) fn open_fds(&self) -> Vec<Fd> {
        let descriptors = self.descriptors.borrow();
        let mut open: Vec<Fd> = descriptors.iter().map(|(fd, _)| *fd).collect();
        open.sort_unstable();
        open
    }
}
