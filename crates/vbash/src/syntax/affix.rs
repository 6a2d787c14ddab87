//! Patterns that are one literal with at most a star on each side. Most are, and they need no compiling.

use super::tree::Part;
use crate::text::Text;

/// A pattern such as `name`, `*.txt`, `src/*` or `*word*`. The literal is ASCII, so it matches the same bytes in
/// every locale.
#[derive(Clone)]
pub(crate) struct Affix {
    pub literal: Text,
    pub star_before: bool,
    pub star_after: bool,
}

/// Below this many bytes, a plain loop ends before a vector search has started.
const SHORT_TEXT: usize = 48;

/// Whether text without quotes matches only itself, under any options.
pub(crate) fn is_inert(text: &[u8]) -> bool {
    !text
        .iter()
        .any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'(' | b'\\'))
}

/// Gives `None` if the parts are not literal, or do not fit in a short string.
fn append_quoted(parts: &[Part], literal: &mut Text) -> Option<()> {
    parts.iter().try_for_each(|part| match part {
        Part::Literal(text) | Part::SingleQuoted(text) | Part::Escaped(text) => {
            literal.append_inline(text).then_some(())
        }
        Part::DoubleQuoted(inner) => append_quoted(inner, literal),
        _ => None,
    })
}

impl Affix {
    /// The pattern that these parts spell, if it is of this kind and holds no expansion.
    pub fn parse(parts: &[Part]) -> Option<Self> {
        let mut affix = Self {
            literal: Text::EMPTY,
            star_before: false,
            star_after: false,
        };
        for (index, part) in parts.iter().enumerate() {
            let Part::Literal(text) = part else {
                append_quoted(std::slice::from_ref(part), &mut affix.literal)?;
                continue;
            };
            let mut text = &**text;
            if let (0, [b'*', rest @ ..]) = (index, text) {
                affix.star_before = true;
                text = rest;
            }
            if let (1, [rest @ .., b'*']) = (parts.len() - index, text) {
                affix.star_after = true;
                text = rest;
            }
            if !is_inert(text) || !affix.literal.append_inline(text) {
                return None;
            }
        }
        affix.literal.is_ascii().then_some(affix)
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        match (self.star_before, self.star_after) {
            (false, false) => *text == *self.literal,
            (false, true) => text.starts_with(&self.literal),
            (true, false) => text.ends_with(&self.literal),
            (true, true) => self.first_in(text).is_some(),
        }
    }

    /// What is left of `text` without the shortest or `longest` start that matches.
    #[inline]
    pub fn strip_prefix<'a>(&self, text: &'a [u8], longest: bool) -> &'a [u8] {
        let found = match (self.star_before, longest) {
            (false, _) => text.starts_with(&self.literal).then_some(0),
            (true, false) => self.first_in(text),
            (true, true) => self.last_in(text),
        };
        match found {
            None => text,
            Some(_) if self.star_after && longest => &[],
            Some(start) => &text[start + self.literal.len()..],
        }
    }

    /// The same for an end.
    #[inline]
    pub fn strip_suffix<'a>(&self, text: &'a [u8], longest: bool) -> &'a [u8] {
        let found = match (self.star_after, longest) {
            (false, _) => text.strip_suffix(&*self.literal).map(<[u8]>::len),
            (true, false) => self.last_in(text),
            (true, true) => self.first_in(text),
        };
        match found {
            None => text,
            Some(_) if self.star_before && longest => &[],
            Some(start) => &text[..start],
        }
    }

    /// Where the literal first occurs.
    pub fn first_in(&self, text: &[u8]) -> Option<usize> {
        match &*self.literal {
            [byte] if text.len() < SHORT_TEXT => text.iter().position(|other| other == byte),
            [byte] => memchr::memchr(*byte, text),
            literal @ [first, ..] if text.len() < SHORT_TEXT => text
                .windows(literal.len())
                .position(|window| window[0] == *first && window == literal),
            literal => memchr::memmem::find(text, literal),
        }
    }

    fn last_in(&self, text: &[u8]) -> Option<usize> {
        match &*self.literal {
            [byte] if text.len() < SHORT_TEXT => text.iter().rposition(|other| other == byte),
            [byte] => memchr::memrchr(*byte, text),
            literal => memchr::memmem::rfind(text, literal),
        }
    }
}
