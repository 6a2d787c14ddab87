//! What a review says about repositories: which changes git ignores, and which commits were made.
//!
//! Commands wrote these files, so the host's git is never run on them, and all reading is bounded.

mod commits;
mod ignored;
mod references;
mod rules;
mod view;

pub use self::commits::Commit;
pub use self::ignored::Ignored;
pub(crate) use self::ignored::{mark_ignored, show_crossings};
pub use self::references::ReferenceChange;
pub(crate) use self::references::reference_changes;
pub(crate) use self::rules::Rules;
