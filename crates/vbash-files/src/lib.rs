//! The commands that work on trees of files: cp, rm, ls, find, grep, rg and the like.
//!
//! [`files`] changes files, [`listing`] describes them, and [`search`] looks through their names and contents. Each is a
//! family with a `COMMANDS` table, and a file or a folder for each command. The last two share ignore rules and colours.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod files;
pub mod listing;
pub mod search;
