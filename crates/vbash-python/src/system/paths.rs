//! Opening, making, moving and removing files by name.

use vbash_kernel::{Errno, Fd, File, Open, Result, ResultExt};
use vbash_toolkit::framework::path::join;

use super::descriptors::{Descriptor, flags};
use super::memory::MAX_PATH;
use super::streams::offset;
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("open", |s, m, a| open(s, m, a.relative_to_cwd())),
    SystemCall::new("openat", open),
    SystemCall::new("__wasilibc_open_nomode", open_for_stdio),
    SystemCall::new("truncate", truncate),
    SystemCall::new("mkdir", |s, m, a| make_folder(s, m, a.relative_to_cwd())),
    SystemCall::new("mkdirat", make_folder),
    SystemCall::new("unlink", |s, m, a| remove(s, m, a.relative_to_cwd())),
    SystemCall::new("unlinkat", remove),
    SystemCall::new("rmdir", remove_folder),
    SystemCall::new("rename", rename),
    SystemCall::new("renameat", rename_at),
    SystemCall::new("link", link),
    SystemCall::new("symlink", symlink),
    SystemCall::new("symlinkat", symlink_at),
    SystemCall::new("readlink", |s, m, a| read_link(s, m, a.relative_to_cwd())),
    SystemCall::new("readlinkat", read_link),
    SystemCall::new("chdir", change_folder),
    SystemCall::new("getcwd", working_folder).failing_with_null(),
];

/// WASI's `AT_FDCWD`.
const WORKING_FOLDER: Fd = -2i32 as Fd;
/// WASI's `AT_REMOVEDIR`.
const REMOVE_FOLDER: u32 = 4;

impl Arguments {
    /// Those of the `...at` function that does the same.
    pub(super) fn relative_to_cwd(self) -> Self {
        let [a, b, c, d, e, _] = self.0;
        Self([WORKING_FOLDER.into(), a, b, c, d, e])
    }
}

impl System<'_> {
    /// The path that a folder's descriptor at `index` and the string after it give.
    pub(super) fn path_at(
        &mut self,
        memory: &Memory,
        arguments: Arguments,
        index: usize,
    ) -> Result<Vec<u8>> {
        let path = memory.string(arguments.unsigned(index + 1))?;
        let folder = arguments.fd(index);
        if folder == WORKING_FOLDER || path.is_empty() || path.starts_with(b"/") {
            return Ok(path.to_vec());
        }
        self.path_in(folder, path)
    }

    pub(super) fn path_in(&mut self, folder: Fd, path: &[u8]) -> Result<Vec<u8>> {
        let joined = join(&self.path_of(folder)?, path);
        // Or it could grow with each opening, where the kernel does not see it.
        if joined.len() >= MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        Ok(joined)
    }

    pub(super) fn absolute(&self, path: &[u8]) -> Vec<u8> {
        if path.starts_with(b"/") {
            path.to_vec()
        } else {
            join(&self.process.cwd(), path)
        }
    }

    /// Gives `path` back, unless it is in the standard library.
    pub(super) fn changeable<'p>(&self, path: &'p [u8]) -> Result<&'p [u8]> {
        match self.library.find(path) {
            Some(_) => Err(Errno::ReadOnly.into()),
            None => Ok(path),
        }
    }

    fn open(&mut self, path: &[u8], flags: u32, permissions: u32) -> Result<i64> {
        // Before the file is created or emptied.
        self.process.free_fd(0)?;
        if flags & flags::NOFOLLOW != 0 {
            let found = self.stat(path, false).optional()?;
            if found.is_some_and(|metadata| metadata.is_symlink()) {
                return Err(Errno::SymlinkLoop.into());
            }
        }
        if flags & flags::DIRECTORY != 0 && !self.stat(path, true)?.is_dir() {
            return Err(Errno::NotDirectory.into());
        }
        let file = self.open_file(path, flags, permissions)?;
        let kept = flags & (flags::READ | flags::WRITE | flags::APPEND | flags::NONBLOCK);
        let descriptor = Descriptor::new(Some(self.absolute(path)), kept)?;
        Ok(self.add_descriptor(file, descriptor)?.into())
    }

    fn open_file(&self, path: &[u8], flags: u32, permissions: u32) -> Result<File> {
        let has = |flag: u32| flags & flag != 0;
        if let Some(entry) = self.library.find(path) {
            if has(flags::WRITE | flags::CREATE) {
                return Err(Errno::ReadOnly.into());
            }
            return Ok(entry?.open());
        }
        let mut mode = match () {
            () if !has(flags::WRITE) => Open::READ,
            () if has(flags::APPEND) => Open::APPEND,
            () if has(flags::TRUNCATE) => Open::TRUNCATE,
            () => Open::WRITE,
        };
        if has(flags::READ) {
            mode = mode.reading();
        }
        mode = match (has(flags::CREATE), has(flags::EXCLUSIVE)) {
            (false, _) => mode.existing(),
            (true, false) => mode.creating(),
            (true, true) => mode.exclusive(),
        };
        let file = self.process.open(path, mode.mode(permissions & 0o7777))?;
        let empties_before_appending = flags::WRITE | flags::APPEND | flags::TRUNCATE;
        if flags & empties_before_appending == empties_before_appending
            && file.metadata()?.is_file()
        {
            file.set_len(0)?;
        }
        Ok(file)
    }
}

