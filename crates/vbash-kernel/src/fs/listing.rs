//! The entries of one directory, as a walk goes through them.
//!
//! A walk that reads ahead holds each host directory open, and so needs no path to reach an entry.
//! Those shortcuts serve only what no mount covers and no guard hides. For anything else they give
//! `None`, and the walk uses the entry's path.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::host::HostDir;
use super::path::MAX_PATH;
use super::read_ahead::{self, BATCH_LEN, Detail, Finding, Folder, LIST_BYTES, Listed};
use super::{PlainFile, ReadAhead};
use crate::{Buffer, Crew, DirEntry, File, Kind, Lease, Metadata, Open, Process, Result, Ticket};

/// Near the limit on a path's length, only the resolver tells which entries can be reached.
const MAX_SHORTCUT_PATH: usize = MAX_PATH / 2;

/// A directory's entries in order of name, and a position among them.
pub struct Listing<'a> {
    process: &'a Process,
    entries: Buffer<DirEntry>,
    /// How many entries the walk has come to. The last of them is the current one.
    reached: usize,
    ahead: Option<Rc<ReadAhead>>,
    held: Option<Held>,
}

/// The host directory behind a listing, and the jobs on its entries.
struct Held {
    folder: Arc<Folder>,
    /// Its canonical path in the guest.
    path: Vec<u8>,
    /// The handles' generation when it was opened. In any other it may have moved.
    generation: u64,
    /// Whether the guards know of every link in it and above it.
    is_surveyed: OnceCell<bool>,
    /// Those of the current batch.
    findings: RefCell<Vec<Finding>>,
    _findings_lease: Lease,
    batches: VecDeque<Pending<Vec<Finding>>>,
    subfolders: VecDeque<Pending<Option<Listed>>>,
    /// The entry from which the search for subfolders goes on.
    next_subfolder: Cell<usize>,
}

/// A job on the entry, or on the batch, at `index`.
struct Pending<T> {
    index: usize,
    ticket: Ticket<T>,
    lease: Lease,
}

impl<'a> Listing<'a> {
    /// Lists the directory at `path`. With no `ahead`, there are no shortcuts.
    pub fn new(process: &'a Process, path: &[u8], ahead: Option<Rc<ReadAhead>>) -> Result<Self> {
        let handles = &process.kernel.vfs.host_handles;
        let generation = handles.generation();
        let (entries, host_dir) = process.read_dir_and_keep(path)?;
        let mut held = None;
        if let Some(ahead) = &ahead
            && let Some((dir, canonical)) = host_dir
            && path.len().max(canonical.len()) < MAX_SHORTCUT_PATH
            && let Some(token) = handles.folder_token(true)
        {
            ahead.note_list(&dir, entries.len());
            held = Some(Held::new(
                Folder { dir, _token: token },
                canonical,
                generation,
            ));
        }
        Ok(Self {
            process,
            entries,
            reached: 0,
            ahead,
            held,
        })
    }

    /// All of them.
    pub fn entries(&self) -> &[DirEntry] {
        &self.entries
    }

    /// Moves on to the next entry.
    pub fn advance(&mut self) -> Result<Option<&DirEntry>> {
        let index = self.reached;
        if index == self.entries.len() {
            return Ok(None);
        }
        self.reached += 1;
        if index.is_multiple_of(BATCH_LEN)
            && let (Some(held), Some(ahead)) = (&mut self.held, &self.ahead)
        {
            held.start_batch(&self.entries, index, ahead)?;
        }
        Ok(Some(&self.entries[index]))
    }

    /// Lists the current entry, which is the directory at `path`.
    pub fn enter(&mut self, path: &[u8]) -> Result<Self> {
        if path.len() < MAX_SHORTCUT_PATH
            && let Some(listing) = self.enter_directly()?
        {
            return Ok(listing);
        }
        Self::new(self.process, path, self.ahead.clone())
    }

