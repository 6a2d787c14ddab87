//! `+`, `-`, `*`, `/` and `%`, and the deep merge that `*` is for collections.

use vbash_kernel::{Error, Result};

use super::assign::{update, update_attributes};
use super::compare::{Number, is_deeply_equal};
use super::strings::split;
use super::traverse::grow;
use crate::yq::convert::float_text;
use crate::yq::node::{FLOAT, INT, Kind, NULL, Node, STR, Style, TIMESTAMP};
use crate::yq::syntax::{Arithmetic, Merge};

pub(super) fn calculate<'a>(
    operation: Arithmetic,
    left: Option<Node<'a>>,
    right: Option<Node<'a>>,
) -> Result<Option<Node<'a>>> {
    calculate_into(operation, left, right, Node::copy)
}

/// A sum or a merge is made in what `start` gives for `left`. That may be `left` itself, if nothing else needs it.
pub(super) fn calculate_into<'a>(
    operation: Arithmetic,
    left: Option<Node<'a>>,
    right: Option<Node<'a>>,
    start: fn(Node<'a>) -> Node<'a>,
) -> Result<Option<Node<'a>>> {
    let (Some(left), Some(right)) = (left, right) else {
        return Ok(if operation == Arithmetic::Add {
            left.or(right).map(Node::copy)
        } else {
            None
        });
    };
    let left = left.resolved();
    // An alias that is added to a sequence stays one.
    let is_item = left.kind() == Kind::Sequence && right.resolved().kind() != Kind::Sequence;
    let right = if is_item { right } else { right.resolved() };
    if let Some((a, b)) = Number::of(left).zip(Number::of(right)) {
        return numbers(operation, left, a, b).map(Some);
    }
    if left.is(TIMESTAMP) {
        return Err(Error::new("arithmetic on dates is not supported"));
    }
    let is_text = |node: Node| *node.core_tag() == *STR.as_bytes();
    let result = match operation {
        Arithmetic::Add | Arithmetic::Subtract if left.is(NULL) => right.copy().standing_for(left),
        Arithmetic::Add => add(start(left), left, right)?,
        Arithmetic::Subtract if left.kind() == Kind::Sequence && right.kind() == Kind::Sequence => {
            let result = left.copy();
            result.retain(|item| !right.children().any(|it| is_deeply_equal(item, it)));
            result
        }
        Arithmetic::Subtract if is_text(left) => {
            return Err(Error::new("strings cannot be subtracted"));
        }
        Arithmetic::Multiply(_) if right.is(NULL) => left.copy(),
        Arithmetic::Multiply(how)
            if right.is_collection() && (left.kind() == right.kind() || left.is(NULL)) =>
        {
            let result = start(left);
            merge(result, right, how, true);
            if left.get().comments.leading.is_empty() {
                result.edit().comments.leading = right.get().comments.leading.clone();
            }
            result
        }
        Arithmetic::Multiply(_) if is_text(left) && right.is(INT) => repeat(left, right)?,
        Arithmetic::Multiply(_) if left.is(INT) && is_text(right) => repeat(right, left)?,
        Arithmetic::Divide if is_text(left) && is_text(right) => split(left, &right.text()),
        _ => {
            let (a, b) = (left.tag(), right.tag());
            return Err(match operation {
                Arithmetic::Multiply(_) => Error::new(format_args!("cannot multiply {a} with {b}")),
                Arithmetic::Subtract => {
                    Error::new(format_args!("{b} cannot be subtracted from {a}"))
                }
                _ => Error::new(format_args!("{a} cannot be divided by {b}")),
            });
        }
    };
    Ok(Some(result))
}

fn repeat<'a>(text: Node<'a>, count: Node<'a>) -> Result<Node<'a>> {
    let count = super::traverse::integer(count).and_then(|count| usize::try_from(count).ok());
    let count = count
        .ok_or_else(|| Error::new("a string cannot be repeated a negative number of times"))?;
    let result = text.shell();
    result.edit().text = text.text().repeated(count);
    Ok(result)
}

