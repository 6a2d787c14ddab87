//! Listing, describing and reading the host's files on other cores, ahead of a walk.
//!
//! Nothing here decides what a command may see. `listing` asks the guards when the walk gets to a
//! file. Whatever fails gives `None`, and the walk then finds the error in the usual way.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use sandbox_guard::Anchors;

use super::host::{HostDir, HostName, LoadedFile, SharedFile};
use super::read_dir::NAME_OVERHEAD;
use crate::{Crew, DirEntry, Errno, Kind, Metadata, Result, tick};

/// A shorter walk is not worth a thread. Listing a folder counts as several entries.
const MIN_WALK: usize = 200;
const ENTRIES_PER_FOLDER: usize = 4;
/// The entries that one job examines.
pub(super) const BATCH_LEN: usize = 32;
/// The most that a job keeps of a list, of the files that it reads, and of one of them.
pub(super) const LIST_BYTES: usize = 256 << 10;
const CONTENT_BYTES: usize = 512 << 10;
const MAX_FILE_BYTES: usize = 128 << 10;

/// What a walk needs to know of most files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The name and the kind, which the list has.
    Name,
    /// The attributes too.
    Metadata,
    /// The content of a regular file too.
    Content,
}

impl Detail {
    /// The most memory that a batch takes once it is examined.
    pub(super) fn batch_bytes(self) -> usize {
        let findings = BATCH_LEN * size_of::<Finding>();
        match self {
            Self::Name => 0,
            Self::Metadata => findings,
            Self::Content => findings + CONTENT_BYTES,
        }
    }
}

/// What the lists of one walk share. The walk must not change what it has yet to visit.
pub struct ReadAhead {
    pub(super) crew: Rc<Crew>,
    detail: Detail,
    entries_met: Cell<usize>,
    entries_described: Cell<usize>,
}

impl ReadAhead {
    /// It starts `crew` once the walk proves long.
    pub fn new(crew: Rc<Crew>, detail: Detail) -> Self {
        Self {
            crew,
            detail,
            entries_met: Cell::new(0),
            entries_described: Cell::new(0),
        }
    }

    pub(super) fn note_list(&self, dir: &HostDir, len: usize) {
        let met = self.entries_met.get() + ENTRIES_PER_FOLDER + len;
        self.entries_met.set(met);
        if met >= MIN_WALK {
            dir.make_room_for_descriptors();
            self.crew.start();
        }
    }

    pub(super) fn note_description(&self) {
        self.entries_described.update(|count| count + 1);
    }

    /// What is worth finding out ahead. A walk that has asked for many attributes will go on asking.
    pub(super) fn detail(&self) -> Detail {
        let describes_many = 3 * self.entries_described.get() > self.entries_met.get();
        match self.detail {
            Detail::Name if describes_many => Detail::Metadata,
            detail => detail,
        }
    }

    /// How many jobs of one kind a list keeps ahead of the walk.
    pub(super) fn window(&self) -> usize {
        (4 * self.crew.worker_count()).min(12)
    }
}

/// A host directory that a walk holds open.
pub(super) struct Folder {
    pub(super) dir: HostDir,
    pub(super) _token: Arc<()>,
}

/// A regular host file that no guard masks by its name. Any thread may open it.
pub struct PlainFile {
    pub(super) folder: Arc<Folder>,
    pub(super) name: Vec<u8>,
}

impl PlainFile {
    /// After `None`, it must be opened in the usual way.
    pub fn open(&self) -> Option<SharedFile> {
        self.folder.dir.name(&self.name).ok()?.open_shared()
    }

    /// Whether both keep the same descriptor open.
    pub fn is_beside(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.folder, &other.folder)
    }
}

/// What a job has found out about an entry.
#[derive(Default)]
pub(super) struct Finding {
    pub(super) metadata: Option<Metadata>,
    pub(super) content: Option<LoadedFile>,
}

/// A folder that has been opened and listed.
pub(super) struct Listed {
    pub(super) folder: Folder,
    /// Sorted by name.
    pub(super) entries: Vec<DirEntry>,
    /// The memory that they take.
    pub(super) bytes: usize,
    /// Those of the first batch, if more than names was wanted.
    pub(super) findings: Vec<Finding>,
}

/// Lists the directory `name`, unless its list is too large.
pub(super) fn list(name: &HostName, token: Arc<()>, detail: Detail) -> Option<Listed> {
    let mut entries = Vec::new();
    let mut bytes = 0;
    let add = |entry: DirEntry| -> Result<()> {
        // The vector's capacity may be twice its length.
        bytes += 2 * size_of::<DirEntry>() + entry.name.len() + NAME_OVERHEAD;
        if bytes > LIST_BYTES {
            return Err(Errno::Invalid.into());
        }
        entries.push(entry);
        tick()
    };
    let dir = name.open_and_list(add).ok()?;
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let findings = examine(&dir, &entries[..entries.len().min(BATCH_LEN)], detail);
    Some(Listed {
        folder: Folder { dir, _token: token },
        entries,
        bytes,
        findings,
    })
}

pub(super) fn examine(dir: &HostDir, batch: &[DirEntry], detail: Detail) -> Vec<Finding> {
    if detail == Detail::Name {
        return Vec::new();
    }
    let mut room = CONTENT_BYTES;
    let examine_one = |entry: &DirEntry| {
        tick().ok()?;
        let name = dir.name(&entry.name).ok()?;
        if detail == Detail::Content && entry.kind == Kind::File {
            return load(&name, &mut room);
        }
        Some(Finding {
            metadata: name.metadata().ok()?,
            content: None,
        })
    };
    let findings = batch.iter().map(examine_one);
    findings.map(Option::unwrap_or_default).collect()
}

/// Reads a file, if it fits into the `room` that is left.
fn load(name: &HostName, room: &mut usize) -> Option<Finding> {
    // The walk would not be given a secret. One that its name marks is not even opened.
    let dir = &name.dir;
    let secrecy = dir
        .area()
        .secrecy(dir.path(), &name.name, &Anchors::default());
    if secrecy.is_some() {
        return None;
    }
    let file = name.open_shared()?;
    let metadata = file.metadata().clone();
    let mut content = None;
    if metadata.size < MAX_FILE_BYTES.min(*room) as u64 {
        let mut bytes = vec![0; metadata.size as usize + 1];
        *room -= bytes.len();
        file.read_whole(&mut bytes)?;
        bytes.pop();
        content = Some(file.into_loaded(bytes));
    }
    let metadata = Some(metadata);
    Some(Finding { metadata, content })
}