    fn enter_directly(&mut self) -> Result<Option<Self>> {
        let process = self.process;
        let Some((listed, lease)) = self.list_current()? else {
            return Ok(None);
        };
        // Others may have run meanwhile, so the guards are asked only now.
        let (Some((held, entry)), Some(ahead)) = (self.current(), &self.ahead) else {
            return Ok(None);
        };
        let path = [&held.path[..], b"/", &entry.name].concat();
        if path.len() >= MAX_SHORTCUT_PATH
            || held.is_secret(process, entry)
            || !process.shows_only_host_entries(&path)
        {
            return Ok(None);
        }
        let dir = &listed.folder.dir;
        let is_surveyed = held.is_surveyed(process);
        process.note_entries(dir, &listed.entries, is_surveyed)?;
        let is_draft = |entry: &DirEntry| process.is_draft(dir, &entry.name);
        if listed.entries.iter().any(is_draft) {
            return Ok(None);
        }

        ahead.note_list(dir, listed.entries.len());
        let mut inner = Held::new(listed.folder, path, held.generation);
        inner.findings = RefCell::new(listed.findings);
        inner._findings_lease = lease;
        let mut entries = Buffer::adopt(listed.entries)?;
        entries.hold(Lease::new(listed.bytes)?);
        Ok(Some(Self {
            process,
            entries,
            reached: 0,
            ahead: self.ahead.clone(),
            held: Some(inner),
        }))
    }

    /// The list of the current entry, with the charge for its findings. The next ones are begun too.
    fn list_current(&mut self) -> Result<Option<(Listed, Lease)>> {
        if self.current().is_none() {
            self.held = None;
        }
        let (Some(held), Some(ahead)) = (&mut self.held, &self.ahead) else {
            return Ok(None);
        };
        let index = self.reached - 1;
        held.subfolders.retain(|pending| pending.index >= index);
        held.next_subfolder.update(|next| next.max(index));
        while held.subfolders.len() <= ahead.window()
            && let Some(pending) = held.submit_subfolder(self.process, &self.entries, ahead)
        {
            held.subfolders.push_back(pending);
        }
        let is_current = |pending: &mut Pending<_>| pending.index == index;
        let Some(mut pending) = held.subfolders.pop_front_if(is_current) else {
            return Ok(None);
        };
        let listed = ahead.crew.finish(pending.ticket)?;
        pending.lease.shrink(LIST_BYTES);
        Ok(listed.map(|listed| (listed, pending.lease)))
    }

    /// The current entry, if shortcuts are open to it.
    fn current(&self) -> Option<(&Held, &DirEntry)> {
        let held = self.held.as_ref()?;
        let entry = &self.entries[self.reached.checked_sub(1)?];
        let generation = self.process.kernel.vfs.host_handles.generation();
        (held.generation == generation).then_some((held, entry))
    }

    /// The same, if it is a regular file that only another name could make a secret.
    fn current_plain_file(&self) -> Option<(&Held, &DirEntry)> {
        let (held, entry) = self.current()?;
        let is_plain = entry.kind == Kind::File
            && held.is_surveyed(self.process)
            && !held.is_secret(self.process, entry);
        is_plain.then_some((held, entry))
    }

    fn take_from_finding<T>(&self, take: impl FnOnce(&mut Finding) -> Option<T>) -> Option<T> {
        let mut findings = self.held.as_ref()?.findings.borrow_mut();
        take(findings.get_mut((self.reached - 1) % BATCH_LEN)?)
    }

    /// What `lstat` gives for the current entry.
    pub fn metadata(&self) -> Option<Metadata> {
        let (held, entry) = self.current()?;
        self.ahead.as_ref()?.note_description();
        let name = held.folder.dir.name(&entry.name).ok()?;
        let found = self.take_from_finding(|finding| finding.metadata.clone());
        let metadata = found.or_else(|| name.metadata().ok()?)?;
        Some(self.process.shown_metadata(&name, metadata))
    }