fn open(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    let flags = arguments.unsigned(2);
    // The function is variadic, so its last argument points to the mode.
    let permissions = match flags & flags::CREATE {
        0 => 0,
        _ => memory.u32(arguments.unsigned(3))?,
    };
    system.open(&path, flags, permissions)
}

fn open_for_stdio(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = memory.string(arguments.unsigned(0))?;
    system.open(path, arguments.unsigned(1), 0o666)
}

fn truncate(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let file = system.open_file(memory.string(arguments.unsigned(0))?, flags::WRITE, 0)?;
    file.set_len(offset(arguments.long(1))?)?;
    Ok(0)
}

fn make_folder(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    let mode = arguments.unsigned(2);
    system.process.create_dir(system.changeable(&path)?, mode)?;
    Ok(0)
}

fn remove(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    let path = system.changeable(&path)?;
    match arguments.unsigned(2) & REMOVE_FOLDER {
        0 => system.process.remove_file(path)?,
        _ => system.process.remove_dir(path)?,
    }
    Ok(0)
}

fn remove_folder(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.changeable(memory.string(arguments.unsigned(0))?)?;
    system.process.remove_dir(path)?;
    Ok(0)
}

fn rename(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let [from, to, ..] = arguments.0;
    let cwd = WORKING_FOLDER.into();
    rename_at(system, memory, Arguments([cwd, from, cwd, to, 0, 0]))
}

fn rename_at(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let from = system.path_at(memory, arguments, 0)?;
    let to = system.path_at(memory, arguments, 2)?;
    let (from, to) = (system.changeable(&from)?, system.changeable(&to)?);
    system.process.rename(from, to)?;
    Ok(0)
}

fn link(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let existing = system.changeable(memory.string(arguments.unsigned(0))?)?;
    let new = system.changeable(memory.string(arguments.unsigned(1))?)?;
    system.process.hard_link(existing, new)?;
    Ok(0)
}

fn symlink(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let [target, path, ..] = arguments.0;
    let cwd = WORKING_FOLDER.into();
    symlink_at(system, memory, Arguments([target, cwd, path, 0, 0, 0]))
}

fn symlink_at(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 1)?;
    let target = memory.string(arguments.unsigned(0))?;
    system.process.symlink(target, system.changeable(&path)?)?;
    Ok(0)
}

fn read_link(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = system.path_at(memory, arguments, 0)?;
    if let Some(entry) = system.library.find(&path) {
        entry?;
        return Err(Errno::Invalid.into());
    }
    let mut target = system.process.read_link(&path)?;
    target.truncate(arguments.unsigned(3) as usize);
    memory.write(arguments.unsigned(2), &target)?;
    Ok(target.len() as i64)
}

fn change_folder(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    system
        .process
        .chdir(memory.string(arguments.unsigned(0))?)?;
    Ok(0)
}

fn working_folder(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let path = [&system.process.cwd()[..], b"\0"].concat();
    if path.len() > arguments.unsigned(1) as usize {
        return Err(Errno::OutOfRange.into());
    }
    memory.write(arguments.unsigned(0), &path)?;
    Ok(arguments.long(0))
}
