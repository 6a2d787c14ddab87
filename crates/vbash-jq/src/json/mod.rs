//! Reading and writing JSON text.

mod items;
mod parse;
mod print;
mod reader;
mod string;
mod structure;

pub use self::parse::{Parser, SyntaxError, parse_one};
pub use self::print::{Colors, Indent, Style, print};
pub(crate) use self::reader::Reader;
pub(crate) use self::string::unescape;
