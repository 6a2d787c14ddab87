//! From a program's text to its tree.

mod directive;
mod escape;
mod expression;
mod lexer;
mod name_table;
mod names;
mod parser;
mod primary;
mod source;
mod statement;
mod token;
mod tree;

pub(super) use escape::unescape;
pub(super) use name_table::Names;
pub(super) use names::{is_reserved, without_default_namespace};
pub(super) use parser::parse;
pub(super) use source::{Location, Part, Sources};
pub(super) use token::is_name;
pub(super) use tree::*;
