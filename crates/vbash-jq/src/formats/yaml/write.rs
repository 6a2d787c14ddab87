//! Writing a value as YAML, in block style.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick_bytes};

use super::scalar::{can_be_plain, is_printable};
use crate::formats::{Page, descend};
use crate::json::Style;
use crate::{Text, Value};

/// A longer key has to be announced by `?`.
const MAX_SIMPLE_KEY: usize = 1000;

pub(in crate::formats) fn write(value: &Value, page: &mut Page) -> Result<()> {
    if is_block(value) {
        block(value, 0, 0, page)
    } else {
        inline(value, page)
    }
}

/// Whether it is a collection that is not empty.
pub(super) fn is_block(value: &Value) -> bool {
    value.child(0).is_some()
}

/// The page is at `column` already.
fn block(value: &Value, column: usize, depth: usize, page: &mut Page) -> Result<()> {
    let items = value
        .as_array()
        .unwrap_or_default()
        .iter()
        .map(|item| (None, item));
    for (position, (key, value)) in items
        .chain(page.entries(value).map(|(key, value)| (Some(key), value)))
        .enumerate()
    {
        if position > 0 {
            page.new_line(column);
        }
        entry(key, value, column, descend(depth)?, page)?;
    }
    Ok(())
}

/// `key: value`, or `- value` if there is no key.
pub(super) fn entry(
    key: Option<&Text>,
    value: &Value,
    column: usize,
    depth: usize,
    page: &mut Page,
) -> Result<()> {
    match key {
        None => page.put("-"),
        Some(key) => {
            let is_long = key.len() > MAX_SIMPLE_KEY;
            page.put(if is_long { "? " } else { "" });
            inline(&key.clone().into(), page)?;
            if is_long {
                page.new_line(column);
            }
            page.put(":");
        }
    }
    let inner = column
        + if key.is_some() {
            page.step.max(1)
        } else {
            "- ".len()
        };
    if key.is_some() && is_block(value) {
        page.new_line(inner);
    } else {
        page.put(" ");
    }
    match value {
        _ if is_block(value) => block(value, inner, depth, page),
        Value::String(text) if suits_literal(text) => literal(text, inner, page),
        _ => inline(value, page),
    }
}

/// Whether it is several lines that need no escapes and no indicator of their indentation or of blank lines at the end.
pub(super) fn suits_literal(text: &[u8]) -> bool {
    text.contains(&b'\n')
        && !matches!(
            text,
            [b' ' | b'\t' | b'\n', ..] | [.., b'\n', b'\n'] | [.., b' '] | [.., b' ', b'\n']
        )
        && text
            .chars()
            .all(|character| is_printable(character) || matches!(character, '\n' | '\t'))
}

fn literal(text: &[u8], column: usize, page: &mut Page) -> Result<()> {
    page.put(if text.ends_with(b"\n") { "|" } else { "|-" });
    text.lines().try_for_each(|line| {
        page.new_line(if line.is_empty() { 0 } else { column });
        page.put(line);
        tick_bytes(line.len())
    })
}

/// A scalar or an empty collection, on one line.
pub(super) fn inline(value: &Value, page: &mut Page) -> Result<()> {
    match value {
        Value::String(text) if text.to_str().is_ok_and(can_be_plain) => page.put(&text[..]),
        Value::Number(number) if number.value().is_nan() => page.put(".nan"),
        Value::Number(number) if number.value().is_infinite() => {
            page.put(if number.value() < 0.0 {
                "-.inf"
            } else {
                ".inf"
            })
        }
        _ => quoted(value, page)?,
    }
    Ok(())
}

/// JSON is YAML too, once it has escaped what YAML does not allow.
pub(super) fn quoted(value: &Value, page: &mut Page) -> Result<()> {
    let ascii = value
        .as_text()
        .is_some_and(|text| text.chars().any(|it| !is_printable(it) && !it.is_ascii()));
    page.json(
        value,
        &Style {
            ascii,
            ..Style::default()
        },
    )
}
