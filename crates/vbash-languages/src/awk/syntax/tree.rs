//! The syntax tree. Its nodes lie in two vectors, so that dropping a deep one does not recurse.

use std::collections::HashSet;
use std::ops::Index;

use bstr::ByteSlice;
use indexmap::IndexSet;
use vbash_kernel::{Lease, Result};

use super::{Location, Names, Sources, is_name, without_default_namespace};
use crate::awk::builtin::Builtin;
use crate::awk::bytecode::{Comparison, Operator, Origin, Redirection};
use crate::awk::data::{Text, Value};
use crate::awk::special;

pub(in crate::awk) type NameSet = IndexSet<Name, foldhash::fast::RandomState>;

/// An index into [`Names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::awk) struct Name(pub(in crate::awk) u32);

impl Name {
    pub(in crate::awk) fn is_special(self) -> bool {
        (self.0 as usize) < special::NAMES.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::awk) struct ExpressionId(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub(in crate::awk) struct StatementId(pub(super) usize);

type Id = ExpressionId;

pub(in crate::awk) enum Expression {
    Number(f64),
    /// An integer that only `--bignum` can hold.
    Big(Value),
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
    /// `@variable(arguments)`
    IndirectCall(Id, Vec<Id>),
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
    pub(in crate::awk) parameters: NameSet,
    pub(in crate::awk) body: StatementId,
    pub(in crate::awk) location: Location,
}

pub(in crate::awk) struct Node<T> {
    pub(in crate::awk) kind: T,
    pub(in crate::awk) location: Location,
    /// Whether evaluating it may change a variable.
    pub(in crate::awk) has_effects: bool,
}

#[derive(Default)]
pub(in crate::awk) struct Tree {
    pub(in crate::awk) sources: Sources,
    pub(in crate::awk) names: Names,
    /// The names that are used as global variables.
    pub(in crate::awk) globals: NameSet,
    /// Each warning is given once.
    pub(super) warnings: HashSet<String>,
    pub(in crate::awk) expressions: Vec<Node<Expression>>,
    pub(in crate::awk) statements: Vec<Node<Statement>>,
    pub(in crate::awk) rules: Vec<Rule>,
    pub(in crate::awk) functions: indexmap::IndexMap<Name, Definition, foldhash::fast::RandomState>,
    /// For the tree and for the program that it compiles to.
    pub(in crate::awk) lease: Lease,
}

impl Tree {
    pub(in crate::awk) fn name(&self, name: Name) -> &bstr::BStr {
        self.names[name.0 as usize].as_bstr()
    }

    pub(super) fn intern(&mut self, name: &[u8]) -> Result<Name> {
        if let Some(index) = self.names.get_index_of(name) {
            return Ok(Name(index as u32));
        }
        self.lease.grow(2 * name.len())?;
        self.names.push(name);
        Ok(Name(self.names.len() as u32 - 1))
    }

    /// Makes a global variable of what `NAME=VALUE` on the command line assigns to, so that `SYMTAB` has it.
    pub(in crate::awk) fn declare_assigned(&mut self, assignment: &[u8]) -> Result<()> {
        let Some((word, _)) = assignment
            .split_once_str("=")
            .filter(|(word, _)| is_name(word))
        else {
            return Ok(());
        };
        let name = self.intern(without_default_namespace(word))?;
        if !self.functions.contains_key(&name) {
            self.globals.insert(name);
        }
        Ok(())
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
            Number(_) | Big(_) | String(_) | Regex(_) | TypedRegex(_) | Variable(_) | Array(_) => {
                false
            }
            Assign { .. } | Step { .. } | Call(..) | IndirectCall(..) | Getline { .. } => true,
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

impl Index<ExpressionId> for Tree {
    type Output = Node<Expression>;

    fn index(&self, id: ExpressionId) -> &Self::Output {
        &self.expressions[id.0]
    }
}

impl Index<StatementId> for Tree {
    type Output = Node<Statement>;

    fn index(&self, id: StatementId) -> &Self::Output {
        &self.statements[id.0]
    }
}
