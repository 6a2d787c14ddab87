//! The bash language as text: a byte lexer in front of brush-parser's grammar, the tree that they build, and a
//! printer that turns the tree back into text.

pub(crate) mod affix;
pub(crate) mod arithmetic;
pub(crate) mod braces;
mod error;
mod input;
pub(crate) mod parse;
pub(crate) mod print;
pub(crate) mod tree;

pub(crate) use error::{ParseError, Site, SyntaxError};
pub(crate) use input::Input;

/// How deep commands, expansions and braces may nest. Dropping a tree recurses, and cannot check the stack.
pub(crate) const MAX_NESTING: usize = 256;
