//! Equality and order.

use std::cmp::Ordering;

use bstr::ByteSlice;
use vbash_kernel::{Error, Result};

use crate::tick;
use crate::yq::node::{BOOL, FLOAT, INT, Kind, NULL, Node, STR, TIMESTAMP, as_str};
use crate::yq::yaml::{parse_float, parse_integer};

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    pub(super) fn of(node: Node) -> Option<Self> {
        let text = node.text();
        match as_str(&node.core_tag()) {
            INT => parse_integer(as_str(&text)).map(Self::Integer),
            FLOAT => parse_float(as_str(&text)).map(Self::Float),
            _ => None,
        }
    }

    pub(super) fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(&b),
            _ => (self.float() + 0.0).total_cmp(&(other.float() + 0.0)),
        }
    }
}

/// In `pattern`, `*` stands for any bytes and `?` for one.
pub(super) fn matches_wildcards(text: &[u8], pattern: &[u8]) -> bool {
    let mut at = 0;
    let mut next = 0;
    let mut last_star = None;
    while at < text.len() {
        tick();
        match (pattern.get(next), last_star) {
            (Some(b'*'), _) => {
                next += 1;
                last_star = Some((at, next));
            }
            (Some(&byte), _) if byte == b'?' || byte == text[at] => {
                at += 1;
                next += 1;
            }
            (_, Some((start, after_star))) => {
                at = start + 1;
                next = after_star;
                last_star = Some((at, next));
            }
            (_, None) => return false,
        }
    }
    pattern[next..].iter().all(|&byte| byte == b'*')
}

/// What `==` says: it compares the texts of scalars, and no collections.
pub(super) fn is_equal(left: Option<Node>, right: Option<Node>) -> bool {
    match (left.map(Node::resolved), right.map(Node::resolved)) {
        (Some(left), Some(right)) if left.is(NULL) => right.is(NULL),
        (Some(left), Some(right)) => {
            left.kind() == Kind::Scalar
                && right.kind() == Kind::Scalar
                && matches_wildcards(&left.text(), &right.text())
        }
        _ => super::is_null(left) && super::is_null(right),
    }
}

pub(super) fn is_deeply_equal(left: Node, right: Node) -> bool {
    if left.kind() != right.kind() || left.len() != right.len() {
        return false;
    }
    match left.kind() {
        Kind::Sequence => left
            .children()
            .zip(right.children())
            .all(|(a, b)| is_deeply_equal(a, b)),
        Kind::Mapping => left.entries().all(|(key, a)| {
            right
                .field(&key.text())
                .is_some_and(|b| is_deeply_equal(a, b))
        }),
        _ => left.core_tag() == right.core_tag() && (left.is(NULL) || left.text() == right.text()),
    }
}

pub(super) fn contains(whole: Node, part: Node) -> bool {
    match whole.kind() {
        Kind::Sequence if part.kind() != Kind::Sequence => {
            whole.children().any(|it| contains(it, part))
        }
        Kind::Sequence => part
            .children()
            .all(|wanted| whole.children().any(|it| contains(it, wanted))),
        _ if whole.kind() != part.kind() => false,
        Kind::Mapping => part.entries().all(|(key, wanted)| {
            whole
                .field(&key.text())
                .is_some_and(|it| contains(it, wanted))
        }),
        _ if whole.tag() != part.tag() => false,
        _ if whole.is(STR) => whole.text().contains_str(&*part.text()),
        _ => whole.is(NULL) || whole.text() == part.text(),
    }
}

fn instant(node: Node) -> Option<jiff::Timestamp> {
    let text = node.text();
    let text = as_str(&text);
    text.parse()
        .or_else(|_| format!("{text}T00:00:00Z").parse())
        .ok()
}

/// What `<` goes by. Null is in no order with anything else.
pub(super) fn order(left: Option<Node>, right: Option<Node>) -> Result<Option<Ordering>> {
    let (Some(left), Some(right)) = (left.map(Node::resolved), right.map(Node::resolved)) else {
        return Ok((left.is_none() && right.is_none()).then_some(Ordering::Equal));
    };
    if let Some((a, b)) = Number::of(left).zip(Number::of(right)) {
        return Ok(Some(a.compare(b)));
    }
    if let Some((a, b)) = instant(left).zip(instant(right)) {
        return Ok(Some(a.cmp(&b)));
    }
    match (as_str(&left.core_tag()), as_str(&right.core_tag())) {
        (NULL, NULL) => Ok(Some(Ordering::Equal)),
        (NULL, _) | (_, NULL) => Ok(None),
        (STR, STR) => Ok(Some(left.text()[..].cmp(&right.text()))),
        (tag, _) => Err(Error::new(format_args!(
            "{tag} not yet supported for comparison"
        ))),
    }
}

/// What sorting goes by: null, booleans, numbers, times, and then the texts of the rest.
pub(super) fn sort_order(left: Node, right: Node) -> Ordering {
    tick();
    let left = left.resolved();
    let right = right.resolved();
    let rank = |node: Node| match as_str(&node.core_tag()) {
        NULL => 0,
        BOOL => 1 + u8::from(node.is_truthy()),
        _ if Number::of(node).is_some() => 3,
        TIMESTAMP if instant(node).is_some() => 4,
        _ => 5,
    };
    rank(left)
        .cmp(&rank(right))
        .then_with(|| match Number::of(left).zip(Number::of(right)) {
            Some((a, b)) => a.compare(b),
            None if rank(left) == 4 => instant(left).cmp(&instant(right)),
            None if rank(left) == 5 => left.text()[..].cmp(&right.text()),
            None => Ordering::Equal,
        })
}
