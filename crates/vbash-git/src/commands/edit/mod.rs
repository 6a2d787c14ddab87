//! The subcommands that change the files, the index or the history.

mod add;
mod am;
mod apply;
mod bisect;
mod branch;
mod checkout;
mod clean;
mod commit;
mod config;
pub mod merge;
mod mv;
mod pick;
mod plumbing;
pub mod rebase;
mod reset;
mod restore;
mod rm;
mod stash;
mod tag;
mod worktree;

use crate::cli::Subcommand;

pub const SUBCOMMANDS: &[&dyn Subcommand] = &[
    &add::ADD,
    &am::AM,
    &apply::APPLY,
    &bisect::BISECT,
    &branch::BRANCH,
    &checkout::CHECKOUT,
    &pick::CHERRY_PICK,
    &clean::CLEAN,
    &commit::COMMIT,
    &plumbing::COMMIT_TREE,
    &config::CONFIG,
    &merge::MERGE,
    &mv::MV,
    &plumbing::READ_TREE,
    &rebase::REBASE,
    &reset::RESET,
    &restore::RESTORE,
    &pick::REVERT,
    &rm::RM,
    &stash::STASH,
    &checkout::SWITCH,
    &tag::TAG,
    &plumbing::UPDATE_INDEX,
    &plumbing::UPDATE_REF,
    &worktree::WORKTREE,
    &plumbing::WRITE_TREE,
];
