//! Describing and listing a provider's files.

use std::hash::BuildHasher;
use std::io;
use std::time::Instant;

use sandbox_core::ProvidedFile;

use super::answers::{Answer, Asker};
use super::{ENTRY_BYTES, ProvidedName};
use crate::fs::Vfs;
use crate::fs::resolve::Node;
use crate::{DirEntry, Errno, Error, Kind, Lease, Metadata, Process, Result, tick};

type Listing = Vec<(String, ProvidedFile)>;

impl Vfs {
    /// Whether `name` was a folder at any time in this call. That will do for passing through it,
    /// since the name at the end of the path is asked for anyway.
    pub(in crate::fs) fn is_known_folder(&self, name: &ProvidedName) -> bool {
        self.provided.answers.is_folder(name)
    }

    pub(in crate::fs) fn provided_metadata(
        &self,
        name: &ProvidedName,
        found: ProvidedFile,
    ) -> Metadata {
        let known = found.modified.and_then(|time| time.try_into().ok());
        let modified = known.unwrap_or_else(|| self.provided.answers.unknown_time(&self.clock));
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
        let (asked, moves) = (Instant::now(), state.answers.folder_moves());
        let found = match name.stat() {
            Err(Error::Os(Errno::NotFound)) => {
                let is_kept = state.answers.kept_folders.contains(name);
                is_kept.then(ProvidedFile::folder)
            }
            found => Some(found?),
        };
        // Other processes have run meanwhile.
        if state.answers.folder_moves() != moves {
            return self.find_provided(name);
        }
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
        for name in state.answers.kept_folders.names_in(folder) {
            let position = listing.binary_search_by(|(listed, _)| listed.cmp(&name));
            if position.is_err() {
                unsent.entry(name).or_insert_with(ProvidedFile::folder);
            }
        }
        let bytes = listing.iter().map(|(name, _)| ENTRY_BYTES + name.len());
        let _lease = Lease::new(bytes.sum())?;
        state.answers.make_room();
        for (name, found) in listing {
            tick()?;
            let answer = Answer::listed(found, self.asker());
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
        let name = self.clone();
        self.ask("describe", move |provider, path| {
            name.wait_for_folders_above();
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
pub(super) fn checked(mut listing: Listing) -> io::Result<Listing> {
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
