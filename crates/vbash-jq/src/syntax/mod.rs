//! jq's grammar.
//!
//! jaq-core's own parser differs from jq's in precedence and in its literals, lacks `?//`, and keeps no positions.

mod lexer;
mod parser;
mod term;
mod tree;

pub(crate) use self::parser::parse;
pub(crate) use self::tree::{
    Assignment, Definition, Expr, Import, Module, Node, Operator, Pattern, Storage,
};

/// The deepest nesting of a filter. Each link in a chain of operators counts as a level.
pub(crate) const MAX_NESTING: usize = 2_000;

/// The text of a filter or a module.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
}

impl Source<'_> {
    /// Where `part`, which is a slice of the text, starts.
    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr()
            .addr()
            .saturating_sub(self.text.as_ptr().addr())
            .min(self.text.len())
    }

    fn line_of(&self, part: &str) -> usize {
        crate::tick_bytes(self.text.len());
        memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.offset_of(part)]).count() + 1
    }

    /// An error that shows the line of `part`, and points at it.
    pub(crate) fn error(&self, problem: impl std::fmt::Display, part: &str) -> vbash_kernel::Error {
        let offset = self.offset_of(part);
        let start = self.text[..offset]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let line = self.text[start..].split('\n').next().unwrap_or_default();
        let column = offset - start;
        let marks = "^".repeat(part.len().min(line.len().saturating_sub(column)).max(1));
        let place = format!(
            "{}, line {}, column {}",
            self.name,
            self.line_of(part),
            column + 1
        );
        vbash_kernel::Error::new(format_args!(
            "{problem} at {place}:\n    {line}\n    {}{marks}",
            " ".repeat(column)
        ))
    }
}