fn numbers<'a>(operation: Arithmetic, left: Node<'a>, a: Number, b: Number) -> Result<Node<'a>> {
    let (tag, text) = match (a, b) {
        (Number::Integer(a), Number::Integer(b)) if operation != Arithmetic::Divide => {
            let exact = match operation {
                Arithmetic::Add => a.checked_add(b),
                Arithmetic::Subtract => a.checked_sub(b),
                Arithmetic::Multiply(_) => a.checked_mul(b),
                _ if b == 0 => return Err(Error::new("cannot modulo by 0")),
                _ => a.checked_rem(b),
            };
            let exact = exact.ok_or_else(|| Error::new("the result does not fit in 64 bits"))?;
            match left.text().get(..2) {
                Some(b"0x") if exact >= 0 => (INT, format!("0x{exact:X}")),
                Some(b"0o") if exact >= 0 => (INT, format!("0o{exact:o}")),
                _ => (INT, exact.to_string()),
            }
        }
        _ => {
            let (a, b) = (a.float(), b.float());
            let float = match operation {
                Arithmetic::Add => a + b,
                Arithmetic::Subtract => a - b,
                Arithmetic::Multiply(_) => a * b,
                Arithmetic::Divide => a / b,
                Arithmetic::Modulo => a % b,
            };
            (FLOAT, float_text(float, 1e6))
        }
    };
    let result = left.shell();
    result.edit().text = text.as_str().into();
    if !left.has_custom_tag() {
        result.edit().tag = tag.into();
    }
    Ok(result)
}

fn add<'a>(result: Node<'a>, left: Node<'a>, right: Node<'a>) -> Result<Node<'a>> {
    let is_text = |node: Node| *node.core_tag() == *STR.as_bytes();
    match (left.kind(), right.kind()) {
        (Kind::Sequence | Kind::Mapping, _) if right.is(NULL) => {}
        (Kind::Sequence, Kind::Sequence) => right
            .children()
            .for_each(|it| grow(result, None, it.copy())),
        (Kind::Sequence, _) => {
            let item = right.copy();
            // A new item is quoted as the one before it is.
            if let Some(last) = left
                .children()
                .next_back()
                .filter(|last| last.kind() == right.kind() && last.tag() == right.tag())
                && item.get().style == Style::Plain
            {
                item.edit().style = last.get().style;
            }
            grow(result, None, item);
        }
        (Kind::Mapping, Kind::Mapping) => {
            for (key, value) in right.entries() {
                super::assign::set_field(result, key, value);
            }
        }
        (Kind::Scalar, Kind::Scalar) if is_text(left) && right.is(NULL) => {}
        (Kind::Scalar, Kind::Scalar) if is_text(left) || is_text(right) => {
            result.edit().text.push(&right.text());
            if !is_text(left) {
                result.edit().tag = right.tag();
            }
        }
        (Kind::Scalar, Kind::Scalar) => {
            return Err(Error::new(format_args!(
                "{} cannot be added to {}",
                left.tag(),
                right.tag()
            )));
        }
        _ => {
            return Err(Error::new(format_args!(
                "{} ({}) cannot be added to a {} ({})",
                right.tag(),
                right.dotted_path(),
                left.tag(),
                left.dotted_path()
            )));
        }
    }
    Ok(result)
}

fn merge<'a>(target: Node<'a>, source: Node<'a>, how: Merge, is_top: bool) {
    let goes_inside = source.kind() == Kind::Mapping
        || (source.kind() == Kind::Sequence && (how.is_deep || how.appends));
    if how.only_new && !target.is(NULL) && !(goes_inside && target.kind() == source.kind()) {
        return;
    }
    if !goes_inside {
        return update(target, source, how.clobbers_tags);
    }
    if target.kind() == Kind::Alias {
        // What the alias names is not changed.
        let named = target.resolved();
        update(target, named, true);
    }
    if target.kind() != source.kind() {
        target.become_empty(source.kind());
        target.edit().style = Style::Plain;
    }
    if target.len() == 0 && !is_top {
        target.edit().style = Style::Plain;
    }
    let style = target.get().style;
    update_attributes(target, source, how.clobbers_tags);
    if is_top || target.len() > 0 {
        target.edit().style = style;
    }
    for (index, child) in source.children().enumerate() {
        let existing = match child.key.get() {
            Some(key) => target.field(&key.text()),
            None if how.appends => None,
            None => target.child(index),
        };
        match (existing, child.key.get()) {
            (Some(existing), key) => {
                if let Some((old, new)) = existing.key.get().zip(key) {
                    update_attributes(old, new, false);
                }
                merge(existing, child, how, false);
            }
            (None, Some(_)) if how.only_existing => {}
            (None, key) if is_top => grow(target, key.map(Node::copy), child.copy()),
            (None, _) => target.push_copy(child),
        }
    }
}
