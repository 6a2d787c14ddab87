//! Compiled bc: instructions for a stack of numbers, and the table of names and functions.

use std::cmp::Ordering;
use std::rc::Rc;

use indexmap::IndexMap;
use vbash_kernel::{Buffer, Lease, Result};

use super::library::Routine;
use super::notation::Constant;

/// What a name takes here and in the machine, besides its text.
const NAME_COST: usize = 256;

/// An index into [`Definitions`]. A variable, an array and a function may share one.
pub(super) type Name = usize;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    /// Whether the order is this one; or, with `false`, is not.
    Compare(Ordering, bool),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Variable(Name),
    /// Its index is on the stack.
    Element(Name),
    Scale,
    InputBase,
    OutputBase,
    Last,
}

pub(super) enum Op {
    Constant(Constant),
    Integer(i8),
    Load(Place),
    /// Leaves the value on the stack.
    Store(Place),
    Duplicate,
    Discard,
    Binary(Operator),
    Length,
    Scale,
    SquareRoot,
    Read,
    Jump(usize),
    /// Jumps if the truth of the number that it pops is this.
    JumpIf(bool, usize),
    /// Each argument is an array's name, or a number on the stack.
    Call(Name, Buffer<Option<Name>>),
    Return,
    Print,
    PrintText(Buffer),
    Halt,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Local {
    Number(Name),
    Array(Name),
    /// `*name[]`
    SharedArray(Name),
}

#[derive(Default)]
pub(super) struct Code {
    /// `None` outside any function.
    pub(super) name: Option<Name>,
    pub(super) is_void: bool,
    /// The parameters, and then the `auto` variables.
    pub(super) locals: Buffer<Local>,
    pub(super) parameter_count: usize,
    pub(super) ops: Buffer<Op>,
}

#[derive(Clone, Default)]
pub(super) enum Function {
    #[default]
    Undefined,
    Defined(Rc<Code>),
    Library(Routine),
}

#[derive(Default)]
pub(super) struct Definitions {
    functions: IndexMap<String, Function, foldhash::fast::RandomState>,
    lease: Lease,
}

impl Definitions {
    pub(super) fn intern(&mut self, text: &str) -> Result<Name> {
        if let Some(name) = self.functions.get_index_of(text) {
            return Ok(name);
        }
        self.lease.grow(NAME_COST + text.len())?;
        Ok(self
            .functions
            .insert_full(text.into(), Function::Undefined)
            .0)
    }

    pub(super) fn count(&self) -> usize {
        self.functions.len()
    }

    pub(super) fn text(&self, name: Name) -> &str {
        self.functions.get_index(name).map_or("", |(text, _)| text)
    }

    pub(super) fn function(&self, name: Name) -> &Function {
        &self.functions[name]
    }

    pub(super) fn define(&mut self, name: Name, function: Function) {
        self.functions[name] = function;
    }
}
