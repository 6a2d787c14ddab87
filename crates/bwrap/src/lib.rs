//! Bubblewrap profiles for a shell tool in a bot, or for maintenance jobs.
//!
//! There are two ways in. [`Bwrap`] is a [`Sandbox`](sandbox_core::Sandbox), with limits, a host allowlist, secret
//! masks and a shell whose state lasts:
//!
//! ```ignore
//! use sandbox_core::{Policy, Sandbox};
//!
//! let mut sandbox = bwrap::Bwrap::new(Policy::new())?;
//! sandbox.exec("greeting=hello")?;
//! assert_eq!(sandbox.exec("echo $greeting from $PWD")?.stdout_text(), "hello from /workspace\n");
//! # Ok::<(), sandbox_core::Error>(())
//! ```
//!
//! Or a [`Builder`] makes a reusable [`Profile`], and you run the processes yourself: through [`wrap`], or through the
//! `blocking` and `tokio` modules, each behind the feature of that name.
#![cfg(target_os = "linux")]

mod availability;
mod backend;
#[cfg(feature = "blocking")]
pub mod blocking;
#[cfg(any(feature = "blocking", feature = "tokio"))]
mod command;
mod error;
mod launch;
mod profile;
#[cfg(feature = "tokio")]
pub mod tokio;
pub mod wrap;

pub use availability::{Availability, Obstacle};
pub use backend::{Bwrap, BwrapBuilder};
#[cfg(any(feature = "blocking", feature = "tokio"))]
pub use command::Stdio;
pub use error::Error;
pub use profile::{Bind, Builder, Preset, Profile, Symlink, TmpBacking};
pub use sandbox_core;
pub use sandbox_process::{
    Applied, Change, ChangeKind, Changes, Commit, DiffStyle, Ignored, ReferenceChange, Refusal,
    Summary,
};
pub use sandbox_project::lock;
