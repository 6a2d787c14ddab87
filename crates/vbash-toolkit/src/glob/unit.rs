//! Matching one step of a pattern at one place in a text.

use super::parse::{Member, Node};

/// A character's code point. A byte that is not part of one lies above them all.
pub(super) type Unit = u32;

const BYTE_BASE: Unit = 0x11_0000;

/// The first character of `bytes` and its length.
#[inline]
pub(super) fn decode(bytes: &[u8], utf8: bool) -> Option<(Unit, usize)> {
    let &first = bytes.first()?;
    if first.is_ascii() {
        return Some((first.into(), 1));
    }
    match bstr::decode_utf8(bytes) {
        (Some(c), len) if utf8 => Some((c.into(), len)),
        _ => Some((BYTE_BASE + Unit::from(first), 1)),
    }
}

pub(super) fn fold(unit: Unit) -> Unit {
    char::from_u32(unit)
        .and_then(|c| c.to_lowercase().next())
        .map_or(unit, Unit::from)
}

/// The text that is matched.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) text: &'a [u8],
    pub(super) utf8: bool,
    pub(super) ignore_case: bool,
}

impl Subject<'_> {
    pub(super) fn is_boundary(&self, at: usize) -> bool {
        let is_continuation = self.text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        let covers = |back: usize| {
            back <= at && decode(&self.text[at - back..], true).is_some_and(|(_, len)| len > back)
        };
        !(self.utf8 && is_continuation && (1..=3).any(covers))
    }

    /// Where `node`, which is no star or group, ends if it matches at `at`.
    #[inline]
    pub(super) fn step(&self, node: &Node, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        if let Node::Literal(bytes) = node {
            return rest.starts_with(bytes).then_some(at + bytes.len());
        }
        let (unit, len) = decode(rest, self.utf8)?;
        let matches = match node {
            Node::Folded(lower) => fold(unit) == *lower,
            Node::Set {
                members,
                is_negated,
            } => members.iter().any(|member| self.is_member(member, unit)) != *is_negated,
            _ => true,
        };
        matches.then_some(at + len)
    }

    fn is_member(&self, member: &Member, unit: Unit) -> bool {
        match *member {
            Member::Range(low, high) => {
                (low..=high).contains(&unit)
                    || self.ignore_case && (fold(low)..=fold(high)).contains(&fold(unit))
            }
            Member::Class(test) => char::from_u32(unit).is_some_and(test),
        }
    }
}
