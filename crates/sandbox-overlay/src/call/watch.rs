//! What to look at before a call, to learn where the host may have moved on since the last one.
//!
//! A name that the host adds, removes or replaces shows in its folder's stamp. An edit in place
//! shows only in the file's own, so some files are watched too: all that must then follow the host,
//! and the latest of the real changes, which the host may come to agree with. If it agrees with an
//! earlier one, that stays a change for longer, which hides nothing from a review.
//!
//! The file is only a cache. Without it, the whole overlay is looked at.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{MAIN_SEPARATOR, Path};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use cap_std::fs::{Dir, Metadata};
use serde::{Deserialize, Serialize};

use super::scope::Scope;
use crate::baseline::{Baseline, key};
use crate::side::remove_tree;
use crate::stamp::{Stamp, Time};

const FILE: &str = "watch";
const HEADER: &[u8] = b"sandbox watch 2\n";
const MOST_WATCHED_CHANGES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    marks: BTreeMap<Vec<u8>, Mark>,
    changes_so_far: u64,
}

/// Each stamp is the host's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Mark {
    /// One that is merged with the host's. Without a stamp, it is looked at every time.
    Folder {
        stamp: Option<Stamp>,
        upper_inode: u64,
        /// Whether a [`Mark::Change`] in it was dropped. A command may still undo that change.
        has_unwatched_changes: bool,
    },
    /// A file that may have to follow the host.
    File(Stamp),
    /// A file that commands have changed. The later the change, the higher the number.
    Change(Stamp, u64),
    /// It is looked at every time.
    Unsettled,
}

impl Watch {
    pub(super) fn load(layer: &Dir) -> Option<Self> {
        // Elsewhere a folder's time does not tell of every change.
        if !cfg!(unix) {
            return None;
        }
        let bytes = layer.read(FILE).ok()?;
        let (checksum, body) = bytes.strip_prefix(HEADER)?.split_first_chunk()?;
        if *checksum != checksum_of(body) {
            return None;
        }
        postcard::from_bytes(body).ok()
    }

    /// Call it before anything but a call changes the overlay.
    pub fn remove(layer: &Dir) -> io::Result<()> {
        remove_tree(layer, FILE.as_ref())
    }

    /// Call it once the baseline is saved.
    pub fn save(mut self, layer: &Dir) -> io::Result<()> {
        self.drop_early_changes();
        let body = postcard::to_allocvec(&self).map_err(io::Error::other)?;
        let written = layer.write(FILE, [HEADER, &checksum_of(&body), &body].concat());
        if written.is_err() {
            // On a full disk, what there is of it takes the last room.
            Self::remove(layer).ok();
        }
        written
    }

    fn drop_early_changes(&mut self) {
        let number = |mark: &Mark| match mark {
            Mark::Change(_, number) => Some(*number),
            _ => None,
        };
        let mut numbers: Vec<u64> = self.marks.values().filter_map(number).collect();
        numbers.sort_unstable();
        let Some(&first) = numbers.iter().nth_back(MOST_WATCHED_CHANGES - 1) else {
            return;
        };
        let is_early = |_: &_, mark: &mut Mark| number(mark).is_some_and(|number| number < first);
        let dropped = Vec::from_iter(self.marks.extract_if(.., is_early));
        for (path, _) in dropped {
            let folder = &path[..path.rfind_char(MAIN_SEPARATOR).unwrap_or(0)];
            if let Some(Mark::Folder {
                has_unwatched_changes,
                ..
            }) = self.marks.get_mut(folder)
            {
                *has_unwatched_changes = true;
            }
        }
    }

    pub(super) fn has_folder(&self, path: &Path) -> bool {
        matches!(self.marks.get(key(path)), Some(Mark::Folder { .. }))
    }

    pub(super) fn set(&mut self, path: &Path, mark: Mark) {
        self.marks.insert(key(path).into(), mark);
    }

    /// Call it before the folder's names are looked at.
    pub(super) fn set_folder(&mut self, path: &Path, host: Option<&Dir>, upper: Option<&Dir>) {
        let stamp_of = |dir: &Dir| dir.dir_metadata().ok().as_ref().map(Stamp::of);
        let mark = Mark::Folder {
            stamp: host.and_then(stamp_of).filter(|stamp| is_past(*stamp)),
            upper_inode: upper.and_then(stamp_of).map_or(0, |stamp| stamp.inode),
            has_unwatched_changes: false,
        };
        self.set(path, mark);
    }

