//! Making, moving and removing a provider's names. The callers have asked the guards.

use sandbox_core::{FileChange, ProvidedFile};

use super::ProvidedName;
use super::open_file::{OpenFile, Turn, disk_bytes};
use crate::budget::{charge_disk, release_disk};
use crate::fs::resolve::{Node, ResolvedPath};
use crate::{Buffer, Errno, Error, Lease, Process, Result};

impl Process {
    pub(in crate::fs) fn create_provided_dir(&self, name: &ProvidedName) -> Result<()> {
        charge_disk(disk_bytes(0))?;
        name.change("create", |provider, path| provider.create_dir(path))?;
        let answers = &self.kernel.vfs.provided.answers;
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
        let _turn = open.as_ref().map(OpenFile::take_turn).transpose()?;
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
        // A provider might take all that the folder holds with it.
        self.require_empty(name)?;
        match name.change("remove", |provider, path| provider.remove_dir(path)) {
            // An object store's folder has gone with its last file.
            Err(Error::Os(Errno::NotFound)) => {}
            removed => removed?,
        }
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

    fn require_empty(&self, folder: &ProvidedName) -> Result<()> {
        self.visit_provided(folder, |_, _| Err(Errno::NotEmpty.into()))
    }

    fn note_gone(&self, name: &ProvidedName) -> Result<()> {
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

    /// Moves `source` to `target`, which is on the same mount.
    pub(in crate::fs) fn rename_provided(
        &self,
        source: &ResolvedPath,
        target: &ResolvedPath,
    ) -> Result<()> {
        let (Node::Provided(from, moved), Some(to)) = (source.existing()?, target.provided()?)
        else {
            return Err(Errno::CrossDevice.into());
        };
        let replaced = match target.node {
            Some(Node::Provided(_, found)) => Some(found),
            _ => None,
        };
        if moved.is_folder {
            self.rename_folder(from, &to, replaced.is_some())?;
        } else {
            self.rename_file(from, *moved, &to, replaced)?;
            self.note_own_provided(&to)?;
        }
        match replaced {
            Some(_) => self.tell_provided_change(&to, FileChange::Modified),
            None => self.tell_provided_change(&to, FileChange::Created),
        }
        Ok(())
    }

    fn rename_file(
        &self,
        from: &ProvidedName,
        moved: ProvidedFile,
        to: &ProvidedName,
        replaced: Option<ProvidedFile>,
    ) -> Result<()> {
        let vfs = &self.kernel.vfs;
        let file = OpenFile::at(vfs, from, Some(moved))?;
        let old = vfs.provided.files.get(to);
        // In the order of the paths, so that two opposite moves cannot wait for each other.
        let mut old_turn = None;
        if to.path() < from.path() {
            old_turn = old.as_ref().map(OpenFile::take_turn).transpose()?;
        }
        let turn = file.take_turn()?;
        if old_turn.is_none() {
            old_turn = old.as_ref().map(OpenFile::take_turn).transpose()?;
        }
        if !file.has_name.get() || file.name().path() != from.path() {
            return Err(Errno::NotFound.into());
        }

        let old_size = replaced.map(|found| found.size);
        let is_stored = file.stored_size.get().is_some();
        if is_stored && !file.is_changed.get() && self.ask_to_rename(from, to)? {
            release_disk(old_size.map_or(0, disk_bytes));
            from.move_modes(to)?;
        } else {
            copy_and_remove(&file, &turn, to, old_size)?;
            let is_executable = from.is_executable().unwrap_or(moved.is_executable);
            let was_executable = replaced.is_some_and(|found| found.is_executable);
            from.set_executable(None)?;
            to.set_executable((is_executable != was_executable).then_some(is_executable))?;
        }

        if let Some(old) = vfs.provided.files.get(to) {
            old.unlink();
        }
        file.link(to.clone());
        file.is_draft.set(false);
        drop(old_turn);
        vfs.provided
            .answers
            .note_change(to, Some(file.described.get()))?;
        self.note_gone(from)
    }

    /// Tells whether the provider has such a call.
    fn ask_to_rename(&self, from: &ProvidedName, to: &ProvidedName) -> Result<bool> {
        let source = from.relative().to_owned();
        match to.change("move a file to", move |provider, path| {
            provider.rename(&source, path)
        }) {
            Err(Error::Os(Errno::Unsupported)) => Ok(false),
            renamed => renamed.map(|()| true),
        }
    }

    fn rename_folder(&self, from: &ProvidedName, to: &ProvidedName, replaces: bool) -> Result<()> {
        let state = &self.kernel.vfs.provided;
        if replaces {
            self.remove_provided_dir(to)?;
        }
        for file in state.files.within(from) {
            file.send()?;
        }
        let is_renamed = match self.ask_to_rename(from, to) {
            // It is empty, and an object store does not have it.
            Err(Error::Os(Errno::NotFound)) if state.answers.kept_folders.contains(from) => false,
            is_renamed => is_renamed?,
        };
        if !is_renamed {
            return self.move_entries(from, to);
        }
        for file in state.files.within(from) {
            file.link(from.moved(file.name().path(), to));
        }
        from.move_modes(to)?;
        state.own.remove_within(from);
        state.own.remove_within(to);
        state.answers.forget_paths();
        state.answers.kept_folders.remove_within(from);
        self.note_gone(from)
    }

    /// Moves a folder one file at a time.
    fn move_entries(&self, from: &ProvidedName, to: &ProvidedName) -> Result<()> {
        self.create_provided_dir(to)?;
        // What arrives there is not this call's own work.
        self.kernel.vfs.provided.own.remove_within(to);
        for (name, found) in self.provided_entries(from)?.iter() {
            let (old, new) = (from.child(name)?, to.child(name)?);
            if found.is_folder {
                self.move_entries(&old, &new)?;
            } else {
                self.rename_file(&old, *found, &new, None)?;
            }
        }
        self.remove_provided_dir(from)
    }

    /// All that a folder holds, for a walk that recurses. It asks no guard.
    pub(super) fn provided_entries(
        &self,
        folder: &ProvidedName,
    ) -> Result<Buffer<(Vec<u8>, ProvidedFile)>> {
        // A provider's tree need not have an end.
        if folder.path().len() >= crate::fs::path::MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        let mut entries = Buffer::new();
        self.visit_provided(folder, |name, found| {
            entries.hold(Lease::new(name.len())?);
            entries.push((name.into(), found))
        })?;
        Ok(entries)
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

/// A file that the provider has not seen yet goes straight to its new name.
fn copy_and_remove(
    file: &OpenFile,
    turn: &Turn,
    to: &ProvidedName,
    old_size: Option<u64>,
) -> Result<()> {
    let (stored_size, was_changed) = (file.stored_size.get(), file.is_changed.get());
    file.load(turn)?;
    let Some(size) = stored_size else {
        return file.store(turn, to, old_size);
    };
    // The move as a whole takes no more room.
    release_disk(disk_bytes(size));
    let moved = file.store(turn, to, old_size).and_then(|()| {
        let from = file.name();
        from.change("remove", |provider, path| provider.remove_file(path))
    });
    if moved.is_err() {
        file.stored_size.set(stored_size);
        file.is_changed.set(was_changed);
        charge_disk(disk_bytes(size))?;
    }
    moved
}
