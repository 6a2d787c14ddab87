//! Turns a tree into regex-syntax's form, from which the DFA is built.

use regex_syntax::hir::{self, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir};
use vbash_kernel::{Result, tick};

use super::factor;
use super::set::{CharSet, Wide};
use super::tree::{Enclosure, Node};

/// A regular language that holds all the matches of a pattern.
pub(super) struct Translation {
    pub(super) hir: Hir,
    pub(super) accuracy: Accuracy,
}

/// How far a translation can be trusted.
pub(super) struct Accuracy {
    /// Whether the language holds nothing else.
    pub(super) is_exact: bool,
    /// Whether it is right only for ASCII text. Unicode's classes take too long to build.
    pub(super) is_ascii_only: bool,
    /// Whether the node at hand lies within a choice that is being factored.
    pub(super) is_factoring: bool,
}

pub(super) fn translate(root: &Node) -> Result<Translation> {
    let mut accuracy = Accuracy {
        is_exact: true,
        is_ascii_only: false,
        is_factoring: false,
    };
    let hir = translate_node(root, &mut accuracy)?;
    Ok(Translation { hir, accuracy })
}

pub(super) fn translate_node(node: &Node, accuracy: &mut Accuracy) -> Result<Hir> {
    tick()?;
    Ok(match node {
        Node::Empty | Node::Keep => Hir::empty(),
        Node::Text(text) => Hir::literal(&text[..]),
        Node::Look(look) => Hir::look(*look),
        Node::Sequence(parts) => Hir::concat(translate_all(parts, accuracy)?),
        Node::Choice(parts)
            if parts.len() >= factor::MIN_ALTERNATIVES && !accuracy.is_factoring =>
        {
            factor::translate_choice(parts, accuracy)?
        }
        Node::Choice(parts) => Hir::alternation(translate_all(parts, accuracy)?),
        Node::Set(set) => translate_set(set, accuracy),
        Node::Group(_, inner) => translate_node(inner, accuracy)?,
        Node::Repeat(inner, repetition) => {
            let inner = translate_node(inner, accuracy)?;
            repeat(inner, repetition.min, repetition.upper_bound())
        }
        // The rest are not regular, so each becomes something that matches more.
        Node::Enclosed(Enclosure::Atomic, inner) => {
            accuracy.is_exact = false;
            translate_node(inner, accuracy)?
        }
        Node::Enclosed(..) | Node::SearchStart | Node::Skip => {
            accuracy.is_exact = false;
            Hir::empty()
        }
        Node::Backreference { .. } | Node::IfGroup(..) | Node::Call(_) => {
            accuracy.is_exact = false;
            repeat(Hir::dot(hir::Dot::AnyByte), 0, None)
        }
    })
}

fn translate_all(parts: &[Node], accuracy: &mut Accuracy) -> Result<Vec<Hir>> {
    parts
        .iter()
        .map(|part| translate_node(part, accuracy))
        .collect()
}

fn translate_set(set: &CharSet, accuracy: &mut Accuracy) -> Hir {
    let bytes = set.bytes.iter();
    let all = [ClassUnicodeRange::new('\u{80}', char::MAX)];
    let wide = match set.wide {
        Wide::All => Some(&all[..]),
        _ => set.few_wide_ranges(),
    };
    if let Some(wide) = wide {
        let ascii = bytes.map(|byte| ClassUnicodeRange::new(byte.into(), byte.into()));
        let ranges = ascii.chain(wide.iter().copied());
        return Hir::class(hir::Class::Unicode(ClassUnicode::new(ranges)));
    }
    let mut class = ClassBytes::new(bytes.map(|byte| ClassBytesRange::new(byte, byte)));
    if !set.is_narrow() {
        accuracy.is_ascii_only = true;
        // The DFA must stay alive until it meets such a byte and quits.
        class.push(ClassBytesRange::new(0x80, 0xff));
    }
    Hir::class(hir::Class::Bytes(class))
}

fn repeat(inner: Hir, min: u32, max: Option<u32>) -> Hir {
    Hir::repetition(hir::Repetition {
        min,
        max,
        greedy: true,
        sub: Box::new(inner),
    })
}
