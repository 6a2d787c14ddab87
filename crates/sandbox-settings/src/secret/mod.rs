//! What is secret.
//!
//! `variable` has the broad rules, and `public` their exceptions. A file needs narrower ones, since a false alarm changes what a tool does:
//! `word` judges one word, `url` the parts of a URL, `setting` a key with its value, and `text` what has no structure.

pub(crate) mod property;
mod public;
pub(crate) mod setting;
pub(crate) mod text;
pub(crate) mod url;
pub(crate) mod variable;
pub(crate) mod word;

use std::ops::Range;

/// Stands for a token that cannot just be left out, such as a part of a path.
pub(crate) const REDACTED: &str = "REDACTED";

/// A secret within a value, and what takes its place.
pub(crate) struct Secret {
    pub span: Range<usize>,
    pub replacement: &'static str,
}

impl Secret {
    fn redacted(start: usize, secret: &str) -> Self {
        let span = start..start + secret.len();
        let replacement = REDACTED;
        Self { span, replacement }
    }
}

/// The parts of `text` between separators, each with its offset. Empty ones are left out.
fn parts(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    text.split_inclusive(is_separator).filter_map(move |part| {
        let start = next;
        next += part.len();
        let part = part.trim_end_matches(is_separator);
        (!part.is_empty()).then_some((start, part))
    })
}
