//! yq 4's own language, which works on a tree of YAML nodes that keep their comments, styles, tags and anchors.
//!
//! `yaml` reads a file into nodes and writes them again, and `convert` does the same for the other formats.
//! `syntax` parses an expression, and `eval` applies it to a list of nodes, which it may change in place.
//! `run` feeds it the documents, and `print` writes its results.

mod convert;
mod eval;
mod node;
mod print;
mod run;
mod syntax;
mod yaml;

pub(crate) use self::convert::Encoding;
pub(crate) use self::run::{FrontMatter, Job};
pub(crate) use self::syntax::{Program, Refusal, parse};
