//! A parsed pattern, whatever its syntax was.

use std::rc::Rc;

use regex_syntax::hir::Look;
use smallvec::SmallVec;
use vbash_kernel::{Error, Lease, Result, tick, tick_bytes};

use super::cursor::{Cursor, Unit};
use super::set::{ByteSet, CharSet, Class, SetBuilder, cases};
use super::{Extent, Options, Syntax, perl, posix, rust};

/// How deeply groups and repetitions may nest.
pub(super) const MAX_DEPTH: usize = 250;
pub(super) const UNBOUNDED: u32 = u32::MAX;
/// What the tree, the program and their copies of a pattern take, for each of its bytes.
const COST_OF_TEXT: usize = 8;
const COST_OF_SYNTAX: usize = 256;

#[derive(Default)]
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
    pub(super) max: u32,
    pub(super) is_greedy: bool,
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
    pub(super) fn parse<'a>(
        patterns: impl IntoIterator<Item = &'a [u8]>,
        options: &Options,
        lease: &mut Lease,
    ) -> Result<Self> {
        let mut tree = Self::default();
        let mut roots = Vec::new();
        for pattern in patterns {
            tick_bytes(pattern.len())?;
            let is_plain = options.syntax == Syntax::Fixed
                || !(options.ignore_whitespace
                    || pattern.iter().any(|byte| b"\\.[*+?{}()|^$".contains(byte)));
            let cost = if is_plain && !options.ignore_case {
                COST_OF_TEXT
            } else {
                COST_OF_SYNTAX
            };
            lease.grow(pattern.len() * cost + COST_OF_SYNTAX)?;
            roots.push(match options.syntax {
                _ if is_plain => Node::plain(pattern, options)?,
                Syntax::Perl | Syntax::Oniguruma => perl::parse(pattern, options, &mut tree)?,
                Syntax::Rust => rust::parse(pattern, options, &mut tree)?,
                _ => posix::parse(pattern, options, &mut tree)?,
            });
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
                Node::sequence([
                    before,
                    root,
                    Node::word_look(Look::WordEndHalfAscii, Look::WordEndHalfUnicode, options),
                ])
            }
        };
        Ok(tree)
    }

    pub(super) fn group_named(&self, name: &[u8]) -> Option<usize> {
        self.names
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
            .map(|(_, group)| *group)
    }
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
        let units = std::iter::from_fn(|| cursor.unit())
            .map(|unit| tick().and_then(|()| Self::unit(unit, options)));
        Ok(Self::sequence(units.collect::<Result<Vec<_>>>()?))
    }

    /// One character, in either case if the options say so.
    pub(super) fn unit(unit: Unit, options: &Options) -> Result<Self> {
        Ok(match unit {
            Unit::Char(c)
                if options.ignore_case && (options.utf8 || c.is_ascii()) && cases(c) != [c; 3] =>
            {
                let mut set = SetBuilder::new(options);
                cases(c)
                    .into_iter()
                    .try_for_each(|form| set.add_range(form, form))?;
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
        Self::Repeat(
            Box::new(self),
            Repetition {
                min,
                max,
                is_greedy,
            },
        )
    }

    /// The parts one after another, with neighbouring texts joined.
    pub(super) fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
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

    /// The longest text that every match holds.
    pub(super) fn required_text(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text),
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
            Self::Text(text) => first.insert(text[0]),
            Self::Set(set) => first.add(set.first_bytes()),
            Self::Sequence(parts) => return parts.iter().all(|part| part.add_first_bytes(first)),
            Self::Choice(parts) => {
                return parts
                    .iter()
                    .filter(|part| part.add_first_bytes(first))
                    .count()
                    > 0;
            }
            Self::Repeat(inner, repetition) => {
                return inner.add_first_bytes(first) || repetition.min == 0;
            }
            Self::Group(_, inner) | Self::Enclosed(Enclosure::Atomic, inner) => {
                return inner.add_first_bytes(first);
            }
            Self::Empty | Self::Look(_) | Self::Enclosed(..) | Self::Keep | Self::SearchStart => {
                return true;
            }
            Self::Backreference { .. } | Self::IfGroup(..) | Self::Call(_) | Self::Skip => {
                *first = ByteSet::ALL;
                return true;
            }
        }
        false
    }

    /// The most bytes that a match can take, if that is bounded.
    pub(super) fn max_len(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.len()),
            Self::Set(set) => Some(if set.is_narrow() {
                1
            } else {
                char::MAX.len_utf8()
            }),
            Self::Sequence(parts) => parts
                .iter()
                .try_fold(0usize, |sum, part| sum.checked_add(part.max_len()?)),
            Self::Choice(parts) => parts
                .iter()
                .try_fold(0, |most, part| Some(part.max_len()?.max(most))),
            Self::Repeat(_, Repetition { max: UNBOUNDED, .. }) => None,
            Self::Repeat(inner, repetition) => {
                inner.max_len()?.checked_mul(repetition.max as usize)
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
