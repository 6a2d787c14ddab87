//! Overlay workspaces: where their changes are kept, and how those are reviewed and applied.
//!
//! Every backend keeps them the same way, as an upper folder in the format of Linux's overlayfs. So
//! the virtual shell and a real program can work on one overlay.
//!
//! A [`Store`] holds a [`Layer`] for each host folder. Around each call, `call` keeps the layer's
//! `baseline` up to date: what the sandbox saw of the host at each path that it changed. `change`
//! compares the three, `ties` knows which changes only make sense together, and `apply` and `patch`
//! write them out. `repository` knows what git ignores and what was committed, and `jobs` keeps the
//! books while commands live between calls. [`pages`] stores a baseline, and a session's files too.
//!
//! Each backend's crate exports [`Changes`] and the types that it gives. The rest of this interface
//! is not stable.

mod apply;
mod baseline;
mod call;
mod change;
mod changes;
pub mod copy;
mod discard;
mod disk_waits;
mod git;
mod guarded;
mod jobs;
#[cfg(target_os = "linux")]
mod kernel;
mod layer;
mod left_over;
mod locks;
pub mod marks;
mod moved;
pub mod pages;
mod patch;
mod protected;
mod repository;
mod reserve;
mod review;
mod side;
mod sides;
mod stamp;
mod store;
mod summary;
mod temporary;
mod ties;
mod waiting;
mod worktrees;

pub use call::WriteLog;
pub use change::{Change, ChangeKind};
pub use changes::{Applied, Changes, DiffStyle, Refusal};
pub use layer::Layer;
pub use locks::JobsRunning;
pub use repository::{Commit, Ignored, ReferenceChange};
pub use side::remove_folder;
pub use store::Store;
pub use summary::Summary;
pub use temporary::TemporaryFolder;
pub use waiting::{Lock, Waiting};
