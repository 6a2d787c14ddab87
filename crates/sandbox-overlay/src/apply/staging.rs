//! The new files and folders, ready to be renamed into place.
//!
//! Each waits in a folder of ours within the nearest folder that the host has. So it is on the
//! right filesystem, and gets the group and the default ACL that a new file there would.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Dir, OpenOptions};

use super::attributes;
use super::outcomes::Outcomes;
use super::steps::closed_parent;
use crate::Layer;
use crate::change::{self, Change};
use crate::copy::FileCopy;
use crate::disk_waits::{self, BATCH};
use crate::jobs::Staged;
use crate::marks;
use crate::reserve::is_full;
use crate::review::Review;
use crate::side::{Kind, Shape, remove_tree, set_mode};
use crate::sides::Sides;
use crate::stamp::Written;
use crate::ties::Ties;

pub(super) const FOLDER: &str = ".sandbox-apply.tmp";
/// It is in the layer's folder for as long as the host may have a folder of ours.
const MARK: &str = "applying";

pub(super) struct Staging<'a> {
    review: &'a Review,
    /// The host's folders that hold one of ours.
    used: BTreeSet<PathBuf>,
    /// Those that were found to take changes.
    writable: BTreeSet<PathBuf>,
    /// The positions of the staged files, by when commands wrote them.
    files_by_time: BTreeMap<SystemTime, Vec<usize>>,
    /// The staged files that must still reach the disk, each with its position.
    unsynced: Vec<(usize, File)>,
}

impl<'a> Staging<'a> {
    pub fn begin(review: &'a Review) -> io::Result<Self> {
        let layer = &review.layer;
        match layer.with_room(|| layer.dir().write(MARK, "")) {
            // To apply is one way to free the disk.
            Err(error) if is_full(&error) => {}
            marked => marked?,
        }
        Ok(Self {
            review,
            used: BTreeSet::new(),
            writable: BTreeSet::new(),
            files_by_time: BTreeMap::new(),
            unsynced: Vec::new(),
        })
    }

    pub fn fill(&mut self, ties: &Ties, outcomes: &mut Outcomes<'_>) {
        let changes = &self.review.changes;
        let renames = ties.renames().iter().filter(|rename| rename.is_close);
        let sources: HashMap<usize, usize> =
            renames.map(|rename| (rename.to, rename.from)).collect();
        for (index, change) in changes.iter().enumerate() {
            if !outcomes.is_pending(index) {
                continue;
            }
            let source = sources.get(&index).map(|&source| &changes[source]);
            let staged = match change.new {
                None => self.check_removable(change),
                Some(new) if new.is_folder() && !change.makes_folder() => {
                    self.open_folder(change, new)
                }
                Some(new) => self.stage(index, new, source),
            };
            if let Err(error) = staged {
                outcomes.refuse(index, error);
            }
            if self.unsynced.len() == BATCH {
                self.sync(outcomes);
            }
        }
        self.sync(outcomes);
        self.set_times(outcomes);
    }

    fn sync(&mut self, outcomes: &mut Outcomes<'_>) {
        let files = std::mem::take(&mut self.unsynced);
        let mut failures = Vec::from_iter(files.iter().map(|_| None));
        let steps = Vec::from_iter(files.iter().zip(&mut failures));
        disk_waits::for_each(steps, |((_, file), failure)| {
            *failure = file.sync_data().err();
        });
        for ((index, _), failure) in files.iter().zip(failures) {
            if let Some(error) = failure {
                outcomes.refuse(*index, error);
            }
        }
    }

    /// The files are new to the host, so that it builds again from them. But they keep their order,
    /// or what a command built before its last edit would look up to date.
    fn set_times(&mut self, outcomes: &mut Outcomes<'_>) {
        let mut time = SystemTime::now();
        for files in std::mem::take(&mut self.files_by_time).into_values().rev() {
            for index in files {
                let modified = Some(SystemTimeSpec::Absolute(
                    cap_std::time::SystemTime::from_std(time),
                ));
                let set = self
                    .place(index)
                    .and_then(|(dir, name)| dir.set_times(name, None, modified));
                if let Err(error) = set {
                    outcomes.refuse(index, error);
                }
            }
            time -= Duration::from_micros(1);
        }
    }

    /// A rename must not be found to be impossible when half of it is done.
    fn check_removable(&mut self, change: &Change) -> io::Result<()> {
        let parent = change.path.parent().ok_or(ErrorKind::InvalidInput)?;
        let is_known = self.used.contains(parent) || self.writable.contains(parent);
        if is_known || closed_parent(&self.review.changes, change).is_some() {
            return Ok(());
        }
        let dir = self.host_folder(parent)?;
        remove_tree(&dir, FOLDER.as_ref())?;
        match dir.create_dir(FOLDER) {
            Err(error) if is_full(&error) => {}
            created => created.and_then(|()| dir.remove_dir(FOLDER))?,
        }
        self.writable.insert(parent.into());
        Ok(())
    }

