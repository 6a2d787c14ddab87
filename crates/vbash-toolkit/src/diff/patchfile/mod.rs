//! Reads patches, and applies their hunks to lines. It touches no file and prints nothing.
//!
//! Call [`Parser::next_header`] for each file's patch, and then [`Parser::next_hunk`] until there is none.

mod apply;
mod header;
mod hunk;
mod parse;

pub use self::apply::Target;
pub use self::header::{Extent, Format, Header, Relation, Version};
pub use self::hunk::{Hunk, Line, Role};
pub use self::parse::Parser;
