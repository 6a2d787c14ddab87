//! The filesystem: an in-memory tree, host mounts, and one resolver over both.
//!
//! Every call that takes a path has two steps. First `resolve` walks the path, across symbolic
//! links and mount points, to a `ResolvedPath`: the directory that holds the last name, and what
//! that name is, if it exists. Then the call acts on that, in memory or on the host. A tick between
//! the steps would let another process change the answer, so a call with two paths resolves the
//! second without one.
//!
//! - The calls are methods of [`Process`](crate::Process). `open` opens files, `inspect` and
//!   `read_dir` look at them, `listing` serves a walk, `attributes` changes modes and times, `namespace` adds, moves and
//!   removes names, and `replacement` replaces a file all at once. `rewrite` does that for a
//!   file that must stay the same one, with `copy_back` on the host.
//! - In memory, a `tree` holds each `inode`, with a file's bytes in its `content`. `memory_file` is
//!   such a file while it is open. `skeleton` is the tree of a new sandbox, and `saved` is a tree
//!   in a snapshot. `paged` is one in a session, which is read on demand.
//! - `mount` says which guest paths lead to the host, and `host` is the only code that touches the
//!   host's files. `survey` and `read_ahead` speed up walks over them with more threads.
//! - `provided` has the mounts that the embedder's code supplies, and `lazy` the in-memory files
//!   whose content it does. Asking that code lets other processes run, even within a step.
//! - `proc` generates `/proc`.
//! - `outside` follows a path to a program of the host.
//! - `mounted_pipes` keeps the named pipes that commands make in the host's folders, and
//!   `real_pipes` those that host commands can open too.
//! - `guard` masks the host's secrets, and protects what the host would run.

mod attributes;
mod content;
mod copy_back;
mod guard;
mod host;
mod inode;
mod inspect;
mod lazy;
mod listing;
mod memory_file;
mod metadata;
mod mount;
mod mounted_pipes;
mod namespace;
mod observed;
mod open;
mod outside;
mod paged;
mod path;
mod proc;
mod provided;
mod read_ahead;
mod read_dir;
#[cfg(target_os = "linux")]
mod real_pipes;
mod repair;
mod replacement;
mod resolve;
mod rewrite;
mod saved;
mod skeleton;
mod survey;
mod tree;

use std::cell::RefCell;
use std::rc::Weak;

use foldhash::HashMap;

pub(crate) use self::guard::OwnFiles;
pub use self::guard::{ConfigEdit, HostGit};
pub use self::host::{LoadedFile, MountedRoot, SharedFile, Source};
pub(crate) use self::inode::Ino;
pub use self::inspect::FsStats;
pub use self::listing::Listing;
pub use self::metadata::{DirEntry, Kind, Metadata, Permission};
pub(crate) use self::mount::Mounts;
pub use self::open::Open;
pub use self::provided::Warn;
pub(crate) use self::provided::{SendFailure, Written};
pub use self::read_ahead::{Detail, PlainFile, ReadAhead};
pub use self::replacement::Replacement;
pub use self::rewrite::Rewrite;
pub(crate) use self::saved::SavedTree;
pub use self::survey::{FileTest, Survey, SurveyPlan};
pub(crate) use self::tree::Tree;
use crate::budget::MeterScope;
use crate::clock::Clock;
use crate::io::Pipe;

/// The filesystem while a kernel runs.
pub(crate) struct Vfs {
    tree: RefCell<Tree>,
    mounts: RefCell<Mounts>,
    mounted_overlays: RefCell<Option<mount::MountedOverlays>>,
    pub(crate) clock: Clock,
    /// How often each inode is open. One that is unlinked lives on until it is closed.
    open_counts: RefCell<HashMap<Ino, usize>>,
    /// The pipe behind each named pipe that is open. Its bytes go when its last end closes.
    named_pipes: RefCell<HashMap<Ino, Weak<Pipe>>>,
    #[cfg(target_os = "linux")]
    real_pipes: real_pipes::RealPipes,
    host_handles: host::Handles,
    guards: guard::GuardState,
    provided: provided::ProvidedState,
}

impl Vfs {
    pub(crate) fn new(tree: Tree, mounts: Mounts, clock: Clock) -> Self {
        Self {
            tree: RefCell::new(tree),
            mounts: RefCell::new(mounts),
            mounted_overlays: RefCell::default(),
            clock,
            open_counts: RefCell::default(),
            named_pipes: RefCell::default(),
            #[cfg(target_os = "linux")]
            real_pipes: real_pipes::RealPipes::default(),
            host_handles: host::Handles::default(),
            guards: guard::GuardState::default(),
            provided: provided::ProvidedState::default(),
        }
    }

    /// Makes a call that starts beside jobs look at the host afresh.
    pub(crate) fn forget_host(&self) {
        self.host_handles.clear_cache();
        self.guards.renew();
        self.provided.forget();
    }

    pub(crate) fn swap_tree(&self, other: &mut Tree) {
        std::mem::swap(&mut *self.tree.borrow_mut(), other);
    }

    /// What would outlive the kernel if every file were closed now.
    pub(crate) fn copy_state(&self) -> (Tree, Mounts, Clock) {
        // What the copy frees, the kernel still holds.
        let _meter = MeterScope::enter(0, usize::MAX);
        let mut tree = self.tree.borrow().clone();
        for &ino in self.open_counts.borrow().keys() {
            tree.free_if_unlinked(ino);
        }
        (tree, self.mounts.borrow().clone(), self.clock.clone())
    }

    /// Gives back what outlives the kernel.
    pub(crate) fn take_state(&self) -> (Tree, Mounts, Clock) {
        // Now, since whoever waits for the last job expects the mount to be gone.
        self.host_handles.clear_cache();
        self.mounted_overlays.take();
        self.provided.clear();
        (self.tree.take(), self.mounts.take(), self.clock.clone())
    }

    /// Frees an inode that has no name left and is not open.
    fn free_if_unused(&self, ino: Ino) {
        if !self.open_counts.borrow().contains_key(&ino) {
            self.tree.borrow_mut().free_if_unlinked(ino);
        }
    }
}
