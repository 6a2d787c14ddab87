//! The changes of overlays that were given no session, kept for a later review.
//!
//! Each run has a session folder of its own in the state folder's `changes`, named after its start.
//! It also holds `origin` (where the run was started), the lock `in-use`, and, once it is known to
//! have had changes, `kept`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sandbox_core::{Error, Result};
use sandbox_overlay::{Changes, remove_folder};

use crate::Session;
use crate::claim::Claim;

/// How long changes that have no session are kept after their last use.
pub const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

const ORIGIN: &str = "origin";
const IN_USE: &str = "in-use";
const KEPT: &str = "kept";

/// It is told the session folder that holds a run's changes.
pub(crate) type Announce = Arc<dyn Fn(&Path) + Send + Sync>;

/// One run's folder. Dropping it removes the folder, unless that holds changes.
pub(crate) struct KeptRun {
    path: PathBuf,
    announce: Announce,
    /// Keeps it from expiring under a server that has run for weeks.
    in_use: Option<File>,
}

impl KeptRun {
    pub fn start(announce: Announce) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let home = home()?;
        remove_expired(&home);

        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let now = name_for(SystemTime::now());
        let path = home.join(format!("{now}-{}-{number}", std::process::id()));
        drop(Session::open(&path)?);
        let mut run = Self {
            path,
            announce,
            in_use: None,
        };
        let marked = run.mark_as_ours();
        marked.map_err(|error| Error::io(run.path.display().to_string(), error))?;
        Ok(run)
    }

    fn mark_as_ours(&mut self) -> io::Result<()> {
        let in_use = File::create(self.path.join(IN_USE))?;
        in_use.lock()?;
        self.in_use = Some(in_use);
        // The current folder may have been deleted.
        let origin = std::env::current_dir().unwrap_or_default();
        fs::write(
            self.path.join(ORIGIN),
            origin.as_os_str().as_encoded_bytes(),
        )
    }

    pub fn changes_dir(&self) -> PathBuf {
        changes_dir(&self.path)
    }
}

impl Drop for KeptRun {
    fn drop(&mut self) {
        self.in_use = None;
        // If either step fails, the folder stays until it expires.
        if has_changes(&self.path) {
            (self.announce)(&self.path);
        } else {
            remove_folder(&self.path).ok();
        }
    }
}

/// The session folders of the runs whose changes were [kept](crate::Builder::keep_for_review) for
/// `folder`: those that overlaid it, a folder above it or one of its project below it, or that were
/// started in it. If there are none, it gives those of the rest of its project. The latest comes first.
/// One stays in the list once its changes are applied, so that an older one never takes its place.
pub fn kept_sessions(folder: &Path) -> Result<Vec<PathBuf>> {
    let home = home()?;
    remove_expired(&home);
    let failure = |error| Error::io(folder.display().to_string(), error);
    let folder = folder.canonicalize().map_err(failure)?;
    let mut all = runs_in(&home);
    all.sort_by(|left, right| right.cmp(left));

    let mut found = all.clone();
    let root = root_of(&folder);
    let is_within = |run: &Path, place: &Path| {
        let mut tops = overlaid(run).into_iter();
        root.is_some() && tops.any(|top| top.starts_with(place) && root_of(&top) == root)
    };
    found.retain(|run| belongs_to(run, &folder) || is_within(run, &folder));
    if let (true, Some(root)) = (found.is_empty(), &root) {
        found = all.clone();
        found.retain(|run| is_within(run, root));
    }
    if found.is_empty() {
        found = all;
        found.retain(|run| has_moved_to(run, &folder));
    }
    found.retain(|run| has_changes(run));
    Ok(found)
}

fn home() -> Result<PathBuf> {
    let state = sandbox_guard::home::state_folder();
    let unknown = || Error::Setup("the home folder is unknown".into());
    Ok(state.ok_or_else(unknown)?.join("changes"))
}

/// Names sort as their times do.
fn name_for(time: SystemTime) -> String {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{:013}", since.as_millis())
}

fn changes_dir(run: &Path) -> PathBuf {
    run.join("changes")
}

fn runs_in(home: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

/// Whether it has any, or once had.
fn has_changes(run: &Path) -> bool {
    if run.join(KEPT).exists() {
        return true;
    }
    if Changes::open(changes_dir(run)).is_ok_and(|changes| changes.is_surely_empty()) {
        return false;
    }
    // On a full disk, the changes themselves will tell again.
    fs::write(run.join(KEPT), "").ok();
    true
}

fn belongs_to(run: &Path, folder: &Path) -> bool {
    let origin = fs::read(run.join(ORIGIN)).unwrap_or_default();
    let is_overlaid = overlaid(run).iter().any(|top| folder.starts_with(top));
    is_overlaid || origin == folder.as_os_str().as_encoded_bytes()
}

fn overlaid(run: &Path) -> Vec<PathBuf> {
    let folders = Changes::open(changes_dir(run)).and_then(|changes| changes.folders());
    folders.unwrap_or_default()
}

#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
fn root_of(folder: &Path) -> Option<PathBuf> {
    crate::project::find(folder).ok().flatten()
}

#[cfg(not(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux")))]
fn root_of(_: &Path) -> Option<PathBuf> {
    None
}

/// Every run's session folder, with the first folder that it overlaid.
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
pub(crate) fn all_runs() -> Result<Vec<(PathBuf, PathBuf)>> {
    let with_folder = |run: PathBuf| {
        let folder = overlaid(&run).into_iter().next()?;
        Some((run, folder))
    };
    Ok(runs_in(&home()?)
        .into_iter()
        .filter_map(with_folder)
        .collect())
}

/// Whether removing the run could lose work.
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
pub(crate) fn has_unapplied(run: &Path) -> bool {
    // Looking would wait for the call that is running.
    let is_empty = |changes: Changes| claim(run).is_ok() && changes.is_surely_empty();
    !Changes::open(changes_dir(run)).is_ok_and(is_empty)
}

/// Fails if a sandbox or a review is using the run.
pub(crate) fn claim(run: &Path) -> Result<Claim> {
    Claim::new(vec![run.into()], &[run.join(IN_USE), run.join("session")])
}

fn has_moved_to(run: &Path, folder: &Path) -> bool {
    let Ok(changes) = Changes::open(changes_dir(run)) else {
        return false;
    };
    let mut tops = folder.ancestors();
    tops.any(|top| changes.has_moved_to(top))
}

fn remove_expired(home: &Path) {
    let expiry = SystemTime::now() - KEPT_FOR;
    let first_unexpired = home.join(name_for(expiry));
    for run in runs_in(home) {
        if run < first_unexpired
            && let Ok(claim) = claim(&run)
            && is_unchanged_since(&run, expiry)
        {
            // A later run tries again.
            claim.remove().ok();
        }
    }
}

fn is_unchanged_since(run: &Path, time: SystemTime) -> bool {
    // Each call adds or removes a file in the folder of its first overlay.
    let folders = [run.to_owned(), changes_dir(run).join("0")];
    let mut times = folders
        .iter()
        .filter_map(|folder| folder.metadata().ok()?.modified().ok());
    times.all(|used| used < time)
}
