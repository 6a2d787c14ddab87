//! What is stored for a project follows its folder, when that is renamed or moved within its disk.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sandbox_core::Result;
use sandbox_guard::home;
use sandbox_guard::names::is_dependency_folder;

use crate::homes::HOMES;
use crate::record::{Identity, Presence, RECORDS, Record};
use crate::stored::{LOCKS, REGISTRIES, REPLACED};
use crate::upkeep::{copy_lock, rename, set_aside, take_turn};
use crate::{grants, state};

/// How many folders a search for a moved one looks at.
const MOST_SEARCHED: usize = 20_000;

/// Gives the canonical `root` what was stored for it at an earlier path, and tells whether there was one.
pub(crate) fn follow(root: &Path) -> Result<bool> {
    let record = Record::of(root)?;
    if record.is_some_and(|record| record.presence() != Presence::Replaced) {
        return Ok(false);
    }
    if earlier(root).is_none() {
        return Ok(false);
    }
    let Ok(_turn) = take_turn() else {
        return Ok(false);
    };
    // Another run may have had its turn first.
    let Some((id, old)) = earlier(root) else {
        return Ok(true);
    };

    let key = state::key(root);
    set_aside(root)?;
    grants::move_to(&id, old.folder(), root)?;
    for kind in [HOMES, LOCKS, REGISTRIES] {
        rename(kind, &id, &key)?;
    }
    // A lock also holds for whatever has taken the folder's place.
    if old.folder().is_dir() && id == state::key(old.folder()) {
        copy_lock(&key, &id)?;
    }
    // If this path has such files too, both stay where they are.
    rename(REPLACED, &id, &key).ok();
    // The record goes last, so that the next run finishes what a killed one began.
    rename(RECORDS, &id, &key)?;
    Record::new(root, old.surroundings).save(None)?;
    Ok(true)
}

/// The record that this very folder had at another path, and its name.
fn earlier(root: &Path) -> Option<(String, Record)> {
    let identity = Identity::of(root)?;
    let records = state::state_folder(RECORDS).ok()?.read_dir().ok()?;
    records.flatten().find_map(|entry| {
        let record = Record::load(&entry.path()).ok()??;
        let has_moved = record.identity() == Some(identity) && !is_in_place(&record);
        has_moved.then_some((entry.file_name().into_string().ok()?, record))
    })
}

/// A bind mount shows a folder at two paths, and each is a project. A link that was left behind is none.
fn is_in_place(record: &Record) -> bool {
    let folder = record.folder();
    Identity::of(folder) == record.identity() && folder.canonicalize().is_ok_and(|it| it == folder)
}

/// Looks for the folder of `record` near its path and in the home. Hidden folders, such as the trash, do not count.
pub(crate) fn search(record: &Record) -> Option<PathBuf> {
    let identity = record.identity()?;
    let near = record.folder().ancestors().skip(1).find(|it| it.is_dir())?;
    let device = near.metadata().ok()?.dev();
    let mut pending = VecDeque::from([near.to_owned()]);
    pending.extend(home::folder());
    let mut seen = BTreeSet::new();
    while seen.len() < MOST_SEARCHED {
        let folder = pending.pop_front()?;
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !is_folder || name.starts_with('.') || is_dependency_folder(&name) {
                continue;
            }
            let path = entry.path();
            if Identity::of(&path) == Some(identity) {
                return Some(path);
            }
            let is_on_same_disk = entry.metadata().is_ok_and(|found| found.dev() == device);
            if is_on_same_disk && seen.insert(path.clone()) {
                pending.push_back(path);
            }
        }
    }
    None
}
