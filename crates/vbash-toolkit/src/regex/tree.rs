//! A parsed pattern, whatever its syntax was.

use std::rc::Rc;

use regex_syntax::hir::Look;
use smallvec::SmallVec;
use vbash_kernel::{Error, Lease, Result, tick, tick_bytes};

use super::class::Class;
use super::cursor::{Cursor, Unit};
use super::set::{ByteSet, CharSet, SetBuilder, cases};
use super::{Extent, Options, Syntax, perl, posix, rust};

/// How deeply groups and repetitions may nest.
pub(super) const MAX_DEPTH: usize = 250;
pub(super) const UNBOUNDED: u32 = u32::MAX;
/// What the tree, the program and their copies of a pattern take, for each of its bytes.
const COST_OF_TEXT: usize = 8;
const COST_OF_CASELESS_ASCII: usize = 96;
const COST_OF_SYNTAX: usize = 256;

#[derive(Clone, Default)]
pub(super) enum Node {
    #[default]
    Empty,
    /// Never empty.
    Text(SmallVec<[u8; 16]>),
    Set(Rc<CharSet>),
    Look(Look),
    Sequence(Vec<Node>),
    /// With no alternative, it never matches.
    Choice(Vec<Node>),
    Repeat(Box<Node>, Repetition),
    Group(usize, Box<Node>),
    Backreference {
        group: usize,
        ignores_case: bool,
    },
    Enclosed(Enclosure, Box<Node>),
    /// `(?(1)yes|no)`
    IfGroup(usize, Box<[Node; 2]>),
    /// `(?1)`
    Call(usize),
    /// `\K`
    Keep,
    /// `\G`
    SearchStart,
    /// `(*SKIP)`
    Skip,
}

#[derive(Clone, Copy)]
pub(super) struct Repetition {
    pub(super) min: u32,
    /// [`UNBOUNDED`] for no limit.
    pub(super) max: u32,
    pub(super) is_greedy: bool,
}

impl Repetition {
    pub(super) fn upper_bound(self) -> Option<u32> {
        match self.max {
            UNBOUNDED => None,
            max => Some(max),
        }
    }
}

/// A part that is matched once, and never gone back into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Enclosure {
    Atomic,
    Ahead { is_negated: bool },
    Behind { is_negated: bool },
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) root: Node,
    pub(super) group_count: usize,
    pub(super) names: Vec<(String, usize)>,
    pub(super) warnings: Vec<&'static str>,
}

impl Tree {
    /// One tree that matches what any of `patterns` does. Its memory is charged to `lease`.
    pub(super) fn parse<'a>(
        patterns: impl IntoIterator<Item = &'a [u8]>,
        options: &Options,
        lease: &mut Lease,
    ) -> Result<Self> {
        let mut tree = Self::default();
        let mut roots = Vec::new();
        for pattern in patterns {
            tick_bytes(pattern.len())?;
            let is_plain = is_plain_text(pattern, options);
            // Ignoring case turns each letter into a set.
            let cost = match (is_plain, options.ignore_case) {
                (true, false) => COST_OF_TEXT,
                (true, true) if pattern.is_ascii() => COST_OF_CASELESS_ASCII,
                _ => COST_OF_SYNTAX,
            };
            lease.grow(pattern.len() * cost + COST_OF_SYNTAX)?;
            let root = match options.syntax {
                _ if is_plain => Node::plain(pattern, options)?,
                Syntax::Perl | Syntax::Oniguruma => perl::parse(pattern, options, &mut tree)?,
                Syntax::Rust => rust::parse(pattern, options, &mut tree)?,
                _ => posix::parse(pattern, options, &mut tree)?,
            };
            roots.push(root);
        }
        let root = Node::choice(roots);
        tree.root = match options.extent {
            Extent::Anywhere => root,
            Extent::Whole => {
                Node::sequence([Node::line_start(options), root, Node::line_end(options)])
            }
            Extent::Word => {
                let before = Node::word_look(
                    Look::WordStartHalfAscii,
                    Look::WordStartHalfUnicode,
                    options,
                );
                let after =
                    Node::word_look(Look::WordEndHalfAscii, Look::WordEndHalfUnicode, options);
                Node::sequence([before, root, after])
            }
        };
        Ok(tree)
    }

    pub(super) fn group_named(&self, name: &[u8]) -> Option<usize> {
        let (_, group) = self
            .names
            .iter()
            .find(|(known, _)| known.as_bytes() == name)?;
        Some(*group)
    }
}

