//! The subcommands that make a repository, or move history between two.

mod clone;
mod init;
mod remote;

use crate::cli::Subcommand;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[&clone::CLONE, &init::INIT, &remote::REMOTE];
