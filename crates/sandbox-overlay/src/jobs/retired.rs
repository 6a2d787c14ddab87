//! Names that were taken out of an upper folder while jobs lived.
//!
//! A job, or overlayfs on its behalf, may still hold such a file, and write to it. So it waits in
//! the folder `retired` until the store is idle, and comes back if it is written.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;

use bstr::ByteSlice;
use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};
use serde::{Deserialize, Serialize};

use crate::Layer;
use crate::baseline::{Baseline, Entry, Version};
use crate::marks;
use crate::side::remove_tree;
use crate::sides::Sides;
use crate::stamp::Written;

const FOLDER: &str = "retired";
const NOTE_SUFFIX: &str = ".note";

/// It lies beside the file. The order of its fields is part of the stored format.
#[derive(Serialize, Deserialize)]
struct Note {
    path: Vec<u8>,
    written: Written,
    size: u64,
}

impl Layer {
    /// Lets the host's `path` show through. `found` is the upper file, as it was before it was judged.
    pub(super) fn retire(&self, sides: &Sides, path: &Path, found: &Metadata) -> io::Result<()> {
        self.dir().create_dir_all(FOLDER)?;
        let retired = self.dir().open_dir_nofollow(FOLDER)?;
        let name = format!("{:x}", fastrand::u128(..));
        let note = Note {
            path: path.as_os_str().as_encoded_bytes().into(),
            written: Written::of(found),
            size: found.len(),
        };
        let note = postcard::to_allocvec(&note).map_err(io::Error::other)?;
        retired.write(format!("{name}{NOTE_SUFFIX}"), note)?;
        let (dir, own_name) = sides.upper.place(path)?;
        dir.rename(own_name, &retired, name)
    }

    /// Puts back those that were written after all.
    pub(crate) fn bring_back_written(&self, sides: &Sides, baseline: &mut Baseline) {
        let Ok(retired) = self.dir().open_dir_nofollow(FOLDER) else {
            return;
        };
        for entry in retired.entries().into_iter().flatten().flatten() {
            // A note has no note of its own, and so is passed over.
            if bring_back(sides, baseline, &retired, &entry.file_name()).unwrap_or(false) {
                self.save(baseline).ok();
            }
        }
    }

    pub(super) fn drop_retired(&self) -> io::Result<()> {
        remove_tree(self.dir(), FOLDER.as_ref())
    }
}

/// Tells whether it was written.
fn bring_back(
    sides: &Sides,
    baseline: &mut Baseline,
    retired: &Dir,
    name: &OsStr,
) -> io::Result<bool> {
    let mut note_name = name.to_owned();
    note_name.push(NOTE_SUFFIX);
    let note: Note = postcard::from_bytes(&retired.read(note_name)?).map_err(io::Error::other)?;
    let found = retired.symlink_metadata(name)?;
    if Written::of(&found) == note.written && found.len() == note.size {
        return Ok(false);
    }

    let path = note.path.to_path_lossy();
    let (dir, own_name) = sides.upper.place(&path)?;
    // What a command has put there since is newer.
    if marks::look_up(&dir, own_name)?.is_some() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    retired.rename(name, &dir, own_name)?;
    let version = match sides.host.look_up(&path) {
        Ok(None) => Version::Absent,
        _ => Version::Unknown,
    };
    baseline.set(&path, Entry::of(version));
    Ok(true)
}
