//! What the virtual `curl` and the Linux backends' proxy share: the [`Roots`] that the host
//! trusts, and the check of a server against them.
//!
//! Its interface is not stable.

mod roots;
mod verify;

pub use roots::{ROOT_VARIABLES, Roots, SYSTEM_BUNDLES};
pub use verify::{certificate_problem, provider};
