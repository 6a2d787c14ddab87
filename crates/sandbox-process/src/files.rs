//! The files API. Each operation sets a sandbox up, and works in its file tree from a thread with its rights.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::thread;

use nix::errno::Errno;
use rustix::fs::{
    AtFlags, Dir, FallocateFlags, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, fallocate, fstatfs,
    mkdirat, openat2, unlinkat,
};
use sandbox_core::{
    ByteSize, Denial, Error, FileInfo, FileKind, Files, Limits, Observer, PieceReceiver, Result,
    Sandbox,
};

use crate::call::ShellState;
use crate::observe::SharedFileWatch;
use crate::process::drop_capabilities;
use crate::{Command, Context, Engine, Launcher};

/// Each level holds a descriptor and a stack frame.
const DEEPEST_REMOVAL: usize = 512;
const PIECE_BYTES: usize = 64 << 10;

impl<L: Launcher> Files for Engine<L> {
    fn observe_next(&mut self, observer: Observer) {
        self.file_observer = observer;
    }

    fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        // A command can make a sparse file of any size, and it is our memory that would hold it.
        let limit = self.policy().limits.memory.or(Some(Limits::USUAL_MEMORY));
        let most_bytes = limit.map_or(usize::MAX, ByteSize::as_usize) as u64;
        self.inside(path, |root, path| {
            read_at_most(root.open_regular(path, OFlags::RDONLY)?, most_bytes)
        })
    }

    fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        self.inside(path, |root, path| {
            path.parent()
                .map_or(Ok(()), |parent| root.create_dir_all(parent))?;
            root.open_regular(path, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?
                .write_all(content)
        })
    }

    fn read_in_pieces(&mut self, path: &[u8], mut receive: PieceReceiver) -> Result<()> {
        self.inside(path, move |root, path| {
            let mut file = root.open_regular(path, OFlags::RDONLY)?;
            let mut piece = vec![0; PIECE_BYTES];
            loop {
                let length = file.read(&mut piece)?;
                if length == 0 || receive(&piece[..length]).is_break() {
                    return Ok(());
                }
            }
        })
    }

    fn rewrite(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        self.inside(path, |root, path| {
            if let Some(parent) = path.parent() {
                root.create_dir_all(parent)?;
            }
            let file = root.open_regular(path, OFlags::WRONLY | OFlags::CREATE)?;
            overwrite(&file, content)
        })
    }

    fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.inside(path, |root, path| {
            if !recursive {
                return root.create_dir(path);
            }
            match root.create_dir_all(path) {
                // This tells a file at `path` from one in a parent's place.
                Err(error) if error.kind() == io::ErrorKind::NotADirectory => root.create_dir(path),
                other => other,
            }
        })
    }

    fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.inside(path, |root, path| {
            let (parent, name) = root.open_parent(path)?.ok_or(Errno::EINVAL)?;
            remove(
                &parent,
                name.as_bytes(),
                recursive.then_some(DEEPEST_REMOVAL),
            )
        })
    }

    fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.inside(path, |root, path| {
            names(&root.open(path, OFlags::RDONLY | OFlags::DIRECTORY)?)
        })
    }

    fn info(&mut self, path: &[u8]) -> Result<FileInfo> {
        self.inside(path, |root, path| {
            let metadata = root
                .open(path, OFlags::PATH | OFlags::NOFOLLOW)?
                .metadata()?;
            let kind = match metadata.file_type() {
                kind if kind.is_file() => FileKind::File,
                kind if kind.is_dir() => FileKind::Directory,
                kind if kind.is_symlink() => FileKind::Symlink,
                _ => FileKind::Other,
            };
            Ok(FileInfo::new(
                kind,
                metadata.len(),
                metadata.permissions().mode() & 0o7777,
            ))
        })
    }
}

