//! `git` for the virtual sandbox, on git's own formats. It reaches files only through the kernel, and runs no program that
//! a repository names.
//!
//! `commands` has a file for each subcommand. The other modules are what they share.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

mod cli;
mod commands;
mod config;
mod diff;
mod editor;
mod history;
mod identity;
mod index;
mod lock;
mod merge;
mod message;
mod object;
mod operation;
mod paths;
mod prelude;
mod pretty;
mod refs;
mod repository;
mod revision;
mod store;
mod tree;
mod worktree;

use vbash_toolkit::framework::Command;

/// `git`.
pub const COMMANDS: &[&dyn Command] = &[&cli::GIT];
