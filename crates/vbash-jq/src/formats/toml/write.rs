//! Writing a value as TOML.

use vbash_kernel::{Error, Result};

use crate::formats::{Page, descend};
use crate::{Text, Value};

/// An object is a document. An array is written as it would be after `=`.
pub(in crate::formats) fn write(value: &Value, page: &mut Page) -> Result<()> {
    if matches!(value, Value::Object(_)) {
        table(value, &mut Vec::new(), page)
    } else {
        inline(value, 0, page)
    }
}

/// The tables that `value` is written as, each under a header, if it is not written after `=`.
fn sections(value: &Value) -> Option<&[Value]> {
    let tables = value.as_array().unwrap_or(std::slice::from_ref(value));
    Some(tables).filter(|tables| {
        !tables.is_empty() && tables.iter().all(|table| matches!(table, Value::Object(_)))
    })
}

fn table<'a>(value: &'a Value, path: &mut Vec<&'a Text>, page: &mut Page) -> Result<()> {
    let depth = descend(path.len())?;
    for (name, value) in page
        .entries(value)
        .filter(|(_, value)| sections(value).is_none())
    {
        page.new_line(0);
        pair(name, value, depth, page)?;
    }
    for (name, value) in page.entries(value) {
        path.push(name);
        for section in sections(value).unwrap_or_default() {
            let has_only_sections = || {
                page.entries(section)
                    .all(|(_, value)| sections(value).is_some())
            };
            if value.as_array().is_some() {
                header(["[[", "]]"], path, page);
            } else if section.child(0).is_none() || !has_only_sections() {
                header(["[", "]"], path, page);
            }
            table(section, path, page)?;
        }
        path.pop();
    }
    Ok(())
}

fn header([opener, closer]: [&str; 2], path: &[&Text], page: &mut Page) {
    page.new_line(0);
    page.new_line(0);
    for (position, name) in path.iter().enumerate() {
        page.put(if position == 0 { opener } else { "." });
        key(name, page);
    }
    page.put(closer);
}

fn key(name: &Text, page: &mut Page) {
    let is_bare = !name.is_empty()
        && name
            .pieces()
            .flatten()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
    page.put(
        &if is_bare {
            name.clone()
        } else {
            Value::from(name.clone()).to_json()
        }[..],
    );
}

fn pair(name: &Text, value: &Value, depth: usize, page: &mut Page) -> Result<()> {
    if matches!(value, Value::Null) {
        return Err(Error::new(format_args!(
            "\"{name}\" is null, which TOML lacks"
        )));
    }
    key(name, page);
    page.put(" = ");
    inline(value, depth, page)
}

fn inline(value: &Value, depth: usize, page: &mut Page) -> Result<()> {
    let depth = descend(depth)?;
    match value {
        Value::Null => return Err(Error::new("an array holds null, which TOML lacks")),
        Value::Number(number) if !number.value().is_finite() => {
            page.put(number.value().to_string().to_lowercase())
        }
        Value::Array(items) => {
            page.put("[");
            for (position, item) in items.iter().enumerate() {
                page.put(if position == 0 { "" } else { ", " });
                inline(item, depth, page)?;
            }
            page.put("]");
        }
        Value::Object(object) if !object.is_empty() => {
            for (position, (name, value)) in page.entries(value).enumerate() {
                page.put(if position == 0 { "{ " } else { ", " });
                pair(name, value, depth, page)?;
            }
            page.put(" }");
        }
        _ => page.put(&value.to_json()[..]),
    }
    Ok(())
}
