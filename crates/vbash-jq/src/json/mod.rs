//! Reading and writing JSON text.

mod demand;
mod items;
mod parse;
mod parse_whole;
mod print;
mod reader;
mod shapes;
mod string;
mod structure;

pub(crate) use self::demand::Demand;
pub use self::parse::{Parser, SyntaxError, parse_one};
pub use self::print::{Colors, Indent, Style, print};
pub(crate) use self::reader::Reader;
pub(crate) use self::string::unescape;
