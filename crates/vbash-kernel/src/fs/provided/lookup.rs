//! Describing and listing. Each command asks afresh, and then reuses an answer for a moment.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::io;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use sandbox_core::ProvidedFile;

use super::{ENTRY_BYTES, PathSet, ProvidedName};
use crate::fs::Vfs;
use crate::fs::resolve::Node;
use crate::{
    DirEntry, Errno, Error, Kind, Lease, Metadata, Pid, Process, Result, memory_left, tick,
};

/// For how long one command takes an answer for true.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(1);

type Listing = Vec<(String, ProvidedFile)>;

/// A process, and its count of [`Process::steps`].
type Asker = (Pid, u64);

/// What the providers have said during this call.
#[derive(Default)]
pub(super) struct Answers {
    by_path: RefCell<HashMap<String, Answer>>,
    lease: RefCell<Lease>,
    /// Folders that commands have made or emptied. An object store has no empty ones, and `rm -r`
    /// would find its folder gone.
    pub(super) kept_folders: PathSet,
    /// What is shown where a provider knows no time. It moves on with each write, so that no tool
    /// takes a changed file for the one that it knows.
    unknown_time: Cell<Option<Timestamp>>,
}

#[derive(Clone, Copy)]
struct Answer {
    /// `None` if nothing has that name.
    found: Option<ProvidedFile>,
    /// `None` for the result of a change, which only overrules a question that was under way.
    asker: Option<Asker>,
    since: Instant,
    /// A listing's entry waits for its first use, however long a walk takes to get there.
    is_unused: bool,
}

impl Answers {
    pub(super) fn forget(&self) {
        self.forget_paths();
        self.kept_folders.clear();
        self.unknown_time.take();
    }

    pub(super) fn forget_paths(&self) {
        self.by_path.take();
        self.lease.take();
    }

    /// Notes what a command has just made of `name`.
    pub(super) fn note_change(
        &self,
        name: &ProvidedName,
        found: Option<ProvidedFile>,
    ) -> Result<()> {
        self.unknown_time.take();
        self.make_room();
        self.keep(name, Answer::new(found, None), Instant::now())?;
        Ok(())
    }

    fn make_room(&self) {
        if self.lease.borrow().bytes() > memory_left() / 4 {
            self.forget_paths();
        }
    }

    /// Keeps the answer to a question that was `asked` then, unless a command has changed the file
    /// since. It gives the one that holds.
    fn keep(&self, name: &ProvidedName, answer: Answer, asked: Instant) -> Result<Answer> {
        let mut by_path = self.by_path.borrow_mut();
        match by_path.get_mut(name.path()) {
            Some(known) if known.asker.is_none() && known.since > asked => return Ok(*known),
            Some(known) => *known = answer,
            None => {
                let bytes = ENTRY_BYTES + name.path().len();
                self.lease.borrow_mut().grow(bytes)?;
                by_path.insert(name.path().into(), answer);
            }
        }
        Ok(answer)
    }

    fn fresh(&self, name: &ProvidedName, asker: Asker) -> Option<Answer> {
        let mut by_path = self.by_path.borrow_mut();
        let answer = by_path.get_mut(name.path())?;
        if answer.asker != Some(asker) {
            return None;
        }
        if std::mem::take(&mut answer.is_unused) {
            answer.since = Instant::now();
        }
        (answer.since.elapsed() < FRESH_FOR).then_some(*answer)
    }
}

impl Answer {
    fn new(found: Option<ProvidedFile>, asker: Option<Asker>) -> Self {
        Self {
            found,
            asker,
            since: Instant::now(),
            is_unused: false,
        }
    }
}

impl Vfs {
    /// Whether `name` was a folder at any time in this call. That will do for passing through it,
    /// since the name at the end of the path is asked for anyway.
    pub(in crate::fs) fn is_known_folder(&self, name: &ProvidedName) -> bool {
        let by_path = self.provided.answers.by_path.borrow();
        let found = by_path.get(name.path()).and_then(|answer| answer.found);
        found.is_some_and(|found| found.is_folder)
    }

    pub(in crate::fs) fn provided_metadata(
        &self,
        name: &ProvidedName,
        found: ProvidedFile,
    ) -> Metadata {
        let known = found.modified.and_then(|time| time.try_into().ok());
        let modified = known.unwrap_or_else(|| self.unknown_time());
        let is_executable = found.is_folder || name.is_executable().unwrap_or(found.is_executable);
        let size = if found.is_folder { 0 } else { found.size };
        Metadata {
            mode: if is_executable { 0o755 } else { 0o644 },
            size,
            blocks: size.div_ceil(512),
            device: name.mount.device,
            inode: foldhash::quality::FixedState::default().hash_one(name.path()) >> 1,
            accessed: modified,
            modified,
            changed: modified,
            ..Metadata::of_stream(kind_of(found))
        }
    }

