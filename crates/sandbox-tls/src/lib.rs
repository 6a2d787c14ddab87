//! What the virtual `curl` and the Linux backends' proxy share: the [`Roots`] that the host
//! trusts, the check of a server against them, and the host's [own proxy](upstream_proxies).
//!
//! Its interface is not stable.

mod roots;
mod upstream;
mod verify;

pub use roots::{ROOT_VARIABLES, Roots, SYSTEM_BUNDLES};
pub use upstream::upstream_proxies;
pub use verify::{certificate_problem, provider};
