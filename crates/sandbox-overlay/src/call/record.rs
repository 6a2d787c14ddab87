//! Noting what the sandbox saw at each path that a call was the first to change.
//!
//! That is what the host has there now, if it had the same when the call started.

use std::cell::{Cell, OnceCell};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};

use super::census::Census;
use super::scope::{Reach, Scope};
use super::watch::Watch;
use crate::baseline::{Baseline, Entry};
use crate::git::{self, Role};
use crate::side::{Effort, Shape};
use crate::sides::{Folder, Sides, Spot};
use crate::stamp::{self, Identity, Stamp, Time};

struct Recorder<'a> {
    sides: &'a Sides,
    scope: &'a Scope,
    watch: &'a Watch,
    layer: &'a Dir,
    started: Time,
    effort: Cell<Effort>,
    /// It is only needed where the host has changed something.
    census: OnceCell<Census>,
}

struct Visit {
    path: PathBuf,
    hides_host: bool,
    reach: Reach,
    /// The inode of the host's folder, if that is the one that the call started with.
    seen: Option<u64>,
}

pub(super) fn record(
    sides: &Sides,
    baseline: &mut Baseline,
    scope: &Scope,
    watch: &Watch,
    layer: &Dir,
    started: Time,
    effort: Effort,
) -> io::Result<()> {
    let Some(reach) = scope.reach_at_top(watch) else {
        return Ok(());
    };
    let recorder = Recorder {
        sides,
        scope,
        watch,
        layer,
        started,
        effort: effort.into(),
        census: OnceCell::new(),
    };
    let root = Identity::at(&sides.host_path)?;
    let is_same_root = baseline.root().is_none_or(|known| known == root);
    let top = Stamp::of(&sides.host.0.dir_metadata()?);
    let mut pending = vec![Visit {
        path: PathBuf::new(),
        hides_host: false,
        reach,
        seen: is_same_root.then_some(top.inode),
    }];
    while let Some(visit) = pending.pop() {
        recorder.record_folder(visit, baseline, &mut pending)?;
    }
    Ok(())
}

impl Recorder<'_> {
    fn record_folder(
        &self,
        visit: Visit,
        baseline: &mut Baseline,
        pending: &mut Vec<Visit>,
    ) -> io::Result<()> {
        let folder = self.sides.folder(visit.path, visit.hides_host)?;
        for (name, is_upper_folder) in self.scope.names(&folder, visit.reach)? {
            let path = folder.path.join(&name);
            let recorded = baseline.recorded(&path);
            let is_done = recorded.is_some_and(|entry| {
                !is_upper_folder && !entry.version.shape().is_some_and(Shape::is_folder)
            });
            if is_done || baseline.is_complete(&path) {
                continue;
            }

            self.effort.update(Effort::with_one_more_name);
            let spot = folder.spot(&name)?;
            let seen = self.seen_folder(&folder, visit.seen)?;
            let is_seen = seen.is_some_and(|parent| self.was_seen(&spot, parent));
            if recorded.is_none() {
                baseline.set(&path, self.entry(&spot, seen, is_seen));
            }
            // Nothing below a new folder needs an entry, so a build's output slows no call.
            let Some(host) = spot.host.as_ref().filter(|host| host.is_dir()) else {
                continue;
            };
            if spot.hides_all {
                baseline.set_complete(&path);
            }
            let reach = if spot.hides_all {
                Some(Reach::AllBelow)
            } else {
                self.scope.reach(&path, visit.reach, self.watch)
            };
            if let Some(reach) = reach
                && (is_seen || spot.is_upper_folder())
            {
                pending.push(Visit {
                    path,
                    reach,
                    hides_host: spot.hides_all,
                    seen: is_seen.then_some(Stamp::of(host).inode),
                });
            }
        }
        Ok(())
    }

    /// The host's folder as it is now, if it is the one with the inode `seen`.
    fn seen_folder(&self, folder: &Folder<'_>, seen: Option<u64>) -> io::Result<Option<Stamp>> {
        let Some(host) = &folder.host else {
            return Ok(None);
        };
        let stamp = Stamp::of(&host.dir_metadata()?);
        Ok((seen == Some(stamp.inode)).then_some(stamp))
    }

    /// Whether the host had the same at the start, in a `parent` that it had then.
    fn was_seen(&self, spot: &Spot, parent: Stamp) -> bool {
        let are_names_kept = !parent.is_after(self.started);
        match &spot.host {
            None => are_names_kept || self.census().lacks(&spot.path),
            Some(found) if !Stamp::of(found).is_after(self.started) => true,
            Some(found) if found.is_dir() => {
                are_names_kept || self.is_same_folder(&spot.path, found)
            }
            Some(_) => false,
        }
    }

    fn is_same_folder(&self, path: &Path, found: &Metadata) -> bool {
        let stamp = Stamp::of(found);
        // A new entry sets both times. To move a folder away and back sets only one.
        let may_have_moved = stamp.changed != stamp::modified(found);
        !may_have_moved && self.census().inode_of_folder(path) == Some(stamp.inode)
    }

    fn entry(&self, spot: &Spot, parent: Option<Stamp>, is_seen: bool) -> Entry {
        let role = git::role(&spot.path);
        if spot.host.is_none() {
            // Only a file that was at this path can have been deleted, whatever became of its folder.
            let was_absent = is_seen
                || matches!(role, Some(Role::Object | Role::Pack))
                || self.census().lacks(&spot.path);
            let may_be_packed = role == Some(Role::Reference) && self.has_packed_since(&spot.path);
            if !was_absent || may_be_packed {
                return Entry::UNKNOWN;
            }
            return Entry::read(self.sides, spot, self.effort.get());
        }
        if is_seen {
            return Entry::read(self.sides, spot, self.effort.get());
        }
        // An editor's `git status` may refresh the index at any time.
        let is_index = parent.is_some() && role == Some(Role::Index);
        Entry {
            meaning: is_index
                .then(|| self.census().index_meaning(&spot.path))
                .flatten(),
            ..Entry::UNKNOWN
        }
    }

    fn has_packed_since(&self, reference: &Path) -> bool {
        let Some(place) = git::locate(reference) else {
            return false;
        };
        let packed = self.sides.host.look_up(&place.folder.join("packed-refs"));
        packed
            .is_ok_and(|found| found.is_some_and(|found| Stamp::of(&found).is_after(self.started)))
    }

    fn census(&self) -> &Census {
        self.census.get_or_init(|| Census::load(self.layer))
    }
}
