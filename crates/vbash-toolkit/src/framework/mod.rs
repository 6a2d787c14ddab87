//! What every command is built from: its table row, the option parser, and buffered streams.
//!
//! A [`Tool`] is the row. Running it starts from default settings, applies each [`Opt`] that the arguments name, and
//! calls the command's function with the settings, the operands and a [`Context`]. The function reads through [`Input`]
//! and writes through [`Output`]. The context then prints any error, flushes the output and gives the exit status.

mod choice;
mod context;
mod destination;
mod help;
mod input;
mod number;
mod operands;
mod options;
mod output;
mod parser;
pub mod path;
mod quote;
pub mod setters;
mod subcommand;
mod tool;
mod version;

pub use choice::choose;
pub use context::Context;
pub use destination::Destination;
pub use input::Input;
pub use number::{human_size, parse_number, parse_size};
pub use operands::{
    expect_operands, extra_operand, limit_operands, listed_files, or_stdin, require_operands,
    two_operands,
};
pub use options::{Opt, OptTable, Spelling};
pub use output::Output;
pub use quote::{quote, quote_if_needed, quote_value};
pub use subcommand::Grammar;
pub use tool::{Arguments, Command, Operands, Tool};
pub use version::write_version;

/// The names that nearly every command uses.
pub mod prelude {
    pub use bstr::ByteSlice;
    pub use vbash_kernel::{
        Buffer, Errno, Error, File, Kind, Lease, Metadata, Open, Process, Result, ResultExt, tick,
        tick_bytes,
    };

    pub use super::{
        Context, Destination, Input, Operands, Opt, OptTable, Output, Tool, choose, parse_number,
        parse_size, path, quote, quote_if_needed, quote_value,
    };
    pub use crate::opt_table;
}
