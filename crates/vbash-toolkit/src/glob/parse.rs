//! From a pattern's text to its steps.

use bstr::ByteSlice;
use vbash_kernel::{Resource, Result, stop, tick};

use super::Options;
use super::unit::{Unit, decode, fold};

const MAX_NESTING: usize = 200;

pub(super) enum Node {
    Literal(Vec<u8>),
    /// A letter in either case.
    Folded(Unit),
    Any,
    Star,
    Set {
        members: Vec<Member>,
        is_negated: bool,
    },
    Group(Repeat, Vec<Vec<Node>>),
}

pub(super) enum Member {
    Range(Unit, Unit),
    Class(fn(char) -> bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    Optional,
    AnyNumber,
    AtLeastOnce,
    Once,
    Not,
}

pub(super) fn parse(pattern: &[u8], options: Options) -> Result<Vec<Node>> {
    sequence(pattern, options, 0)
}

fn sequence(mut rest: &[u8], options: Options, depth: usize) -> Result<Vec<Node>> {
    if depth > MAX_NESTING {
        return Err(stop(Resource::Depth));
    }
    let mut nodes = Vec::new();
    while let [first, after @ ..] = rest {
        tick()?;
        if let Some(repeat) = repeat(*first).filter(|_| options.extglob && after.starts_with(b"("))
            && let Some((alternatives, after)) = split_group(&after[1..], options)?
        {
            let alternatives = alternatives
                .iter()
                .map(|text| sequence(text, options, depth + 1))
                .collect::<Result<_>>()?;
            nodes.push(Node::Group(repeat, alternatives));
            rest = after;
            continue;
        }
        let special = match first {
            b'*' => Some((Node::Star, after)),
            b'?' => Some((Node::Any, after)),
            b'[' => bracket(after, options)?,
            _ => None,
        };
        rest = match special {
            Some((Node::Star, after)) if matches!(nodes.last(), Some(Node::Star)) => after,
            Some((node, after)) => {
                nodes.push(node);
                after
            }
            None => literal(
                if *first == b'\\' && !after.is_empty() {
                    after
                } else {
                    rest
                },
                options,
                &mut nodes,
            ),
        };
    }
    Ok(nodes)
}

/// Adds the first character of `text`, and gives the rest.
fn literal<'a>(text: &'a [u8], options: Options, nodes: &mut Vec<Node>) -> &'a [u8] {
    let (unit, len) = decode(text, options.utf8).unwrap_or_default();
    match nodes.last_mut() {
        _ if options.ignore_case && char::from_u32(unit).is_some_and(char::is_alphabetic) => {
            nodes.push(Node::Folded(fold(unit)))
        }
        Some(Node::Literal(bytes)) => bytes.extend_from_slice(&text[..len]),
        _ => nodes.push(Node::Literal(text[..len].into())),
    }
    &text[len..]
}

fn repeat(operator: u8) -> Option<Repeat> {
    Some(match operator {
        b'?' => Repeat::Optional,
        b'*' => Repeat::AnyNumber,
        b'+' => Repeat::AtLeastOnce,
        b'@' => Repeat::Once,
        b'!' => Repeat::Not,
        _ => return None,
    })
}

type Alternatives<'a> = Vec<&'a [u8]>;

