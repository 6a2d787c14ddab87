//! The functions on text: patterns, encodings and variables of the environment.

use std::rc::Rc;

use bstr::ByteSlice;
use data_encoding::{BASE64, BASE64_NOPAD};
use vbash_kernel::{Error, Result, tick};
use vbash_toolkit::regex::{self, Captures, Options, Regex, Syntax};

use super::Scope;
use crate::Text;
use crate::formats::Format;
use crate::yq::convert::{self, Encoding};
use crate::yq::node::{INT, Kind, NULL, Node, Nodes, STR, as_str};
use crate::yq::syntax::Expression;

pub(super) fn require_string(name: &str, node: Node) -> Result<Text> {
    let node = node.resolved();
    if *node.core_tag() == *STR.as_bytes() {
        return Ok(node.text());
    }
    Err(Error::new(format_args!(
        "{name} works on strings, and not on {}",
        node.tag()
    )))
}

pub(super) fn split<'a>(node: Node<'a>, separator: &[u8]) -> Node<'a> {
    let text = node.resolved().text();
    let piece = |bytes: &[u8]| node.arena.string(Text::valid(bytes));
    let pieces = match separator {
        _ if text.is_empty() => node.arena.sequence([]),
        [] => node.arena.sequence(
            text.char_indices()
                .map(|(start, end, _)| piece(&text[start..end])),
        ),
        _ => node.arena.sequence(text.split_str(separator).map(piece)),
    };
    pieces.standing_for(node)
}

