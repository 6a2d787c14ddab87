//! The tree of a parsed filter. Names are slices of the source, which is how errors find their place.

use std::cell::RefCell;

use jaq_core::ops::{Cmp, Math};
use typed_arena::Arena;
use vbash_kernel::{Lease, or_unwind};

use crate::Value;

/// A node, and the terms that it is lowered and compiled to.
const NODE_BYTES: usize = 768;

/// Owns trees and their text, so that dropping a deep tree does not recurse.
#[derive(Default)]
pub(crate) struct Storage<'a> {
    nodes: Arena<Expr<'a>>,
    texts: Arena<u8>,
    pub(crate) lease: RefCell<Lease>,
}

impl<'a> Storage<'a> {
    pub(crate) fn node(&'a self, expr: Expr<'a>) -> Node<'a> {
        or_unwind(self.lease.borrow_mut().grow(NODE_BYTES));
        self.nodes.alloc(expr)
    }

    pub(crate) fn text(&'a self, text: &str) -> &'a str {
        or_unwind(self.lease.borrow_mut().grow(text.len() * 2));
        self.texts.alloc_str(text)
    }
}

pub(crate) type Node<'a> = &'a Expr<'a>;

pub(crate) enum Expr<'a> {
    Identity,
    Constant(Value),
    /// With its `$`.
    Variable(&'a str),
    Call(&'a str, Vec<Node<'a>>),
    /// A call that the filter's own definitions cannot capture.
    Builtin(&'static str, Vec<Node<'a>>),
    Index {
        target: Node<'a>,
        key: Node<'a>,
        is_optional: bool,
    },
    Array(Node<'a>),
    Object(Vec<(Node<'a>, Node<'a>)>),
    Negate(Node<'a>),
    Binary(Operator, Node<'a>, Node<'a>),
    Pipe(Node<'a>, Node<'a>),
    Comma(Vec<Node<'a>>),
    If {
        condition: Node<'a>,
        then: Node<'a>,
        otherwise: Node<'a>,
    },
    Try {
        body: Node<'a>,
        handler: Option<Node<'a>>,
    },
    /// Several patterns are the alternatives of `?//`.
    Bind {
        source: Node<'a>,
        patterns: Vec<Pattern<'a>>,
        body: Node<'a>,
    },
    Reduce {
        source: Node<'a>,
        patterns: Vec<Pattern<'a>>,
        start: Node<'a>,
        update: Node<'a>,
    },
    Foreach {
        source: Node<'a>,
        patterns: Vec<Pattern<'a>>,
        start: Node<'a>,
        update: Node<'a>,
        extract: Node<'a>,
    },
    Label(&'a str, Node<'a>),
    Break(&'a str),
    Define(Vec<Definition<'a>>, Node<'a>),
}

#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Alternative,
    Assign(Assignment),
    Or,
    And,
    Compare(Cmp),
    Math(Math),
}

#[derive(Clone, Copy)]
pub(crate) enum Assignment {
    /// `=`
    Set,
    /// `|=`
    Update,
    /// `//=`
    Default,
    /// `+=` and the like.
    Math(Math),
}

pub(crate) enum Pattern<'a> {
    Variable(&'a str),
    /// Each key, and what its value is matched with.
    Children(Vec<(Node<'a>, Pattern<'a>)>),
}

pub(crate) struct Definition<'a> {
    pub(crate) name: &'a str,
    /// Those with a `$` are values, and the others are filters.
    pub(crate) parameters: Vec<&'a str>,
    pub(crate) body: Node<'a>,
}

pub(crate) struct Module<'a> {
    pub(crate) metadata: Value,
    pub(crate) imports: Vec<Import<'a>>,
    pub(crate) definitions: Vec<Definition<'a>>,
    pub(crate) body: Option<Node<'a>>,
}

pub(crate) struct Import<'a> {
    pub(crate) path: crate::Text,
    /// None for `include`. It starts with `$` for data.
    pub(crate) alias: Option<&'a str>,
    pub(crate) metadata: Value,
}

impl Expr<'_> {
    pub(crate) fn constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self {
            Some(value)
        } else {
            None
        }
    }
}
