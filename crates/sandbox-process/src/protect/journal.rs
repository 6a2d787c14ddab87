//! A running call's baseline, on disk, so that the next run can settle a call that was killed.
//!
//! Each is a locked file in the state folder, which no command can reach. Its time of modification
//! tells when its call was last alive.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sandbox_core::{Denial, Result};
use sandbox_guard::home;

use super::aside;
use super::baseline::Baseline;
use super::pipes::Pipes;
use super::plain_folders::PlainFolders;
use crate::Context;

const HEADER: &[u8] = b"sandbox call 1\n";

const HEARTBEAT: Duration = Duration::from_millis(500);

/// How long after the last heartbeat a command may still have been running.
const MARGIN: Duration = Duration::from_secs(2);

/// A project that is no longer at its path may turn up under another.
const KEPT_WITHOUT_ROOT: Duration = Duration::from_hours(30 * 24);

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    last_beat: Instant,
}

fn folder() -> Option<PathBuf> {
    Some(home::state_folder()?.join("calls"))
}

impl Journal {
    fn start(baseline: &Baseline) -> io::Result<Self> {
        let folder = folder().ok_or_else(|| io::Error::other("the home folder is unknown"))?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        let path = folder.join(format!("{:016x}", fastrand::u64(..)));
        let body = postcard::to_allocvec(baseline).map_err(io::Error::other)?;
        let mut file = File::create_new(&path)?;
        file.lock()?;
        file.write_all(&[HEADER, &body].concat())?;
        Ok(Self {
            path,
            file,
            last_beat: Instant::now(),
        })
    }

    pub(super) fn beat(&mut self) {
        if self.last_beat.elapsed() >= HEARTBEAT {
            self.last_beat = Instant::now();
            // The call goes on either way.
            let _ = self.file.set_modified(SystemTime::now());
        }
    }

    /// For a call that has been settled.
    pub(super) fn end(self) {
        // One that stays is only settled again.
        let _ = fs::remove_file(&self.path);
    }
}

/// The journal of a call that may yet fail to start. Dropping it ends the journal, since the next
/// run would otherwise take the user's new files for that call's.
pub(super) struct Provisional(Option<Journal>);

impl Provisional {
    pub(super) fn start(baseline: &Baseline) -> io::Result<Self> {
        Journal::start(baseline).map(Some).map(Self)
    }

    pub(super) fn confirm(mut self) -> Option<Journal> {
        self.0.take()
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        if let Some(journal) = self.0.take() {
            journal.end();
        }
    }
}

/// Settles the killed calls that could write in or around any of `roots`.
pub(super) fn recover(roots: &[&Path], denials: &mut Vec<Denial>) -> Result<()> {
    let Some(entries) = folder().and_then(|folder| folder.read_dir().ok()) else {
        return Ok(());
    };
    for path in entries.flatten().map(|entry| entry.path()) {
        let Some((file, mut baseline)) = abandoned(&path) else {
            continue;
        };
        let last_alive = file
            .metadata()
            .and_then(|found| found.modified())
            .context(path.display())?;
        for folder in roots.iter().flat_map(|root| root.ancestors()) {
            baseline.follow_move_to(folder);
        }
        let overlaps = |ours: &&Path| {
            baseline
                .root_paths()
                .any(|root| root.starts_with(ours) || ours.starts_with(root))
        };
        let is_forgotten = !baseline.root_paths().any(Path::exists)
            && last_alive + KEPT_WITHOUT_ROOT < SystemTime::now();
        if roots.iter().any(overlaps) {
            let ended = last_alive + MARGIN;
            let areas = aside::areas(&baseline)?;
            let unknown = PlainFolders::default();
            let survey = aside::settle(&baseline, &areas, &unknown, Some(ended), denials)?;
            // While it is there and locked, it passes for that of a running call.
            fs::remove_file(&path).context(path.display())?;
            if let Some(started) = start_of(&file) {
                Pipes::of_killed_call(started, ended).remove_new(&survey, may_be_of_running_call);
            }
        } else if is_forgotten {
            fs::remove_file(&path).context(path.display())?;
        }
    }
    Ok(())
}

/// Whether a call that still runs can have made the file at `path`, which was `born` then.
pub(super) fn may_be_of_running_call(path: &Path, born: SystemTime) -> bool {
    let entries = folder().and_then(|folder| folder.read_dir().ok());
    let mut files = entries.into_iter().flatten().flatten();
    files.any(|entry| {
        let Ok(mut file) = File::open(entry.path()) else {
            return false;
        };
        let holds_path =
            |baseline: Baseline| baseline.root_paths().any(|root| path.starts_with(root));
        start_of(&file).is_some_and(|started| started <= born)
            && file.try_lock_shared().is_err()
            && read(&mut file).is_some_and(holds_path)
    })
}

fn start_of(journal: &File) -> Option<SystemTime> {
    journal.metadata().ok()?.created().ok()
}

fn read(journal: &mut File) -> Option<Baseline> {
    let mut content = Vec::new();
    journal.read_to_end(&mut content).ok()?;
    postcard::from_bytes(content.strip_prefix(HEADER)?).ok()
}

/// A journal whose call is no longer running, locked. One that is cut short belongs to a call
/// that never started, and one of another version to another release.
fn abandoned(path: &Path) -> Option<(File, Baseline)> {
    let mut file = File::open(path).ok()?;
    file.try_lock().ok()?;
    // Its call ended while this was waiting.
    if file.metadata().ok()?.nlink() == 0 {
        return None;
    }
    let baseline = read(&mut file)?;
    Some((file, baseline))
}