/// A scalar's text, or a collection as YAML.
pub(super) fn to_text(node: Node) -> Result<Text> {
    let node = node.resolved();
    if !node.is_collection() {
        return Ok(node.text());
    }
    let yaml = convert::write(node, Encoding::Data(Format::Yaml), 2)?;
    Ok(Text::valid(yaml.trim_ascii_end()))
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Splits `NAME` or `{NAME}` off what follows a dollar sign.
fn split_reference(text: &[u8]) -> (&[u8], &[u8]) {
    match text
        .strip_prefix(b"{")
        .and_then(|rest| rest.split_once_str("}"))
    {
        Some(parts) => parts,
        None => text.split_at(text.iter().take_while(|it| is_in_name(it)).count()),
    }
}

/// Copies `template`, and lets `expand` write what each `$name` or `${name}` stands for.
fn expand_template(
    mut template: &[u8],
    out: &mut Text,
    expand: &mut dyn FnMut(&[u8], &mut Text) -> Result<()>,
) -> Result<()> {
    while let Some((before, after)) = template.split_once_str("$") {
        tick()?;
        out.push(before);
        let (name, rest) = split_reference(after);
        if name.is_empty() {
            out.push(b"$");
            template = after.strip_prefix(b"$").unwrap_or(after);
        } else {
            expand(name, out)?;
            template = rest;
        }
    }
    out.push(template);
    Ok(())
}

fn each_match(
    regex: &Regex,
    text: &[u8],
    mut take: impl FnMut(&Captures) -> Result<bool>,
) -> Result<()> {
    let mut start = 0;
    let mut previous_end = None;
    while start <= text.len()
        && let Some(captures) = regex.captures_at(text, start)?
    {
        tick()?;
        let found = captures.range();
        start = found.end;
        if found.is_empty() {
            start += bstr::decode_utf8(&text[start..]).1.max(1);
        }
        let repeats = found.is_empty() && previous_end == Some(found.end);
        previous_end = Some(found.end);
        if !repeats && !take(&captures)? {
            break;
        }
    }
    Ok(())
}

impl<'a> Scope<'a, '_> {
    pub(super) fn interpolate(self, parts: &[Expression], node: Node<'a>) -> Result<Node<'a>> {
        let mut text = Text::default();
        for part in parts {
            if let Some(&value) = self.eval(part, &[node])?.first() {
                text.push(&to_text(value)?);
            }
        }
        Ok(self.arena.string(text).standing_for(node))
    }

    pub(super) fn join(self, separator: &Expression, node: Node<'a>) -> Result<Text> {
        if node.kind() != Kind::Sequence {
            let tag = node.tag();
            return Err(Error::new(format_args!(
                "cannot join with {tag}, can only join arrays of scalars"
            )));
        }
        let separator = self.text_of(separator, node)?;
        let mut text = Text::default();
        for (index, item) in node.children().map(Node::resolved).enumerate() {
            text.push(if index > 0 { &separator } else { b"" });
            if !item.is(NULL) {
                text.push(&item.text());
            }
        }
        Ok(text)
    }

    fn regex(self, pattern: &Expression, node: Node<'a>) -> Result<Rc<Regex>> {
        regex::compile(
            self.cx,
            &self.text_of(pattern, node)?,
            Options::new(Syntax::Perl, true),
        )
    }

    pub(super) fn substitute(self, arguments: &[Expression], node: Node<'a>) -> Result<Text> {
        let text = require_string("sub", node)?;
        let regex = self.regex(&arguments[0], node)?;
        let replacement = self.text_of(&arguments[1], node)?;
        let mut result = Text::default();
        let mut copied = 0;
        each_match(&regex, &text, |captures| {
            result.push(&text[copied..captures.range().start]);
            copied = captures.range().end;
            expand_template(&replacement, &mut result, &mut |name, out| {
                let group = name
                    .to_str_lossy()
                    .parse()
                    .ok()
                    .or_else(|| regex.group_named(name));
                if let Some(group) = group.filter(|&group| group <= regex.group_count()) {
                    out.push(captures.text(group, &text));
                }
                Ok(())
            })?;
            Ok(true)
        })?;
        result.push(&text[copied..]);
        Ok(result)
    }

    /// `test`, `match` and `capture`.
    pub(super) fn search(
        self,
        name: &str,
        arguments: &[Expression],
        node: Node<'a>,
        results: &mut Nodes<'a>,
    ) -> Result<()> {
        let arena = self.arena;
        let text = require_string(name, node)?;
        let regex = self.regex(&arguments[0], node)?;
        let flags = arguments
            .get(1)
            .map(|it| self.text_of(it, node))
            .transpose()?
            .unwrap_or_default();
        if !matches!(&*flags, b"" | b"g") {
            return Err(Error::new(
                "the only flag is \"g\": write (?i) in the pattern to ignore case",
            ));
        }
        if name == "test" {
            return results.push(arena.boolean(regex.is_match(&text)?).standing_for(node));
        }
        each_match(&regex, &text, |captures| {
            let string = |group| match captures.get(group) {
                Some(range) => arena.string(Text::valid(&text[range])),
                None => arena.null(),
            };
            let described = |group| {
                let range = captures.get(group);
                let offset = range
                    .clone()
                    .map_or(arena.scalar(INT, "-1"), |it| arena.count(it.start));
                let length = arena.count(range.map_or(0, |it| it.len()));
                let record = arena.record(&[
                    ("string", string(group)),
                    ("offset", offset),
                    ("length", length),
                ]);
                if let Some(name) = (group > 0).then(|| regex.group_name(group)).flatten() {
                    record.push(Some(arena.string("name")), arena.string(name));
                }
                record
            };
            let groups = 1..=regex.group_count();
            let result = if name == "match" {
                let record = described(0);
                record.push(
                    Some(arena.string("captures")),
                    arena.sequence(groups.map(described)),
                );
                record
            } else {
                let named = groups
                    .map(|group| (regex.group_name(group).unwrap_or_default(), string(group)));
                arena.record(&named.collect::<Vec<_>>())
            };
            results.push(result.standing_for(node))?;
            Ok(!flags.is_empty())
        })
    }

    /// `options` may hold `nu` (no unset variables) and `ne` (no empty ones).
    pub(super) fn envsubst(self, template: &[u8], options: &[u8]) -> Result<Text> {
        let mut result = Text::default();
        expand_template(template, &mut result, &mut |reference, out| {
            let (name, modifier) =
                reference.split_at(reference.iter().take_while(|it| is_in_name(it)).count());
            let name = name.to_str_lossy();
            let value = self.cx.var(&name);
            let is_empty = value.as_ref().is_none_or(Vec::is_empty);
            match modifier {
                [b':', b'-' | b'=', default @ ..] if is_empty => {
                    out.push(&self.envsubst(default, options)?)
                }
                [b'-' | b'=', default @ ..] if value.is_none() => {
                    out.push(&self.envsubst(default, options)?)
                }
                [] if value.is_none() && options.contains_str("nu") => {
                    return Err(Error::new(format_args!("variable ${{{name}}} not set")));
                }
                [] if value.is_some() && is_empty && options.contains_str("ne") => {
                    return Err(Error::new(format_args!(
                        "variable ${{{name}}} set but empty"
                    )));
                }
                [] | [b'-' | b'=', ..] | [b':', b'-' | b'=', ..] => {
                    out.push_lossy(&value.unwrap_or_default())
                }
                _ => {
                    return Err(Error::new(format_args!(
                        "${{{}}} is not supported",
                        reference.as_bstr()
                    )));
                }
            }
            Ok(())
        })?;
        Ok(result)
    }
}

/// The functions that make one string of another.
pub(super) fn transform(name: &str, node: Node) -> Result<Text> {
    let text = require_string(name, node)?;
    let _converted = vbash_kernel::Lease::new(text.len() * 3)?;
    let mut result = Text::default();
    match name {
        "upcase" => result.push(&text.to_uppercase()),
        "downcase" => result.push(&text.to_lowercase()),
        "trim" => result.push(as_str(&text).trim().as_bytes()),
        "@base64" => result.push(BASE64.encode(&text).as_bytes()),
        "@base64d" => {
            let digits = as_str(&text).replace(['\n', '\r', ' '], "");
            let bytes = BASE64_NOPAD.decode(digits.trim_end_matches('=').as_bytes());
            let bytes = bytes.map_err(|_| Error::new("the text is not base64"))?;
            result.push(utf8(&bytes)?.as_bytes());
        }
        "@uri" => {
            for &byte in text.iter() {
                match byte {
                    b' ' => result.push(b"+"),
                    _ if is_in_name(&byte) || b"-.~".contains(&byte) => result.push(&[byte]),
                    _ => result.push(format!("%{byte:02X}").as_bytes()),
                }
            }
        }
        "@urid" => result.push(utf8(&percent_decode(&text.replace("+", " "))?)?.as_bytes()),
        _ => result = shell_quote(&text),
    }
    Ok(result)
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    bytes
        .to_str()
        .map_err(|_| Error::new("the decoded text is not UTF-8"))
}

fn percent_decode(text: &[u8]) -> Result<Vec<u8>> {
    let mut pieces = text.split_str("%");
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        tick()?;
        let byte = piece
            .get(..2)
            .and_then(|hex| data_encoding::HEXUPPER_PERMISSIVE.decode(hex).ok());
        bytes.extend(byte.ok_or_else(|| Error::new("invalid URL escape"))?);
        bytes.extend(&piece[2..]);
    }
    Ok(bytes)
}

/// Quotes open at the first character that needs them.
fn shell_quote(text: &[u8]) -> Text {
    let mut result = Text::default();
    for (index, piece) in text.split_str("'").enumerate() {
        result.push(if index > 0 { b"\\'" } else { b"" });
        let safe = piece
            .iter()
            .take_while(|it| is_in_name(it) || b"@%+=:,./-".contains(it))
            .count();
        let quote: &[u8] = if safe < piece.len() { b"'" } else { b"" };
        [&piece[..safe], quote, &piece[safe..], quote]
            .iter()
            .for_each(|it| result.push(it));
    }
    result
}
