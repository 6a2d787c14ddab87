//! A shell's `<(COMMAND)` among the arguments.
//!
//! It names a descriptor, and a sandbox inherits only the standard three. So a
//! thread copies what comes from it into a named pipe, which can be granted.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{io, thread};

use rustix::fs::{CWD, Mode, mkfifoat};
use sandbox_core::Result;
use sandbox_process::Context;
use tempfile::TempDir;

/// The named pipes of one call, which go when this is dropped.
#[derive(Debug, Default)]
pub(super) struct Pipes(Vec<TempDir>);

impl Pipes {
    /// Puts a named pipe in place of each argument that is an inherited pipe, and
    /// gives their canonical paths.
    pub(super) fn replace_in(&mut self, arguments: &mut [OsString]) -> Result<Vec<PathBuf>> {
        let mut made = Vec::new();
        for argument in arguments {
            let Some((option, source)) = argument.to_str().and_then(inherited_pipe) else {
                continue;
            };
            let pipe = self.relay(source).context("cannot pass a pipe on")?;
            *argument = OsString::from_iter([option.as_ref(), pipe.as_os_str()]);
            made.push(pipe);
        }
        Ok(made)
    }

    fn relay(&mut self, source: &Path) -> io::Result<PathBuf> {
        let folder = tempfile::tempdir()?;
        let pipe = folder.path().canonicalize()?.join("pipe");
        self.0.push(folder);
        mkfifoat(CWD, &pipe, Mode::RUSR | Mode::WUSR)?;

        let mut source = File::open(source)?;
        let target = pipe.clone();
        // It waits for the tool to open the pipe, or else ends with this process.
        thread::Builder::new().spawn(move || {
            let mut target = File::options().write(true).open(target)?;
            io::copy(&mut source, &mut target)
        })?;
        Ok(pipe)
    }
}

/// What comes before the path, as in `--input=/dev/fd/63`, and the path.
fn inherited_pipe(argument: &str) -> Option<(&str, &Path)> {
    let start = argument.find('=').map_or(0, |position| position + 1);
    let (option, path) = argument.split_at(start);
    let mut folders = ["/dev/fd/", "/proc/self/fd/"].into_iter();
    let number = folders.find_map(|folder| path.strip_prefix(folder))?;
    let number: u32 = number.parse().ok()?;

    let path = Path::new(path);
    let is_pipe = path.metadata().ok()?.file_type().is_fifo();
    // The mode of the link tells how the descriptor was opened.
    let is_readable = path.symlink_metadata().ok()?.mode() & libc::S_IRUSR != 0;
    (number > 2 && is_pipe && is_readable).then_some((option, path))
}
