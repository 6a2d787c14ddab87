//! The filesystem: an in-memory tree, host mounts, and one resolver over both.

mod ahead;
mod batch;
mod calls;
mod content;
mod host;
mod memory_file;
mod metadata;
mod mount;
mod namespace;
mod open;
mod replacement;
mod resolve;
mod saved;
mod skeleton;
mod tree;

use std::cell::RefCell;
use std::rc::Weak;

use foldhash::HashMap;

pub use self::ahead::ReadAhead;
pub use self::calls::Space;
pub use self::host::Source;
pub use self::metadata::{DirEntry, Kind, Metadata, Permission};
pub(crate) use self::mount::Mounts;
pub use self::open::Open;
pub use self::replacement::Replacement;
pub(crate) use self::saved::SavedTree;
pub(crate) use self::tree::{Ino, Tree};
use crate::clock::Clock;
use crate::io::Pipe;

/// The filesystem during a call.
pub(crate) struct Vfs {
    tree: RefCell<Tree>,
    mounts: RefCell<Mounts>,
    pub(crate) clock: Clock,
    /// How often each inode is open. One that is unlinked lives on until it is closed.
    open_counts: RefCell<HashMap<Ino, usize>>,
    named_pipes: RefCell<HashMap<Ino, Weak<Pipe>>>,
    host_handles: host::Handles,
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
        }
    }

    pub(crate) fn take_state(&self) -> (Tree, Mounts, Clock) {
        (self.tree.take(), self.mounts.take(), self.clock.clone())
    }

    /// Frees an inode that has no name left and is not open.
    fn collect(&self, ino: Ino) {
        if !self.open_counts.borrow().contains_key(&ino) {
            self.tree.borrow_mut().free_if_unlinked(ino);
        }
    }
}
