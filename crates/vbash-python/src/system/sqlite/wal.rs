//! Databases in WAL mode.
//!
//! With an empty log, such a database differs from any other only in two bytes of its header. SQLite
//! is shown those of a rollback journal, and the file keeps its own.
//!
//! A program that uses the log holds a shared lock for as long as it has the database open, so we
//! cannot write beside it. But it can move its log into the database while we read, so each read
//! checks that the file has not changed.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use vbash_kernel::{File, Open, Process, Result, ResultExt, Timestamp};

use super::locks::Level;
use super::{Handle, read_at};

const MAGIC: &[u8] = b"SQLite format 3\0";
const VERSIONS: Range<usize> = 18..20;
const WITH_JOURNAL: [u8; 2] = [1, 1];
const WITH_LOG: [u8; 2] = [2, 2];
/// SQLite reads from here to see whether its cache is still right.
const CHANGE_COUNTER: u64 = 24;
const LARGEST_PAGE: usize = 64 << 10;
/// A log that is no longer has no pages.
const LOG_HEADER: u64 = 32;
const PENDING_LOG: &[u8] = b"-wal holds changes, and this SQLite cannot read a write-ahead log. \
Close the programs that use the database, or run `PRAGMA wal_checkpoint(TRUNCATE)` on it outside \
the sandbox.\n";

#[derive(Default)]
pub(super) struct Wal {
    /// When the file was last changed, and its size. Only a database in WAL mode has this.
    version: Cell<Option<(Timestamp, u64)>>,
    has_explained: Cell<bool>,
}

impl Wal {
    /// Whether the file holds all of the database. It must be locked.
    pub(super) fn start_reading(&self, process: &Process, handle: &Handle) -> Result<bool> {
        self.version.set(None);
        if !is_in_wal_mode(&handle.file)? {
            return Ok(true);
        }
        // Before the look at the log, so that no checkpoint can hide between the two.
        self.version.set(Some(version_of(&handle.file)?));
        if is_log_empty(process, handle)? {
            return Ok(true);
        }
        // SQLite's own message cannot say why.
        if !self.has_explained.replace(true) {
            let message = [b"sqlite: ", &handle.path[..], PENDING_LOG].concat();
            let written = process.fd(2).and_then(|file| file.write_all(&message));
            written.optional()?;
        }
        Ok(false)
    }

    pub(super) fn note_own_changes(&self, file: &File) -> Result<()> {
        if self.version.get().is_some() {
            self.version.set(Some(version_of(file)?));
        }
        Ok(())
    }
}

fn is_log_empty(process: &Process, handle: &Handle) -> Result<bool> {
    let log = process.stat(&[&handle.path[..], b"-wal"].concat());
    Ok(log.optional()?.is_none_or(|log| log.size <= LOG_HEADER))
}

fn version_of(file: &File) -> Result<(Timestamp, u64)> {
    let metadata = file.metadata()?;
    Ok((metadata.modified, metadata.size))
}

fn has_versions(page: &[u8], versions: [u8; 2]) -> bool {
    page.starts_with(MAGIC) && page.get(VERSIONS) == Some(&versions)
}

fn is_in_wal_mode(file: &File) -> Result<bool> {
    let mut header = [0; VERSIONS.end];
    read_at(file, 0, &mut header)?;
    Ok(has_versions(&header, WITH_LOG))
}

/// Makes what was read fit for SQLite. It is false if the database has changed under the lock.
pub(super) fn present(
    process: &Process,
    handle: &Handle,
    position: u64,
    data: &mut [u8],
) -> Result<bool> {
    let database = handle.database();
    if let Some(database) = &database
        && let Some(version) = database.wal.version.get()
    {
        if database.level() != Level::Exclusive && version != version_of(&handle.file)? {
            return Ok(false);
        }
        // A commit through the log may leave the counter as it was, so no cache must look right.
        if position == CHANGE_COUNTER {
            data.fill(0xff);
        }
    }
    if !has_versions(data, WITH_LOG) {
        return Ok(true);
    }
    let is_usable = match database {
        Some(_) => position == 0,
        None if handle.path.ends_with(b"-journal") => true,
        // It was opened with `immutable` or `nolock`, so no lock has looked at the log.
        None => position == 0 && !handle.path.is_empty() && is_log_empty(process, handle)?,
    };
    if is_usable {
        data[VERSIONS].copy_from_slice(&WITH_JOURNAL);
    }
    Ok(true)
}

/// What to write for `data`. The journal's copy of the header keeps the mode too, since another
/// SQLite may be the one that rolls it back.
pub(super) fn to_store<'a>(
    process: &Process,
    handle: &Handle,
    position: u64,
    data: &'a [u8],
) -> Result<Cow<'a, [u8]>> {
    if data.len() > LARGEST_PAGE || !has_versions(data, WITH_JOURNAL) {
        return Ok(data.into());
    }
    let keeps_log = match (handle.database(), handle.path.strip_suffix(b"-journal")) {
        (Some(database), _) => position == 0 && database.wal.version.get().is_some(),
        (None, Some(path)) => match process.open(path, Open::READ).optional()? {
            Some(database) => is_in_wal_mode(&database)?,
            None => false,
        },
        (None, None) => position == 0 && is_in_wal_mode(&handle.file)?,
    };
    let mut stored = Cow::from(data);
    if keeps_log {
        stored.to_mut()[VERSIONS].copy_from_slice(&WITH_LOG);
    }
    Ok(stored)
}