    pub(super) fn change(&mut self, stamp: Stamp) -> Mark {
        self.changes_so_far = self.changes_so_far.saturating_add(1);
        Mark::Change(stamp, self.changes_so_far)
    }

    /// Forgets `path` and all below it.
    pub(super) fn forget(&mut self, path: &Path) {
        if let Some(Mark::Folder { .. }) = self.marks.remove(key(path)) {
            let start = [key(path), &[MAIN_SEPARATOR as u8]].concat();
            let end = [key(path), &[MAIN_SEPARATOR as u8 + 1]].concat();
            self.marks
                .extract_if(start..end, |_, _| true)
                .for_each(drop);
        }
    }

    /// Where the folder `host` may differ from what was last seen.
    pub(super) fn changes_on(&self, host: &Path) -> Scope {
        let mut scope = Scope::default();
        for (path, &mark) in &self.marks {
            let path = path.to_path_lossy();
            let is_kept = |stamp| stamp_at(&host.join(&path)) == Some(stamp);
            match mark {
                Mark::Folder { stamp, .. } if stamp.is_some_and(is_kept) => {}
                Mark::Folder { .. } => scope.add_names_in(&path),
                Mark::File(stamp) | Mark::Change(stamp, _) if is_kept(stamp) => {}
                _ => scope.add_tree(&path),
            }
        }
        scope
    }

    /// Where the folder `upper` may have changed since `started`.
    pub(super) fn changes_since(&self, started: Time, upper: &Path, baseline: &Baseline) -> Scope {
        let mut scope = Scope::default();
        for (path, &mark) in &self.marks {
            let path = path.to_path_lossy();
            let found = stamp_at(&upper.join(&path));
            let is_kept = found.is_some_and(|stamp| is_before(stamp, started));
            let Mark::Folder {
                upper_inode,
                has_unwatched_changes,
                ..
            } = mark
            else {
                if !is_kept {
                    scope.add_tree(&path);
                }
                continue;
            };
            if found.is_none_or(|stamp| stamp.inode != upper_inode) {
                scope.add_names_in(&path);
                continue;
            }
            // A write in place does not show in the folder's stamp.
            if is_kept && !has_unwatched_changes {
                continue;
            }
            match self.add_written_names(&mut scope, started, upper, &path) {
                Ok(_) if is_kept => {}
                Ok(names) => add_removed_names(&mut scope, &path, &names, baseline),
                Err(_) => scope.add_names_in(&path),
            }
        }
        scope
    }

    /// Gives all the names that `folder` has in `upper`.
    fn add_written_names(
        &self,
        scope: &mut Scope,
        started: Time,
        upper: &Path,
        folder: &Path,
    ) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in upper.join(folder).read_dir()? {
            let entry = entry?;
            let stamp = Stamp::of(&Metadata::from_just_metadata(entry.metadata()?));
            let name = entry.file_name();
            // A folder that is watched has its own turn.
            if !is_before(stamp, started) && !self.has_folder(&folder.join(&name)) {
                scope.add_tree(&folder.join(&name));
            }
            names.push(name);
        }
        Ok(names)
    }
}

/// Adds a `folder` that has changed, and what the baseline has in it beside `names`.
fn add_removed_names(scope: &mut Scope, folder: &Path, names: &[OsString], baseline: &Baseline) {
    scope.add_folder(folder);
    let names: HashSet<&[u8]> = names.iter().map(|name| name.as_encoded_bytes()).collect();
    for gone in baseline.other_names_in(folder, |name| names.contains(name)) {
        scope.add_tree(&folder.join(gone));
    }
}

fn is_before(stamp: Stamp, time: Time) -> bool {
    stamp.changed != time && !stamp.is_after(time)
}

fn checksum_of(bytes: &[u8]) -> [u8; 4] {
    crate::pages::checksum(bytes).to_le_bytes()
}

/// A link on the way leads to another inode, and so counts as a change.
fn stamp_at(path: &Path) -> Option<Stamp> {
    let found = path.symlink_metadata().ok()?;
    Some(Stamp::of(&Metadata::from_just_metadata(found)))
}

/// Whether a later change is sure to get another time. File times advance in ticks of milliseconds,
/// and on some filesystems in steps of two seconds.
fn is_past(stamp: Stamp) -> bool {
    let (seconds, nanoseconds) = stamp.changed;
    let step = Duration::from_millis(if nanoseconds == 0 { 2020 } else { 20 });
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let earlier = now.unwrap_or_default().saturating_sub(step);
    (seconds, nanoseconds) < (earlier.as_secs() as i64, earlier.subsec_nanos().into())
}
