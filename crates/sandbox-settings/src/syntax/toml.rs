//! TOML, read by the `toml` crate.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::{DEEPEST, Entry, Scalar, Unreadable, Value};

pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Unreadable> {
    parse_as(text, text)
}

/// Bun takes `@scope` as a key without quotes.
pub(super) fn parse_bunfig(text: &str) -> Result<Vec<Entry>, Unreadable> {
    let mut standard = String::with_capacity(text.len());
    for token in Source::new(text).lex() {
        let written = &text[standard.len()..token.span().end()];
        match token.kind() {
            TokenKind::Atom => standard.push_str(&written.replace('@', "_")),
            _ => standard.push_str(written),
        }
    }
    parse_as(text, &standard)
}

/// `standard` is `text` in standard TOML, with everything at the same offset.
fn parse_as(text: &str, standard: &str) -> Result<Vec<Entry>, Unreadable> {
    let starts = entry_starts(standard)?;
    let table = DeTable::parse(standard).map_err(|error| {
        let offset = error.span().unwrap_or_default().start;
        Unreadable::at(text, offset, error.message())
    })?;
    Ok(Document { text, starts }.table(table.get_ref()))
}

/// The offsets at which an entry may start, in order. The crate tells only where each part of a dotted key is.
///
/// It also checks the depth. The crate limits brackets and dots apart, and their product would overflow the stack.
fn entry_starts(text: &str) -> Result<Vec<usize>, Unreadable> {
    let mut starts = vec![0];
    let mut outer_depths = Vec::new();
    let mut depth = 0;
    for token in Source::new(text).lex() {
        let span = token.span();
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depth += 1;
                outer_depths.push(depth);
                starts.push(span.end());
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => _ = outer_depths.pop(),
            TokenKind::Comma | TokenKind::Newline => {
                depth = outer_depths.last().copied().unwrap_or(0);
                starts.push(span.end());
            }
            TokenKind::Whitespace if starts.last() == Some(&span.start()) => {
                starts.push(span.end())
            }
            _ => {}
        }
        if depth > DEEPEST {
            return Err(Unreadable::at(text, span.start(), "nested too deeply"));
        }
    }
    Ok(starts)
}

struct Document<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl Document<'_> {
    fn table(&self, table: &DeTable<'_>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (name, value) in table {
            let mut key = self.as_written(name.span());
            if key.text.starts_with(['"', '\'']) {
                key.text = name.get_ref().to_string();
            }
            let earlier = self.starts.partition_point(|&at| at <= key.span.start);
            let span = self.starts[earlier - 1]..value.span().end;
            let value = self.value(value);
            entries.push(Entry { key, value, span });
        }
        entries.sort_by_key(|entry| entry.key.span.start);
        entries
    }

    fn value(&self, value: &Spanned<DeValue<'_>>) -> Value {
        let span = value.span();
        match value.get_ref() {
            DeValue::Table(table) => Value::Table(self.table(table)),
            DeValue::Array(list) => Value::List(list.iter().map(|item| self.value(item)).collect()),
            DeValue::String(text) => {
                let text = text.to_string();
                Value::Scalar(Scalar { text, span })
            }
            _ => Value::Scalar(self.as_written(span)),
        }
    }

    fn as_written(&self, span: Range<usize>) -> Scalar {
        Scalar::trimmed(self.text, span)
    }
}
