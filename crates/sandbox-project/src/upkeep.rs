//! Keeps what is stored with the project that it was stored for.

use std::fmt;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use sandbox_core::{Error, Result};
use sandbox_guard::check_workspace;
use sandbox_process::Context;

use crate::homes::{HOMES, Unused};
use crate::record::{self, Presence, RECORDS, Record};
use crate::stored::{KINDS, LOCKS, Stored};
use crate::{moves, root, state};

/// What the user should know about a project that is being opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// What was stored for an earlier folder at its path has been set aside. A lock still holds.
    Replaced {
        /// The project.
        root: PathBuf,
    },
    /// It stays a project of its own, though its markers have come to name a wider one.
    NotWidened {
        /// The project.
        root: PathBuf,
        /// The one that it would belong to.
        wider: PathBuf,
    },
    /// It has taken over the private home of a folder in it.
    HomeAdopted {
        /// That folder.
        folder: PathBuf,
    },
    /// A folder in it has a private home of its own, which is not used any more.
    HomeLeft {
        /// That folder.
        folder: PathBuf,
        /// Its home.
        home: PathBuf,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replaced { root } => write!(
                f,
                "{root:?} is a new folder, so the private home and grants of the one that was there are set aside"
            ),
            Self::NotWidened { root, wider } => write!(
                f,
                "{root:?} stays a project of its own: it has come to look like a part of {wider:?}, but a sandboxed command could have arranged that"
            ),
            Self::HomeAdopted { folder } => write!(
                f,
                "the private home of {folder:?} is now that of its whole project"
            ),
            Self::HomeLeft { folder, home } => write!(
                f,
                "{folder:?} now uses the private home of its whole project, and its earlier one stays in {home:?}"
            ),
        }
    }
}

/// Records that the canonical `workspace` is used now, by commands that start in `start`. Call it
/// before anything is stored for that folder.
pub fn note(workspace: &Path, start: &Path) -> Result<Vec<Notice>> {
    note_if(workspace, start, |_| true)
}

/// The same, for a sandbox that stores nothing. It is recorded only if its commands could make the
/// project look like a part of a wider one.
pub fn note_if_nested(workspace: &Path) -> Result<Vec<Notice>> {
    note_if(workspace, workspace, |record| {
        let mut surroundings = record.surroundings.iter();
        surroundings.any(|it| !it.above.is_empty())
    })
}

fn note_if(workspace: &Path, start: &Path, is_due: fn(&Record) -> bool) -> Result<Vec<Notice>> {
    let mut notices = Vec::new();
    let found = root::search(workspace)?.filter(|found| found.root == workspace);
    // Opening it will be refused.
    if found.is_none() && check_workspace(workspace).is_err() {
        return Ok(notices);
    }
    let mut surroundings = None;
    if let Some(found) = found {
        let root = found.root;
        notices.extend(
            found
                .refused
                .map(|wider| Notice::NotWidened { root, wider }),
        );
        surroundings = Some(found.surroundings);
    }
    let mut record = Record::new(workspace, surroundings);
    if !is_due(&record) {
        return Ok(notices);
    }
    moves::follow(workspace)?;
    // A state folder that is missing or read-only must not keep commands from running.
    let Ok(_turn) = take_turn() else {
        return Ok(notices);
    };

    let old = Record::of(workspace)?;
    match old.as_ref().map(Record::presence) {
        // This is the bare mount point, and the record is the disk's.
        Some(Presence::Unreachable) => return Ok(notices),
        Some(Presence::Replaced) if set_aside(workspace)? => {
            let root = workspace.into();
            notices.push(Notice::Replaced { root });
        }
        Some(Presence::Present) => {
            let then = old.as_ref().and_then(|old| old.surroundings.as_ref());
            if let (Some(then), Some(now)) = (then, &mut record.surroundings) {
                now.at_first = then.at_first;
            }
        }
        _ => {}
    }
    if old.as_ref() != Some(&record) {
        record::fix_birth(workspace);
        record = Record::new(workspace, record.surroundings);
    }
    // A full disk must not keep commands from running, since one of them may make room.
    record.save(old.as_ref()).ok();
    if record.surroundings.is_some() {
        let inner = start.ancestors().take_while(|folder| *folder != workspace);
        for folder in inner.filter(|folder| folder.starts_with(workspace)) {
            notices.extend(take_over(folder, workspace)?);
        }
    }
    Ok(notices)
}

