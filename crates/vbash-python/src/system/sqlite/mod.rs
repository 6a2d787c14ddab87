//! How SQLite locks, reads and writes its files, and where it gets its seed.
//!
//! Its build for WASI locks a database by making a folder beside it. That lock would outlive a killed
//! process, admit only one reader, and mean nothing to the host's programs. So these methods of its
//! files are replaced.
//!
//! - `locks` has the locks that SQLite takes on Unix.
//! - `wal` opens databases that are in WAL mode, which this build lacks.

mod locks;
mod wal;

use std::io::SeekFrom;
use std::rc::Rc;

use vbash_kernel::{Errno, Error, File, Result};

use self::locks::{Database, Databases, Level};
use super::streams::{fill, offset};
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("dotlockLock", |system, memory, arguments| {
        or_code(lock(system, memory, arguments), LOCK_FAILED)
    }),
    SystemCall::new("dotlockUnlock", |system, memory, arguments| {
        or_code(unlock(system, memory, arguments), UNLOCK_FAILED)
    }),
    SystemCall::new("dotlockCheckReservedLock", |system, memory, arguments| {
        or_code(check_reserved(system, memory, arguments), LOCK_FAILED)
    }),
    SystemCall::new("unixRead", |system, memory, arguments| {
        or_code(read(system, memory, arguments), READ_FAILED)
    }),
    SystemCall::new("unixWrite", |system, memory, arguments| {
        or_code(write(system, memory, arguments), WRITE_FAILED)
    }),
    SystemCall::new("unixRandomness", seed),
];

// SQLite's result codes.
const OK: i64 = 0;
const BUSY: i64 = 5;
const FULL: i64 = 13;
const CANNOT_OPEN: i64 = 14;
const READ_FAILED: i64 = 266;
const SHORT_READ: i64 = 522;
const WRITE_FAILED: i64 = 778;
const UNLOCK_FAILED: i64 = 2058;
const LOCK_FAILED: i64 = 3850;

// Where SQLite's `unixFile` has them, in the pinned archive.
const DESCRIPTOR_FIELD: u32 = 12;
const PATH_FIELD: u32 = 32;

const LONGEST_SEED: u32 = 256;

fn or_code(result: Result<i64>, code: i64) -> Result<i64> {
    match result {
        Err(Error::Os(Errno::NoSpace | Errno::TooLarge)) => Ok(FULL),
        Err(Error::Os(_) | Error::Failure(_)) => Ok(code),
        other => other,
    }
}

/// The file that is the first argument of each method.
struct Handle {
    file: File,
    /// Empty for a temporary file.
    path: Vec<u8>,
    databases: Rc<Databases>,
}

impl Handle {
    fn new(system: &System, memory: &Memory, arguments: Arguments) -> Result<Self> {
        let field = |offset| memory.u32(arguments.unsigned(0).wrapping_add(offset));
        let path = match field(PATH_FIELD)? {
            0 => Vec::new(),
            address => memory.string(address)?.to_vec(),
        };
        Ok(Self {
            file: system.process.fd(field(DESCRIPTOR_FIELD)?)?,
            path,
            databases: system.process.shared_with_jobs(),
        })
    }

    /// What is known of it, if it is a database that has ever been locked.
    fn database(&self) -> Option<Rc<Database>> {
        self.databases.find(&self.file)
    }
}

fn lock(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let handle = Handle::new(system, memory, arguments)?;
    let database = handle.databases.find_or_add(&handle.file)?;
    let starts_to_read = database.level() == Level::None;
    let wanted = Level::numbered(arguments.int(1))?;
    if !handle.databases.raise(&database, wanted)? {
        return Ok(BUSY);
    }
    if !starts_to_read {
        return Ok(OK);
    }
    let is_readable = database.wal.start_reading(system.process, &handle);
    if is_readable != Ok(true) {
        handle.databases.lower(&database, Level::None)?;
    }
    Ok(if is_readable? { OK } else { CANNOT_OPEN })
}

fn unlock(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let handle = Handle::new(system, memory, arguments)?;
    if let Some(database) = handle.database() {
        let wanted = Level::numbered(arguments.int(1))?;
        if database.level() == Level::Exclusive {
            database.wal.note_own_changes(&handle.file)?;
        }
        handle.databases.lower(&database, wanted)?;
    }
    Ok(OK)
}

/// Tells whether a journal belongs to a writer that is alive, and so must not be rolled back.
fn check_reserved(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let handle = Handle::new(system, memory, arguments)?;
    let is_reserved = handle.databases.is_reserved(&handle.file)?;
    memory.set_u32(arguments.unsigned(1), is_reserved.into())?;
    Ok(OK)
}

fn read(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let handle = Handle::new(system, memory, arguments)?;
    let buffer = memory.bytes_mut(arguments.unsigned(1), arguments.unsigned(2))?;
    let position = offset(arguments.long(3))?;
    let count = read_at(&handle.file, position, buffer)?;
    buffer[count..].fill(0);
    if !wal::present(system.process, &handle, position, buffer)? {
        return Ok(BUSY);
    }
    Ok(if count < buffer.len() { SHORT_READ } else { OK })
}

fn write(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let handle = Handle::new(system, memory, arguments)?;
    let data = memory.bytes(arguments.unsigned(1), arguments.unsigned(2))?;
    let position = offset(arguments.long(3))?;
    let stored = wal::to_store(system.process, &handle, position, data)?;
    handle.file.seek(SeekFrom::Start(position))?;
    handle.file.write_all(&stored)?;
    Ok(OK)
}

/// This build's own seed is all zeros, so `random()` would repeat itself in every process.
fn seed(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let len = arguments.unsigned(1).min(LONGEST_SEED);
    let bytes = memory.bytes_mut(arguments.unsigned(2), len)?;
    system.process.fill_random(bytes)?;
    Ok(len.into())
}

fn read_at(file: &File, position: u64, buffer: &mut [u8]) -> Result<usize> {
    file.seek(SeekFrom::Start(position))?;
    fill(file, buffer)
}
