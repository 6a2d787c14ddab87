//! The formats with one setting a line. Each is its tool's own dialect, which no crate reads.

use std::ops::Range;

use super::quote::json_string;
use super::{Entry, Scalar, Unreadable, Value, push_to_last_table};

/// A line that is neither empty nor a comment.
pub(super) struct Line<'a> {
    /// Without the blanks around it.
    pub text: &'a str,
    pub span: Range<usize>,
    pub indent: usize,
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut next = 0;
    text.split(['\n', '\r']).filter_map(move |whole| {
        let indent = whole.len() - whole.trim_start().len();
        let start = next + indent;
        next += whole.len() + 1;
        let text = whole.trim();
        let span = start..start + text.len();
        let is_setting = !text.is_empty() && !text.starts_with(['#', ';']);
        is_setting.then_some(Line { text, span, indent })
    })
}

impl Line<'_> {
    /// What is before and after the first of `separators`.
    pub fn split(&self, separators: &[char]) -> Option<(Range<usize>, Range<usize>)> {
        let at = self.span.start + self.text.find(separators)?;
        Some((self.span.start..at, at + 1..self.span.end))
    }

    /// The name in a `[section]`.
    pub fn section(&self) -> Option<Range<usize>> {
        let length = self.text.strip_prefix('[')?.rfind(']')?;
        let start = self.span.start + 1;
        Some(start..start + length)
    }
}

/// Go skips a line that is not `NAME=value`.
pub(super) fn parse_go_env(text: &str) -> Vec<Entry> {
    let entry = |line: Line<'_>| {
        let (key, value) = line.split(&['='])?;
        let key = Scalar::trimmed(text, key);
        let value = Value::Scalar(Scalar::trimmed(text, value));
        Some(Entry::new(key, value, line.span.end))
    };
    lines(text).filter_map(entry).collect()
}

/// Npm refuses no line.
pub(super) fn parse_npmrc(text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for line in lines(text) {
        let end = line.span.end;
        if let Some(name) = line.section().filter(|name| name.end + 1 == end) {
            let name = Scalar::trimmed(text, name);
            entries.push(Entry::new(name, Value::Table(Vec::new()), end));
            continue;
        }
        let (key, value) = match line.split(&['=']) {
            Some((key, value)) => (key, npm_scalar(text, value)),
            None => {
                let text = "true".to_owned();
                let span = end..end;
                (line.span, Scalar { text, span })
            }
        };
        let entry = Entry::new(npm_scalar(text, key), Value::Scalar(value), end);
        let outside_sections = push_to_last_table(&mut entries, entry);
        entries.extend(outside_sections);
    }
    entries
}

fn npm_scalar(text: &str, span: Range<usize>) -> Scalar {
    let mut scalar = Scalar::trimmed(text, span);
    let written = &text[scalar.span.clone()];
    // Quotes count only around the whole value.
    let between = |quote: char| written.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = between('\'') {
        scalar.text = inner.to_owned();
        return scalar;
    }
    if between('"').is_some() {
        if let Some((meaning, length)) = json_string(written)
            && length == written.len()
        {
            scalar.text = meaning;
        }
        return scalar;
    }
    let mut meaning = String::new();
    let mut letters = written.char_indices().peekable();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '#' | ';' => {
                scalar.span.end = scalar.span.start + written[..at].trim_end().len();
                break;
            }
            '\\' => {
                let escaped = letters.next_if(|(_, next)| matches!(next, '#' | ';' | '\\'));
                meaning.push(escaped.map_or(letter, |(_, next)| next));
            }
            _ => meaning.push(letter),
        }
    }
    scalar.text = meaning.trim_end().to_owned();
    scalar
}

/// Lines of `key value`. Yarn 1 also takes `key: value`, and indented lines below a bare key.
pub(super) fn parse_yarnrc(text: &str) -> Result<Vec<Entry>, Unreadable> {
    let mut entries = Vec::new();
    for line in lines(text) {
        let unclosed = || Unreadable::at(text, line.span.start, "a bad string");
        let end = line.span.end;
        let key = first_string(text, line.span.clone(), &[" ", "\t", "="]).ok_or_else(unclosed)?;
        let rest = text[key.span.end..end].trim_start_matches([' ', '\t', ':', '=']);
        let value = if rest.is_empty() || rest.starts_with('#') {
            Value::Table(Vec::new())
        } else {
            let value = first_string(text, end - rest.len()..end, &[" #", "\t#"]);
            Value::Scalar(value.ok_or_else(unclosed)?)
        };
        let entry = Entry::new(key, value, end);
        if line.indent == 0 {
            entries.push(entry);
        } else {
            let without_parent = push_to_last_table(&mut entries, entry);
            entries.extend(without_parent);
        }
    }
    Ok(entries)
}

/// The string that starts `span`. Without quotes, it runs to the first of `ends`.
fn first_string(text: &str, span: Range<usize>, ends: &[&str]) -> Option<Scalar> {
    let rest = &text[span.clone()];
    let (text, length) = if rest.starts_with('"') {
        json_string(rest)?
    } else if let Some(quoted) = rest.strip_prefix('\'') {
        let (inner, _) = quoted.split_once('\'')?;
        (inner.to_owned(), inner.len() + 2)
    } else {
        let end = ends.iter().filter_map(|end| rest.find(end)).min();
        let word = rest[..end.unwrap_or(rest.len())].trim_end_matches([' ', ':']);
        (word.to_owned(), word.len())
    };
    let span = span.start..span.start + length;
    Some(Scalar { text, span })
}

/// Bundler and RubyGems read their YAML line by line, and skip what is not `key: value` or `- item`.
pub(super) fn parse_ruby(text: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for line in lines(text) {
        let Range { start, end } = line.span;
        let scalar_from = |start: usize| {
            let rest = Scalar::trimmed(text, start..end).span;
            first_string(text, rest, &[" #"]).map(Value::Scalar)
        };
        if line.text.starts_with("- ") {
            if let Some(Value::List(items)) = entries.last_mut().map(|last| &mut last.value) {
                items.extend(scalar_from(start + 2));
            }
        } else if let Some(colon) = line.text.find(": ") {
            let key = Scalar::trimmed(text, start..start + colon);
            let value = scalar_from(start + colon + 2);
            entries.extend(value.map(|value| Entry::new(key, value, end)));
        } else if line.text.ends_with(':') {
            let key = Scalar::trimmed(text, start..end - 1);
            entries.push(Entry::new(key, Value::List(Vec::new()), end));
        }
    }
    entries
}
