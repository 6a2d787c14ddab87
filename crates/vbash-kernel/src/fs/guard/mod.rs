//! The guards on host files, as `sandbox-guard` judges them.
//!
//! Every call that reads or changes a host name asks here first. `reading` has the masks, `writing`
//! what cannot be changed, and `git` and `git_state` what the virtual `git` alone may do.
//!
//! Nothing is searched beforehand, since a call must cost the same in any project. A folder's links
//! and repository are looked at when a call first opens something in it or below it.

#![allow(clippy::disallowed_methods, reason = "the guards judge host paths")]

mod git;
mod git_state;
mod reading;
mod surveyed;
mod writing;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use foldhash::HashSet;
use jiff::Timestamp;
use sandbox_guard::Anchors;

pub use self::git::{ConfigEdit, HostGit};
pub(super) use self::writing::{Change, Exemption};
use super::Metadata;
use crate::Process;

/// What the guards have learnt since the latest call began. Jobs share it, since each must know of
/// the repositories and links that another makes.
#[derive(Default)]
pub(super) struct GuardState {
    anchors: RefCell<Anchors>,
    /// How often the anchors were forgotten.
    renewals: Cell<u64>,
    /// The host paths of the `.git`s that the call made, until any folder moves.
    own_repositories: RefCell<HashSet<PathBuf>>,
    /// The host paths of files that are about to replace another, which was checked in their stead.
    stand_ins: RefCell<HashSet<PathBuf>>,
}

/// A device and an inode, and the time of birth, since an inode's number is soon used again.
type Identity = (u64, u64, Option<Timestamp>);

fn identity(metadata: &Metadata) -> Identity {
    (metadata.device, metadata.inode, metadata.created)
}

impl GuardState {
    pub(super) fn renew(&self) {
        self.anchors.take();
        self.own_repositories.take();
        self.renewals.set(self.renewals.get() + 1);
    }
}

/// What one call put under a guarded name. It may read back its own `.env`, as on the Linux
/// backends.
#[derive(Default)]
pub(crate) struct OwnFiles(RefCell<HashSet<Identity>>);

impl Process {
    fn add_own_file(&self, metadata: &Metadata) {
        let own = &self.entry.call.own_files;
        own.0.borrow_mut().insert(identity(metadata));
    }

    fn is_own(&self, metadata: &Metadata) -> bool {
        let own = &self.entry.call.own_files;
        own.0.borrow().contains(&identity(metadata))
    }
}
