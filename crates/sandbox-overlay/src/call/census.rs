//! Which names the host's folders had when a call started, and which folder each name was.
//!
//! Times alone cannot tell a file that the host deleted during a call from one that never was, or a
//! folder that was swapped from one that got a new entry. The census is taken beside the call, from
//! the top down, so a large project does not slow a short call. Where it did not get in time, any
//! doubt is a conflict.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use cap_std::fs::{Dir, OpenOptions};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::git::{self, Role};
use crate::side::{BlobId, is_folder};
use crate::sides::Sides;
use crate::stamp::{Stamp, Time};

const FILE: &str = "census";
/// Steps that are taken before the call, so that a small project needs no thread.
const STEPS_AT_ONCE: usize = 600;
const MOST_STEPS: usize = 1_000_000;
/// A name is one step.
const STEPS_FOR_A_FOLDER: usize = 10;

/// One folder. The file holds one after another, in postcard. The order of its fields is part of
/// the stored format.
#[derive(Serialize, Deserialize)]
struct Listing {
    path: Key,
    /// With the inode of each folder.
    names: HashMap<Key, Option<u64>>,
    /// In a git folder, what its index means.
    index: Option<BlobId>,
}

/// Stands for a name. A command may be able to read the session, and some names are hidden from it.
type Key = [u8; 8];

fn key(name: impl AsRef<OsStr>) -> Key {
    let digest = Sha1::digest(name.as_ref().as_encoded_bytes());
    std::array::from_fn(|index| digest[index])
}

/// Empties the file, and opens it.
pub(super) fn clear(layer: &Dir) -> io::Result<File> {
    Ok(layer.create(FILE)?.into_std())
}

/// Opens the file as it is.
pub(super) fn open(layer: &Dir) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true);
    Ok(layer.open_with(FILE, &options)?.into_std())
}

/// As much of it as was taken.
pub(super) struct Census(HashMap<Key, Listing>);

impl Census {
    pub fn load(layer: &Dir) -> Self {
        let bytes = layer.read(FILE).unwrap_or_default();
        let mut rest = &bytes[..];
        let mut listings = HashMap::new();
        // A kill or a full disk may have cut the last one.
        while let Ok((listing, after)) = postcard::take_from_bytes::<Listing>(rest) {
            listings.insert(listing.path, listing);
            rest = after;
        }
        Self(listings)
    }

    fn listing(&self, folder: &Path) -> Option<&Listing> {
        self.0.get(&key(folder))
    }

    /// Whether it is certain that the host had nothing at `path`.
    pub fn lacks(&self, path: &Path) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return false;
        };
        match self.listing(folder) {
            Some(listing) => listing.folder_or_file(name).is_none(),
            None => self.lacks(folder),
        }
    }

    pub fn inode_of_folder(&self, path: &Path) -> Option<u64> {
        self.listing(path.parent()?)?
            .folder_or_file(path.file_name()?)?
    }

    pub fn index_meaning(&self, index: &Path) -> Option<BlobId> {
        self.listing(index.parent()?)?.index
    }
}

impl Listing {
    fn folder_or_file(&self, name: &OsStr) -> Option<Option<u64>> {
        self.names.get(&key(name)).copied()
    }
}

/// A census that is being taken. Dropping it stops that.
pub(crate) struct Taking {
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Taking {
    pub(super) fn start(sides: Sides, started: Time, file: File) -> Self {
        let mut taking = Self {
            is_over: Arc::default(),
            thread: None,
        };
        let Ok(top) = sides.host.0.dir_metadata() else {
            return taking;
        };
        let mut taker = Taker {
            pending: [(PathBuf::new(), Stamp::of(&top).inode)].into(),
            steps: Cell::new(STEPS_AT_ONCE),
            is_over: taking.is_over.clone(),
            sides,
            started,
            file,
        };
        taker.run();
        if !taker.pending.is_empty() {
            taker.steps.set(MOST_STEPS);
            taking.thread = std::thread::Builder::new().spawn(move || taker.run()).ok();
        }
        taking
    }
}

impl Drop for Taking {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

struct Taker {
    sides: Sides,
    started: Time,
    file: File,
    /// Each folder with the inode that it had at the start.
    pending: VecDeque<(PathBuf, u64)>,
    steps: Cell<usize>,
    is_over: Arc<AtomicBool>,
}

impl Taker {
    fn spend(&self, steps: usize) -> bool {
        self.steps.set(self.steps.get().saturating_sub(steps));
        self.steps.get() > 0 && !self.is_over.load(Ordering::Relaxed)
    }

    fn run(&mut self) {
        while let Some((path, inode)) = self.pending.front().cloned() {
            let listed = self.list(&path, inode);
            if listed.is_err() && !self.spend(0) {
                return;
            }
            self.pending.pop_front();
            // Nothing is known of a folder that cannot be read, or has changed already.
            let Ok((listing, folders)) = listed else {
                continue;
            };
            self.pending.extend(folders);
            let bytes = postcard::to_allocvec(&listing).unwrap_or_default();
            if self.file.write_all(&bytes).is_err() {
                self.pending.clear();
            }
        }
    }

    /// Also gives the folders in it that are worth listing.
    fn list(&self, path: &Path, inode: u64) -> io::Result<(Listing, Vec<(PathBuf, u64)>)> {
        let stopped = || io::Error::from(ErrorKind::TimedOut);
        if !self.spend(STEPS_FOR_A_FOLDER) {
            return Err(stopped());
        }
        let dir = self.sides.host.folder(path)?.ok_or(ErrorKind::NotFound)?;
        let mut names = HashMap::new();
        let mut folders = Vec::new();
        for entry in dir.entries()? {
            if !self.spend(1) {
                return Err(stopped());
            }
            let entry = entry?;
            let name = entry.file_name();
            let mut own_inode = None;
            if is_folder(&entry)? {
                let inode = Stamp::of(&entry.metadata()?).inode;
                own_inode = Some(inode);
                folders.push((path.join(&name), inode));
            }
            names.insert(key(name), own_inode);
        }
        folders.retain(|(folder, _)| {
            Some(folder) != self.sides.own_path.as_ref() && git::role(folder) != Some(Role::Object)
        });

        let mut index = None;
        if names.contains_key(&key("index")) && git::role(&path.join("index")) == Some(Role::Index)
        {
            let may_go_on = || self.spend(STEPS_FOR_A_FOLDER);
            index = git::host_index_meaning(&self.sides, path, &may_go_on);
            if !self.spend(0) {
                return Err(stopped());
            }
        }

        // Last, so that it vouches for all of the above. Git replaces its index by renaming.
        let stamp = Stamp::of(&dir.dir_metadata()?);
        if stamp.inode != inode || stamp.is_after(self.started) {
            return Err(ErrorKind::ResourceBusy.into());
        }
        let path = key(path);
        Ok((Listing { path, names, index }, folders))
    }
}