    /// A folder that the change opens is opened first, for the sake of what it holds.
    fn open_folder(&self, change: &Change, new: Shape) -> io::Result<()> {
        if new.mode & 0o700 != 0o700 {
            return Ok(());
        }
        let (dir, name) = self.review.sides.host.place(&change.path)?;
        set_mode(&dir, name, new.mode)
    }

    fn stage(&mut self, index: usize, new: Shape, source: Option<&Change>) -> io::Result<()> {
        let sides = &self.review.sides;
        let change = &self.review.changes[index];
        let home = self.home_of(index);
        if !self.used.contains(home) {
            let dir = self.host_folder(home)?;
            remove_tree(&dir, FOLDER.as_ref())?;
            dir.create_dir(FOLDER)?;
            self.used.insert(home.into());
        }
        let (dir, name) = self.place(index)?;
        match new.kind {
            Kind::Folder => {
                dir.create_dir(&name)?;
                set_mode(&dir, name.as_ref(), new.mode | 0o700)
            }
            Kind::Link => {
                let (upper, own_name) = sides.upper.place(&change.path)?;
                marks::create_link(&dir, name.as_ref(), &upper.read_link_contents(own_name)?)
            }
            Kind::File | Kind::Special => {
                let (file, written) = self.stage_file(change, source, &dir, &name)?;
                // Old content must not be lost to a power cut. A new file has none, and builds make thousands.
                if change.old.is_some() || source.is_some() {
                    self.unsynced.push((index, file));
                }
                self.files_by_time.entry(written).or_default().push(index);
                Ok(())
            }
        }
    }

    /// Gives the copy, and tells when commands wrote the file.
    fn stage_file(
        &self,
        change: &Change,
        source: Option<&Change>,
        dir: &Dir,
        name: &str,
    ) -> io::Result<(File, SystemTime)> {
        let sides = &self.review.sides;
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = dir.open_with(name, &options)?.into_std();
        let content = sides.upper.file(&change.path)?;
        FileCopy::new(&content, &file)?.finish()?;

        let is_file = |change: &&Change| change.old.is_some_and(|old| old.kind == Kind::File);
        let is_moved = |source: &&Change| source.new.is_none();
        let predecessor = Some(change)
            .filter(is_file)
            .or(source.filter(is_file).filter(is_moved));
        if let Some(predecessor) = predecessor {
            attributes::inherit(&sides.host, &predecessor.path, &file)?;
        }
        attributes::copy_own(&content, &file)?;
        set_mode(dir, name.as_ref(), change.new.map_or(0, |new| new.mode))?;
        Ok((file, content.metadata()?.modified()?))
    }

    /// The nearest folder above a change that the host has.
    fn home_of(&self, index: usize) -> &'a Path {
        let changes = &self.review.changes;
        let is_new = |folder: &Path| {
            change::position(changes, folder).is_some_and(|index| changes[index].makes_folder())
        };
        let mut folders = changes[index].path.ancestors().skip(1);
        folders
            .find(|folder| !is_new(folder))
            .unwrap_or(Path::new(""))
    }

    fn host_folder(&self, path: &Path) -> io::Result<Dir> {
        let folder = self.review.sides.host.folder(path)?;
        folder.ok_or(ErrorKind::NotFound.into())
    }

    /// Where the new state of a change waits.
    pub fn place(&self, index: usize) -> io::Result<(Dir, String)> {
        let dir = self.host_folder(self.home_of(index))?;
        Ok((dir.open_dir_nofollow(FOLDER)?, index.to_string()))
    }

    /// Tells the files that wait from any that may take their places later.
    pub fn staged(&self, outcomes: &Outcomes<'_>) -> Staged {
        let written = |index| {
            let (dir, name) = self.place(index).ok()?;
            Some((index, Written::of(&dir.symlink_metadata(name).ok()?)))
        };
        Staged(outcomes.pending().into_iter().filter_map(written).collect())
    }

    /// Removes our folders from the host.
    pub fn clear(&self) -> io::Result<()> {
        let mut cleared = Ok(());
        for home in &self.used {
            if let Ok(dir) = self.host_folder(home) {
                cleared = cleared.and(remove_tree(&dir, FOLDER.as_ref()));
            }
        }
        cleared
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        if self.clear().is_ok() {
            self.review.layer.dir().remove_file(MARK).ok();
        }
    }
}

/// Removes what a killed apply left on the host.
pub(crate) fn remove_left_over(layer: &Layer, sides: &Sides) -> io::Result<()> {
    if !layer.dir().exists(MARK) {
        return Ok(());
    }
    let _turn = super::take_turn(layer.host());
    let mut pending = vec![(PathBuf::new(), false)];
    while let Some((path, hides_host)) = pending.pop() {
        let folder = sides.folder(path, hides_host)?;
        if let Some(host) = &folder.host {
            remove_tree(host, FOLDER.as_ref())?;
        }
        for name in folder.names()?.into_keys() {
            let spot = folder.spot(&name)?;
            if spot.is_host_folder() {
                pending.push((spot.path, spot.hides_all));
            }
        }
    }
    layer.dir().remove_file(MARK)
}