/// Whether a pattern stands for itself, and so needs no parser.
fn is_plain_text(pattern: &[u8], options: &Options) -> bool {
    if options.syntax == Syntax::Fixed {
        return true;
    }
    let has_operator = pattern.iter().any(|byte| b"\\.[*+?{}()|^$".contains(byte));
    !has_operator && !options.ignore_whitespace
}

pub(super) fn too_big() -> Error {
    Error::new("Regular expression too big")
}

impl Node {
    pub(super) fn text(bytes: &[u8]) -> Self {
        if bytes.is_empty() {
            Self::Empty
        } else {
            Self::Text(SmallVec::from_slice(bytes))
        }
    }

    pub(super) fn plain(text: &[u8], options: &Options) -> Result<Self> {
        if !options.ignore_case {
            return Ok(Self::text(text));
        }
        let mut cursor = Cursor::new(text, options.utf8);
        let mut units = Vec::with_capacity(text.len());
        while let Some(unit) = cursor.unit() {
            tick()?;
            units.push(Self::unit(unit, options)?);
        }
        Ok(Self::sequence(units))
    }

    /// One character, in either case if the options say so.
    pub(super) fn unit(unit: Unit, options: &Options) -> Result<Self> {
        // Outside UTF-8, only ASCII letters have a case.
        let has_other_case = |c: char| options.utf8 && !c.is_ascii() && cases(c) != [c; 3];
        Ok(match unit {
            Unit::Char(c) if options.ignore_case && c.is_ascii_alphabetic() => {
                Self::Set(CharSet::of_letter(c as u8))
            }
            Unit::Char(c) if options.ignore_case && has_other_case(c) => {
                let mut set = SetBuilder::new(options);
                for form in cases(c) {
                    set.add_range(form, form)?;
                }
                Self::Set(set.finish(false))
            }
            Unit::Char(c) if options.utf8 => Self::text(c.encode_utf8(&mut [0; 4]).as_bytes()),
            Unit::Char(c) => Self::text(&[c as u8]),
            Unit::Invalid(byte) => Self::text(&[byte]),
        })
    }

    pub(super) fn dot(options: &Options) -> Result<Self> {
        let mut set = SetBuilder::new(options);
        if !options.dot_all {
            set.add_range('\n', '\n')?;
        }
        Ok(Self::Set(set.finish(true)))
    }

    pub(super) fn class(class: Class, is_negated: bool, options: &Options) -> Result<Self> {
        let mut set = SetBuilder::new(options);
        set.add_class(class, false)?;
        Ok(Self::Set(set.finish(is_negated)))
    }

    pub(super) fn line_start(options: &Options) -> Self {
        Self::Look(if options.multiline {
            Look::StartLF
        } else {
            Look::Start
        })
    }

    pub(super) fn line_end(options: &Options) -> Self {
        Self::Look(if options.multiline {
            Look::EndLF
        } else {
            Look::End
        })
    }

    pub(super) fn word_look(ascii: Look, unicode: Look, options: &Options) -> Self {
        Self::Look(if options.has_unicode_classes() {
            unicode
        } else {
            ascii
        })
    }

    pub(super) fn repeat(self, min: u32, max: u32, is_greedy: bool) -> Self {
        let repetition = Repetition {
            min,
            max,
            is_greedy,
        };
        Self::Repeat(Box::new(self), repetition)
    }

