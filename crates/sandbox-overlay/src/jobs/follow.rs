//! Following the host while jobs live, wherever commands changed nothing.
//!
//! Overlayfs keeps the names that are in use, whatever becomes of the upper folder. So a file gets
//! the host's content in place, no folder is removed, and any other name is only retired. What has
//! no entry in the baseline yet, a job has only just made, and it is left for the next record.

use std::cell::OnceCell;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Metadata, OpenOptions};
use sandbox_core::Policy;
use sandbox_guard::{Anchors, Area, Guards};

use super::lease::Lease;
use crate::Layer;
use crate::baseline::{Baseline, Covered, Entry, Version};
use crate::git::{self, Role};
use crate::left_over;
use crate::side::{Effort, Kind, Shape, blob_id, set_mode};
use crate::sides::{Folder, Sides, Spot};
use crate::stamp::Stamp;

struct Follower<'a> {
    layer: &'a Layer,
    sides: &'a Sides,
    baseline: &'a mut Baseline,
    effort: Effort,
    covered: Covered,
    /// Each folder with whether it hides the host's.
    pending: Vec<(PathBuf, bool)>,
    /// Folders that the host has removed, each before those in it.
    orphans: Vec<PathBuf>,
    area: OnceCell<Option<Area>>,
}

pub(crate) fn follow(
    layer: &Layer,
    sides: &Sides,
    baseline: &mut Baseline,
    effort: Effort,
) -> io::Result<()> {
    let mut follower = Follower {
        layer,
        sides,
        baseline,
        effort,
        covered: Covered::default(),
        pending: vec![(PathBuf::new(), false)],
        orphans: Vec::new(),
        area: OnceCell::new(),
    };
    while let Some((path, hides_host)) = follower.pending.pop() {
        let folder = sides.folder(path, false)?;
        if follower.folder(&folder, hides_host).is_err() {
            // A job may have removed it just now.
            follower.covered.add_with_all_below(&folder.path);
        }
    }
    left_over::note(sides, follower.baseline, &follower.orphans);
    follower.baseline.keep_only(&follower.covered);
    Ok(())
}

impl Follower<'_> {
    fn folder(&mut self, folder: &Folder<'_>, hides_host: bool) -> io::Result<()> {
        let names = folder.names()?;
        if !hides_host && self.baseline.is_complete(&folder.path) {
            // What has no entry here was never seen, at any depth.
            for (name, &is_folder) in &names {
                let path = folder.path.join(name);
                self.baseline.set(&path, self.baseline.entry(&path));
                if is_folder {
                    self.baseline.set_complete(&path);
                }
            }
            self.baseline.reopen(&folder.path);
        }
        for name in names.into_keys() {
            let spot = folder.spot(&name)?;
            let Some(entry) = self.baseline.recorded(&spot.path) else {
                continue;
            };
            if spot.is_upper_folder() {
                self.upper_folder(spot, entry, hides_host);
            } else if !self.file(&spot, entry, hides_host).unwrap_or(false) {
                self.baseline.keep(&spot);
                self.covered.add_with_all_below(&spot.path);
            }
        }
        Ok(())
    }

    fn upper_folder(&mut self, spot: Spot, entry: Entry, is_in_opaque: bool) {
        let was_folder = entry.version.shape().is_some_and(Shape::is_folder);
        if !spot.is_host_folder() && !was_folder {
            self.covered.add_with_all_below(&spot.path);
            return;
        }
        let hides_host = is_in_opaque || spot.hides_all;
        if hides_host {
            self.covered.add_with_all_below(&spot.path);
        } else {
            self.covered.add_alone(&spot.path);
        }
        if spot.host_shape() == spot.upper {
            let entry = Entry::read(self.sides, &spot, self.effort);
            self.baseline.set(&spot.path, entry);
        } else if spot.host.is_none() && entry.version.shape() == spot.upper {
            self.orphans.push(spot.path.clone());
        }
        self.pending.push((spot.path, hides_host));
    }

    /// Tells whether the upper folder no longer has the name.
    fn file(&mut self, spot: &Spot, seen: Entry, hides_host: bool) -> io::Result<bool> {
        let Self { sides, effort, .. } = *self;
        let role = git::role(&spot.path);
        // A job's git may hold the lock, and objects never change.
        let is_exempt = matches!(role, Some(Role::Lock | Role::Object | Role::Pack));
        if is_exempt
            || seen.version.is_stamped(spot.host.as_ref())
            || seen.is_on_host(sides, spot, effort)?
        {
            return Ok(false);
        }

        let found = sides.upper.look_up(&spot.path)?;
        let found = found.ok_or(ErrorKind::NotFound)?;
        // A job may have replaced it since it was listed.
        if spot.upper.is_none() && !sides.has_whiteout(&spot.path, &found) {
            return Ok(false);
        }
        let current = Entry::read(sides, spot, effort);
        if current.is_in_upper(sides, spot, effort)? {
            self.baseline.set(&spot.path, current);
            return Ok(false);
        }
        if role != Some(Role::Note) && !seen.is_in_upper(sides, spot, effort)? {
            return Ok(false);
        }

        let is_file = |shape: Option<Shape>| shape.is_some_and(|shape| shape.kind == Kind::File);
        if is_file(spot.upper) && is_file(spot.host_shape()) && !self.may_be_secret(&spot.path) {
            self.overwrite(&spot.path, &found, current.version)?;
            self.baseline.set(&spot.path, current);
            return Ok(false);
        }
        if hides_host && spot.host.is_some() {
            return Ok(false);
        }
        self.layer.retire(sides, &spot.path, &found)?;
        self.baseline.forget(&spot.path);
        Ok(true)
    }

    /// A secret must not be copied about.
    fn may_be_secret(&self, path: &Path) -> bool {
        let area = self.area.get_or_init(|| {
            let guards = Guards::new(&Policy::new(), None).ok()?;
            Some(guards.area(self.layer.host()))
        });
        area.as_ref().is_none_or(|area| {
            let secrecy = area.secrecy_of(&area.root().join(path), &Anchors::default());
            secrecy.is_some()
        })
    }

    /// Gives the upper file, which was as `found`, the host's `version`. It fails if the file is open.
    fn overwrite(&self, path: &Path, found: &Metadata, version: Version) -> io::Result<()> {
        let busy = || io::Error::from(ErrorKind::ResourceBusy);
        let Version::Present {
            shape,
            id: Some(id),
            ..
        } = version
        else {
            return Err(ErrorKind::TimedOut.into());
        };
        let mut content = Vec::new();
        let original = self.sides.host.file(path)?;
        original.take(shape.size).read_to_end(&mut content)?;
        if blob_id(shape.size, &content[..])? != id {
            return Err(busy());
        }

        let (dir, name) = self.sides.upper.place(path)?;
        let mut options = OpenOptions::new();
        options
            .write(true)
            .follow(FollowSymlinks::No)
            .nonblock(true);
        let file = dir.open_with(name, &options)?.into_std();
        let _lease = Lease::take(&file).ok_or_else(busy)?;
        let opened = Metadata::from_file(&file)?;
        let has_other_names = cap_fs_ext::MetadataExt::nlink(&opened) > 1;
        if Stamp::of(&opened) != Stamp::of(found) || has_other_names {
            return Err(busy());
        }
        let written = (&file).write_all(&content);
        if let Err(error) = written.and_then(|()| file.set_len(shape.size)) {
            // A mix of the two would pass for a command's change.
            dir.remove_file(name)?;
            return Err(error);
        }
        set_mode(&dir, name, shape.mode)
    }
}
