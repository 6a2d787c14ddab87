//! Moving a folder, which changes the path of all that it holds.

use std::io;
use std::path::{Path, PathBuf};

use sandbox_core::Guard;

use crate::names::{fold, is_dot_git};
use crate::{Anchors, Area, git, read_small};

impl Area {
    /// The first path whose guard would be lost, or evaded, if the folder `from`
    /// became `to`. A secret may move with its folder, as long as it stays one.
    pub fn obstacle_to_move(
        &self,
        from: &Path,
        to: &Path,
        anchors: &mut Anchors,
    ) -> io::Result<Option<(PathBuf, Guard)>> {
        let mut pending = vec![(from.to_owned(), to.to_owned())];
        while let Some((from, to)) = pending.pop() {
            if self.is_left_alone(&from, anchors) && self.is_left_alone(&to, anchors) {
                continue;
            }
            anchors.add_folder_for_writing(self, &from)?;
            let changes_zone = self.is_among_dependencies(&from) != self.is_among_dependencies(&to);
            if changes_zone && git::is_bare_repository(&from) {
                return Ok(Some((to, Guard::GitControl)));
            }
            for entry in from.read_dir()? {
                let entry = entry?;
                let kind = entry.file_type()?;
                let name = entry.file_name();
                let moved = Moved {
                    old: from.join(&name),
                    new: to.join(&name),
                    is_dir: kind.is_dir(),
                    is_link: kind.is_symlink(),
                    changes_zone,
                };
                let obstacle = self
                    .lost_mask(&moved, anchors)
                    .or_else(|| self.lost_protection(&moved, anchors))
                    .or_else(|| self.new_exposure(&moved));
                if obstacle.is_some() {
                    return Ok(obstacle);
                }
                if kind.is_dir() && !is_dot_git(&fold(&name)) {
                    pending.push((moved.old, moved.new));
                }
            }
        }
        Ok(None)
    }

    /// The protection that one entry of a moving folder would lose or evade, as far as its old and
    /// its new path tell.
    pub fn protection_lost_by_name(
        &self,
        (old, new): (&Path, &Path),
        is_dir: bool,
    ) -> Option<(PathBuf, Guard)> {
        let moved = Moved {
            old: old.into(),
            new: new.into(),
            is_dir,
            is_link: false,
            changes_zone: self.is_among_dependencies(old) != self.is_among_dependencies(new),
        };
        self.lost_protection(&moved, &Anchors::default())
    }

    fn is_left_alone(&self, folder: &Path, anchors: &Anchors) -> bool {
        self.is_among_dependencies(folder)
            && !self.guards().denies_more()
            && !anchors.has_any_below(folder)
    }

    fn lost_mask(&self, moved: &Moved, anchors: &mut Anchors) -> Option<(PathBuf, Guard)> {
        let secrecy = self.secrecy_of(&moved.old, anchors)?;
        // From its new place, a link may no longer lead to the secret that it marks.
        if moved.is_link {
            return Some((moved.old.clone(), Guard::SecretFile));
        }
        let is_kept = self.secrecy_of(&moved.new, anchors) == Some(secrecy);
        if is_kept || moved.is_dir && !secrecy.covers_folders() {
            return None;
        }
        let mask = secrecy.mask(&moved.old, anchors, || read_small(&moved.old))?;
        Some((moved.old.clone(), mask.guard))
    }

    fn new_exposure(&self, moved: &Moved) -> Option<(PathBuf, Guard)> {
        if !moved.is_link {
            return None;
        }
        let target = moved.old.read_link().ok()?;
        let is_new = self.exposes_dependencies(&moved.new, &target)
            && !self.exposes_dependencies(&moved.old, &target);
        is_new.then(|| (moved.new.clone(), Guard::DependencyLink))
    }

    fn lost_protection(&self, moved: &Moved, anchors: &Anchors) -> Option<(PathBuf, Guard)> {
        let is_link = moved.is_link;
        let before = self.protection(&moved.old, is_link, anchors);
        let after = self.protection(&moved.new, is_link, anchors);
        let is_kept =
            matches!((&before, &after), (Some(before), Some(after)) if before.guard == after.guard);
        if is_kept && !is_link && !moved.changes_zone {
            return None;
        }
        let protection = before.or(after)?;
        // Such a folder is judged by what it holds.
        if moved.is_dir && protection.guard == Guard::HostRun {
            return None;
        }
        Some((protection.unit, protection.guard))
    }
}

/// One entry of a folder that moves.
struct Moved {
    old: PathBuf,
    new: PathBuf,
    is_dir: bool,
    is_link: bool,
    /// Whether it enters or leaves a dependency folder.
    changes_zone: bool,
}
