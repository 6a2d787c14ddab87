//! The audit file: one JSON object a line.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, OpenOptions};
use sandbox_core::{Action, Error, Event, Policy, Result, expand_home, resolve_host_path};

pub(super) struct AuditFile {
    path: PathBuf,
    warn: Arc<dyn Fn(&str) + Send + Sync>,
    writer: Mutex<Writer>,
}

struct Writer {
    file: File,
    /// The [`Action::Dropped`] that stands for what could not be written.
    gap: Option<Event>,
    /// Whether a failed write has left half a line.
    is_torn: bool,
}

impl AuditFile {
    pub(super) fn open(
        path: &Path,
        policy: &Policy,
        warn: Arc<dyn Fn(&str) + Send + Sync>,
    ) -> Result<Self> {
        let file = open_for_appending(path, policy).map_err(|cause| {
            Error::io(
                format!("cannot open the audit file {}", path.display()),
                cause,
            )
        })?;
        let writer = Writer {
            file,
            gap: None,
            is_torn: false,
        };
        Ok(Self {
            path: path.into(),
            warn,
            writer: Mutex::new(writer),
        })
    }

    pub(super) fn append(&self, event: &Event) {
        let mut writer = self.writer();
        let written = writer.close_gap().and_then(|()| writer.write(event));
        let Err(cause) = written else {
            return;
        };
        let is_first = writer.gap.is_none();
        writer.widen_gap(event);
        drop(writer);
        if is_first {
            (self.warn)(&self.failure(cause).to_string());
        }
    }

    /// Fails while the file lacks events, and does not say so.
    pub(super) fn check(&self) -> Result<()> {
        let closed = self.writer().close_gap();
        closed.map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: io::Error) -> Error {
        let path = self.path.display();
        Error::io(format!("cannot write to the audit file {path}"), cause)
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    /// A line is one write, so that processes which share the file do not mix theirs.
    fn write(&mut self, event: &Event) -> io::Result<()> {
        let mut line = Vec::new();
        if self.is_torn {
            line.push(b'\n');
        }
        serde_json::to_writer(&mut line, event)?;
        line.push(b'\n');

        let count = self.file.write(&line)?;
        self.is_torn = true;
        self.file.write_all(&line[count..])?;
        self.is_torn = false;
        Ok(())
    }

    fn widen_gap(&mut self, lost: &Event) {
        let gap = self.gap.get_or_insert_with(|| {
            let mut gap = lost.clone();
            gap.action = Action::Dropped { count: 0 };
            gap
        });
        if let Action::Dropped { count } = &mut gap.action {
            *count += match lost.action {
                Action::Dropped { count } => count,
                _ => 1,
            };
        }
    }

    fn close_gap(&mut self) -> io::Result<()> {
        if let Some(gap) = self.gap.clone() {
            self.write(&gap)?;
            self.gap = None;
        }
        Ok(())
    }
}

/// A command of an earlier run may have put a link or a pipe there, to have this process write
/// somewhere else, or wait for ever.
fn open_for_appending(path: &Path, policy: &Policy) -> io::Result<File> {
    let path = std::path::absolute(expand_home(path))?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::Error::other("it names no file"));
    };
    if path.is_symlink() {
        return Err(io::Error::other("it is a symbolic link"));
    }
    let mut options = OpenOptions::new();
    options.append(true).create(true);
    options.follow(FollowSymlinks::No).nonblock(true);
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);

    let file = open_folder(folder, policy)?.open_with(name, &options)?;
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if found.nlink() > 1 {
        return Err(io::Error::other("it has another name, by a hard link"));
    }
    Ok(file)
}

/// It follows no link in a folder that commands are shown.
fn open_folder(folder: &Path, policy: &Policy) -> io::Result<Dir> {
    let mut shown: Vec<&Path> = Vec::new();
    shown.extend(policy.mounted_paths().iter().map(|&(root, _)| root));
    shown.extend(policy.paths.allow_write.iter().map(PathBuf::as_path));
    let is_shown = |place: &Path| shown.iter().any(|root| place.starts_with(root));

    for link in folder.ancestors().filter(|step| step.is_symlink()) {
        if is_shown(&resolve_host_path(link.parent().unwrap_or(link))) {
            let link = link.display();
            let problem = format!("{link} is a link that a command could have made");
            return Err(io::Error::other(problem));
        }
    }

    // One could appear there even now.
    let folder = resolve_host_path(folder);
    let outermost = folder.ancestors().filter(|step| is_shown(step)).last();
    let start = outermost.unwrap_or(&folder);
    let mut dir = Dir::open_ambient_dir(start, cap_std::ambient_authority())?;
    for name in folder.iter().skip(start.iter().count()) {
        dir = dir.open_dir_nofollow(name)?;
    }
    Ok(dir)
}
