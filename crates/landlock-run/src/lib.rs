//! A kernel sandbox for development commands that needs no configuration, root or helper program.
//!
//! Commands see the system and the user's toolchains read-only, the workspace, and a private home and `/tmp`. Secret
//! files and variables are withheld, `.git` is read-only, and nothing goes out to the network unless it is granted.
//!
//! ```ignore
//! use landlock_run::Landlock;
//! use sandbox_core::{Policy, Sandbox};
//!
//! let mut sandbox = Landlock::new(Policy::new())?;
//! assert_eq!(sandbox.exec("echo hello > note; cat note")?.stdout_text(), "hello\n");
//! assert!(!sandbox.exec("test -w /usr")?.exit.success());
//! # Ok::<(), sandbox_core::Error>(())
//! ```
#![cfg(target_os = "linux")]

mod confine;
mod effects;
mod fallback;
mod launcher;
mod namespace_fixes;
mod sandbox;
mod support;
mod view;

#[doc(hidden)]
pub use effects::purpose::missed_its_purpose;
pub use sandbox::{Builder, Landlock};
pub use sandbox_core;
pub use sandbox_process::{
    Applied, Change, ChangeKind, Changes, Commit, DiffStyle, Ignored, ReferenceChange, Refusal,
    Summary,
};
pub use sandbox_project::lock;
pub use support::Support;
