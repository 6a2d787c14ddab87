//! What was there before a call, by which to tell afterwards what its commands made.

use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sandbox_guard::git::{self, Repository};
use serde::{Deserialize, Serialize};

use super::restrict::Restrictions;
use super::survey::Survey;
use crate::layout::rebase;

/// Which file a name stands for. An inode's number alone is soon used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
    birth: Option<Duration>,
}

impl FileId {
    /// Of a link itself.
    pub(super) fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&path.symlink_metadata().ok()?))
    }

    pub(super) fn of(metadata: &Metadata) -> Self {
        let birth = metadata.created().ok();
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            birth: birth.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()),
        }
    }
}

/// It is stored in a journal: the order of the fields is part of that format. Paths are
/// `OsString`s, which serde stores whatever their bytes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// The granted folders in which commands change the host's own files.
    pub(super) roots: Vec<(OsString, Option<FileId>)>,
    pub(super) allow_write: Vec<OsString>,
    /// Folders in those that commands can neither see into nor move.
    pub(super) skipped: Vec<OsString>,
    pub(super) absent: Vec<OsString>,
    pub(super) dependency_file_links: Vec<OsString>,
    pub(super) protected: Vec<Known>,
    pub(super) git_folders: Vec<GitFolder>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) path: OsString,
    pub(super) id: Option<FileId>,
    pub(super) folder: Option<FileId>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct GitFolder {
    pub(super) id: Option<FileId>,
    /// Those of a rebase in progress. `None` if commands cannot write in the folder.
    pub(super) rebase_commands: Option<Vec<Vec<u8>>>,
}

impl Baseline {
    pub(super) fn root_paths(&self) -> impl Iterator<Item = &Path> {
        self.roots.iter().map(|(path, _)| Path::new(path))
    }

    /// Follows a root that has been renamed to `folder`, if one has.
    pub(super) fn follow_move_to(&mut self, folder: &Path) {
        let id = FileId::at(folder);
        let Some((old, _)) = self
            .roots
            .iter()
            .find(|(_, known)| known.is_some() && *known == id)
            .cloned()
        else {
            return;
        };
        let roots = self.roots.iter_mut().map(|(path, _)| path);
        let protected = self.protected.iter_mut().map(|known| &mut known.path);
        let others = [
            &mut self.allow_write,
            &mut self.skipped,
            &mut self.absent,
            &mut self.dependency_file_links,
        ]
        .into_iter()
        .flatten();
        for path in roots.chain(protected).chain(others) {
            if let Some(moved) = rebase(path.as_ref(), old.as_ref(), folder) {
                *path = moved.into();
            }
        }
    }
    pub(super) fn record(
        &mut self,
        survey: &Survey,
        restrictions: &Restrictions,
        is_writable: impl Fn(&Path) -> bool,
    ) {
        self.skipped
            .extend(restrictions.hidden_folders.iter().map(OsString::from));
        self.absent
            .extend(restrictions.absent.iter().map(OsString::from));
        self.dependency_file_links
            .extend(survey.dependency_file_links.iter().map(OsString::from));
        for path in survey
            .protected
            .iter()
            .chain(&survey.dot_gits)
            .chain(&survey.dependency_links)
        {
            self.protected.push(Known {
                path: path.into(),
                id: FileId::at(path),
                folder: path.parent().and_then(FileId::at),
            });
        }
        for top in git_tops(survey) {
            for folder in git::folders_within(&top) {
                self.git_folders.push(GitFolder {
                    id: FileId::at(&folder),
                    rebase_commands: is_writable(&folder).then(|| git::rebase_commands(&folder)),
                });
            }
        }
    }
}

/// The git folders that the survey leads to. Each may hold more.
fn git_tops(survey: &Survey) -> Vec<PathBuf> {
    let mut tops: Vec<PathBuf> = survey.bare_repositories.iter().cloned().collect();
    for repository in survey
        .dot_gits
        .iter()
        .filter_map(|dot_git| Repository::behind(dot_git))
    {
        tops.extend([repository.own, repository.common]);
    }
    tops.sort();
    tops.dedup();
    tops
}
