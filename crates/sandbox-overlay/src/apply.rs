//! Writing changes to the host.
//!
//! Each step is atomic, and the overlay is only tidied once the host has everything. A path that the host has already
//! is no change, so a second run carries on where a killed one stopped.

use std::ffi::OsStr;
use std::io;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};
use sandbox_core::{Guard, Result};

use crate::baseline::Version;
use crate::changes::Review;
use crate::layer::Sides;
use crate::protected::Protected;
use crate::side::{Kind, Shape, set_mode};
use crate::store::failure;
use crate::{Applied, Change, Refusal, marks};

/// Always the same, so that a second run removes what a killed one left.
const TEMPORARY: &str = ".sandbox-apply.tmp";

pub(crate) fn apply(review: Review<'_>, applied: &mut Applied) -> Result<()> {
    let Review {
        layer,
        sides,
        mut baseline,
        chosen,
        named,
        is_whole,
    } = review;
    let mut protected = Protected::new(layer, &chosen, &named)?;
    let mut outcomes: Vec<_> = chosen
        .iter()
        .map(|change| objection(change, &mut protected))
        .collect();
    let mut step = |index: usize, action: fn(&Sides, &Change) -> io::Result<()>| {
        if outcomes[index].is_none() {
            outcomes[index] = action(&sides, &chosen[index])
                .err()
                .map(|error| error.to_string());
        }
    };
    (0..chosen.len()).rev().for_each(|index| step(index, clear));
    (0..chosen.len()).for_each(|index| step(index, write));
    (0..chosen.len())
        .rev()
        .for_each(|index| step(index, close_folder));

    let (first_written, first_refused) = (applied.written.len(), applied.refused.len());
    for (change, outcome) in chosen.into_iter().zip(outcomes) {
        match outcome {
            Some(reason) => applied.refused.push(Refusal { change, reason }),
            None => applied.written.push(change),
        }
    }
    if is_whole && applied.refused.len() == first_refused {
        return layer.clear();
    }
    for Change { path, new, .. } in &applied.written[first_written..] {
        if new.is_some_and(Shape::is_folder) {
            baseline.set(
                path,
                Version::read(&sides.host, path, *new).map_err(failure(path))?,
            );
        } else {
            sides.uncover(path).map_err(failure(path))?;
            baseline.forget_file(path);
        }
        baseline.reopen_above(path);
    }
    layer.save(&baseline)
}

fn objection(change: &Change, protected: &mut Protected) -> Option<String> {
    if let Some(guard) = protected.guard(change) {
        let mut reason = format!("it is {}", guard.describe());
        if guard != Guard::Credentials {
            reason += "; to apply it, name it";
        }
        return Some(reason);
    }
    let reason = if change.is_conflict {
        "the host has changed it too"
    } else if change.new.is_some_and(|new| new.kind == Kind::Special) {
        "it is a pipe, a socket or a device"
    } else if change.path.ends_with(TEMPORARY) {
        "its name is reserved"
    } else {
        return None;
    };
    Some(reason.into())
}

/// Removes what is deleted, and what a rename cannot replace.
fn clear(sides: &Sides, change: &Change) -> io::Result<()> {
    let Some(old) = change.old.filter(|old| {
        change
            .new
            .is_none_or(|new| new.is_folder() != old.is_folder())
    }) else {
        return Ok(());
    };
    let (dir, name) = sides.host.place(&change.path)?;
    if old.is_folder() {
        dir.remove_dir(name)
    } else {
        dir.remove_file_or_symlink(name)
    }
}

fn write(sides: &Sides, change: &Change) -> io::Result<()> {
    let Some(new) = change.new else { return Ok(()) };
    let (dir, name) = sides.host.place(&change.path)?;
    if new.is_folder() {
        return if change.old.is_some_and(Shape::is_folder) {
            Ok(())
        } else {
            create_folder(&dir, name, new)
        };
    }
    remove_temporary(&dir)?;
    let replaced =
        prepare(sides, change, new, &dir).and_then(|()| dir.rename(TEMPORARY, &dir, name));
    replaced.or_else(|error| remove_temporary(&dir).and(Err(error)))
}

fn create_folder(dir: &Dir, name: &OsStr, new: Shape) -> io::Result<()> {
    remove_temporary(dir)?;
    dir.create_dir(TEMPORARY)?;
    set_mode(dir, TEMPORARY.as_ref(), new.mode | 0o700)?;
    dir.rename(TEMPORARY, dir, name)
}

fn remove_temporary(dir: &Dir) -> io::Result<()> {
    match marks::look_up(dir, TEMPORARY.as_ref())? {
        Some(left) if left.is_dir() => dir.remove_dir(TEMPORARY),
        Some(_) => dir.remove_file_or_symlink(TEMPORARY),
        None => Ok(()),
    }
}

fn prepare(sides: &Sides, change: &Change, new: Shape, dir: &Dir) -> io::Result<()> {
    if new.kind == Kind::Link {
        let (upper, name) = sides.upper.place(&change.path)?;
        return marks::create_link(dir, TEMPORARY.as_ref(), &upper.read_link_contents(name)?);
    }
    let mut file = dir.open_with(TEMPORARY, OpenOptions::new().write(true).create_new(true))?;
    set_mode(dir, TEMPORARY.as_ref(), new.mode)?;
    io::copy(
        &mut sides.upper.content(&change.path, Kind::File)?.1,
        &mut file,
    )?;
    // The old content must not be lost to a power cut. A new file has none, and builds make thousands.
    if change.old.is_some() {
        file.sync_data()
    } else {
        Ok(())
    }
}

/// A folder gets its mode last, since that may forbid writing in it.
fn close_folder(sides: &Sides, change: &Change) -> io::Result<()> {
    let Some(new) = change.new.filter(|new| new.is_folder()) else {
        return Ok(());
    };
    let (dir, name) = sides.host.place(&change.path)?;
    set_mode(&dir, name, new.mode)
}
