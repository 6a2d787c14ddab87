//! Moving a provider's files and folders. The callers have asked the guards about the two names.
//!
//! Other processes run while a provider is asked, and could swap what is moved. So the worker looks
//! at it again, and judges all that a folder holds, while no other change of those paths can start.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use sandbox_core::{FileChange, Guard, ProvidedFile, Provider};

use super::ProvidedName;
use super::lookup::checked;
use super::names::remove_empty_dir;
use super::open_file::{OpenFile, Turn, disk_bytes};
use crate::budget::{charge_disk, release_disk};
use crate::fs::path::MAX_PATH;
use crate::fs::resolve::{Node, ResolvedPath};
use crate::{Buffer, Errno, Lease, Process, Result, worker};

/// What came of asking a provider to rename a folder.
enum FolderMove {
    Done,
    Unsupported,
    Refused(PathBuf, Guard),
}

impl Process {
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
        if let Some(turn) = &old_turn {
            turn.keep_for_readers()?;
        }

        let old_size = replaced.map(|found| found.size);
        let is_stored = file.stored_size.get().is_some();
        if is_stored && !file.is_changed.get() && ask_to_rename_file(from, to)? {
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

    fn rename_folder(&self, from: &ProvidedName, to: &ProvidedName, replaces: bool) -> Result<()> {
        let state = &self.kernel.vfs.provided;
        if replaces {
            self.visit_provided(to, |_, _| Err(Errno::NotEmpty.into()))?;
        }
        let mut turns = Vec::new();
        for file in state.files.within(from) {
            file.send()?;
            turns.push(file.take_turn()?);
        }
        // Both before and after, since the provider may finish when nobody waits for it any more.
        self.forget_folder(to);
        let (old, new) = (from.clone(), to.clone());
        let outcome = from.change_with(to, "move", move |provider, _| {
            move_folder(provider, &old, &new, replaces)
        })?;
        match outcome {
            FolderMove::Done => self.forget_folder(to),
            FolderMove::Refused(path, guard) => return Err(self.refuse(path, guard)),
            FolderMove::Unsupported => {
                drop(turns);
                state.answers.kept_folders.remove(to);
                return self.move_entries(from, to);
            }
        }
        for file in state.files.within(from) {
            let new = from.moved(file.name().path(), to);
            // One that was created just now has not been judged.
            if file.name().obstacle_to_move(&new, false).is_none() {
                file.link(new);
            }
        }
        from.move_modes(to)?;
        state.own.remove_within(from);
        let kept_folders = &state.answers.kept_folders;
        for path in kept_folders.below(from) {
            kept_folders.insert(&from.moved(&path, to))?;
        }
        kept_folders.remove_within(from);
        self.note_gone(from)
    }

    /// Nothing that is known of a path in `folder` may be taken for true of what comes there.
    fn forget_folder(&self, folder: &ProvidedName) {
        let state = &self.kernel.vfs.provided;
        for file in state.files.within(folder) {
            if file.writers.get() == 0 {
                file.unlink();
            }
        }
        state.own.remove_within(folder);
        state.answers.note_moved_folder();
    }

    /// Moves a folder one file at a time.
    fn move_entries(&self, from: &ProvidedName, to: &ProvidedName) -> Result<()> {
        let mut entries = Buffer::new();
        self.visit_provided(from, |name, found| {
            entries.hold(Lease::new(name.len())?);
            entries.push((name.to_owned(), found))
        })?;
        self.create_provided_dir(to)?;
        for (name, found) in entries.iter() {
            let (old, new) = (from.child(name.as_bytes())?, to.child(name.as_bytes())?);
            if let Some((path, guard)) = old.obstacle_to_move(&new, found.is_folder) {
                return Err(self.refuse(path, guard));
            }
            if found.is_folder {
                self.move_entries(&old, &new)?;
            } else {
                self.rename_file(&old, *found, &new, None)?;
            }
        }
        // What has arrived there is not this call's own work.
        self.kernel.vfs.provided.own.remove_within(to);
        self.remove_provided_dir(from)
    }
}

/// Tells whether the provider has such a call.
fn ask_to_rename_file(from: &ProvidedName, to: &ProvidedName) -> Result<bool> {
    let target = to.relative().to_owned();
    from.change_with(to, "move", move |provider, path| {
        if provider.stat(path)?.is_folder {
            return Err(ErrorKind::IsADirectory.into());
        }
        try_rename(provider, path, &target)
    })
}

fn try_rename(provider: &dyn Provider, from: &str, to: &str) -> io::Result<bool> {
    match provider.rename(from, to) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
        renamed => renamed.map(|()| true),
    }
}

fn move_folder(
    provider: &dyn Provider,
    from: &ProvidedName,
    to: &ProvidedName,
    replaces: bool,
) -> io::Result<FolderMove> {
    let is_stored = match provider.stat(from.relative()) {
        Ok(found) if found.is_folder => true,
        Ok(_) => return Err(ErrorKind::NotADirectory.into()),
        // An object store does not have an empty one.
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => return Err(error),
    };
    if is_stored && let Some((path, guard)) = first_obstacle(provider, from, to)? {
        return Ok(FolderMove::Refused(path, guard));
    }
    if replaces {
        remove_empty_dir(provider, to.relative())?;
    }
    if is_stored && try_rename(provider, from.relative(), to.relative())? {
        return Ok(FolderMove::Done);
    }
    Ok(FolderMove::Unsupported)
}

/// The first path whose guard would be lost, or evaded, if the folder `from` became `to`.
fn first_obstacle(
    provider: &dyn Provider,
    from: &ProvidedName,
    to: &ProvidedName,
) -> io::Result<Option<(PathBuf, Guard)>> {
    let mut pending = vec![from.clone()];
    while let Some(folder) = pending.pop() {
        if worker::is_abandoned() {
            return Err(ErrorKind::ResourceBusy.into());
        }
        // A provider's tree need not have an end.
        if folder.path().len() >= MAX_PATH {
            return Err(ErrorKind::InvalidFilename.into());
        }
        for (name, found) in checked(provider.list(folder.relative())?)? {
            let old = folder.child(name.as_bytes())?;
            let obstacle = old.obstacle_to_move(&from.moved(old.path(), to), found.is_folder);
            if obstacle.is_some() {
                return Ok(obstacle);
            }
            if found.is_folder {
                pending.push(old);
            }
        }
    }
    Ok(None)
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
