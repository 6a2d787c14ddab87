//! Git's configuration as a tree: sections, which hold settings or one subsection.

use std::ops::Range;

use super::{Entry, Scalar, Unreadable, Value, decode, push_to_last_table};
use crate::git_config::{self, BadLine, Item};

pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Unreadable> {
    let mut sections: Vec<Entry> = Vec::new();
    for item in git_config::items(text.as_bytes()) {
        let item = item.map_err(|BadLine(line)| Unreadable(format!("line {line}: bad syntax")))?;
        let Some(name) = &item.name else {
            sections.push(section(text, &item));
            continue;
        };
        let setting = setting(text, name.len(), &item);
        match sections.last_mut().map(|last| &mut last.value) {
            Some(Value::Table(section)) => {
                let without_subsection = push_to_last_table(section, setting);
                section.extend(without_subsection);
            }
            _ => sections.push(setting),
        }
    }
    Ok(sections)
}

fn section(text: &str, header: &Item) -> Entry {
    let written = Scalar::trimmed(text, header.span.clone());
    let inside = written.span.start + 1..written.span.end - 1;
    let full_name = decode(&header.section);
    let (name, subsection) = match full_name.split_once('.') {
        Some((name, subsection)) => (name, Some(subsection)),
        None => (full_name.as_str(), None),
    };
    let name_end = inside.start + name.len();
    let mut entries = Vec::new();
    if let Some(subsection) = subsection {
        let mut key = Scalar::trimmed(text, name_end + 1..inside.end);
        key.text = subsection.to_owned();
        entries.push(Entry::new(key, Value::Table(Vec::new()), inside.end));
    }
    let key = Scalar::trimmed(text, inside.start..name_end);
    Entry::new(key, Value::Table(entries), inside.end)
}

fn setting(text: &str, name_length: usize, item: &Item) -> Entry {
    let whole = Scalar::trimmed(text, item.span.clone()).span;
    let key = Scalar::trimmed(text, whole.start..whole.start + name_length);
    let value = match (&item.value, text[whole.clone()].find('=')) {
        (Some(value), Some(equals)) => Scalar {
            text: decode(value),
            span: before_comment(text, whole.start + equals + 1..whole.end),
        },
        _ => Scalar {
            text: "true".to_owned(),
            span: whole.end..whole.end,
        },
    };
    Entry::new(key, Value::Scalar(value), whole.end)
}

fn before_comment(text: &str, mut span: Range<usize>) -> Range<usize> {
    let mut is_quoted = false;
    let mut bytes = text[span.clone()].bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b'#' | b';' if !is_quoted => {
                span.end = span.start + at;
                break;
            }
            _ => {}
        }
    }
    Scalar::trimmed(text, span).span
}
