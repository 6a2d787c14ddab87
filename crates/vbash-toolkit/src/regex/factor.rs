//! Translating a long choice so that its alternatives share their beginnings.
//!
//! A DFA's state then holds one position for all that have agreed so far, where it would hold one for each. The order
//! of the alternatives is lost, which does not change whether there is a match.

use regex_syntax::hir::Hir;
use vbash_kernel::{Result, tick};

use super::set::{ByteSet, CharSet, Wide};
use super::translate::{Accuracy, translate_node};
use super::tree::Node;

pub(super) const MIN_ALTERNATIVES: usize = 16;
/// Each shared step nests the result, and few alternatives agree for longer.
const MAX_SHARED: usize = 24;

/// What is left of an alternative: the end of a text, and the parts after that.
#[derive(Clone, Copy)]
struct Tail<'a> {
    text: &'a [u8],
    parts: &'a [Node],
}

/// The first step of a tail. Equal ones have the same translation.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Head {
    Byte(u8),
    Look(u32),
    /// Its single bytes, what it holds beyond those, and how often it is repeated.
    Set(ByteSet, u8, u32, u32),
}

/// The choices within it are left as they are, which keeps the depth bounded.
pub(super) fn translate_choice(alternatives: &[Node], accuracy: &mut Accuracy) -> Result<Hir> {
    let tail = |node| Tail::new(&[], Node::parts(node));
    let mut tails: Vec<Tail> = alternatives.iter().map(tail).collect();
    accuracy.is_factoring = true;
    let hir = factor(&mut tails, 0, accuracy);
    accuracy.is_factoring = false;
    hir
}

fn factor(tails: &mut [Tail], shared: usize, accuracy: &mut Accuracy) -> Result<Hir> {
    tails.sort_by_cached_key(Tail::head);
    let mut branches = Vec::new();
    let can_share =
        |a: &Tail, b: &Tail| shared < MAX_SHARED && a.head().is_some() && a.head() == b.head();
    for group in tails.chunk_by_mut(can_share) {
        tick()?;
        let first = group[0];
        if group.len() == 1 {
            let mut parts = vec![Hir::literal(first.text)];
            for part in first.parts {
                parts.push(translate_node(part, accuracy)?);
            }
            branches.push(Hir::concat(parts));
            continue;
        }
        let head = match first.text {
            [] => translate_node(&first.parts[0], accuracy)?,
            [byte, ..] => Hir::literal([*byte]),
        };
        for tail in group.iter_mut() {
            tick()?;
            *tail = tail.after_head();
        }
        branches.push(Hir::concat(vec![
            head,
            factor(group, shared + 1, accuracy)?,
        ]));
    }
    Ok(Hir::alternation(branches))
}

impl<'a> Tail<'a> {
    fn new(text: &'a [u8], parts: &'a [Node]) -> Self {
        match (text, parts) {
            ([], [Node::Text(text), parts @ ..]) => Self { text, parts },
            _ => Self { text, parts },
        }
    }

    /// `None` if it is empty, or begins with something that is not shared.
    fn head(&self) -> Option<Head> {
        if let Some(&byte) = self.text.first() {
            return Some(Head::Byte(byte));
        }
        match self.parts.first()? {
            Node::Look(look) => Some(Head::Look(look.as_repr())),
            Node::Set(set) => head_of_set(set, 1, 1),
            Node::Repeat(inner, times) => match &**inner {
                Node::Set(set) => head_of_set(set, times.min, times.max),
                _ => None,
            },
            _ => None,
        }
    }

    fn after_head(self) -> Self {
        match self.text {
            [] => Self::new(&[], &self.parts[1..]),
            [_, text @ ..] => Self::new(text, self.parts),
        }
    }
}

fn head_of_set(set: &CharSet, min: u32, max: u32) -> Option<Head> {
    let wide = match set.wide {
        Wide::None => 0,
        Wide::All => 1,
        // These are translated one by one, and all other sets alike.
        Wide::Some(_) if set.few_wide_ranges().is_some() => return None,
        Wide::Some(_) => 2,
    };
    Some(Head::Set(set.bytes, wide, min, max))
}
