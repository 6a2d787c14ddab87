//! From a program's text to its tree.

mod escape;
mod expression;
mod lexer;
mod parser;
mod primary;
mod source;
mod statement;
mod token;
mod tree;

pub(super) use escape::unescape;
pub(super) use parser::parse;
pub(super) use source::{Location, Source};
pub(super) use token::is_name;
pub(super) use tree::*;