    /// The parts one after another, with neighbouring texts joined.
    pub(super) fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter();
        let mut joined = Vec::with_capacity(parts.size_hint().0);
        let mut append = |part| match (joined.last_mut(), part) {
            (_, Self::Empty) => {}
            (Some(Self::Text(text)), Self::Text(more)) => text.extend_from_slice(&more),
            (_, part) => joined.push(part),
        };
        for part in parts {
            match part {
                Self::Sequence(inner) => inner.into_iter().for_each(&mut append),
                part => append(part),
            }
        }
        if joined.len() > 1 {
            Self::Sequence(joined)
        } else {
            joined.pop().unwrap_or_default()
        }
    }

    pub(super) fn choice(mut alternatives: Vec<Self>) -> Self {
        if alternatives.len() == 1 {
            alternatives.swap_remove(0)
        } else {
            Self::Choice(alternatives)
        }
    }

    pub(super) fn as_text(&self) -> Option<&[u8]> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// Those of a sequence, and else the node itself.
    #[inline]
    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::Sequence(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether it is only text and sets of single bytes, so that all its matches have one length.
    pub(super) fn is_fixed(&self) -> bool {
        self.parts().iter().all(|part| match part {
            Self::Text(_) => true,
            Self::Set(set) => set.is_narrow(),
            _ => false,
        })
    }

    /// The longest text that every match holds.
    pub(super) fn required_text(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text),
            // `max_by_key` keeps the last of equals, and the first is wanted.
            Self::Sequence(parts) => parts
                .iter()
                .rev()
                .filter_map(Self::required_text)
                .max_by_key(|text| text.len()),
            Self::Group(_, inner) | Self::Repeat(inner, Repetition { min: 1.., .. }) => {
                inner.required_text()
            }
            _ => None,
        }
    }

    /// What every match begins with.
    pub(super) fn head(&self) -> &Self {
        match self {
            Self::Sequence(parts) => parts.first().map_or(self, Self::head),
            Self::Group(_, inner) => inner.head(),
            _ => self,
        }
    }

    /// Adds the bytes that a match can start with, and tells whether it may be empty.
    pub(super) fn add_first_bytes(&self, first: &mut ByteSet) -> bool {
        match self {
            Self::Text(text) => {
                first.insert(text[0]);
                false
            }
            Self::Set(set) => {
                first.add(set.first_bytes());
                false
            }
            // `all` stops at the first part that cannot be empty: no later one can start a match.
            Self::Sequence(parts) => parts.iter().all(|part| part.add_first_bytes(first)),
            Self::Choice(parts) => {
                // Not `any`, since every alternative must add its bytes.
                let mut may_be_empty = false;
                for part in parts {
                    may_be_empty |= part.add_first_bytes(first);
                }
                may_be_empty
            }
            Self::Repeat(inner, repetition) => inner.add_first_bytes(first) || repetition.min == 0,
            Self::Group(_, inner) | Self::Enclosed(Enclosure::Atomic, inner) => {
                inner.add_first_bytes(first)
            }
            Self::Empty | Self::Look(_) | Self::Enclosed(..) | Self::Keep | Self::SearchStart => {
                true
            }
            // What these match is known only during a search.
            Self::Backreference { .. } | Self::IfGroup(..) | Self::Call(_) | Self::Skip => {
                *first = ByteSet::ALL;
                true
            }
        }
    }

    /// The most bytes that a match can take, if that is bounded.
    pub(super) fn max_len(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.len()),
            Self::Set(set) if set.is_narrow() => Some(1),
            Self::Set(_) => Some(char::MAX.len_utf8()),
            Self::Sequence(parts) => parts
                .iter()
                .try_fold(0usize, |sum, part| sum.checked_add(part.max_len()?)),
            Self::Choice(parts) => parts
                .iter()
                .try_fold(0, |most, part| Some(part.max_len()?.max(most))),
            Self::Repeat(inner, repetition) => {
                let copies = repetition.upper_bound()?;
                inner.max_len()?.checked_mul(copies as usize)
            }
            Self::Group(_, inner) | Self::Enclosed(Enclosure::Atomic, inner) => inner.max_len(),
            Self::Backreference { .. } | Self::IfGroup(..) | Self::Call(_) => None,
            Self::Empty
            | Self::Look(_)
            | Self::Enclosed(..)
            | Self::Keep
            | Self::SearchStart
            | Self::Skip => Some(0),
        }
    }
}
