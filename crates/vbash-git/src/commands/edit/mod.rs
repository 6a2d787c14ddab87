//! The subcommands that change the files, the index or the history.

mod add;
mod apply;
mod branch;
mod checkout;
mod clean;
mod commit;
mod config;
pub mod merge;
mod mv;
pub mod rebase;
mod reset;
mod restore;
mod rm;
mod stash;
mod tag;

use crate::cli::Subcommand;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[
    &add::ADD,
    &apply::APPLY,
    &branch::BRANCH,
    &checkout::CHECKOUT,
    &merge::CHERRY_PICK,
    &clean::CLEAN,
    &commit::COMMIT,
    &config::CONFIG,
    &merge::MERGE,
    &mv::MV,
    &rebase::REBASE,
    &reset::RESET,
    &restore::RESTORE,
    &merge::REVERT,
    &rm::RM,
    &stash::STASH,
    &checkout::SWITCH,
    &tag::TAG,
];
