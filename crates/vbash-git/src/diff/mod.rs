//! Comparing trees, the index and the work tree, and showing what differs.

mod changes;
mod combined;
pub mod lines;
mod options;
mod patch;
mod pickaxe;
mod renames;
mod report;
mod slide;
mod stat;

pub use self::changes::{Change, Changes};
pub use self::options::{DiffOptions, HasDiff};
pub use self::renames::DEFAULT_SIMILARITY;
pub use self::report::Report;

/// git's test: a NUL near the start.
pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}