fn read_at_most(file: File, most_bytes: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        let message = "memory limit exceeded: the file is too large to read whole";
        io::Error::new(io::ErrorKind::OutOfMemory, message)
    };
    if file.metadata()?.len() > most_bytes {
        return Err(too_large());
    }
    // A job may be making it longer.
    let mut content = Vec::new();
    let mut start = file.take(most_bytes.saturating_add(1));
    start.read_to_end(&mut content)?;
    if content.len() as u64 > most_bytes {
        return Err(too_large());
    }
    Ok(content)
}

impl<L: Launcher> Engine<L> {
    fn inside<T: Send>(
        &mut self,
        path: &[u8],
        action: impl FnOnce(&Root, &Path) -> io::Result<T> + Send,
    ) -> Result<T> {
        let mut denials = Vec::new();
        let observer = std::mem::take(&mut self.file_observer);
        let outcome = self.launcher.overlays().during(|| {
            // Beside jobs, their watch must not tell of the same change again.
            let machine = self.machine.running();
            let own_watch = SharedFileWatch::default();
            let watch = machine.as_ref().map_or(&own_watch, |it| &it.files);
            watch.begin(&observer, self.launcher.as_ref());
            let outcome = self.enter(path, action, &mut denials);
            watch.report(&observer);
            outcome
        });
        self.denials = denials;
        // An empty result must not pass for the file's content.
        match self.denials.iter().find(|denial| denial.is_failure()) {
            Some(denial) => Err(denial.to_error()),
            None => outcome,
        }
    }

    fn enter<T: Send>(
        &self,
        path: &[u8],
        action: impl FnOnce(&Root, &Path) -> io::Result<T> + Send,
        denials: &mut Vec<Denial>,
    ) -> Result<T> {
        let shown = String::from_utf8_lossy(path);
        if path.is_empty() {
            return Err(Errno::ENOENT).context(shown);
        }
        let folder = ShellState::parse(&self.shell_state)?
            .map(|state| Path::new(OsStr::from_bytes(state.folder)));

        // The command is never released: it only holds the file tree in place.
        let overlays = self.launcher.overlays().mount()?;
        let mut command = Command {
            arguments: vec!["true".into()],
            finds_own_folder: true,
            joined: overlays.as_ref().map(|it| it.namespaces().clone()),
            ..Command::default()
        };
        for number in 0..3 {
            command
                .descriptors
                .insert(number, File::open("/dev/null").context("/dev/null")?.into());
        }
        let mut launched = self.launcher.launch(command)?;
        // What an earlier call left is no failure of this operation.
        for denial in launched.watch.take_earlier_denials() {
            (self.options.warn)(&denial.worded(self.options.wording));
        }
        let root = Root(
            File::open(format!("/proc/{}/root", launched.child.pid()))
                .context("entering the sandbox")?,
        );
        // As for a command, a working folder that is gone gives way to the first one.
        let is_there = |folder: &&Path| root.open(folder, OFlags::PATH | OFlags::DIRECTORY).is_ok();
        let folder = folder
            .filter(is_there)
            .unwrap_or(self.launcher.start_folder());
        let path = folder.join(OsStr::from_bytes(path));
        let rules = self.launcher.file_rules()?;
        let confined = || restrict_thread(rules).and_then(|()| action(&root, &path));
        let outcome = thread::scope(|scope| {
            thread::Builder::new()
                .spawn_scoped(scope, confined)
                .map(|it| it.join())
        });
        if let Ok(Ok(Err(error))) = &outcome
            && matches!(
                error.kind(),
                io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::ResourceBusy
            )
        {
            let is_busy = error.kind() == io::ErrorKind::ResourceBusy;
            denials.extend(launched.watch.guarded.refusal_at(&path, is_busy));
        }
        launched.watch.finish(denials)?;
        outcome
            .context("starting a thread")?
            .map_err(|_| Error::Internal("a file operation failed".into()))?
            .context(shown)
    }
}

/// Does all that needs room on the disk before it touches the old content.
fn overwrite(file: &File, content: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let shared_length = old_length.min(content.len() as u64);
    let (start, rest) = content.split_at(shared_length as usize);

    // The old content may have holes. Not every filesystem can fill them in advance.
    let filled = fallocate(file, FallocateFlags::KEEP_SIZE, 0, shared_length);
    if let Err(error @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) = filled {
        return Err(error.into());
    }
    if let Err(error) = file.write_all_at(rest, old_length) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.write_all_at(start, 0)?;
    file.set_len(content.len() as u64)
}

