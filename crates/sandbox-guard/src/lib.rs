//! What is secret, and what the host would run. Each rule is written here once.
//!
//! [`Guards`] holds what a policy says. An [`Area`] is one granted folder under
//! those guards, and judges each path in it: its [`Secrecy`], from which a
//! [`Mask`] follows, and its [`Protection`]. Most verdicts come from a path's
//! [`names`]. Others depend on where a link or git's config leads, and a backend
//! collects those in [`Anchors`] as it comes across them.
//!
//! This crate only judges. The virtual kernel enforces the verdicts on each
//! system call, the Linux backends by mounts, and an overlay when it is applied.
//! Its interface is not stable.

mod anchors;
mod area;
mod deny;
mod files;
pub mod git;
mod grants;
mod guards;
#[cfg(unix)]
mod hard_links;
pub mod home;
mod mask;
mod moves;
pub mod names;
pub mod paths;

pub use anchors::Anchors;
pub use area::{Area, Protection};
pub use files::{LARGEST_INSPECTED, read_small};
pub use grants::{ExtraMount, Places};
pub use guards::{Guards, check_workspace};
pub use mask::{Mask, Secrecy};
