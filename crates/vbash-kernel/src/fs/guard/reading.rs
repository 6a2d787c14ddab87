//! Masks: what commands see in place of a secret.

use std::ffi::OsStr;

use sandbox_core::{Denial, Guard};
use sandbox_guard::{Mask, Secrecy};

use crate::fs::host::{HostDir, HostName, SmallFile};
use crate::fs::resolve::{Follow, Node};
use crate::{Denials, DirEntry, Errno, File, Kind, Metadata, Process, Result};

impl Process {
    /// Whether commands are kept from the real content at `path`. If so, that counts as a denial.
    pub fn is_masked(&self, path: &[u8]) -> Result<bool> {
        let resolved = self.resolve(path, Follow::BeforeSlash)?;
        match resolved.existing()? {
            Node::Host(name, metadata) if metadata.is_file() => {
                Ok(self.open_mask(name, metadata)?.is_some())
            }
            Node::Provided(name, found) if !found.is_folder => {
                Ok(self.shown_in_place_of(name, *found)?.is_some())
            }
            // A link has no content to mask, but it may lie in a hidden folder.
            Node::Host(name, metadata) if metadata.is_symlink() => {
                Ok(self.secrecy(name).is_some_and(Secrecy::covers_folders))
            }
            _ => Ok(false),
        }
    }

    /// Whether a file with no other name can be opened with no further check. The fast ways to read ask this.
    pub(in crate::fs) fn is_never_masked(&self, name: &HostName) -> bool {
        self.look_around(&name.dir).is_ok() && self.secrecy(name).is_none()
    }

    /// What a command gets for opening a masked file, or `None` for any other.
    pub(in crate::fs) fn open_mask(
        &self,
        name: &HostName,
        metadata: &Metadata,
    ) -> Result<Option<File>> {
        self.look_around(&name.dir)?;
        self.look_for_other_names(name, metadata);
        let Some(mask) = self.mask(name, metadata) else {
            return Ok(None);
        };
        self.note_read(name, mask.guard);
        let metadata = resized(metadata.clone(), &mask);
        Ok(Some(File::new(SmallFile::new(mask.content, metadata))))
    }

    /// A name's attributes, as commands see them.
    pub(in crate::fs) fn shown_metadata(&self, name: &HostName, metadata: Metadata) -> Metadata {
        if !name.dir.is_guarded() {
            return metadata;
        }
        let guards = &self.kernel.vfs.guards;
        // The link is about to be followed, and its name may make its target a secret.
        if metadata.is_symlink() && !self.is_own(&metadata) {
            let mut anchors = guards.anchors.borrow_mut();
            anchors.add_entry(name.dir.area(), name.dir.path(), &name.name, true);
        }
        // Git tells by the real size that a file has not changed.
        if !metadata.is_file() || self.git_folder.borrow().is_some() {
            return metadata;
        }
        match self.mask(name, &metadata) {
            Some(mask) => resized(metadata, &mask),
            None => metadata,
        }
    }

    /// Lists a directory, unless it is hidden.
    pub(in crate::fs) fn list_guarded(
        &self,
        name: &HostName,
        metadata: &Metadata,
        dir: &HostDir,
        mut add: impl FnMut(DirEntry) -> Result<()>,
    ) -> Result<()> {
        if let Some(mask) = self.mask(name, metadata) {
            self.note_read(name, mask.guard);
            return Ok(());
        }
        let anchors = &self.kernel.vfs.guards.anchors;
        if name.is_root() || !dir.is_guarded() || anchors.borrow().has_folder(dir.path()) {
            return dir.list(add);
        }
        // A call may begin while a job is in the middle of the list.
        let renewals = self.kernel.vfs.guards.renewals.get();
        // A walk would otherwise list each folder twice.
        let is_complete = self.look_around(&name.dir).is_ok();
        dir.list(|entry| {
            let found = dir.os_name(&entry.name)?;
            let is_link = entry.kind == Kind::Symlink;
            anchors
                .borrow_mut()
                .add_entry(dir.area(), dir.path(), found, is_link);
            add(entry)
        })?;
        if is_complete && renewals == self.kernel.vfs.guards.renewals.get() {
            anchors.borrow_mut().note_folder(dir.path());
        }
        Ok(())
    }

    /// Tells the guards of the whole list of `dir`. `is_complete` says that they know the folders above it.
    pub(in crate::fs) fn note_entries(
        &self,
        dir: &HostDir,
        entries: &[DirEntry],
        is_complete: bool,
    ) -> Result<()> {
        let mut anchors = self.kernel.vfs.guards.anchors.borrow_mut();
        if !dir.is_guarded() || anchors.has_folder(dir.path()) {
            return Ok(());
        }
        for entry in entries {
            let is_link = entry.kind == Kind::Symlink;
            anchors.add_entry(dir.area(), dir.path(), dir.os_name(&entry.name)?, is_link);
        }
        if is_complete {
            anchors.note_folder(dir.path());
        }
        Ok(())
    }

    /// One of a file's other names may be a guarded one.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub(super) fn look_for_other_names(&self, name: &HostName, metadata: &Metadata) {
        #[cfg(unix)]
        if metadata.is_file()
            && metadata.links > 1
            && name.dir.is_guarded()
            && !name.dir.area().is_among_dependencies(name.dir.path())
        {
            let mut anchors = self.kernel.vfs.guards.anchors.borrow_mut();
            anchors.add_hard_links(name.dir.area());
        }
    }

    pub(in crate::fs) fn look_around(&self, dir: &HostDir) -> Result<()> {
        if !dir.is_guarded() {
            return Ok(());
        }
        let mut anchors = self.kernel.vfs.guards.anchors.borrow_mut();
        Ok(anchors
            .add_folder(dir.area(), dir.path())
            .map_err(Errno::from_host)?)
    }

    pub(super) fn secrecy(&self, name: &HostName) -> Option<Secrecy> {
        if name.is_root() {
            return None;
        }
        self.secrecy_in(&name.dir, &name.name)
    }

    pub(in crate::fs) fn secrecy_in(&self, dir: &HostDir, name: &OsStr) -> Option<Secrecy> {
        if !dir.is_guarded() {
            return None;
        }
        let anchors = self.kernel.vfs.guards.anchors.borrow();
        dir.area().secrecy(dir.path(), name, &anchors)
    }

    pub(super) fn mask(&self, name: &HostName, metadata: &Metadata) -> Option<Mask> {
        let secrecy = self.secrecy(name)?;
        let guards = &self.kernel.vfs.guards;
        if self.is_own(metadata) || name.is_only_in_overlay() {
            return None;
        }
        let secrecy = match metadata.kind {
            _ if secrecy.covers_folders() => secrecy,
            // Git's lock is still empty when it is opened, and gets the token later.
            Kind::File
                if name
                    .name
                    .as_encoded_bytes()
                    .to_ascii_lowercase()
                    .ends_with(b".lock") =>
            {
                Secrecy::Whole
            }
            Kind::File => secrecy,
            // It is what marks its target.
            Kind::Symlink => Secrecy::Whole,
            _ => return None,
        };
        let mut anchors = guards.anchors.borrow_mut();
        secrecy.mask(&name.path(), &mut anchors, || name.read_start())
    }

    fn note_read(&self, name: &HostName, guard: Guard) {
        let path = name.path();
        self.shared::<Denials>().note(Denial::Read { path, guard });
    }
}

fn resized(mut metadata: Metadata, mask: &Mask) -> Metadata {
    metadata.size = mask.content.len() as u64;
    metadata.blocks = metadata.size.div_ceil(512);
    metadata
}
