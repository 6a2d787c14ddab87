//! The low-level subcommands that scripts use to build trees and commits, and to move references.

mod trees;
mod update_index;
mod update_ref;

pub use self::trees::{COMMIT_TREE, READ_TREE, WRITE_TREE};
pub use self::update_index::UPDATE_INDEX;
pub use self::update_ref::UPDATE_REF;
