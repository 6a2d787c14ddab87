//! What the commands of the virtual sandbox are built from. It sees the kernel, never the shell.
//!
//! A command is a [`framework::Tool`]: one row with its name, summary, options and function. The function gets a
//! [`framework::Context`], which holds its process and its buffered streams. `cat.rs` in `vbash-text` is a short example.
//!
//! The other modules are the engines and notations that several families of commands share:
//!
//! - patterns: [`regex`] and [`glob`];
//! - text: [`mod@format`], [`clock`], [`version`] and [`diff`];
//! - files: [`walk`], [`mode`], [`accounts`], [`backup`] and [`names`];
//! - compression: [`compression`], [`deflate`] and [`gzip`];
//! - work on all cores: [`parallel`].
//!
//! They charge their memory to the sandbox's budget and tick as they work, so a command that uses them keeps to the limits.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod accounts;
pub mod backup;
pub mod clock;
pub mod compression;
pub mod deflate;
pub mod diff;
pub mod format;
pub mod framework;
pub mod glob;
pub mod gzip;
pub mod locks;
pub mod mode;
pub mod names;
pub mod parallel;
pub mod regex;
pub mod version;
pub mod walk;
