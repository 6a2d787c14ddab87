//! Removes the named pipes that commands left in the host's folders, once they have all ended.
//!
//! A tool of the user's that opened one would wait for ever. A pipe holds nothing, so nothing is lost.

use std::collections::BTreeSet;
use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use super::baseline::{Baseline, FileId};
use super::survey::Survey;
use super::{local_filesystem, no_links};

/// The times of files lag behind the clock by up to one tick of the kernel's.
const TICK: Duration = Duration::from_millis(10);

/// How many entries of unchanged folders are looked at, on a filesystem that has as many files as
/// before the call.
const GLANCE: usize = 256;

/// Fewer folders than this are looked at sooner than threads are started.
const WORTH_THREADS: usize = 512;

/// What tells the user's own pipes from those of a call.
pub(super) struct Pipes {
    /// `None` for a call that was killed, of which only the times are known.
    known: Option<BTreeSet<FileId>>,
    started: SystemTime,
    ended: Option<SystemTime>,
    /// The counts that have held since the call's start.
    steady_counts: Vec<InodeCount>,
}

/// A new pipe takes an inode, so it changes this, unless a file has gone for it.
#[derive(PartialEq)]
struct InodeCount {
    folder: PathBuf,
    device: u64,
    free: u64,
}

impl InodeCount {
    /// `None` where the filesystem keeps no exact count.
    fn at(folder: &Path) -> Option<Self> {
        let found = rustix::fs::statfs(folder).ok()?;
        local_filesystem::counts_inodes(&found).then_some(Self {
            folder: folder.into(),
            device: folder.metadata().ok()?.dev(),
            free: found.f_ffree,
        })
    }
}

impl Pipes {
    /// For a call that is about to start.
    pub(super) fn before(survey: &Survey) -> Self {
        let known = survey.pipes.iter().filter_map(|pipe| FileId::at(pipe));
        Self {
            known: Some(known.collect()),
            started: SystemTime::now(),
            ended: None,
            steady_counts: Vec::new(),
        }
    }

    pub(super) fn of_killed_call(started: SystemTime, ended: SystemTime) -> Self {
        Self {
            known: None,
            started,
            ended: Some(ended),
            steady_counts: Vec::new(),
        }
    }

    /// For the last moment before the command runs.
    pub(super) fn count_inodes(&mut self, baseline: &Baseline) {
        self.steady_counts = baseline.root_paths().filter_map(InodeCount::at).collect();
    }

    /// For the first moment after the commands have ended.
    pub(super) fn count_inodes_again(&mut self) {
        let is_steady = |then: &InodeCount| InodeCount::at(&then.folder).as_ref() == Some(then);
        self.steady_counts.retain(is_steady);
    }

    /// Removes those of the call. `is_in_use` tells whether one, with its time of birth, may be
    /// that of another call, which then removes it.
    pub(super) fn remove_new(
        &self,
        survey: &Survey,
        is_in_use: impl Fn(&Path, SystemTime) -> bool,
    ) {
        let mut pipes = survey.pipes.clone();
        let mut glance = GLANCE;
        for folder in &survey.unentered {
            self.search_changed(folder, &mut glance, &mut pipes);
        }
        for pipe in pipes {
            let Ok(found) = pipe.symlink_metadata() else {
                continue;
            };
            let born = found.created().unwrap_or_else(|_| changed(&found));
            if self.is_new(&found, survey.pipes.contains(&pipe)) && !is_in_use(&pipe, born) {
                // A command may have locked its folder, and then no tool gets to it either.
                let _ = no_links::remove_file(&pipe);
            }
        }
    }

    fn is_new(&self, found: &Metadata, is_surveyed: bool) -> bool {
        let born = found.created().ok();
        if !found.file_type().is_fifo() || self.ended.is_some_and(|ended| born > Some(ended)) {
            return false;
        }
        match &self.known {
            // The user's own may have been moved here, from where no search looks.
            Some(known) if is_surveyed => {
                let is_recent = born.is_none_or(|born| born + TICK >= self.started);
                is_recent && !known.contains(&FileId::of(found))
            }
            _ => born.is_some_and(|born| born >= self.started),
        }
    }

    /// To search all of a dependency folder would slow every call. So this looks at `top`, and
    /// goes on only through folders that the call may have changed. Where nothing suggests a new
    /// file, it looks at no more than `glance` entries of `top`, and takes them off that number.
    fn search_changed(&self, top: &Path, glance: &mut usize, pipes: &mut BTreeSet<PathBuf>) {
        let mut entries = Vec::new();
        if !self.looks_untouched(top) {
            entries.extend(entries_of(top));
        } else if *glance > 0 {
            entries.extend(entries_of(top).take(*glance));
            *glance -= entries.len();
        }
        let mut pending = self.changed_folders(entries, pipes);
        while let Some(folder) = pending.pop() {
            let entries = entries_of(&folder).collect();
            pending.extend(self.changed_folders(entries, pipes));
        }
    }

    fn looks_untouched(&self, top: &Path) -> bool {
        top.symlink_metadata().is_ok_and(|found| {
            let mut steady = self.steady_counts.iter();
            !self.has_changed(&found) && steady.any(|count| count.device == found.dev())
        })
    }

    fn has_changed(&self, found: &Metadata) -> bool {
        changed(found) + TICK >= self.started
    }

    /// The folders among `entries` that the call may have changed. It adds the pipes to `pipes`.
    fn changed_folders(
        &self,
        entries: Vec<DirEntry>,
        pipes: &mut BTreeSet<PathBuf>,
    ) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for entry in entries {
            match entry.file_type() {
                Ok(kind) if kind.is_fifo() => {
                    pipes.insert(entry.path());
                }
                Ok(kind) if kind.is_dir() => folders.push(entry),
                _ => {}
            }
        }
        let if_changed = |folder: &DirEntry| {
            let found = folder.metadata().ok()?;
            self.has_changed(&found).then(|| folder.path())
        };
        match folders.len() {
            ..WORTH_THREADS => folders.iter().filter_map(if_changed).collect(),
            _ => folders.par_iter().filter_map(if_changed).collect(),
        }
    }
}

fn entries_of(folder: &Path) -> impl Iterator<Item = DirEntry> {
    folder.read_dir().into_iter().flatten().flatten()
}

fn changed(found: &Metadata) -> SystemTime {
    let since_epoch = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + since_epoch
}
