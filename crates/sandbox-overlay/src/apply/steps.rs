//! The atomic steps that change the host, in an order that a kill can cut anywhere.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use super::CONFLICT;
use super::outcomes::Outcomes;
use super::staging::Staging;
use crate::change::{self, Change};
use crate::disk_waits::Freeing;
use crate::git::{self, Role};
use crate::marks;
use crate::review::Review;
use crate::side::{Shape, set_mode};
use crate::sides::Sides;
use crate::stamp::Written;

pub(super) fn take(review: &Review, staging: &Staging<'_>, outcomes: &mut Outcomes<'_>) {
    let Review { sides, changes, .. } = review;
    let mut writes = outcomes.pending();
    writes.retain(|&index| changes[index].new.is_some());
    writes.sort_by_key(|&index| turn(&changes[index]));
    let mut freeing = Freeing::default();
    for index in writes {
        let change = &changes[index];
        if change.removes_folder() && outcomes.is_pending(index) {
            let within = change::range(changes, &change.path).skip(1);
            freeing.finish();
            delete(review, within.rev(), outcomes);
        }
        if !outcomes.is_pending(index) {
            continue;
        }
        match write(sides, change, staging, index, &mut freeing) {
            Ok(()) if change.is_folder() => {}
            Ok(()) => outcomes.set_written(index),
            Err(error) => outcomes.refuse(index, error),
        }
    }
    drop(freeing);
    delete(review, (0..changes.len()).rev(), outcomes);

    // A folder gets its mode last, since that may forbid writing in it. Dropping tries again.
    staging.clear().ok();
    for index in outcomes.pending().into_iter().rev() {
        match close_folder(sides, &changes[index]) {
            Ok(()) => outcomes.set_written(index),
            Err(error) => outcomes.refuse(index, error),
        }
    }
}

/// In a repository, nothing may name what is not there yet. And between the index and the branch,
/// the commit's changes look staged; the other way round, they would look reverted.
fn turn(change: &Change) -> u8 {
    if change.is_folder() {
        return 0;
    }
    match git::role(&change.path) {
        Some(Role::Index) => 2,
        Some(Role::Reference | Role::ReferenceList) => 3,
        Some(Role::Head) => 4,
        Some(Role::State) => 1,
        _ => 0,
    }
}

/// Whether the host has not touched the path since the change was listed. A folder is judged by
/// what it holds.
pub(super) fn is_as_listed(sides: &Sides, change: &Change) -> bool {
    let Ok(found) = sides.host.look_up(&change.path) else {
        return false;
    };
    match &found {
        Some(found) if found.is_dir() => change.old.is_some_and(Shape::is_folder),
        Some(found) => {
            change.old == Some(Shape::of(found)) && change.written == Some(Written::of(found))
        }
        None => change.old.is_none(),
    }
}

fn check_as_listed(sides: &Sides, change: &Change) -> io::Result<()> {
    if !is_as_listed(sides, change) {
        return Err(io::Error::other(CONFLICT));
    }
    Ok(())
}

fn delete(review: &Review, positions: impl Iterator<Item = usize>, outcomes: &mut Outcomes<'_>) {
    let mut freeing = Freeing::default();
    for index in positions {
        let change = &review.changes[index];
        if change.new.is_some() || !outcomes.is_pending(index) {
            continue;
        }
        match open_parent(review, change).and_then(|()| remove(&review.sides, change, &mut freeing))
        {
            Ok(()) => outcomes.set_written(index),
            Err(error) => outcomes.refuse(index, error),
        }
    }
}

/// The read-only folder that holds a change, if that is removed too.
pub(super) fn closed_parent<'a>(changes: &'a [Change], change: &Change) -> Option<&'a Change> {
    let parent = &changes[change::position(changes, change.path.parent()?)?];
    let is_closed = cfg!(unix) && parent.old?.mode & 0o700 != 0o700;
    (is_closed && parent.removes_folder()).then_some(parent)
}

/// The command had to open it too.
fn open_parent(review: &Review, change: &Change) -> io::Result<()> {
    let Some(parent) = closed_parent(&review.changes, change) else {
        return Ok(());
    };
    let (dir, name) = review.sides.host.place(&parent.path)?;
    set_mode(&dir, name, parent.old.map_or(0, |old| old.mode) | 0o700)
}

fn remove(sides: &Sides, change: &Change, freeing: &mut Freeing) -> io::Result<()> {
    check_as_listed(sides, change)?;
    let (dir, name) = sides.host.place(&change.path)?;
    if change.old.is_some_and(Shape::is_folder) {
        freeing.finish();
        dir.remove_dir(name)
    } else {
        freeing.hold(&dir, name);
        dir.remove_file_or_symlink(name)
    }
}

fn write(
    sides: &Sides,
    change: &Change,
    staging: &Staging<'_>,
    index: usize,
    freeing: &mut Freeing,
) -> io::Result<()> {
    if change.is_folder() && !change.makes_folder() {
        return Ok(());
    }
    let (waiting, staged) = staging.place(index)?;
    let (dir, name) = sides.host.place(&change.path)?;
    if change.old.is_some() {
        if !change.makes_folder() && !change.removes_folder() {
            freeing.hold(&dir, name);
            check_as_listed(sides, change)?;
            return waiting.rename(staged, &dir, name);
        }
        // A rename cannot put a file in a folder's place, or the reverse.
        remove(sides, change, freeing)?;
    }
    match rename_to_free_name(&waiting, &staged, &dir, name) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(io::Error::other(CONFLICT)),
        renamed => renamed,
    }
}

fn rename_to_free_name(from: &Dir, staged: &str, to: &Dir, name: &OsStr) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    match rustix::fs::renameat_with(from, staged, to, name, rustix::fs::RenameFlags::NOREPLACE) {
        // Some filesystems lack the flag.
        Err(rustix::io::Errno::INVAL) => {}
        renamed => return Ok(renamed?),
    }
    if marks::look_up(to, name)?.is_some() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    from.rename(staged, to, name)
}

fn close_folder(sides: &Sides, change: &Change) -> io::Result<()> {
    let (dir, name) = sides.host.place(&change.path)?;
    if marks::subfolder(&dir, name)?.is_none() {
        return Err(io::Error::other(CONFLICT));
    }
    set_mode(&dir, name, change.new.map_or(0, |new| new.mode))
}
