//! Input and output: records, `getline`, `print`, and the files and commands that they name.

mod getline;
mod main_input;
mod print;
mod streams;
mod terminator;

pub(super) use main_input::MainInput;
pub(super) use streams::{Streams, Subshell};
pub(super) use terminator::Terminator;
