//! Listing folders.

use vbash_kernel::{Buffer, DirEntry, Errno, Kind, Lease, Result, ResultExt};
use vbash_toolkit::framework::path::join;

use super::memory::Slot;
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("opendir", open).failing_with_null(),
    SystemCall::new("readdir", read).failing_with_null(),
    SystemCall::new("closedir", close),
];

/// As many as there may be descriptors.
const MAX_OPEN: usize = 1024;

pub(super) struct OpenFolder {
    path: Vec<u8>,
    entries: Buffer<DirEntry>,
    next: usize,
    _charge: Lease,
}

/// A `DIR *`, which C never looks into, is a position here plus one.
pub(super) type OpenFolders = Vec<Option<OpenFolder>>;

fn position(arguments: Arguments) -> usize {
    arguments.unsigned(0).wrapping_sub(1) as usize
}

fn open(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = memory.string(arguments.unsigned(0))?;
    let entries = match system.library.find(path) {
        Some(entry) => entry?.list()?,
        None => system.process.read_dir(path)?,
    };
    let path = system.absolute(path);
    let folder = OpenFolder {
        _charge: Lease::new(path.len())?,
        path,
        entries,
        next: 0,
    };

    let folders = &mut system.folders;
    let free = folders.iter().position(Option::is_none);
    let free = free.unwrap_or(folders.len());
    if free == MAX_OPEN {
        return Err(Errno::TooManyFiles.into());
    }
    if free == folders.len() {
        folders.push(None);
    }
    folders[free] = Some(folder);
    Ok(free as i64 + 1)
}

/// Gives WASI's `struct dirent`: an inode's number, a kind and a name.
fn read(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let folder = system.folders.get_mut(position(arguments));
    let folder = folder
        .and_then(Option::as_mut)
        .ok_or(Errno::BadDescriptor)?;
    let Some(entry) = folder.entries.get(folder.next).cloned() else {
        return Ok(0);
    };
    folder.next += 1;
    let path = join(&folder.path, &entry.name);
    let metadata = system.stat(&path, false).optional()?;
    let inode = metadata.map_or(0, |metadata| metadata.inode);
    let kind = match entry.kind {
        Kind::BlockDevice => 1,
        Kind::CharDevice => 2,
        Kind::Directory => 3,
        Kind::File => 4,
        Kind::Fifo | Kind::Socket => 6,
        Kind::Symlink => 7,
    };
    let bytes = [&inode.to_le_bytes()[..], &[kind], &entry.name].concat();
    memory.keep(Slot::FolderEntry, &bytes)
}

fn close(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    let folder = system.folders.get_mut(position(arguments));
    folder.and_then(Option::take).ok_or(Errno::BadDescriptor)?;
    Ok(0)
}