    /// Opens the current entry as [`Open::SCAN`] does.
    pub fn open(&self) -> Option<File> {
        let (held, entry) = self.current_plain_file()?;
        if let Some(loaded) = self.take_from_finding(|finding| finding.content.take()) {
            return Some(loaded.into_file());
        }
        let name = held.folder.dir.name(&entry.name).ok()?;
        let handles = &self.process.kernel.vfs.host_handles;
        let file = name.open_existing(Open::SCAN, handles).ok()?;
        (file.metadata().ok()?.links == 1).then_some(file)
    }

    /// The current entry, for a worker to read.
    pub fn plain_file(&self) -> Option<PlainFile> {
        let (held, entry) = self.current_plain_file()?;
        Some(PlainFile {
            folder: held.folder.clone(),
            name: entry.name.clone(),
        })
    }
}

impl Held {
    fn new(folder: Folder, path: Vec<u8>, generation: u64) -> Self {
        Self {
            folder: Arc::new(folder),
            path,
            generation,
            is_surveyed: OnceCell::new(),
            findings: RefCell::default(),
            _findings_lease: Lease::default(),
            batches: VecDeque::new(),
            subfolders: VecDeque::new(),
            next_subfolder: Cell::new(0),
        }
    }

    fn dir(&self) -> &HostDir {
        &self.folder.dir
    }

    fn is_surveyed(&self, process: &Process) -> bool {
        let survey = || process.look_around(self.dir()).is_ok();
        *self.is_surveyed.get_or_init(survey)
    }

    fn is_secret(&self, process: &Process, entry: &DirEntry) -> bool {
        match self.dir().os_name(&entry.name) {
            Ok(name) => process.secrecy_in(self.dir(), name).is_some(),
            Err(_) => true,
        }
    }

    /// Has the next subfolder listed, if there is one, and room for it.
    fn submit_subfolder(
        &self,
        process: &Process,
        entries: &[DirEntry],
        ahead: &ReadAhead,
    ) -> Option<Pending<Option<Listed>>> {
        let is_wanted = |&index: &usize| {
            let entry = &entries[index];
            entry.kind == Kind::Directory && !self.is_secret(process, entry)
        };
        let found = (self.next_subfolder.get()..entries.len()).find(is_wanted);
        self.next_subfolder.set(found.unwrap_or(entries.len()));
        let index = found?;

        // Without workers, nothing is gained by examining an entry before the walk asks.
        let detail = match ahead.window() {
            0 => Detail::Name,
            _ => ahead.detail(),
        };
        let name = self.dir().name(&entries[index].name).ok()?;
        let token = process
            .kernel
            .vfs
            .host_handles
            .folder_token(self.subfolders.is_empty())?;
        let lease = Crew::spare_memory(LIST_BYTES + detail.batch_bytes())?;
        let list = move |_: &mut _| read_ahead::list(&name, token, detail);
        self.next_subfolder.set(index + 1);
        Some(Pending {
            index,
            ticket: ahead.crew.submit(list),
            lease,
        })
    }

    /// Takes the findings of the batch that begins at `index`, and has the next ones examined.
    fn start_batch(&mut self, entries: &[DirEntry], index: usize, ahead: &ReadAhead) -> Result<()> {
        let detail = ahead.detail();
        let last_begun = self.batches.back().map_or(index, |last| last.index);
        for next in (last_begun + BATCH_LEN..entries.len()).step_by(BATCH_LEN) {
            if detail == Detail::Name || self.batches.len() >= ahead.window() {
                break;
            }
            let Some(lease) = Crew::spare_memory(detail.batch_bytes()) else {
                break;
            };
            let folder = self.folder.clone();
            let batch = entries[next..entries.len().min(next + BATCH_LEN)].to_vec();
            let examine = move |_: &mut _| read_ahead::examine(&folder.dir, &batch, detail);
            self.batches.push_back(Pending {
                index: next,
                ticket: ahead.crew.submit(examine),
                lease,
            });
        }
        // The first batch comes with the list.
        if index == 0 {
            return Ok(());
        }
        self.findings.take();
        if let Some(pending) = self.batches.pop_front_if(|pending| pending.index == index) {
            self.findings.replace(ahead.crew.finish(pending.ticket)?);
            self._findings_lease = pending.lease;
        }
        Ok(())
    }
}
