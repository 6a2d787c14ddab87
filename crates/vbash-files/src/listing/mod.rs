//! Commands that list, find and describe files.

pub(crate) mod attributes;
pub(crate) mod colors;
mod df;
mod dircolors;
mod du;
mod file;
mod find;
mod ls;
mod quoting;
mod stat;
mod tree;
mod units;

use vbash_toolkit::framework::Command;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &ls::DIR,
    &dircolors::DIRCOLORS,
    &df::DF,
    &du::DU,
    &file::FILE,
    &find::FIND,
    &ls::LS,
    &stat::STAT,
    &tree::TREE,
    &ls::VDIR,
];
