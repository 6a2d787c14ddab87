//! Ranges of lines, as diffs write them. An empty one is named after the line before it.

use std::fmt::{self, Display};
use std::ops::Range;

/// `3` or `3,5`, as in normal and context diffs and ed scripts.
pub(super) fn first_and_last(lines: &Range<usize>, separator: char) -> impl Display {
    fmt::from_fn(move |f| match lines.len() {
        0 | 1 => write!(f, "{}", lines.end),
        _ => write!(f, "{}{separator}{}", lines.start + 1, lines.end),
    })
}

/// `@@ -3,2 +3 @@`
pub(crate) fn unified_header(old: &Range<usize>, new: &Range<usize>) -> impl Display {
    fmt::from_fn(move |f| {
        write!(
            f,
            "@@ -{} +{} @@",
            first_and_count(old),
            first_and_count(new)
        )
    })
}

fn first_and_count(lines: &Range<usize>) -> impl Display {
    fmt::from_fn(move |f| match lines.len() {
        0 => write!(f, "{},0", lines.start),
        1 => write!(f, "{}", lines.end),
        count => write!(f, "{},{count}", lines.start + 1),
    })
}

/// ed's command for putting `new` in the place of `old`.
pub(super) fn command_letter(old: &Range<usize>, new: &Range<usize>) -> char {
    match (old.is_empty(), new.is_empty()) {
        (true, _) => 'a',
        (_, true) => 'd',
        _ => 'c',
    }
}
