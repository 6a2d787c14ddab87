//! Everything that the state folder holds for each project.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sandbox_core::{Error, Result};
use sandbox_overlay::remove_folder;
use sandbox_process::Context;

use crate::homes::{self, HOMES, NO_PROJECT, Unused};
pub use crate::record::Presence;
use crate::record::{RECORDS, Record};
use crate::{moves, state};

const GRANTS: &str = "grants";
pub(crate) const LOCKS: &str = "locks";
pub(crate) const REGISTRIES: &str = "registries";
/// What a reinstall took out of the project. It may hold the user's own patches.
pub(crate) const REPLACED: &str = "replaced";

/// The folders that have an entry for each project, beside the records.
pub(crate) const KINDS: [&str; 4] = [HOMES, GRANTS, LOCKS, REGISTRIES];

/// The folders whose entries only serve a run, or make the next one quicker.
const WORKING_KINDS: [&str; 5] = [
    "folders",
    "lock-searches",
    "own-files",
    "reinstalls",
    REPLACED,
];

/// The number of hexadecimal digits in a [`state::key`].
const KEY_LENGTH: usize = 32;

/// The entries that have one name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    /// That name.
    pub id: String,
    /// `None` if it was not recorded, and for the commands outside any project.
    pub folder: Option<PathBuf>,
    /// What has become of the folder.
    pub presence: Presence,
    /// When a sandbox last used it. Without a record, it is when an entry last changed.
    pub last_use: Option<SystemTime>,
    /// The private home.
    pub home: Option<PathBuf>,
    /// Whether it has a dependency lock.
    pub has_lock: bool,
    /// Whether it has saved grants.
    pub has_grants: bool,
    /// Whether it has a list of trusted registries.
    pub has_registries: bool,
    /// The folder of the changed dependencies that reinstalls have taken out, if it holds any.
    pub replaced_files: Option<PathBuf>,
}

impl Stored {
    /// Those of every project.
    pub fn all() -> Result<Vec<Self>> {
        let state = state::state_folder("")?;
        let mut ids = BTreeSet::new();
        for kind in KINDS.into_iter().chain([RECORDS]) {
            let folder = state.join(kind);
            let entries = match fs::read_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                entries => entries.context(folder.display())?,
            };
            let names = entries.flatten().map(|entry| entry.file_name());
            ids.extend(names.filter_map(|name| name.into_string().ok()));
        }
        ids.retain(|id| is_id(id));
        Ok(ids.into_iter().map(|id| Self::read(&state, id)).collect())
    }

    fn read(state: &Path, id: String) -> Self {
        let entry = |kind: &str| state.join(kind).join(&id);
        let record = Record::load(&entry(RECORDS)).ok().flatten();
        let presence = match &record {
            None if id == NO_PROJECT => Presence::Present,
            None => Presence::Unknown,
            Some(_) if id.len() > KEY_LENGTH => Presence::Replaced,
            Some(record) => record.presence(),
        };
        let changed = |kind: &str| entry(kind).symlink_metadata().ok()?.modified().ok();
        Self {
            folder: record.map(|record| record.folder().into()),
            presence,
            last_use: changed(RECORDS).or_else(|| KINDS.into_iter().filter_map(changed).max()),
            home: Some(entry(HOMES)).filter(|home| home.is_dir()),
            has_lock: entry(LOCKS).exists(),
            has_grants: entry(GRANTS).exists(),
            has_registries: entry(REGISTRIES).exists(),
            replaced_files: Some(entry(REPLACED)).filter(|folder| holds_files(folder)),
            id,
        }
    }

    /// None at all, for a canonical `folder` that only has something kept elsewhere.
    pub fn nothing_for(folder: &Path) -> Self {
        let presence = if folder.is_dir() {
            Presence::Present
        } else {
            Presence::Unreachable
        };
        Self {
            id: state::key(folder),
            folder: Some(folder.into()),
            presence,
            last_use: None,
            home: None,
            has_lock: false,
            has_grants: false,
            has_registries: false,
            replaced_files: None,
        }
    }

    /// Whether they are stored for the canonical `folder`, or were, even if that is not recorded.
    pub fn is_for(&self, folder: &Path) -> bool {
        self.id.starts_with(&state::key(folder))
    }

    /// Where its folder has been moved to, if a short search finds it.
    pub fn moved_to(&self) -> Option<PathBuf> {
        if self.presence == Presence::Present {
            return None;
        }
        let record = state::state_folder(RECORDS).ok()?.join(&self.id);
        moves::search(&Record::load(&record).ok()??)
    }

    /// How much of the disk its home takes. It looks at every file there.
    pub fn home_bytes(&self) -> u64 {
        let files = self.home.iter().flat_map(|home| homes::files_in(home));
        files.map(|file| file.blocks() * 512).sum()
    }

    /// The paths in its home at which a tool seems to have saved a login.
    pub fn logins(&self) -> Vec<&'static str> {
        self.home.as_deref().map(homes::logins).unwrap_or_default()
    }

    /// Removes them, after `first`. Neither happens while a command uses the home.
    pub fn remove_after(&self, first: impl FnOnce() -> Result<()>) -> Result<()> {
        // A command that outlives its folder still holds the name that its home had.
        let key = self.id.get(..KEY_LENGTH).unwrap_or(&self.id);
        let Some(_unused) = Unused::claim(key) else {
            return Err(Error::InvalidRequest("a command is running there".into()));
        };
        first()?;
        // The record goes last, so that what a failure leaves is still listed by its path.
        for kind in WORKING_KINDS.into_iter().chain(KINDS).chain([RECORDS]) {
            let entry = state::state_folder(kind)?.join(&self.id);
            if entry.symlink_metadata().is_ok() {
                remove_folder(&entry).context(entry.display())?;
            }
        }
        Ok(())
    }
}

/// Whether a lock is stored for this very folder, which is canonical.
pub(crate) fn has_lock(folder: &Path) -> bool {
    state::state_path(LOCKS, folder).is_ok_and(|lock| lock.exists())
}

fn holds_files(folder: &Path) -> bool {
    homes::files_in(folder).any(|file| !file.is_dir())
}

/// It is a key, with the time after it if it was set aside.
fn is_id(name: &str) -> bool {
    let (key, time) = name.split_once('-').unwrap_or((name, ""));
    let is_key = key.len() == KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    name == NO_PROJECT || is_key && time.bytes().all(|byte| byte.is_ascii_digit())
}
