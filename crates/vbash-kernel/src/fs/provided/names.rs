//! Making and removing a provider's names. The callers have asked the guards.

use std::io::{self, ErrorKind};

use sandbox_core::{FileChange, ProvidedFile, Provider};

use super::ProvidedName;
use super::open_file::{OpenFile, disk_bytes};
use crate::budget::{charge_disk, release_disk};
use crate::{Errno, Process, Result};

impl Process {
    pub(in crate::fs) fn create_provided_dir(&self, name: &ProvidedName) -> Result<()> {
        charge_disk(disk_bytes(0))?;
        let answers = &self.kernel.vfs.provided.answers;
        let mut created = name.change("create", |provider, path| provider.create_dir(path));
        // Another process was first. An object store would not say so, and scripts lock with `mkdir`.
        if created.is_ok() && answers.kept_folders.contains(name) {
            created = Err(Errno::Exists.into());
        }
        created.inspect_err(|_| release_disk(disk_bytes(0)))?;
        answers.kept_folders.insert(name)?;
        answers.note_change(name, Some(ProvidedFile::folder()))?;
        self.tell_provided_change(name, FileChange::Created);
        self.note_own_provided(name)
    }

    pub(in crate::fs) fn remove_provided_file(
        &self,
        name: &ProvidedName,
        found: ProvidedFile,
    ) -> Result<()> {
        let open = self.kernel.vfs.provided.files.get(name);
        let turn = open.as_ref().map(OpenFile::take_turn).transpose()?;
        if let Some(turn) = &turn {
            turn.keep_for_readers()?;
        }
        let stored_size = match &open {
            Some(file) if file.is_changed.get() => file.stored_size.get(),
            _ => Some(found.size),
        };
        if let Some(size) = stored_size {
            name.change("remove", |provider, path| provider.remove_file(path))?;
            release_disk(disk_bytes(size));
        }
        if let Some(file) = &open {
            file.unlink();
        }
        name.set_executable(None)?;
        self.note_gone(name)
    }

    pub(in crate::fs) fn remove_provided_dir(&self, name: &ProvidedName) -> Result<()> {
        self.require_none_unsent(name)?;
        name.change("remove", remove_empty_dir)?;
        release_disk(disk_bytes(0));
        self.note_gone(name)
    }

    /// Drops a draft, which the provider has never seen. It also works for a stopped process.
    pub(in crate::fs) fn discard_draft(&self, name: &ProvidedName) -> Result<()> {
        if let Some(draft) = self.kernel.vfs.provided.files.get(name) {
            draft.unlink();
        }
        name.set_executable(None)
    }

    /// Keeps a new file from the provider, until it is renamed.
    pub(in crate::fs) fn mark_as_draft(&self, name: &ProvidedName) {
        if let Some(file) = self.kernel.vfs.provided.files.get(name) {
            file.is_draft.set(true);
        }
    }

    fn require_none_unsent(&self, folder: &ProvidedName) -> Result<()> {
        let state = &self.kernel.vfs.provided;
        let has_folders = !state.answers.kept_folders.below(folder).is_empty();
        if !has_folders && state.files.unsent_in(folder).is_empty() {
            return Ok(());
        }
        Err(Errno::NotEmpty.into())
    }

    pub(super) fn note_gone(&self, name: &ProvidedName) -> Result<()> {
        let state = &self.kernel.vfs.provided;
        self.tell_provided_change(name, FileChange::Removed);
        state.own.remove(name);
        state.files.forget_last_sent();
        state.answers.kept_folders.remove(name);
        for folder in std::iter::successors(name.parent(), ProvidedName::parent) {
            state.answers.kept_folders.insert(&folder)?;
        }
        state.answers.note_change(name, None)
    }

    /// Keeps the owner's right to run a file. A provider has no other mode.
    pub(in crate::fs) fn set_provided_mode(
        &self,
        name: &ProvidedName,
        found: ProvidedFile,
        mode: u32,
    ) -> Result<()> {
        let is_executable = mode & 0o100 != 0;
        let differs = is_executable != found.is_executable;
        name.set_executable(differs.then_some(is_executable))
    }
}

pub(super) fn remove_empty_dir(provider: &dyn Provider, path: &str) -> io::Result<()> {
    // A provider might take all that the folder holds with it.
    let removed = provider.list(path).and_then(|listing| {
        if !listing.is_empty() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        provider.remove_dir(path)
    });
    match removed {
        // An object store's folder has gone with its last file.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
