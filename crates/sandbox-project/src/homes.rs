//! The private homes that last from run to run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use sandbox_core::Result;
use sandbox_guard::{home, read_small};
use sandbox_settings::{Format, without_tokens};
use sha2::{Digest, Sha256};

use crate::state;

pub(crate) const HOMES: &str = "homes";
/// The name of the home that commands outside any project share.
pub(crate) const NO_PROJECT: &str = "no-project";

/// A private home. Nothing moves or removes it while this value lives.
pub struct Home {
    path: PathBuf,
    _in_use: Option<File>,
}

impl Home {
    /// That of the canonical `workspace`, or that of the commands outside any project.
    pub fn open(workspace: Option<&Path>) -> Result<Self> {
        let name = workspace.map_or(NO_PROJECT.into(), state::key);
        let folder = state::create_folder(&state::state_folder(HOMES)?)?;
        // A disk without locks must not keep commands from running.
        let in_use = lock(&name, libc::F_RDLCK).ok();
        Ok(Self {
            path: state::create_folder(&folder.join(name))?,
            _in_use: in_use,
        })
    }

    /// Its canonical path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A hold on a home that no command uses. New commands wait until it is dropped.
pub(crate) struct Unused {
    _lock: Option<File>,
}

impl Unused {
    /// `None` while a command runs in the home with this name.
    pub(crate) fn claim(name: &str) -> Option<Self> {
        match lock(name, libc::F_WRLCK) {
            Err(Errno::EAGAIN | Errno::EACCES) => None,
            locked => Some(Self { _lock: locked.ok() }),
        }
    }
}

/// Each home has one byte of one file, so no file of a lock is ever left over. Only a shared lock waits.
fn lock(name: &str, kind: libc::c_int) -> nix::Result<File> {
    let path = state::state_folder("homes-in-use").map_err(|_| Errno::ENOENT)?;
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    let file = options.open(path).map_err(|_| Errno::ENOENT)?;

    let digest = Sha256::digest(name);
    let offset = u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 1;
    let byte = libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: offset as _,
        l_len: 1,
        l_pid: 0,
    };
    if kind == libc::F_RDLCK {
        fcntl(&file, FcntlArg::F_OFD_SETLKW(&byte))?;
    } else {
        fcntl(&file, FcntlArg::F_OFD_SETLK(&byte))?;
    }
    Ok(file)
}

/// The places in the private home at `path` where a tool seems to have saved a login.
pub(crate) fn logins(path: &Path) -> Vec<&'static str> {
    let holds_login = |name: &&str| match *name {
        // Every home gets a copy of the user's, without its tokens.
        ".npmrc" => read_small(&path.join(name))
            .is_some_and(|text| without_tokens(Format::Npmrc, &text) != Ok(None)),
        // A granted path leaves an empty file or folder behind, or a link.
        _ => files_in(&path.join(name)).any(|file| file.is_file() && file.len() > 0),
    };
    home::login_names().filter(holds_login).collect()
}

/// Everything at and below `path`. No link is followed.
pub(crate) fn files_in(path: &Path) -> impl Iterator<Item = fs::Metadata> + use<> {
    let mut pending = vec![path.to_owned()];
    std::iter::from_fn(move || {
        loop {
            let path = pending.pop()?;
            let Ok(found) = path.symlink_metadata() else {
                continue;
            };
            if found.is_dir() {
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| entry.path()));
            }
            return Some(found);
        }
    })
}
