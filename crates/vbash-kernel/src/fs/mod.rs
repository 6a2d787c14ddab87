//! The filesystem: an in-memory tree, host mounts, and one resolver over both.
//!
//! Every call that takes a path has two steps. First `resolve` walks the path, across symbolic
//! links and mount points, to a `ResolvedPath`: the directory that holds the last name, and what
//! that name is, if it exists. Then the call acts on that, in memory or on the host. A tick between
//! the steps would let another process change the answer, so a call with two paths resolves the
//! second without one.
//!
//! - The calls are methods of [`Process`](crate::Process). `open` opens files, `inspect` and
//!   `read_dir` look at them, `attributes` changes modes and times, `namespace` adds, moves and
//!   removes names, and `replacement` replaces a file all at once. `rewrite` does that for a
//!   file that must stay the same one, with `copy_back` on the host.
//! - In memory, a `tree` holds each `inode`, with a file's bytes in its `content`. `memory_file` is
//!   such a file while it is open. `skeleton` is the tree of a new sandbox, and `saved` is a tree
//!   in a snapshot.
//! - `mount` says which guest paths lead to the host, and `host` is the only code that touches the
//!   host's files. `batch` and `read_ahead` speed up walks over them with a second thread.
//! - `guard` masks the host's secrets, and protects what the host would run.

mod attributes;
mod batch;
mod content;
mod copy_back;
mod guard;
mod host;
mod inode;
mod inspect;
mod memory_file;
mod metadata;
mod mount;
mod namespace;
mod open;
mod path;
mod read_ahead;
mod read_dir;
mod repair;
mod replacement;
mod resolve;
mod rewrite;
mod saved;
mod skeleton;
mod tree;

use std::cell::RefCell;
use std::rc::Weak;

use foldhash::HashMap;

pub use self::guard::ConfigEdit;
pub use self::host::Source;
pub(crate) use self::inode::Ino;
pub use self::inspect::FsStats;
pub use self::metadata::{DirEntry, Kind, Metadata, Permission};
pub(crate) use self::mount::Mounts;
pub use self::open::Open;
pub use self::read_ahead::ReadAhead;
pub use self::replacement::Replacement;
pub use self::rewrite::Rewrite;
pub(crate) use self::saved::SavedTree;
pub(crate) use self::tree::Tree;
use crate::clock::Clock;
use crate::io::Pipe;

/// The filesystem during a call.
pub(crate) struct Vfs {
    tree: RefCell<Tree>,
    mounts: RefCell<Mounts>,
    pub(crate) clock: Clock,
    /// How often each inode is open. One that is unlinked lives on until it is closed.
    open_counts: RefCell<HashMap<Ino, usize>>,
    /// The pipe behind each named pipe that is open. Its bytes go when its last end closes.
    named_pipes: RefCell<HashMap<Ino, Weak<Pipe>>>,
    host_handles: host::Handles,
    guards: guard::GuardState,
}

impl Vfs {
    pub(crate) fn new(tree: Tree, mounts: Mounts, clock: Clock) -> Self {
        Self {
            tree: RefCell::new(tree),
            mounts: RefCell::new(mounts),
            clock,
            open_counts: RefCell::default(),
            named_pipes: RefCell::default(),
            host_handles: host::Handles::default(),
            guards: guard::GuardState::default(),
        }
    }

    /// Gives back what outlives the call.
    pub(crate) fn take_state(&self) -> (Tree, Mounts, Clock) {
        (self.tree.take(), self.mounts.take(), self.clock.clone())
    }

    /// Frees an inode that has no name left and is not open.
    fn free_if_unused(&self, ino: Ino) {
        if !self.open_counts.borrow().contains_key(&ino) {
            self.tree.borrow_mut().free_if_unlinked(ino);
        }
    }
}
