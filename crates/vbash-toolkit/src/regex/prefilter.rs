//! Fast searches for the places where a match may lie.

use vbash_kernel::{Result, tick};

use super::literal::{self, Literal, LiteralSet};

/// A search that finds something in every match, so that the lines it passes over cannot match.
#[derive(Clone, Copy)]
pub(super) enum Prefilter<'a> {
    /// Nothing is known about a match, so every line is a candidate.
    EveryLine,
    /// The longest text that every match holds.
    Required(&'a Literal),
    /// Another text that every match holds.
    Other(&'a Literal),
    /// Several texts, of which every match holds one.
    AnyOf(&'a LiteralSet),
}

impl<'a> Prefilter<'a> {
    /// The best guess from the pattern alone. `prefixes` are the texts that a match can start with.
    #[inline]
    pub(super) fn for_pattern(
        required: Option<&'a Literal>,
        prefixes: Option<&'a LiteralSet>,
    ) -> Self {
        match (required, prefixes) {
            // A byte or two occur on most lines, so the prefixes are likely to rule out more.
            (Some(required), Some(prefixes)) if required.is_short() => Self::AnyOf(prefixes),
            // One text is searched faster than several.
            (Some(required), _) => Self::Required(required),
            // An alternation such as `foo|bar` has prefixes, but no text that is required.
            (None, Some(prefixes)) => Self::AnyOf(prefixes),
            (None, None) => Self::EveryLine,
        }
    }

    /// The first candidate from `start` on.
    #[inline]
    pub(super) fn find(self, text: &[u8], start: usize) -> Result<Option<usize>> {
        match self {
            Self::EveryLine => {
                tick()?;
                Ok(Some(start))
            }
            Self::Required(literal) | Self::Other(literal) => literal.find(text, start),
            Self::AnyOf(literals) => literal::find_any(literals, text, start),
        }
    }
}