    fn unknown_time(&self) -> Timestamp {
        let slot = &self.provided.answers.unknown_time;
        let time = slot.get().unwrap_or_else(|| self.clock.now());
        slot.set(Some(time));
        time
    }
}

impl Process {
    pub(in crate::fs) fn look_up_provided(&self, name: ProvidedName) -> Result<Option<Node>> {
        let found = self.find_provided(&name)?;
        Ok(found.map(|found| Node::Provided(name, found)))
    }

    fn find_provided(&self, name: &ProvidedName) -> Result<Option<ProvidedFile>> {
        // So that entering the mount, or listing the folder above it, asks nothing.
        if name.is_top() {
            return Ok(Some(ProvidedFile::folder()));
        }
        let state = &self.kernel.vfs.provided;
        if let Some(unsent) = state.files.unsent(name) {
            return Ok(Some(unsent));
        }
        if let Some(answer) = state.answers.fresh(name, self.asker()) {
            return Ok(answer.found);
        }
        let asked = Instant::now();
        let found = match name.stat() {
            Err(Error::Os(Errno::NotFound)) => {
                let is_kept = state.answers.kept_folders.contains(name);
                is_kept.then(ProvidedFile::folder)
            }
            found => Some(found?),
        };
        // Other processes have run meanwhile.
        if let Some(unsent) = state.files.unsent(name) {
            return Ok(Some(unsent));
        }
        let answer = Answer::new(found, Some(self.asker()));
        let found = state.answers.keep(name, answer, asked)?.found;
        state.answers.make_room();
        Ok(found)
    }

    fn asker(&self) -> Asker {
        (self.pid(), self.steps.get())
    }

    /// Lists a folder, unless it is hidden.
    pub(in crate::fs) fn list_provided(
        &self,
        folder: &ProvidedName,
        mut add: impl FnMut(DirEntry) -> Result<()>,
    ) -> Result<()> {
        if self
            .shown_in_place_of(folder, ProvidedFile::folder())?
            .is_some()
        {
            return Ok(());
        }
        self.visit_provided(folder, |name, found| {
            let name = name.into();
            let kind = kind_of(found);
            add(DirEntry { name, kind })
        })
    }

    /// Shows `visit` each entry of a folder. It asks no guard.
    pub(super) fn visit_provided(
        &self,
        folder: &ProvidedName,
        mut visit: impl FnMut(&str, ProvidedFile) -> Result<()>,
    ) -> Result<()> {
        let state = &self.kernel.vfs.provided;
        let asked = Instant::now();
        let mut unsent = state.files.unsent_in(folder);
        let listing = match folder.ask("list", |provider, path| checked(provider.list(path)?)) {
            Err(Error::Os(Errno::NotFound)) if state.answers.kept_folders.contains(folder) => {
                Listing::new()
            }
            listing => listing?,
        };
        let bytes = listing.iter().map(|(name, _)| ENTRY_BYTES + name.len());
        let _lease = Lease::new(bytes.sum())?;
        state.answers.make_room();
        for (name, found) in listing {
            tick()?;
            let answer = Answer {
                is_unused: true,
                ..Answer::new(Some(found), Some(self.asker()))
            };
            let child = folder.child(name.as_bytes())?;
            let latest = state.answers.keep(&child, answer, asked)?.found;
            if let Some(found) = unsent.remove(&name).or(latest) {
                visit(&name, found)?;
            }
        }
        for (name, found) in unsent {
            visit(&name, found)?;
        }
        Ok(())
    }
}

impl ProvidedName {
    pub(super) fn stat(&self) -> Result<ProvidedFile> {
        self.ask("describe", |provider, path| {
            let found = provider.stat(path)?;
            require_possible(found)?;
            Ok(found)
        })
    }
}

fn kind_of(found: ProvidedFile) -> Kind {
    if found.is_folder {
        Kind::Directory
    } else {
        Kind::File
    }
}

/// To leave a bad entry out would make `cp -r` and `tar` lose it without a word.
fn checked(mut listing: Listing) -> io::Result<Listing> {
    listing.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    listing.dedup();
    let mut previous = None;
    for (name, found) in &listing {
        if matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\0']) {
            return Err(io::Error::other(format!("{name:?} is not a file's name")));
        }
        if previous.replace(name) == Some(name) {
            return Err(io::Error::other(format!("two entries are named {name:?}")));
        }
        require_possible(*found)?;
    }
    Ok(listing)
}

fn require_possible(found: ProvidedFile) -> io::Result<()> {
    if found.is_folder || i64::try_from(found.size).is_ok() {
        return Ok(());
    }
    let size = found.size;
    Err(io::Error::other(format!("no file has {size} bytes")))
}
