//! Nodes from and to each format. Those that know only values go through [`Value`].

use bstr::ByteSlice;
use vbash_kernel::{Error, Result};

use super::node::{Arena, BOOL, FLOAT, INT, Kind, NULL, Node, Nodes, as_str, list};
use super::yaml::{self, parse_float, parse_integer};
use crate::formats::{Format, decode, descend};
use crate::json::{Indent, Style};
use crate::{Array, Number, Object, Text, Value};

/// A format that yq writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Data(Format),
    Properties,
    Shell,
}

pub(super) fn read<'a>(arena: &'a Arena<'a>, format: Format, bytes: &[u8]) -> Result<Nodes<'a>> {
    if format == Format::Yaml {
        return yaml::read(arena, decode(bytes)?);
    }
    Ok(from_values(arena, format, &format.read(bytes)?.values))
}

pub(super) fn from_values<'a>(arena: &'a Arena<'a>, format: Format, values: &[Value]) -> Nodes<'a> {
    list(values.iter().map(|value| from_value(arena, format, value)))
}

fn from_value<'a>(arena: &'a Arena<'a>, format: Format, value: &Value) -> Node<'a> {
    match value {
        Value::Null if format == Format::Json => arena.null(),
        // An empty field or element stays empty.
        Value::Null => arena.scalar(NULL, ""),
        Value::Bool(truth) => arena.boolean(*truth),
        Value::String(text) => arena.string(text.clone()),
        Value::Number(number) => from_number(arena, format, number),
        Value::Array(items) => {
            let sequence = arena.collection(Kind::Sequence);
            for item in items.iter() {
                sequence.push(None, from_value(arena, format, item));
            }
            sequence
        }
        Value::Object(object) => {
            let mapping = arena.collection(Kind::Mapping);
            for (key, value) in object.entries() {
                mapping.push(
                    Some(arena.string(key.clone())),
                    from_value(arena, format, value),
                );
            }
            mapping
        }
    }
}

/// In JSON, 1.0 is the integer 1. The other formats keep a fraction as it was written.
fn from_number<'a>(arena: &'a Arena<'a>, format: Format, number: &Number) -> Node<'a> {
    let mut text = number.to_text();
    if !number.value().is_finite() || (format == Format::Json && !is_whole(&text)) {
        text = float_text(number.value(), JSON_EXPONENTS).as_str().into();
    }
    let is_integer = yaml::implied_tag(as_str(&text)) == INT;
    arena.scalar(if is_integer { INT } else { FLOAT }, text)
}

fn is_whole(number: &[u8]) -> bool {
    let digits = number.strip_prefix(b"-").unwrap_or(number);
    digits.iter().all(u8::is_ascii_digit)
}

/// Numbers from here on have an exponent in JSON.
const JSON_EXPONENTS: f64 = 1e21;

