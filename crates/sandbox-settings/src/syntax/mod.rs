//! Reads every format into one kind of tree, which remembers where each part was written.

mod git;
mod lines;
mod pip;
mod quote;
mod toml;
pub(crate) mod xml;
mod yaml;

use std::fmt;
use std::ops::Range;

pub(crate) use self::quote::quote;
use crate::Format;

/// No tool's settings nest this deep. The limit is what makes it safe to walk a tree by recursion.
const DEEPEST: usize = 32;

/// A file that is not valid in its format, or whose secrets cannot be cut out. The cause quotes nothing from it.
#[derive(Debug, PartialEq, Eq)]
pub struct Unreadable(String);

impl Unreadable {
    pub(crate) fn new(cause: &str) -> Self {
        Self(cause.to_owned())
    }

    fn at(text: &str, offset: usize, cause: &str) -> Self {
        let before = text.bytes().take(offset);
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        Self(format!("line {line}: {cause}"))
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}

/// A key, or a value without parts.
#[derive(Clone, Default)]
pub(crate) struct Scalar {
    /// What the tool takes it to mean.
    pub text: String,
    /// Where it is written, with its quotes.
    pub span: Range<usize>,
}

#[derive(Clone)]
pub(crate) enum Value {
    Scalar(Scalar),
    List(Vec<Value>),
    Table(Vec<Entry>),
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub key: Scalar,
    pub value: Value,
    /// What to cut to remove it. It means nothing for a table, which may be spread over the file.
    pub span: Range<usize>,
}

impl Entry {
    fn new(key: Scalar, value: Value, end: usize) -> Self {
        let span = key.span.start..end;
        Self { key, value, span }
    }
}

impl Scalar {
    /// The part of `text` at `span`, without the blanks around it.
    fn trimmed(text: &str, span: Range<usize>) -> Self {
        let rest = text[span.clone()].trim_start();
        let start = span.end - rest.len();
        let text = rest.trim_end().to_owned();
        let span = start..start + text.len();
        Self { text, span }
    }
}

/// The byte order mark that `bytes` may start with, and the rest.
pub(crate) fn split_mark(bytes: &[u8]) -> (&[u8], &[u8]) {
    let rest = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    bytes.split_at(bytes.len() - rest.len())
}

/// `bytes` as text in which every offset is the same.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

/// The settings in `text`, in the order in which they are written.
pub(crate) fn parse(format: Format, text: &str) -> Result<Vec<Entry>, Unreadable> {
    match format {
        Format::Bundle | Format::Gemrc | Format::YarnrcYml => yaml::parse(text),
        Format::Bunfig => toml::parse_bunfig(text),
        Format::Cargo | Format::Mise | Format::Uv => toml::parse(text),
        Format::Git => git::parse(text),
        Format::GoEnv => Ok(lines::parse_go_env(text)),
        Format::Npmrc => Ok(lines::parse_npmrc(text)),
        Format::Pip => pip::parse(text),
        Format::Yarnrc => lines::parse_yarnrc(text),
    }
}

/// Like [`parse`], but it also takes what the tool takes against the format's rules.
pub(crate) fn parse_leniently(format: Format, text: &str) -> Result<Vec<Entry>, Unreadable> {
    match parse(format, text) {
        Err(_) if matches!(format, Format::Bundle | Format::Gemrc) => Ok(lines::parse_ruby(text)),
        parsed => parsed,
    }
}

/// Adds `entry` to the table that ends `entries`, and gives it back if there is none.
fn push_to_last_table(entries: &mut [Entry], entry: Entry) -> Option<Entry> {
    let Some(Value::Table(table)) = entries.last_mut().map(|last| &mut last.value) else {
        return Some(entry);
    };
    table.push(entry);
    None
}
