//! The commands that work on lines of text: cat, sort, cut, diff, patch and the like.
//!
//! [`text`] has the filters. [`diff`] has the options and the output of the commands that compare and patch, around the
//! toolkit's diff engine. Each is a family with a `COMMANDS` table, and a file or a folder for each command.
//! `text/cat.rs` is a short example.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod diff;
pub mod text;
