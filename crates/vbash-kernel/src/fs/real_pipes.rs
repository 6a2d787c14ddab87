//! Which of the host's named pipes are the sandbox's own.
//!
//! A host command cannot open a pipe in memory, so a sandbox that has host commands makes real
//! ones. Those in the user's own folders are removed when the kernel ends. Any other pipe of the
//! host's could lead out of the sandbox, and is refused.

use std::cell::RefCell;

use super::guard::Change;
use super::host::{Handles, HostName};
use super::resolve::{Dir, ResolvedPath};
use super::{Kind, Metadata};
use crate::{Errno, File, Open, Process, Result};

/// Each keeps its folder open.
const MOST_NAMES: usize = 128;

/// The names that commands gave to real pipes in the user's folders. Dropping it removes those.
#[derive(Default)]
pub(super) struct RealPipes(RefCell<Vec<(HostName, Metadata)>>);

fn is_same_pipe(found: &Metadata, made: &Metadata) -> bool {
    found.kind == Kind::Fifo && found.is_same_file(made) && found.created == made.created
}

fn is_in_place((name, made): &(HostName, Metadata)) -> bool {
    matches!(name.metadata(), Ok(Some(found)) if is_same_pipe(&found, made))
}

impl RealPipes {
    fn has(&self, found: &Metadata) -> bool {
        let names = self.0.borrow();
        names.iter().any(|(_, made)| is_same_pipe(found, made))
    }

    fn require_room(&self) -> Result<()> {
        let mut names = self.0.borrow_mut();
        names.retain(is_in_place);
        if names.len() >= MOST_NAMES {
            return Err(Errno::TooManyFiles.into());
        }
        Ok(())
    }

    /// Notes that `name` may now be a further name of one, or its new name.
    pub(super) fn note_name(&self, name: &HostName) {
        if let Ok(Some(found)) = name.metadata()
            && self.has(&found)
        {
            let mut names = self.0.borrow_mut();
            names.retain(is_in_place);
            names.push((name.clone(), found));
        }
    }

    /// Fails if the file that `found` describes cannot get a further name.
    pub(super) fn require_room_for_link(&self, found: &Metadata) -> Result<()> {
        if self.has(found) {
            self.require_room()?;
        }
        Ok(())
    }
}

impl Drop for RealPipes {
    fn drop(&mut self) {
        let handles = Handles::default();
        for (name, _) in self.0.get_mut().iter().filter(|pipe| is_in_place(pipe)) {
            // There is nobody left to tell if this fails.
            name.remove_file(&handles).ok();
        }
    }
}

impl Process {
    /// Makes a real pipe at a free name, if host commands may want it. Gives whether it did.
    pub(super) fn create_real_pipe(&self, target: &ResolvedPath, mode: u32) -> Result<bool> {
        let vfs = &self.kernel.vfs;
        let Dir::Host(dir) = &target.dir else {
            return Ok(false);
        };
        if !dir.can_share_pipes() || !vfs.mounts.borrow().has_private() {
            return Ok(false);
        }
        self.check_change(target, Change::Put(Kind::Fifo))?;
        let is_users_folder = dir.is_real() && dir.is_guarded();
        if is_users_folder {
            vfs.real_pipes.require_room()?;
        }
        let name = dir.name(target.name())?;
        // A limit that strikes as it is made must not leave it behind.
        let outcome = name.create_pipe(mode);
        let is_made = !matches!(outcome, Err(crate::Error::Os(_)));
        if is_users_folder
            && is_made
            && let Some(made) = name.metadata()?
        {
            vfs.real_pipes.0.borrow_mut().push((name, made));
        }
        outcome.map(|()| true)
    }

    /// Opens the real pipe at `name`, which `found` describes, if it is the sandbox's own.
    pub(super) fn open_real_pipe(
        &self,
        name: &HostName,
        found: &Metadata,
        mode: Open,
    ) -> Result<File> {
        let vfs = &self.kernel.vfs;
        let is_overlays_own =
            !name.dir.is_real() && name.require_writable().is_ok() && name.stored().is_some();
        if !name.dir.is_guarded() || is_overlays_own || vfs.real_pipes.has(found) {
            return name.open_pipe(mode, &vfs.host_handles);
        }
        Err(Errno::PermissionDenied.into())
    }
}
