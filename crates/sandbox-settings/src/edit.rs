//! Changes parts of a file, and leaves every other byte as it is.

use std::cmp::Reverse;
use std::ops::Range;

pub(crate) enum Edit {
    Replace(Range<usize>, String),
    /// Takes out a setting or a comment, with the comma or the empty line that it would leave.
    Remove(Range<usize>),
}

impl Edit {
    fn span(&self) -> &Range<usize> {
        match self {
            Edit::Replace(span, _) | Edit::Remove(span) => span,
        }
    }
}

/// `text` after `edits`. An edit that starts inside another is skipped.
pub(crate) fn apply(text: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|edit| (edit.span().start, Reverse(edit.span().end)));
    let mut output = Vec::with_capacity(text.len());
    let mut at = 0;
    for edit in edits {
        if edit.span().start < at {
            continue;
        }
        output.extend(&text[at..edit.span().start]);
        at = edit.span().end;
        match edit {
            Edit::Replace(_, replacement) => output.extend(replacement.bytes()),
            Edit::Remove(_) => at = text.len() - close_gap(&mut output, &text[at..]).len(),
        }
    }
    output.extend(&text[at..]);
    output
}

/// Tidies up on both sides of what was removed, and gives what is left of `after`.
fn close_gap<'a>(before: &mut Vec<u8>, after: &'a [u8]) -> &'a [u8] {
    let next = skip_blanks(after);
    match next {
        [b',', rest @ ..] => skip_blanks(rest),
        // TOML 1.0 allows no comma before the brace.
        [b'}', ..] => {
            pop_blanks(before);
            before.pop_if(|last| *last == b',');
            after
        }
        [] | [b'\r' | b'\n', ..] => {
            pop_blanks(before);
            if !matches!(before.last(), None | Some(b'\n')) {
                return next;
            }
            let next = next.strip_prefix(b"\r").unwrap_or(next);
            next.strip_prefix(b"\n").unwrap_or(next)
        }
        _ => next,
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn skip_blanks(text: &[u8]) -> &[u8] {
    let blanks = text.iter().take_while(|&&byte| is_blank(byte)).count();
    &text[blanks..]
}

fn pop_blanks(text: &mut Vec<u8>) {
    while text.pop_if(|last| is_blank(*last)).is_some() {}
}