/// As Go prints it: with an exponent if it is tiny, or at least `large`.
pub(super) fn float_text(number: f64, large: f64) -> String {
    if !number.is_finite() {
        return format!("{number:+}").replace("inf", "Inf");
    }
    if number == 0.0 || (1e-4..large).contains(&number.abs()) {
        return number.to_string();
    }
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

fn to_value(node: Node, format: Format, depth: usize) -> Result<Value> {
    let node = node.resolved();
    let depth = descend(depth)?;
    let text = node.text();
    let tag = node.core_tag();
    Ok(match node.kind() {
        Kind::Sequence => {
            let mut items = Array::default();
            for item in node.children() {
                items.push(to_value(item, format, depth)?);
            }
            items.into()
        }
        Kind::Mapping => {
            let mut object = Object::default();
            for &value in node.merged_children()?.iter() {
                let key = value.key.get().unwrap_or(value).resolved();
                if key.is_collection() {
                    return Err(Error::new(
                        "a key that is a collection can only be written in YAML",
                    ));
                }
                object.insert(key.text(), to_value(value, format, depth)?);
            }
            object.into()
        }
        // The other formats have no types.
        _ if !matches!(format, Format::Json | Format::Toml) => text.into(),
        _ => match as_str(&tag) {
            NULL => Value::Null,
            BOOL => node.is_truthy().into(),
            INT | FLOAT => {
                let digits = match (parse_integer(as_str(&text)), parse_float(as_str(&text))) {
                    (Some(integer), _) => integer.to_string(),
                    (_, Some(float)) if format == Format::Toml && float.is_finite() => {
                        format!("{float:?}")
                    }
                    (_, Some(_)) if is_whole(&text) => text.to_string(),
                    (_, Some(float)) if float.is_finite() => float_text(float, JSON_EXPONENTS),
                    _ => return Err(Error::new(format_args!("{text} is not a finite number"))),
                };
                Number::parse(digits.as_bytes()).map_or(Value::Null, Value::from)
            }
            _ => text.into(),
        },
    })
}

/// One document, with its final newline.
pub(super) fn write(node: Node, encoding: Encoding, indent: usize) -> Result<Text> {
    let mut text = Text::default();
    match encoding {
        Encoding::Data(Format::Yaml) => return yaml::write(node, indent, false),
        Encoding::Data(format) => {
            let spaces = Indent::Spaces(indent.min(u8::MAX.into()) as u8);
            let style = Style {
                indent: (indent > 0 || format != Format::Json).then_some(spaces),
                ..Style::default()
            };
            return format.write(&to_value(node, format, 0)?, &style);
        }
        _ => write_flat(node, encoding, &Text::default(), 0, &mut text)?,
    }
    Ok(text)
}

/// A line for each scalar, named by its path.
fn write_flat(
    node: Node,
    encoding: Encoding,
    path: &Text,
    depth: usize,
    out: &mut Text,
) -> Result<()> {
    let is_shell = encoding == Encoding::Shell;
    let node = node.resolved();
    if !node.is_collection() {
        return write_assignment(node, is_shell, path, out);
    }
    for (index, &child) in node.merged_children()?.iter().enumerate() {
        let mut inner = path.clone();
        if !path.is_empty() {
            inner.push(if is_shell { b"_" } else { b"." });
        }
        match child.key.get() {
            Some(key) => inner.push(&key.text()),
            None => inner.push(index.to_string().as_bytes()),
        }
        write_flat(child, encoding, &inner, descend(depth)?, out)?;
    }
    Ok(())
}

fn write_assignment(node: Node, is_shell: bool, path: &Text, out: &mut Text) -> Result<()> {
    let value = node.text();
    if is_shell {
        if !path.is_ascii() {
            return Err(Error::new(format_args!("{path} cannot name a variable")));
        }
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        out.push(match path.first() {
            None => b"value",
            Some(b'0'..=b'9') => b"_",
            Some(_) => b"",
        });
        path.iter()
            .for_each(|byte| out.push(&[if is_word(byte) { *byte } else { b'_' }]));
        let quote: &[u8] = if value.iter().all(is_word) { b"" } else { b"'" };
        for piece in [b"=", quote, &value.replace("'", "'\"'\"'"), quote] {
            out.push(piece);
        }
    } else {
        let commented = [node.key.get(), Some(node)].into_iter().flatten();
        let comments = commented.flat_map(|it| {
            [
                it.get().comments.head.clone(),
                it.get().comments.line.clone(),
            ]
        });
        for (index, comment) in comments.filter(|it| !it.is_empty()).enumerate() {
            out.push(if index == 0 && !out.is_empty() {
                b"\n"
            } else {
                b""
            });
            out.push(comment.trim_ascii_end());
            out.push(b"\n");
        }
        if !path.is_empty() {
            push_escaped(path, b" :=", out);
            out.push(b" = ");
        }
        push_escaped(&value, b"", out);
    }
    out.push(b"\n");
    Ok(())
}

fn push_escaped(text: &[u8], special: &[u8], out: &mut Text) {
    for &byte in text {
        crate::tick();
        match byte {
            b'\n' => out.push(b"\\n"),
            b'\r' => out.push(b"\\r"),
            b'\t' => out.push(b"\\t"),
            _ if byte == b'\\' || special.contains(&byte) => out.push(&[b'\\', byte]),
            _ => out.push(&[byte]),
        }
    }
}
