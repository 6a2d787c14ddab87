//! Strings, and conversions to and from them.

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::{Native, Outputs};
use crate::{Number, Outcome, Text, Value, json, tick};

pub(super) const NATIVES: &[Native] = &[
    function!("tostring", |input| Ok(input.to_text().into())),
    function!("tojson", |input| Ok(input.to_json().into())),
    function!("fromjson", |input| json::parse_one(
        input
            .as_text()
            .ok_or_else(|| input.error("only strings can be parsed"))?
    )),
    function!("tonumber", |input| to_number(input)),
    function!("toboolean", |input| to_boolean(input)),
    function!("utf8bytelength", |input| {
        input
            .as_text()
            .map(|text| text.len().into())
            .ok_or_else(|| input.error("only strings have UTF-8 byte length"))
    }),
    function!("startswith", |input, prefix| with_affix(
        &input,
        &prefix,
        "starts",
        |text, it| text.starts_with(it).into()
    )),
    function!("endswith", |input, suffix| with_affix(
        &input,
        &suffix,
        "ends",
        |text, it| text.ends_with(it).into()
    )),
    function!("ltrimstr", |input, prefix| {
        with_affix(&input, &prefix, "starts", |text, it| {
            Text::valid(text.strip_prefix(it).unwrap_or(text)).into()
        })
    }),
    function!("rtrimstr", |input, suffix| {
        with_affix(&input, &suffix, "ends", |text, it| {
            Text::valid(text.strip_suffix(it).unwrap_or(text)).into()
        })
    }),
    function!("trim", |input| trim(&input, |text| text
        .trim_with(is_space))),
    function!("ltrim", |input| trim(&input, |text| text
        .trim_start_with(is_space))),
    function!("rtrim", |input| trim(&input, |text| text
        .trim_end_with(is_space))),
    function!("ascii_downcase", |input| change_case(
        &input,
        <[u8]>::to_ascii_lowercase
    )),
    function!("ascii_upcase", |input| change_case(
        &input,
        <[u8]>::to_ascii_uppercase
    )),
    function!("explode", |input| Ok(explodable(&input)?
        .chars()
        .map(|it| Value::from(it as usize))
        .collect())),
    function!("implode", |input| implode(&input)),
    function!("split", |input, separator| match (&input, &separator) {
        (Value::String(_), Value::String(_)) => input / separator,
        _ => Err(error!("split input and separator must be strings")),
    }),
    function!("join", |input, separator| join(&input, &separator)),
    function!("_strindices", |input, wanted| occurrences(&input, &wanted)),
];

fn to_number(value: Value) -> Outcome {
    if matches!(value, Value::Number(_)) {
        return Ok(value);
    }
    let number = value.as_text().and_then(|text| Number::parse(text));
    number
        .map(Value::from)
        .ok_or_else(|| value.error("cannot be parsed as a number"))
}

fn to_boolean(value: Value) -> Outcome {
    match &value {
        Value::Bool(_) => Ok(value),
        Value::String(text) if matches!(&text[..], b"true" | b"false") => {
            Ok(text.starts_with(b"t").into())
        }
        _ => Err(value.error("cannot be parsed as a boolean")),
    }
}

fn with_affix(
    text: &Value,
    affix: &Value,
    side: &str,
    apply: fn(&[u8], &[u8]) -> Value,
) -> Outcome {
    let (text, affix) = text
        .as_text()
        .zip(affix.as_text())
        .ok_or_else(|| error!("{side}with() requires string inputs"))?;
    Ok(apply(text, affix))
}

fn is_space(character: char) -> bool {
    tick();
    character.is_whitespace()
}

fn trim(value: &Value, cut: fn(&[u8]) -> &[u8]) -> Outcome {
    Ok(Text::valid(cut(value
        .as_text()
        .ok_or_else(|| error!("trim input must be a string"))?))
    .into())
}

fn explodable(value: &Value) -> Outcome<&Text> {
    value
        .as_text()
        .ok_or_else(|| error!("explode input must be a string"))
}

fn change_case(value: &Value, change: fn(&[u8]) -> Vec<u8>) -> Outcome {
    let mut changed = Text::default();
    explodable(value)?
        .pieces()
        .for_each(|piece| changed.push(&change(piece)));
    Ok(changed.into())
}

fn implode(value: &Value) -> Outcome {
    let mut text = Text::default();
    for item in value
        .as_array()
        .ok_or_else(|| error!("implode input must be an array"))?
    {
        tick();
        let code = item.as_f64().filter(|code| !code.is_nan());
        let code = code.ok_or_else(|| {
            item.error("can't be imploded, unicode codepoint needs to be numeric")
        })?;
        text.push_char(char::from_u32(code as i32 as u32).unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    Ok(text.into())
}

fn join(items: &Value, separator: &Value) -> Outcome {
    const USUAL_BYTES: usize = 120;
    /// `text + more`
    fn append(text: &mut Text, more: &Value) -> Outcome<()> {
        match more {
            Value::String(more) => text.push(more),
            Value::Null => {}
            _ => return Err(Value::from(text.clone()).error_with(more, "cannot be added")),
        }
        Ok(())
    }
    let mut joined = Text::with_capacity(USUAL_BYTES);
    for (position, item) in items.children()?.enumerate() {
        if position > 0 {
            append(&mut joined, separator)?;
        }
        match item {
            Value::Bool(_) | Value::Number(_) => joined.push(&item.to_json()),
            _ => append(&mut joined, item)?,
        }
    }
    Ok(joined.trimmed().into())
}

/// Where `wanted` starts, in characters. Occurrences may overlap.
fn occurrences(text: &Value, wanted: &Value) -> Outcome {
    let text = text
        .as_text()
        .ok_or_else(|| text.error("cannot be searched, as it is not a string"))?;
    let finder = Finder::new(
        &wanted
            .as_text()
            .ok_or_else(|| wanted.error("is not a string"))?[..],
    );
    let (mut start, mut characters_before) = (0, 0);
    let next = || {
        let found = start
            + finder
                .find(&text[start..])
                .filter(|_| !finder.needle().is_empty())?;
        crate::tick_bytes(finder.needle().len());
        characters_before += Text::count_chars(&text[start..=found]);
        start = found + 1;
        Some(Value::from(characters_before - 1))
    };
    Ok(std::iter::from_fn(next).collect())
}