fn restrict_thread(rules: Option<OwnedFd>) -> io::Result<()> {
    drop_capabilities()?;
    if let Some(rules) = rules {
        // SAFETY: the call takes a descriptor and flags, and touches no memory.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0)
        })?;
    }
    Ok(())
}

/// The sandbox's `/`. Symbolic links and `..` resolve within it.
struct Root(File);

impl Root {
    fn open(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        let mode = Mode::from_raw_mode(if flags.contains(OFlags::CREATE) {
            0o666
        } else {
            0
        });
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        let file = loop {
            match openat2(&self.0, path, flags | OFlags::CLOEXEC, mode, resolve) {
                // A rename or mount anywhere on the machine makes the kernel give up on `..`.
                Err(rustix::io::Errno::AGAIN) => {}
                outcome => break outcome?,
            }
        };
        // What `/proc` reveals depends on who asks, and this thread is not one of the sandbox's.
        if fstatfs(&file)?.f_type == PROC_SUPER_MAGIC {
            Err(Errno::EACCES.into())
        } else {
            Ok(file.into())
        }
    }

    /// Refuses pipes and devices, which could block or never end.
    fn open_regular(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        let file = self.open(path, flags | OFlags::NONBLOCK | OFlags::NOCTTY)?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Ok(file),
            kind if kind.is_dir() => Err(Errno::EISDIR.into()),
            _ => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "not a regular file",
            )),
        }
    }

    fn open_parent<'a>(&self, path: &'a Path) -> io::Result<Option<(File, &'a OsStr)>> {
        let Some((parent, name)) = path.parent().zip(path.file_name()) else {
            return Ok(None);
        };
        Ok(Some((
            self.open(parent, OFlags::PATH | OFlags::DIRECTORY)?,
            name,
        )))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let (parent, name) = self.open_parent(path)?.ok_or(Errno::EEXIST)?;
        Ok(mkdirat(parent, name, Mode::from_raw_mode(0o777))?)
    }

    fn create_dir_all(&self, path: &Path) -> io::Result<()> {
        let open = |path| self.open(path, OFlags::PATH | OFlags::DIRECTORY);
        let is_missing =
            |path| open(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        let missing: Vec<&Path> = path
            .ancestors()
            .take_while(|path| is_missing(path))
            .collect();
        missing
            .into_iter()
            .rev()
            .filter(|path| is_missing(path))
            .try_for_each(|path| self.create_dir(path))?;
        open(path).map(drop)
    }
}

fn names(folder: &impl AsFd) -> io::Result<Vec<Vec<u8>>> {
    let entries = Dir::read_from(folder)?.map(|entry| Ok(entry?.file_name().to_bytes().to_vec()));
    let mut names = entries.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| name != b"." && name != b"..");
    names.sort();
    Ok(names)
}

/// Removes `name`, and what it holds down to `levels`.
fn remove(parent: &File, name: &[u8], levels: Option<usize>) -> io::Result<()> {
    // The kernel protects a mount point only from the processes in its own namespace.
    let open = |flags| match openat2(
        parent,
        name,
        flags | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_XDEV,
    ) {
        Err(rustix::io::Errno::XDEV) => Err(rustix::io::Errno::BUSY),
        outcome => outcome.map(File::from),
    };
    if !open(OFlags::PATH)?.metadata()?.is_dir() {
        return Ok(unlinkat(parent, name, AtFlags::empty())?);
    }
    if let Some(levels) = levels {
        let below = levels.checked_sub(1).ok_or(Errno::ELOOP)?;
        let folder = open(OFlags::RDONLY | OFlags::DIRECTORY)?;
        names(&folder)?
            .iter()
            .try_for_each(|name| remove(&folder, name, Some(below)))?;
    }
    Ok(unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}
