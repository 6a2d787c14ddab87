//! Runs untrusted commands safely, on any backend.
//!
//! A [`Config`] says what is wanted. It is the one schema of settings: flags,
//! policy files and the bindings' options all map onto it, and it may come from
//! a tenant. [`Permissions`] says what the embedder permits, and never comes
//! from data. Together they open a [`Handle`], which is a [`Sandbox`]:
//!
//! ```
//! use sandbox::{Config, Permissions, Sandbox};
//!
//! let config = Config::from_json(r#"{"files": {"fruit": "pear\napple\n"}, "timeout": 5}"#)?;
//! let mut shell = config.open(Permissions::new())?;
//! assert_eq!(shell.exec("sort fruit")?.stdout_text(), "apple\npear\n");
//! # Ok::<(), sandbox::Error>(())
//! ```
//!
//! A [`Builder`] adds what only code can give, such as custom commands. A call's
//! result is an [`Output`], with its [`Denial`]s. A denial and an [`Error`] know
//! their [`Remedy`], for a front end to word. [`Changes`] reviews what was done
//! to an overlay, and [`tools`] gives the sandbox to a language model.
//!
//! Each backend is a cargo feature: `virtual`, `bwrap` and `landlock`. The feature `python` adds
//! `python3` and `sqlite3` to the virtual one.

mod backends;
mod builder;
mod claim;
mod config;
mod events;
mod first_files;
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
pub mod grants;
mod handle;
mod kept;
mod permissions;
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
pub mod project;
mod provided;
#[cfg(all(feature = "landlock", target_os = "linux"))]
pub mod registries;
mod session;
mod session_tmp;
#[cfg(all(feature = "landlock", target_os = "linux"))]
pub mod shim;
mod sinks;
mod start;
pub mod tools;

pub use backends::{Plan, diagnose};
pub use builder::Builder;
#[cfg(all(feature = "bwrap", not(feature = "landlock"), target_os = "linux"))]
pub use bwrap::lock;
pub use config::{Allowed, Backend, Config, Preset};
pub use handle::Handle;
pub use kept::{KEPT_FOR, kept_sessions};
#[cfg(all(feature = "landlock", target_os = "linux"))]
pub use landlock_run::lock;
pub use permissions::Permissions;
pub use sandbox_core::*;
pub use sandbox_overlay::{
    Applied, Change, ChangeKind, Changes, Commit, DiffStyle, Ignored, ReferenceChange, Refusal,
    Summary,
};
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
#[doc(hidden)]
pub use sandbox_process::process::pause as terminal;
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
pub use sandbox_project::hints;
pub use session::Session;
#[cfg(feature = "python")]
pub use vbash::python;
#[cfg(feature = "virtual")]
pub use vbash::{Invocation, Stream, analysis};