/// Whether what is stored under the canonical `root` was stored for another folder.
pub(crate) fn is_replaced(root: &Path) -> Result<bool> {
    let record = Record::of(root)?;
    Ok(record.is_some_and(|record| record.presence() == Presence::Replaced))
}

/// Runs that start at once must not both move a project's entries. It fails if none can be moved.
pub(crate) fn take_turn() -> Result<File> {
    let folder = state::create_folder(&state::state_folder(RECORDS)?)?;
    rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).context(folder.display())?;
    let lock = File::open(&folder).context(folder.display())?;
    // Not every disk has locks.
    lock.lock().ok();
    Ok(lock)
}

/// Gives what is stored for `root` a name of its own, and tells whether there was any.
pub(crate) fn set_aside(root: &Path) -> Result<bool> {
    let key = state::key(root);
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let aside = format!("{key}-{}", now.unwrap_or_default().as_micros());
    let mut had_any = false;
    for kind in KINDS.into_iter().filter(|kind| *kind != LOCKS) {
        had_any |= rename(kind, &key, &aside)?;
    }
    if had_any {
        // The new folder may be the same project, back from a backup, so the lock holds for it too.
        copy_lock(&key, &aside)?;
        rename(RECORDS, &key, &aside)?;
    }
    Ok(had_any)
}

/// Gives the name `to` the lock of `from` too, if there is one.
pub(crate) fn copy_lock(from: &str, to: &str) -> Result<()> {
    let folder = state::state_folder(LOCKS)?;
    match state::load(&folder.join(from))? {
        Some(lock) => state::store(&folder.join(to), &lock),
        None => Ok(()),
    }
}

/// Tells whether there was such an entry.
pub(crate) fn rename(kind: &str, from: &str, to: &str) -> Result<bool> {
    let folder = state::state_folder(kind)?;
    match fs::rename(folder.join(from), folder.join(to)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        moved => moved.map(|()| true).context(folder.join(from).display()),
    }
}

/// Gives the project at the canonical `root` what was last set aside at its path. What it has
/// now is set aside in turn.
pub fn restore(root: &Path) -> Result<()> {
    note(root, root)?;
    let _turn = take_turn()?;
    let key = state::key(root);
    let mut earlier = Stored::all()?;
    earlier.retain(|stored| stored.id.starts_with(&key) && stored.id != key);
    let Some(latest) = earlier.iter().map(|stored| &stored.id).max() else {
        let message = format!("nothing was set aside for {}", root.display());
        return Err(Error::InvalidRequest(message));
    };
    let Some(_unused) = Unused::claim(&key) else {
        let message = format!("a command is running in {}", root.display());
        return Err(Error::InvalidRequest(message));
    };
    let record = Record::of(root)?;
    set_aside(root)?;
    for kind in KINDS {
        rename(kind, latest, &key)?;
    }
    let old_record = state::state_folder(RECORDS)?.join(latest);
    fs::remove_file(&old_record).context(old_record.display())?;
    record.map_or(Ok(()), |record| record.save(None))
}

/// Notes that `folder` is no project of its own, if it once was, as every folder was to the first release.
fn take_over(folder: &Path, root: &Path) -> Result<Option<Notice>> {
    let home = state::state_path(HOMES, folder)?;
    let was_project = match Record::of(folder)? {
        // Otherwise it has been dealt with, or is a workspace that the user names.
        Some(old) => old.surroundings.is_some() && old.presence() == Presence::Present,
        None => home.is_dir(),
    };
    if !was_project {
        return Ok(None);
    }
    let key = state::key(folder);
    let Some(_unused) = Unused::claim(&key) else {
        return Ok(None);
    };
    Record::new(folder, None).save(None).ok();
    if !home.is_dir() {
        return Ok(None);
    }

    let folder = folder.to_owned();
    if state::state_path(HOMES, root)?.exists() {
        return Ok(Some(Notice::HomeLeft { folder, home }));
    }
    rename(HOMES, &key, &state::key(root))?;
    Ok(Some(Notice::HomeAdopted { folder }))
}
