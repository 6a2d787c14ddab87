//! Words, and the expansions inside them.

use std::sync::{Arc, OnceLock};

use super::List;
use crate::{
    shell::CompiledPattern,
    syntax::{affix::Affix, arithmetic::Program, braces::Braces},
    text::{Name, Text},
};

pub(crate) struct Word {
    pub parts: Box<[Part]>,
    /// The result of expanding the word, if that is always the same single field.
    pub constant: Option<Text>,
    pub braces: Option<Box<Braces>>,
    pub source: Text,
}

pub(crate) enum Part {
    /// Text with no quotes of its own.
    Literal(Text),
    /// `'...'` or `$'...'`.
    SingleQuoted(Text),
    /// A character after a backslash.
    Escaped(Text),
    DoubleQuoted(Box<[Part]>),
    /// What follows the `~`.
    Tilde(Text),
    /// `$name` or `${name}`.
    Variable(Name),
    Parameter(Box<Expansion>),
    Command(Box<Substitution>),
    Arithmetic(Box<Arithmetic>),
    Process {
        reads_output: bool,
        body: Arc<Substitution>,
    },
    /// `[...]` inside arithmetic or another subscript.
    Subscript(Box<[Part]>),
    /// The message to fail with when this is expanded.
    Invalid(Text),
}

/// The commands of `$( )`, backquotes, `<( )` or `>( )`.
pub(crate) struct Substitution {
    /// Absent if backquoted text does not parse, which is an error only once it runs.
    pub commands: Option<List>,
    /// Parsed again if there are aliases, since those apply as they are when it runs.
    pub source: Text,
}

/// An arithmetic expression, or a subscript, which is one unless its array turns out to be associative.
pub(crate) struct Arithmetic {
    pub parts: Box<[Part]>,
    /// Absent if the expression makes sense only after its expansions.
    pub program: Option<Program>,
    pub source: Text,
}

/// A word used as a pattern. One without expansions is compiled the first time that it runs.
pub(crate) struct PatternWord {
    pub parts: Box<[Part]>,
    pub affix: Option<Affix>,
    pub compiled: Option<OnceLock<CompiledPattern>>,
    pub source: Text,
}

/// `${...}`, or a special parameter.
pub(crate) struct Expansion {
    pub parameter: Parameter,
    pub indirect: bool,
    pub operator: Operator,
    /// The parameter as it was written, for messages.
    pub label: Text,
}

pub(crate) enum Parameter {
    Variable(Name),
    Element(Name, Box<Arithmetic>),
    /// `name[@]` or `name[*]`.
    Elements(Name, Spread),
    /// `$0`, `$1` and so on.
    Positional(usize),
    /// `$@` or `$*`.
    Arguments(Spread),
    /// `$#`
    Count,
    /// `$?`
    Status,
    /// `$-`
    Flags,
    /// `$$`
    ProcessId,
    /// `$!`
    LastJob,
}

/// What becomes of a list inside double quotes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spread {
    /// `@`
    Separate,
    /// `*`
    Joined,
}

pub(crate) enum Operator {
    None,
    Length,
    /// `${!name[@]}`
    Keys,
    /// `${!prefix@}`
    Names(Spread),
    Fallback {
        action: Fallback,
        if_empty: bool,
        word: Box<[Part]>,
    },
    Slice {
        offset: Box<Arithmetic>,
        length: Option<Box<Arithmetic>>,
    },
    Strip {
        suffix: bool,
        longest: bool,
        pattern: Box<PatternWord>,
    },
    Replace {
        anchor: Anchor,
        pattern: Box<PatternWord>,
        replacement: Box<[Part]>,
    },
    ChangeCase {
        change: CaseChange,
        all: bool,
        pattern: Option<Box<PatternWord>>,
        /// Whether it was written as `@U`, `@u` or `@L`.
        is_transform: bool,
    },
    Transform(Transform),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fallback {
    /// `-`
    Use,
    /// `=`
    Assign,
    /// `?`
    Fail,
    /// `+`
    Alternative,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    First,
    Every,
    Start,
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CaseChange {
    Upper,
    Lower,
    Toggle,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transform {
    /// `@Q`
    Quote,
    /// `@E`
    Unescape,
    /// `@P`
    Prompt,
    /// `@A`
    Declaration,
    /// `@a`
    Attributes,
    /// `@K`
    QuotedPairs,
    /// `@k`
    Pairs,
    /// Any other letter, which is an error only if the parameter is set.
    Unknown(Option<u8>),
}

/// Whether expanding these parts involves nothing but removing quotes.
pub(crate) fn is_fixed(parts: &[Part]) -> bool {
    parts.iter().all(|part| match part {
        Part::Literal(_) | Part::SingleQuoted(_) | Part::Escaped(_) => true,
        Part::DoubleQuoted(inner) => is_fixed(inner),
        _ => false,
    })
}

impl Word {
    /// The word's text, if it has no quotes and no expansions.
    pub fn as_literal(&self) -> Option<&Text> {
        match &*self.parts {
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }
}

/// The parts between the double quotes, if those enclose the whole word.
#[inline(always)]
pub(crate) fn inside_quotes(parts: &[Part]) -> &[Part] {
    match parts {
        [Part::DoubleQuoted(inner)] => inner,
        _ => parts,
    }
}

impl PatternWord {
    pub fn new(parts: Box<[Part]>, source: Text) -> Self {
        Self {
            affix: Affix::parse(&parts),
            compiled: is_fixed(&parts).then(OnceLock::new),
            parts,
            source,
        }
    }
}
