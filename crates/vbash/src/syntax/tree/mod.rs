//! The parsed form of a script. What another process may need to keep is behind an `Arc`.

mod shape;
mod word;

use std::sync::{Arc, OnceLock};

pub(crate) use shape::{Comparison, Shape};
pub(crate) use word::*;

use crate::text::{Charge, Name, Text};

pub(crate) type List = Arc<[Statement]>;

/// Pipelines joined by `&&` and `||`.
#[derive(Clone)]
pub(crate) struct Statement {
    pub first: Pipeline,
    pub rest: Option<Arc<[(Connector, Pipeline)]>>,
    pub background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Connector {
    And,
    Or,
}

#[derive(Clone)]
pub(crate) struct Pipeline {
    pub commands: Arc<[Command]>,
    pub negated: bool,
    pub timed: Option<TimeFormat>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TimeFormat {
    Configured,
    Posix,
}

pub(crate) struct Command {
    pub kind: CommandKind,
    pub redirects: Vec<Redirect>,
    pub line: u32,
    /// Pays for this part of the tree for as long as it lives.
    pub _charge: Charge,
}

pub(crate) enum CommandKind {
    Simple(SimpleCommand),
    Group(List),
    Subshell(List),
    If {
        branches: Box<[(List, List)]>,
        otherwise: Option<List>,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    For(Box<Iteration>, List),
    Select(Box<Iteration>, List),
    ArithmeticFor(Box<LoopControl>, List),
    Case(Box<Word>, Box<[CaseArm]>),
    Arithmetic(Box<Arithmetic>),
    Test(Box<Test>),
    Define(Arc<Function>),
    Coprocess(Name, Arc<Command>),
}

pub(crate) struct SimpleCommand {
    pub assignments: Box<[Assignment]>,
    pub arguments: Box<[Argument]>,
    /// The first word, if it needs no expansion.
    pub name: Option<Name>,
    pub shape: Shape,
}

pub(crate) enum Argument {
    Word(Word),
    /// `name=value` after `declare` and its kin: neither split nor globbed.
    Declaration(Word),
    /// `name=( ... )` after `declare` and its kin.
    Array(Box<Assignment>),
}

pub(crate) struct Assignment {
    pub name: Name,
    pub subscript: Option<Box<Arithmetic>>,
    pub append: bool,
    pub value: AssignedValue,
    pub source: Text,
}

impl Assignment {
    /// `name` or `name[subscript]`, as it was written.
    pub fn target(&self) -> &bstr::BStr {
        let length = self.name.len()
            + self
                .subscript
                .as_ref()
                .map_or(0, |subscript| subscript.source.len() + 2);
        crate::text::show(self.source.get(..length).unwrap_or_default())
    }
}

pub(crate) enum AssignedValue {
    Scalar(Box<[Part]>),
    Array(Box<[ArrayItem]>),
}

/// One word of `( ... )`.
pub(crate) enum ArrayItem {
    Plain(Word),
    /// `[key]=value`. An indexed array takes it as a plain word if it holds braces to expand.
    Keyed {
        key: Box<[Part]>,
        append: bool,
        value: Box<[Part]>,
        braced: Option<Box<Word>>,
    },
}

/// The head of `for` or `select`.
pub(crate) struct Iteration {
    pub variable: Name,
    pub words: Option<Box<[Word]>>,
}

/// The head of `for (( ; ; ))`.
pub(crate) struct LoopControl {
    pub start: Arithmetic,
    pub condition: Arithmetic,
    pub step: Arithmetic,
}

pub(crate) struct CaseArm {
    pub patterns: Box<[PatternWord]>,
    pub body: List,
    pub end: ArmEnd,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ArmEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    TestNext,
}

pub(crate) struct Function {
    pub name: Name,
    /// Whether the name is free of quotes and expansions.
    pub valid_name: bool,
    pub body: Command,
    /// The memory charged for the tree.
    pub bytes: usize,
    /// Whether it is written inside another function.
    pub is_nested: bool,
}

/// The inside of `[[ ]]`.
pub(crate) enum Test {
    Not(Box<Test>),
    Group(Box<Test>),
    Chain(Connector, Vec<Test>),
    /// The operator's letter, and its operand.
    Unary(u8, Word),
    /// `<`, `>`, `-nt`, `-ot` or `-ef`.
    Binary(Word, &'static str, Word),
    /// `-eq`, `-lt` and the like.
    Numeric(Word, &'static str, Word),
    /// `=`, `==` or `!=`.
    Pattern(Word, &'static str, PatternWord),
    Regex(Word, Word),
}

pub(crate) struct Redirect {
    pub descriptor: Descriptor,
    pub operator: RedirectOperator,
    pub target: Word,
    /// A here-document's body, which is read only after the rest of its line.
    pub document: Option<Arc<OnceLock<HereDocument>>>,
}

pub(crate) enum Descriptor {
    Default,
    Number(i32),
    /// `{name}`
    Variable(Text),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RedirectOperator {
    Read,
    Write,
    Append,
    Clobber,
    ReadWrite,
    DuplicateInput,
    DuplicateOutput,
    WriteBoth,
    AppendBoth,
    HereDocument,
    HereDocumentStripped,
    HereString,
}

impl RedirectOperator {
    /// Longer spellings come before their prefixes.
    pub const SPELLINGS: [(&str, Self); 12] = [
        ("<<<", Self::HereString),
        ("<<-", Self::HereDocumentStripped),
        ("<<", Self::HereDocument),
        ("<&", Self::DuplicateInput),
        ("<>", Self::ReadWrite),
        ("<", Self::Read),
        (">>", Self::Append),
        (">&", Self::DuplicateOutput),
        (">|", Self::Clobber),
        (">", Self::Write),
        ("&>>", Self::AppendBoth),
        ("&>", Self::WriteBoth),
    ];

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS
            .iter()
            .find(|(_, operator)| *operator == self)
            .map_or("", |(spelling, _)| spelling)
    }

    pub fn default_descriptor(self) -> i32 {
        match self {
            Self::Write
            | Self::Append
            | Self::Clobber
            | Self::DuplicateOutput
            | Self::WriteBoth
            | Self::AppendBoth => 1,
            _ => 0,
        }
    }
}

pub(crate) struct HereDocument {
    pub delimiter: Text,
    pub quoted: bool,
    pub source: Text,
    pub parts: Box<[Part]>,
}
