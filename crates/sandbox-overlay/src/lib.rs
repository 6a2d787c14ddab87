//! Overlay workspaces: where their changes are kept, and how those are reviewed and applied.
//!
//! Every backend keeps them the same way, as an upper folder in the format of Linux's overlayfs. So the virtual
//! shell and a real program can work on one overlay.
//!
//! Each backend's crate exports [`Changes`] and the types that it gives. The rest of this interface is not stable.

mod apply;
mod baseline;
mod change;
mod changes;
mod guarded;
mod layer;
pub mod marks;
mod patch;
mod protected;

mod side;
mod store;
mod temporary;

pub use change::{Change, ChangeKind};
pub use changes::{Applied, Changes, DiffStyle, Refusal};
pub use layer::Layer;
pub use store::Store;
pub use temporary::TemporaryFolder;
