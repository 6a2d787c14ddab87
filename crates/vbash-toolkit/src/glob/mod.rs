//! Shell patterns: `*`, `?`, `[...]`, backslash escapes, and bash's `@(a|b)` groups. No match takes exponential time.

mod groups;
mod parse;
mod stars;
mod symbols;
#[cfg(test)]
mod tests;
mod unit;

use std::ops::Range;

use vbash_kernel::{Lease, Result, tick};

use self::parse::Node;
use self::unit::Subject;

/// How a pattern is read and matched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Characters are UTF-8, rather than bytes.
    pub utf8: bool,
    /// `?(..)`, `*(..)`, `+(..)`, `@(..)` and `!(..)` are groups.
    pub extglob: bool,
    /// Letters match in either case.
    pub ignore_case: bool,
    /// In [`Pattern::matches`], a leading dot is matched only by a dot, as in pathname expansion.
    pub literal_leading_dot: bool,
}

/// A compiled pattern. Any text is a pattern: what is malformed stands for itself. `*` and `?` match `/` too.
pub struct Pattern {
    nodes: Vec<Node>,
    options: Options,
    has_groups: bool,
}

impl Pattern {
    /// Compiles `pattern`. It fails only at a limit.
    pub fn new(pattern: &[u8], options: Options) -> Result<Self> {
        let _while_parsing = Lease::new(pattern.len().saturating_mul(size_of::<Node>()))?;
        let nodes = parse::parse(pattern, options)?;
        Ok(Self {
            has_groups: nodes.iter().any(|node| matches!(node, Node::Group(..))),
            nodes,
            options,
        })
    }

    /// Whether it can start with a literal dot, without which it never matches the entries `.` and `..`.
    pub fn names_leading_dot(&self) -> bool {
        parse::can_start_with_dot(&self.nodes)
    }

    /// Whether it matches the whole of `text`.
    pub fn matches(&self, text: &[u8]) -> Result<bool> {
        if self.options.literal_leading_dot
            && text.starts_with(b".")
            && !parse::can_start_with_dot(&self.nodes)
        {
            return Ok(false);
        }
        if self.has_groups {
            Ok(self.prefix(text, true)? == Some(text.len()))
        } else {
            stars::matches(&self.nodes, self.subject(text))
        }
    }

    /// Whether it matches `path`, or what follows one of its slashes, as GNU's `--exclude` patterns do.
    pub fn matches_tail(&self, path: &[u8]) -> Result<bool> {
        for start in [0]
            .into_iter()
            .chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1))
        {
            if self.matches(&path[start..])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The length of the shortest or `longest` start of `text` that it matches.
    pub fn prefix(&self, text: &[u8], longest: bool) -> Result<Option<usize>> {
        if self.has_groups {
            groups::prefix(&self.nodes, self.subject(text), longest)
        } else {
            stars::prefix(&self.nodes, self.subject(text), longest)
        }
    }

    /// Where the shortest or `longest` end of `text` that it matches starts.
    pub fn suffix(&self, text: &[u8], longest: bool) -> Result<Option<usize>> {
        let subject = self.subject(text);
        if !self.has_groups {
            return stars::suffix(&self.nodes, subject, longest);
        }
        for start in (0..=text.len()).map(|step| if longest { step } else { text.len() - step }) {
            if subject.is_boundary(start)
                && self.prefix(&text[start..], true)? == Some(text.len() - start)
            {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    /// The first and then longest match at or after `from`. It may be empty.
    pub fn find(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        let subject = self.subject(text);
        let match_at = |start: usize| {
            Ok(self
                .prefix(&text[start..], true)?
                .map(|len| start..start + len))
        };
        if !self.has_groups {
            // If the first place where the leading part fits does not work out, no later one can.
            return stars::first_start(&self.nodes, subject, from)?.map_or(Ok(None), match_at);
        }
        for start in (from..=text.len()).filter(|&start| subject.is_boundary(start)) {
            tick()?;
            if let Some(found) = match_at(start)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn subject<'a>(&self, text: &'a [u8]) -> Subject<'a> {
        Subject {
            text,
            utf8: self.options.utf8,
            ignore_case: self.options.ignore_case,
        }
    }
}
