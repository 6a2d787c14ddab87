//! Mounts whose files come from the embedder's [`Provider`](sandbox_core::Provider).
//!
//! Each question is a `request` on a worker thread, so unlike any other step of a system call it
//! lets other processes run. `lookup` describes and lists, and keeps the `answers` for a moment.
//! `names` makes and removes names, `moving` moves them, and `guard` judges them.
//!
//! A provider takes only whole files. So all openings of one file share an `open_file`, which holds
//! what was written, and each is a `stream` over that. `sending` decides when the provider gets the
//! content, and who learns of a failure.

mod answers;
mod content;
mod guard;
mod lookup;
mod mount;
mod moving;
mod names;
mod open_file;
mod ranges;
mod request;
mod sending;
mod stream;

use std::cell::RefCell;
use std::collections::BTreeSet;

pub(super) use self::mount::{ProvidedMount, ProvidedName};
pub use self::request::Warn;
pub(super) use self::request::wait_for;
pub(crate) use self::sending::{SendFailure, Written};
use super::resolve::{Dir, Node, ResolvedPath};
use crate::{Lease, Result};

/// The map's and the allocator's share of something that is kept by its path.
const ENTRY_BYTES: usize = 160;

/// What a running kernel knows of the providers' files.
#[derive(Default)]
pub(super) struct ProvidedState {
    answers: answers::Answers,
    files: open_file::OpenFiles,
    /// What was written and closed, and is still to be sent.
    closed: RefCell<Vec<sending::Closed>>,
    /// What this call put under a guarded name, and so may read back.
    own: PathSet,
    stand_ins: PathSet,
}

impl ProvidedState {
    /// Makes the next call ask afresh.
    pub(super) fn forget(&self) {
        self.answers.forget();
        self.files.forget_last_sent();
        self.own.clear();
    }

    /// Gives back all that is charged.
    pub(super) fn clear(&self) {
        self.closed.take();
        self.stand_ins.clear();
        self.forget();
    }
}

impl ResolvedPath {
    /// The provider's name for the path, whether or not it exists.
    pub(super) fn provided(&self) -> Result<Option<ProvidedName>> {
        match (&self.node, &self.dir) {
            (Some(Node::Provided(name, _)), _) => Ok(Some(name.clone())),
            (None, Dir::Provided(dir)) => dir.child(self.name()).map(Some),
            _ => Ok(None),
        }
    }
}

/// Guest paths, charged to the budget.
#[derive(Default)]
struct PathSet {
    paths: RefCell<BTreeSet<String>>,
    lease: RefCell<Lease>,
}

impl PathSet {
    fn contains(&self, name: &ProvidedName) -> bool {
        self.paths.borrow().contains(name.path())
    }

    /// Those in `folder` at any depth.
    fn below(&self, folder: &ProvidedName) -> Vec<String> {
        let prefix = format!("{}/", folder.path());
        let paths = self.paths.borrow();
        let later = paths.range(prefix.clone()..);
        let below = later.take_while(|path| path.starts_with(&prefix));
        below.cloned().collect()
    }

    /// The names of those directly in `folder`.
    fn names_in(&self, folder: &ProvidedName) -> Vec<String> {
        let below = self.below(folder);
        let relative = below.iter().map(|path| &path[folder.path().len() + 1..]);
        let names = relative.filter(|path| !path.contains('/'));
        names.map(str::to_owned).collect()
    }

    fn insert(&self, name: &ProvidedName) -> Result<()> {
        if !self.contains(name) {
            let bytes = ENTRY_BYTES + name.path().len();
            self.lease.borrow_mut().grow(bytes)?;
            self.paths.borrow_mut().insert(name.path().into());
        }
        Ok(())
    }

    fn remove(&self, name: &ProvidedName) {
        if self.paths.borrow_mut().remove(name.path()) {
            let bytes = ENTRY_BYTES + name.path().len();
            self.lease.borrow_mut().shrink(bytes);
        }
    }

    fn remove_within(&self, folder: &ProvidedName) {
        self.paths.borrow_mut().retain(|path| {
            let is_gone = folder.holds(path);
            if is_gone {
                self.lease.borrow_mut().shrink(ENTRY_BYTES + path.len());
            }
            !is_gone
        });
    }

    fn clear(&self) {
        self.paths.take();
        self.lease.take();
    }
}
