//! Comparing trees, the index and the work tree, and showing what differs.

mod algorithms;
mod binary;
mod changes;
mod colors;
mod combined;
mod dirstat;
mod equivalence;
mod flags;
mod hunks;
pub mod lines;
mod options;
mod patch;
mod pickaxe;
mod renames;
mod report;
mod slide;
mod stat;
mod submodule;
mod whitespace;
mod words;

pub use self::changes::{Change, Changes};
pub use self::equivalence::Patches;
pub use self::flags::HasDiff;
pub use self::hunks::Headings;
pub use self::options::{Depth, DiffOptions};
pub use self::patch::NO_FILE;
pub use self::renames::DEFAULT_SIMILARITY;
pub use self::report::Report;
pub use self::submodule::{Dirt, Ignored};

/// git's test: a NUL near the start.
pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}
