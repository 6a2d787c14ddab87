//! The syntax tree. Its nodes lie in two vectors, so that dropping a deep one does not recurse.

use std::ops::{Index, Range};

use indexmap::IndexSet;
use vbash_kernel::Lease;

use super::Location;
use crate::awk::builtin::Builtin;
use crate::awk::bytecode::{Comparison, Operator, Origin, Redirection};
use crate::awk::data::Text;

/// Every identifier of a program.
pub(in crate::awk) type Names<'a> = IndexSet<&'a [u8], foldhash::fast::RandomState>;

/// An index into [`Names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::awk) struct Name(pub(in crate::awk) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::awk) struct ExpressionId(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub(in crate::awk) struct StatementId(pub(super) usize);

type Id = ExpressionId;

pub(in crate::awk) enum Expression {
    Number(f64),
    String(Text),
    /// `/x/`
    Regex(Text),
    /// `@/x/`
    TypedRegex(Text),
    Variable(Name),
    /// A name that is used as an array.
    Array(Name),
    Field(Id),
    Element {
        array: Id,
        subscripts: Vec<Id>,
    },
    In {
        array: Id,
        subscripts: Vec<Id>,
    },
    /// `(a)`, or `(a, b)` before `in` or after `print`.
    Group(Vec<Id>),
    Assign {
        target: Id,
        operator: Option<Operator>,
        value: Id,
    },
    Step {
        target: Id,
        step: i8,
        is_prefix: bool,
    },
    Conditional {
        condition: Id,
        then: Id,
        otherwise: Id,
    },
    And(Id, Id),
    Or(Id, Id),
    Not(Id),
    Negate(Id),
    Arithmetic(Operator, Id, Id),
    Compare(Comparison, Id, Id),
    Match {
        text: Id,
        pattern: Id,
        is_negated: bool,
    },
    Concatenate(Id, Id),
    Builtin(Builtin, Vec<Id>),
    Call(Name, Vec<Id>),
    Getline {
        origin: Origin,
        name: Option<Id>,
        target: Option<Id>,
    },
}

pub(in crate::awk) enum Statement {
    Expression(Id),
    Block(Vec<StatementId>),
    Print {
        is_formatted: bool,
        values: Vec<Id>,
        redirection: Option<(Redirection, Id)>,
    },
    If {
        condition: Id,
        then: StatementId,
        otherwise: Option<StatementId>,
    },
    /// `while`, `do` and `for`.
    Loop {
        start: Option<StatementId>,
        condition: Option<Id>,
        step: Option<StatementId>,
        body: StatementId,
        tests_first: bool,
    },
    ForIn {
        variable: Id,
        array: Id,
        body: StatementId,
    },
    /// A case with no value is the default.
    Switch {
        subject: Id,
        cases: Vec<(Option<Id>, StatementId)>,
    },
    Delete(Id),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Id>),
    Return(Option<Id>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::awk) enum Phase {
    Begin,
    BeginFile,
    Rules,
    EndFile,
    End,
    Function,
}

impl Phase {
    pub(in crate::awk) fn name(self) -> &'static str {
        match self {
            Self::Begin => "BEGIN",
            Self::BeginFile => "BEGINFILE",
            Self::Rules => "main",
            Self::EndFile => "ENDFILE",
            Self::End => "END",
            Self::Function => "comparison function",
        }
    }
}

pub(in crate::awk) struct Rule {
    pub(in crate::awk) phase: Phase,
    pub(in crate::awk) pattern: Option<Id>,
    /// The second pattern of a range.
    pub(in crate::awk) until: Option<Id>,
    pub(in crate::awk) action: StatementId,
}

pub(in crate::awk) struct Definition {
    pub(in crate::awk) parameters: IndexSet<Name, foldhash::fast::RandomState>,
    pub(in crate::awk) body: StatementId,
    /// The part of [`Tree::expressions`] that the body holds.
    pub(in crate::awk) expressions: Range<usize>,
}

pub(in crate::awk) struct Node<T> {
    pub(in crate::awk) kind: T,
    pub(in crate::awk) location: Location,
    /// Whether evaluating it may change a variable.
    pub(in crate::awk) has_effects: bool,
}

#[derive(Default)]
pub(in crate::awk) struct Tree<'a> {
    pub(in crate::awk) names: Names<'a>,
    pub(in crate::awk) expressions: Vec<Node<Expression>>,
    pub(in crate::awk) statements: Vec<Node<Statement>>,
    pub(in crate::awk) rules: Vec<Rule>,
    pub(in crate::awk) functions: indexmap::IndexMap<Name, Definition, foldhash::fast::RandomState>,
    /// For the tree and for the program that it compiles to.
    pub(in crate::awk) lease: Lease,
}

impl Tree<'_> {
    pub(in crate::awk) fn name(&self, name: Name) -> &bstr::BStr {
        self.names[name.0 as usize].into()
    }

    pub(in crate::awk) fn any_effects(&self, ids: &[Id]) -> bool {
        ids.iter().any(|&id| self[id].has_effects)
    }

    pub(in crate::awk) fn is_assignable(&self, id: Id) -> bool {
        matches!(
            self[id].kind,
            Expression::Variable(_) | Expression::Field(_) | Expression::Element { .. }
        )
    }

    pub(super) fn has_effects(&self, expression: &Expression) -> bool {
        use Expression::*;
        match expression {
            Number(_) | String(_) | Regex(_) | TypedRegex(_) | Variable(_) | Array(_) => false,
            Assign { .. } | Step { .. } | Call(..) | Getline { .. } => true,
            Field(operand) | Not(operand) | Negate(operand) => self[*operand].has_effects,
            Element { array, subscripts } | In { array, subscripts } => {
                self[*array].has_effects || self.any_effects(subscripts)
            }
            Group(items) => self.any_effects(items),
            Builtin(builtin, arguments) => builtin.has_effects() || self.any_effects(arguments),
            Conditional {
                condition,
                then,
                otherwise,
            } => self.any_effects(&[*condition, *then, *otherwise]),
            And(left, right)
            | Or(left, right)
            | Arithmetic(_, left, right)
            | Compare(_, left, right)
            | Concatenate(left, right)
            | Match {
                text: left,
                pattern: right,
                ..
            } => self.any_effects(&[*left, *right]),
        }
    }
}

impl Index<ExpressionId> for Tree<'_> {
    type Output = Node<Expression>;

    fn index(&self, id: ExpressionId) -> &Self::Output {
        &self.expressions[id.0]
    }
}

impl Index<StatementId> for Tree<'_> {
    type Output = Node<Statement>;

    fn index(&self, id: StatementId) -> &Self::Output {
        &self.statements[id.0]
    }
}
