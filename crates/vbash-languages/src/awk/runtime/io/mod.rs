//! Input and output: records, `getline`, `print`, and the files and commands that they name.

mod getline;
mod inplace;
mod main_input;
mod print;
mod streams;
mod subshell;
mod terminator;

pub(super) use main_input::{Arrival, MainInput};
pub(super) use streams::{End, Streams};
pub(super) use subshell::Subshell;
pub(super) use terminator::Terminator;
