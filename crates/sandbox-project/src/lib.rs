//! What is kept about a project, where no sandboxed command can reach it.
//!
//! [`state`] finds a project's entries in the user's state folder. [`lock`] is
//! one of them, and both Linux backends verify it before they start.
//!
//! The backends and the crate `sandbox` export [`lock`]. The rest of this
//! interface is not stable.
#![cfg(target_os = "linux")]

pub mod grants;
pub mod hints;
pub mod homes;
pub mod lock;
mod moves;
mod record;
pub mod registries;
pub mod root;
pub mod shared_files;
pub mod shim;
pub mod state;
pub mod stored;
pub mod upkeep;

pub use lock::verified::VerifiedLock;
