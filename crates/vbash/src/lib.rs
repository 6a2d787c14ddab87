//! Bash and its tools, re-implemented in-process over a virtual filesystem. No process is spawned.
//!
//! ```
//! use vbash::{Sandbox, Vbash};
//!
//! let mut bash = Vbash::new();
//! bash.files().write(b"fruit.txt", b"pear\napple\npear\n")?;
//! let output = bash.exec("sort fruit.txt | uniq -c | sort -rn | head -n 1")?;
//! assert_eq!(output.stdout_text(), "      2 pear\n");
//! # Ok::<(), vbash::Error>(())
//! ```

pub mod analysis;
mod builder;
mod call;
mod custom;
mod explanation;
mod files;
#[doc(hidden)]
pub mod host;
mod jobs;
mod loader;
mod mounts;
#[cfg_attr(not(feature = "http"), path = "network_absent.rs")]
mod network;
mod paged;
mod provided;
#[cfg(feature = "python")]
pub mod python;
mod sandbox;
mod shell;
mod snapshot;
mod syntax;
mod text;

pub use builder::Builder;
pub use custom::{Invocation, Stream};
pub use sandbox::Vbash;
pub use sandbox_core::*;
pub use sandbox_overlay::{
    Applied, Change, ChangeKind, Changes, Commit, DiffStyle, Ignored, ReferenceChange, Refusal,
    Summary,
};
