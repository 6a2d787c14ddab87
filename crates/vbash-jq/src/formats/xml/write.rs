//! Writing a value as XML.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result};

use super::{ATTRIBUTE, CONTENT, DIRECTIVE, INSTRUCTION};
use crate::formats::{Page, descend};
use crate::{Text, Value};

pub(in crate::formats) fn write(value: &Value, page: &mut Page) -> Result<()> {
    if value.as_array().is_some() {
        return Err(Error::new(
            "an array has no name for its XML elements: put it in an object",
        ));
    }
    page.entries(value)
        .try_for_each(|(name, child)| node(name, child, 0, page))
}

fn node(name: &Text, value: &Value, depth: usize, page: &mut Page) -> Result<()> {
    if let Value::Array(items) = value {
        return items.iter().try_for_each(|item| match item {
            Value::Array(_) => Err(Error::new(format_args!(
                "\"{name}\" holds an array of arrays, which XML lacks"
            ))),
            _ => node(name, item, depth, page),
        });
    }
    page.new_line(depth * page.step);
    if let Some(target) = name.strip_prefix(INSTRUCTION.as_bytes()) {
        [
            &b"<?"[..],
            checked(target)?,
            b" ",
            &markup(value, "?>")?[..],
            b"?>",
        ]
        .iter()
        .for_each(|piece| page.put(piece));
    } else if **name == *DIRECTIVE.as_bytes() {
        [&b"<!"[..], &value.to_text()[..], b">"]
            .iter()
            .for_each(|piece| page.put(piece));
    } else {
        element(checked(name)?, value, depth, page)?;
    }
    Ok(())
}

fn element(name: &[u8], value: &Value, depth: usize, page: &mut Page) -> Result<()> {
    let inner_depth = descend(depth)?;
    [b"<", name].iter().for_each(|piece| page.put(piece));
    for (key, value) in page.entries(value) {
        if let Some(attribute) = key.strip_prefix(ATTRIBUTE.as_bytes()) {
            [b" ", checked(attribute)?, b"=\""]
                .iter()
                .for_each(|piece| page.put(piece));
            escaped(value, b"&<>\"\t\n\r", page)?;
            page.put("\"");
        }
    }
    page.put(">");
    let content = if value.is_container() {
        value.get(&CONTENT.into()).unwrap_or_default()
    } else {
        value.clone()
    };
    escaped(&content, b"&<>\r", page)?;
    let is_child = |key: &[u8]| !key.starts_with(ATTRIBUTE.as_bytes()) && key != CONTENT.as_bytes();
    let start = page.text.len();
    for (key, child) in page.entries(value).filter(|(key, _)| is_child(key)) {
        node(key, child, inner_depth, page)?;
    }
    if page.text.len() > start {
        page.new_line(depth * page.step);
    }
    [b"</", name, b">"].iter().for_each(|piece| page.put(piece));
    Ok(())
}

fn checked(name: &[u8]) -> Result<&[u8]> {
    vbash_kernel::tick_bytes(name.len())?;
    let may_start =
        |byte: &u8| byte.is_ascii_alphabetic() || b"_:".contains(byte) || !byte.is_ascii();
    let may_follow = |byte: &u8| may_start(byte) || byte.is_ascii_digit() || b"-.".contains(byte);
    if name.first().is_some_and(may_start) && name.iter().all(may_follow) {
        return Ok(name);
    }
    Err(Error::new(format_args!(
        "\"{}\" is not a valid name in XML",
        Text::valid(name)
    )))
}

/// Text in which nothing can be escaped.
fn markup(value: &Value, closer: &str) -> Result<Text> {
    let text = Some(value.to_text()).filter(|text| !text.contains_str(closer));
    text.ok_or_else(|| {
        Error::new(format_args!(
            "{} cannot be a processing instruction",
            value.describe()
        ))
    })
}

fn escaped(value: &Value, special: &[u8], page: &mut Page) -> Result<()> {
    let unfit = || Error::new(format_args!("{} cannot be text in XML", value.describe()));
    let text = match value {
        Value::Null => return Ok(()),
        Value::Array(_) | Value::Object(_) => return Err(unfit()),
        _ => value.to_text(),
    };
    for &byte in text.pieces().flatten() {
        match byte {
            b'&' => page.put("&amp;"),
            b'<' => page.put("&lt;"),
            b'>' => page.put("&gt;"),
            _ if special.contains(&byte) => page.put(format!("&#{byte};")),
            ..b' ' if !b"\t\n".contains(&byte) => return Err(unfit()),
            _ => page.put([byte]),
        }
    }
    Ok(())
}
