//! Removes the named pipes that commands left in the host's folders, once they have all ended.
//!
//! A tool of the user's that opened one would wait for ever. A pipe holds nothing, so nothing is lost.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::baseline::FileId;
use super::no_links;
use super::survey::Survey;

/// The times of files lag behind the clock by up to one tick of the kernel's.
const TICK: Duration = Duration::from_millis(10);

/// What tells the user's own pipes from those of a call.
pub(super) struct Pipes {
    /// `None` for a call that was killed, of which only the times are known.
    known: Option<BTreeSet<FileId>>,
    started: SystemTime,
    ended: Option<SystemTime>,
}

impl Pipes {
    /// For a call that is about to start.
    pub(super) fn before(survey: &Survey) -> Self {
        let known = survey.pipes.iter().filter_map(|pipe| FileId::at(pipe));
        Self {
            known: Some(known.collect()),
            started: SystemTime::now(),
            ended: None,
        }
    }

    pub(super) fn of_killed_call(started: SystemTime, ended: SystemTime) -> Self {
        Self {
            known: None,
            started,
            ended: Some(ended),
        }
    }

    /// Removes those of the call. `is_in_use` tells whether one, with its time of birth, may be
    /// that of another call, which then removes it.
    pub(super) fn remove_new(
        &self,
        survey: &Survey,
        is_in_use: impl Fn(&Path, SystemTime) -> bool,
    ) {
        let mut pipes = survey.pipes.clone();
        for folder in &survey.unentered {
            self.search_changed(folder, &mut pipes);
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
    /// goes on only through folders that the call may have changed.
    fn search_changed(&self, top: &Path, pipes: &mut BTreeSet<PathBuf>) {
        let mut pending = vec![top.to_owned()];
        while let Some(folder) = pending.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let Ok(kind) = entry.file_type() else {
                    continue;
                };
                let is_changed = |found: Metadata| changed(&found) + TICK >= self.started;
                if kind.is_fifo() {
                    pipes.insert(entry.path());
                } else if kind.is_dir() && entry.metadata().is_ok_and(is_changed) {
                    pending.push(entry.path());
                }
            }
        }
    }
}

fn changed(found: &Metadata) -> SystemTime {
    let since_epoch = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + since_epoch
}