/// What stands between a group's bars, and what follows its closing parenthesis.
fn split_group(text: &[u8], options: Options) -> Result<Option<(Alternatives<'_>, &[u8])>> {
    let (mut alternatives, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0usize);
    while let Some(&byte) = text.get(at) {
        tick()?;
        at += 1;
        match byte {
            b'\\' => at += 1,
            b'[' => {
                at =
                    bracket(&text[at..], options)?.map_or(at, |(_, after)| text.len() - after.len())
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b')' | b'|' if depth == 0 => {
                alternatives.push(&text[start..at - 1]);
                start = at;
                if byte == b')' {
                    return Ok(Some((alternatives, &text[at..])));
                }
            }
            _ => {}
        }
    }
    Ok(None)
}

/// The set that `text` holds after its opening bracket, if it is closed.
fn bracket(text: &[u8], options: Options) -> Result<Option<(Node, &[u8])>> {
    let is_negated = matches!(text.first(), Some(b'!' | b'^'));
    let (mut rest, mut members, mut is_first) =
        (&text[usize::from(is_negated)..], Vec::new(), true);
    loop {
        tick()?;
        if let ([b']', after @ ..], false) = (rest, std::mem::take(&mut is_first)) {
            return Ok(Some((
                Node::Set {
                    members,
                    is_negated,
                },
                after,
            )));
        }
        if let Some((name, after)) = enclosed(rest, "[:", ":]") {
            members.extend(class(name).map(Member::Class));
            rest = after;
            continue;
        }
        let Some((low, after)) = endpoint(rest, options) else {
            return Ok(None);
        };
        let high = after
            .strip_prefix(b"-")
            .filter(|after| !after.starts_with(b"]"))
            .and_then(|after| endpoint(after, options));
        let (high, after) = high.unwrap_or((low, after));
        // A name that is not known matches nothing, and neither does a range up to it.
        if high != Unit::MAX {
            members.push(Member::Range(low, high));
        }
        rest = after;
    }
}

fn enclosed<'a>(text: &'a [u8], opening: &str, closing: &str) -> Option<(&'a [u8], &'a [u8])> {
    const MAX_NAME: usize = 32;
    let inner = text.strip_prefix(opening.as_bytes())?;
    let len = inner[..inner.len().min(MAX_NAME)].find(closing)?;
    Some((&inner[..len], &inner[len + closing.len()..]))
}

/// One character of a set: plain, escaped, or as `[.c.]` or `[=c=]`.
fn endpoint(text: &[u8], options: Options) -> Option<(Unit, &[u8])> {
    if let Some((name, after)) = enclosed(text, "[.", ".]").or_else(|| enclosed(text, "[=", "=]")) {
        let unit = decode(name, options.utf8)
            .filter(|&(_, len)| len == name.len())
            .map(|(unit, _)| unit)
            .or_else(|| super::symbols::find(name).map(Unit::from))
            .unwrap_or(Unit::MAX);
        return Some((unit, after));
    }
    let text = text.strip_prefix(b"\\").unwrap_or(text);
    decode(text, options.utf8).map(|(unit, len)| (unit, &text[len..]))
}

fn class(name: &[u8]) -> Option<fn(char) -> bool> {
    Some(match name {
        b"alpha" => char::is_alphabetic,
        b"alnum" => |c| c.is_alphabetic() || c.is_ascii_digit(),
        b"word" => |c| c.is_alphabetic() || c.is_ascii_digit() || c == '_',
        b"upper" => char::is_uppercase,
        b"lower" => char::is_lowercase,
        b"digit" => |c| c.is_ascii_digit(),
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        b"ascii" => |c| c.is_ascii(),
        b"space" => char::is_whitespace,
        b"blank" => |c| c == '\t' || c.is_whitespace() && !c.is_control(),
        b"cntrl" => char::is_control,
        b"print" => |c| !c.is_control(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"punct" => |c| !c.is_control() && !c.is_whitespace() && !c.is_alphanumeric(),
        _ => return None,
    })
}

pub(super) fn can_start_with_dot(nodes: &[Node]) -> bool {
    match nodes {
        [Node::Literal(bytes), ..] => bytes.starts_with(b"."),
        [Node::Group(repeat, alternatives), rest @ ..] => {
            let may_be_skipped = matches!(repeat, Repeat::Optional | Repeat::AnyNumber)
                && matches!(rest, [Node::Literal(bytes), ..] if bytes.starts_with(b"."));
            may_be_skipped
                || *repeat != Repeat::Not
                    && alternatives.iter().any(|nodes| can_start_with_dot(nodes))
        }
        _ => false,
    }
}
