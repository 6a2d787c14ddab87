//! Describing files, and setting their times.

use jiff::Timestamp;
use vbash_kernel::{Errno, Metadata, Permission, Result};

use super::memory::time_bytes;
use super::time::{seconds_and_nanoseconds, timestamp};
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("stat", |s, m, a| stat(s, m, a.relative_to_cwd(), true)),
    SystemCall::new("lstat", |s, m, a| stat(s, m, a.relative_to_cwd(), false)),
    SystemCall::new("fstatat", |s, m, a| stat(s, m, a, follows(a.unsigned(3)))),
    SystemCall::new("fstat", stat_open),
    SystemCall::new("access", |s, m, a| access(s, m, a.relative_to_cwd())),
    SystemCall::new("faccessat", access),
    SystemCall::new("utimensat", set_times),
    SystemCall::new("futimens", set_times_open),
    // SQLite only touches its lock with it.
    SystemCall::new("utimes", |_, _, _| Err(Errno::Unsupported.into())),
];

/// WASI's `AT_SYMLINK_NOFOLLOW`.
const NO_FOLLOW: u32 = 1;
/// What stands for the nanoseconds of a time that is the present, or is not to change.
const TIME_NOW: i32 = -1;
const TIME_OMIT: i32 = -2;
const BLOCK_SIZE: u64 = 4096;

fn follows(flags: u32) -> bool {
    flags & NO_FOLLOW == 0
}

impl System<'_> {
    pub(super) fn stat(&self, path: &[u8], follow: bool) -> Result<Metadata> {
        match self.library.find(path) {
            Some(entry) => Ok(entry?.metadata()),
            None if follow => self.process.stat(path),
            None => self.process.lstat(path),
        }
    }

    /// `times` points to two `timespec`s, or is null for the present.
    fn set_times(&self, path: &[u8], memory: &Memory, times: u32, follow: bool) -> Result<i64> {
        let now = self.process.now();
        let time_at = |offset: u32| -> Result<Option<Timestamp>> {
            if times == 0 {
                return Ok(Some(now));
            }
            match memory.time(times.wrapping_add(offset))? {
                (_, TIME_NOW) => Ok(Some(now)),
                (_, TIME_OMIT) => Ok(None),
                (seconds, nanoseconds) => timestamp(seconds, nanoseconds).map(Some),
            }
        };
        let (accessed, modified) = (time_at(0)?, time_at(16)?);
        let path = self.changeable(path)?;
        self.process.set_times(path, accessed, modified, follow)?;
        Ok(0)
    }
}

/// WASI's `struct stat`, less what is reserved at its end.
fn encode(metadata: &Metadata) -> Vec<u8> {
    let mode = metadata.kind.type_bits() | metadata.mode;
    let (major, minor) = metadata.device_number;
    let device_number = u64::from(major) << 8 | u64::from(minor);

    let mut bytes = Vec::with_capacity(120);
    for field in [metadata.device, metadata.inode, metadata.links] {
        bytes.extend(field.to_le_bytes());
    }
    for field in [mode, metadata.uid, metadata.gid, 0] {
        bytes.extend(field.to_le_bytes());
    }
    for field in [device_number, metadata.size, BLOCK_SIZE, metadata.blocks] {
        bytes.extend(field.to_le_bytes());
    }
    for time in [metadata.accessed, metadata.modified, metadata.changed] {
        let (seconds, nanoseconds) = seconds_and_nanoseconds(time);
        bytes.extend(time_bytes(seconds, nanoseconds));
    }
    bytes
}

fn stat(
    system: &mut System,
    memory: &mut Memory,
    arguments: Arguments,
    follow: bool,
) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    let metadata = system.stat(&path, follow)?;
    memory.write(arguments.unsigned(2), &encode(&metadata))?;
    Ok(0)
}

fn stat_open(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let metadata = system.process.fd(arguments.fd(0))?.metadata()?;
    memory.write(arguments.unsigned(1), &encode(&metadata))?;
    Ok(0)
}

fn access(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    // `access` has no flags, so they are zero there.
    let metadata = system.stat(&path, follows(arguments.unsigned(3)))?;
    let is_in_library = system.library.find(&path).is_some();
    for permission in [Permission::Read, Permission::Write, Permission::Execute] {
        let bit = permission as u32;
        if arguments.unsigned(2) & bit == 0 || metadata.is_symlink() {
            continue;
        }
        if !is_in_library {
            system.process.access(&path, permission)?;
        } else if metadata.mode & bit == 0 {
            return Err(Errno::PermissionDenied.into());
        }
    }
    Ok(0)
}

fn set_times(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    let follow = follows(arguments.unsigned(3));
    system.set_times(&path, memory, arguments.unsigned(2), follow)
}

fn set_times_open(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_of(arguments.fd(0))?;
    system.set_times(&path, memory, arguments.unsigned(1), true)
}
