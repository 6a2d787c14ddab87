//! Who has a store's overlays mounted.
//!
//! Each holder keeps a locked file in the store, which names its process and the descriptors that
//! it has open. Another process of the same user opens those again through `/proc`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sandbox_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::mounted::Mount;
use crate::Context;
use crate::process::Namespaces;

const PREFIX: &str = "holder-1-";

/// A holder that was just killed loses its descriptors a moment before its lock.
const LONGEST_DEATH: Duration = Duration::from_secs(2);

#[derive(Deserialize, Serialize)]
struct Record {
    process: u32,
    /// The user namespace, the mount namespace and the root.
    descriptors: Vec<RawFd>,
    /// Tells the user namespace from whatever else has that number in some other PID namespace.
    user_inode: u64,
    hosts: Vec<OsString>,
}

/// The sole right to add or remove a store's holders.
pub(super) struct Holders {
    folder: PathBuf,
    lock: File,
}

/// One holder's file. Dropping it removes that.
pub(super) struct Holding {
    path: PathBuf,
    _lock: File,
}

impl Holders {
    pub(super) fn lock(folder: &Path) -> Result<Self> {
        // Not the folder, which a temporary store keeps locked. This file needs no room on a full disk.
        let lock = File::open(folder.join("version")).context(folder.display())?;
        lock.lock().context(folder.display())?;
        Ok(Self {
            folder: folder.into(),
            lock,
        })
    }

    /// The mount of the first living holder whose host folders are wanted.
    pub(super) fn find(&self, is_wanted: impl Fn(&[PathBuf]) -> bool) -> Result<Option<Mount>> {
        for entry in fs::read_dir(&self.folder).context(self.folder.display())? {
            let entry = entry.context(self.folder.display())?;
            if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
                continue;
            }
            let found = reopen(&entry.path(), &is_wanted).map_err(|error| {
                Error::Setup(format!(
                    "another sandbox is running on the changes in {}, and this one cannot join it: {error}",
                    self.folder.display()
                ))
            })?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    pub(super) fn add(&self, mount: &Mount) -> io::Result<Holding> {
        let files: Vec<&File> = mount.namespaces.files().chain([&mount.root]).collect();
        let record = Record {
            process: std::process::id(),
            descriptors: files.iter().map(|file| file.as_raw_fd()).collect(),
            user_inode: files[0].metadata()?.ino(),
            hosts: mount.hosts.iter().map(OsString::from).collect(),
        };
        let content = postcard::to_allocvec(&record).map_err(io::Error::other)?;
        let name = format!("{PREFIX}{:016x}", fastrand::u64(..));
        let path = self.folder.join(name);
        let mut file = File::create_new(&path)?;
        let written = file.write_all(&content).and_then(|()| file.lock());
        match written {
            Ok(()) => Ok(Holding { path, _lock: file }),
            Err(error) => {
                let _ = fs::remove_file(&path);
                Err(error)
            }
        }
    }
}

impl Drop for Holders {
    fn drop(&mut self) {
        // Closing alone would leave it locked while a forked child shares the descriptor.
        let _ = self.lock.unlock();
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        let _holders = self.path.parent().map(Holders::lock);
        // One that stays is unlocked, and the next search removes it.
        let _ = fs::remove_file(&self.path);
    }
}

/// Nothing, if that holder is gone or not wanted.
fn reopen(path: &Path, is_wanted: impl Fn(&[PathBuf]) -> bool) -> io::Result<Option<Mount>> {
    let file = File::open(path)?;
    let started = Instant::now();
    loop {
        if file.try_lock().is_ok() {
            let _ = fs::remove_file(path);
            return Ok(None);
        }
        let record: Record = postcard::from_bytes(&fs::read(path)?).map_err(io::Error::other)?;
        let hosts: Vec<PathBuf> = record.hosts.iter().map(PathBuf::from).collect();
        if !is_wanted(&hosts) {
            return Ok(None);
        }
        match record.open(hosts) {
            Err(_) if started.elapsed() < LONGEST_DEATH => {
                std::thread::sleep(Duration::from_millis(10));
            }
            opened => return opened.map(Some),
        }
    }
}

impl Record {
    fn open(&self, hosts: Vec<PathBuf>) -> io::Result<Mount> {
        let [user, mounts, root] = self.descriptors[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let link = |descriptor: RawFd| format!("/proc/{}/fd/{descriptor}", self.process);
        if fs::metadata(link(user))?.ino() != self.user_inode {
            return Err(io::Error::other("it runs in another PID namespace"));
        }
        let namespaces = Namespaces::for_mounts(File::open(link(user))?, File::open(link(mounts))?);
        let mut options = File::options();
        let root = options
            .read(true)
            .custom_flags(libc::O_PATH)
            .open(link(root))?;
        Ok(Mount {
            namespaces,
            root,
            hosts,
        })
    }
}
