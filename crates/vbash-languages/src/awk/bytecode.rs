//! The compiled program: instructions that work on numbered slots.
//!
//! Every variable, parameter, constant and temporary has one fixed slot. A call puts the function's slots aside and
//! the return brings them back, so no operand is relative to a frame.

use super::builtin::{Builtin, Signature};
use super::data::Value;
pub(super) use super::operator::{Comparison, Operator};
use super::special;
use super::syntax::{Location, Name, NameSet, Names, Sources, without_default_namespace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot(pub(super) u32);

/// The index of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Address(pub(super) u32);

/// A run of [`Program::operands`].
#[derive(Clone, Copy, Debug)]
pub(super) struct List {
    pub(super) start: u32,
    pub(super) end: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Halt,
    /// Assigns a scalar.
    Copy {
        to: Slot,
        from: Slot,
    },
    /// Copies a scalar, or a reference to an array or to an untyped variable, into a temporary.
    Share {
        to: Slot,
        from: Slot,
    },
    Add {
        to: Slot,
        left: Slot,
        right: Slot,
    },
    Subtract {
        to: Slot,
        left: Slot,
        right: Slot,
    },
    Multiply {
        to: Slot,
        left: Slot,
        right: Slot,
    },
    Arithmetic {
        operator: Operator,
        to: Slot,
        left: Slot,
        right: Slot,
    },
    /// Arithmetic with `--bignum`.
    Exact {
        operator: Operator,
        to: Slot,
        left: Slot,
        right: Slot,
    },
    Negate {
        to: Slot,
        from: Slot,
    },
    /// `int`, without `--bignum`.
    Truncate {
        to: Slot,
        from: Slot,
    },
    /// Uses a variable as a scalar, without its value.
    Touch {
        variable: Slot,
    },
    /// It appends in place when `to` is the first part.
    Concatenate {
        to: Slot,
        parts: List,
    },
    /// A special variable was assigned.
    Changed {
        variable: Slot,
    },

    Jump {
        target: Address,
    },
    JumpIf {
        value: Slot,
        when: bool,
        target: Address,
    },
    JumpIfOrdered {
        comparison: Comparison,
        left: Slot,
        right: Slot,
        target: Address,
    },
    JumpIfMatch {
        text: Slot,
        pattern: Slot,
        when: bool,
        target: Address,
    },
    JumpIfRecordMatch {
        pattern: Slot,
        when: bool,
        target: Address,
    },
    JumpIfIn {
        array: Slot,
        key: Slot,
        when: bool,
        target: Address,
    },

    GetField {
        to: Slot,
        index: Slot,
    },
    /// A field's number, for which its text need not be copied.
    GetFieldNumber {
        to: Slot,
        index: Slot,
    },
    /// For `--lint`, after a `GetField`.
    CheckField {
        value: Slot,
        index: Slot,
    },
    SetField {
        index: Slot,
        from: Slot,
    },
    GetFieldCount {
        to: Slot,
    },
    SetFieldCount {
        from: Slot,
    },

    GetElement {
        access: Access,
        to: Slot,
        array: Slot,
        key: Slot,
    },
    SetElement {
        array: Slot,
        key: Slot,
        from: Slot,
    },
    UpdateElement {
        operator: Operator,
        array: Slot,
        key: Slot,
        operand: Slot,
    },
    /// `array[key] = array[key] parts`, in place. The first of `parts` is not one: it is an idle temporary, which may
    /// still share the element's string.
    AppendToElement {
        array: Slot,
        key: Slot,
        parts: List,
    },
    /// `array[key]++`, or `--`.
    StepElement {
        step: i8,
        to: Slot,
        array: Slot,
        key: Slot,
    },
    DeleteElement {
        array: Slot,
        key: Slot,
    },
    DeleteAll {
        array: Slot,
    },
    StartLoop {
        array: Slot,
    },
    /// Jumps if the innermost `for (key in array)` has a key left.
    NextKey {
        to: Slot,
        target: Address,
    },
    EndLoop,

    Print {
        is_formatted: bool,
        redirection: Option<Redirection>,
        name: Slot,
        values: List,
    },
    Getline {
        origin: Origin,
        name: Slot,
        status: Slot,
        line: Slot,
    },
    /// For `sub` and `gsub`, the last argument is changed in place.
    Builtin {
        builtin: Builtin,
        to: Slot,
        arguments: List,
    },
    Call {
        function: u32,
        to: Slot,
        arguments: List,
    },
    /// The arguments follow two more operands: the function's name and a free slot.
    CallIndirect {
        to: Slot,
        operands: List,
    },
    /// A call of a function that does not exist, which is an error only if it is reached.
    CallUndefined {
        name: Name,
    },
    Return {
        value: Slot,
    },
    Next,
    NextFile,
    Exit {
        status: Option<Slot>,
    },
}

impl Op {
    /// Whether it can run one of the program's functions.
    pub(super) fn may_call(&self) -> bool {
        match self {
            Self::Call { .. } | Self::CallIndirect { .. } => true,
            // An order can be a function, and the next file starts with BEGINFILE.
            Self::StartLoop { .. } | Self::Getline { .. } => true,
            Self::Builtin { builtin, .. } => matches!(builtin, Builtin::Asort | Builtin::Asorti),
            _ => false,
        }
    }

    pub(super) fn target_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Jump { target }
            | Self::JumpIf { target, .. }
            | Self::JumpIfOrdered { target, .. }
            | Self::JumpIfMatch { target, .. }
            | Self::JumpIfRecordMatch { target, .. }
            | Self::JumpIfIn { target, .. }
            | Self::NextKey { target, .. } => Some(target),
            _ => None,
        }
    }
}

/// What is wanted of an array's element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Scalar,
    Subarray,
    /// A subarray, or an empty one that is no part of the array if the element is missing.
    SubarrayIfAny,
    ScalarOrArray,
    /// What a function is given, and may turn into an array if it is untyped.
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Redirection {
    Truncate,
    Append,
    Command,
    Coprocess,
}

/// Where `getline` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    MainInput,
    File,
    Command,
    Coprocess,
}

pub(super) struct Function {
    pub(super) entry: Address,
    pub(super) parameter_count: usize,
    /// What a call puts aside: its parameters, and then those temporaries that need it.
    pub(super) slots: Vec<Slot>,
}

/// Where each kind of rule starts, if the program has any.
#[derive(Clone, Copy, Default)]
pub(super) struct Entries {
    pub(super) begin: Option<Address>,
    pub(super) begin_file: Option<Address>,
    pub(super) rules: Option<Address>,
    pub(super) end_file: Option<Address>,
    pub(super) end: Option<Address>,
}

#[derive(Default)]
pub(super) struct Program {
    /// The first is a [`Op::Halt`].
    pub(super) ops: Vec<Op>,
    /// Where each instruction came from.
    pub(super) locations: Vec<Location>,
    pub(super) operands: Vec<Slot>,
    pub(super) sources: Sources,
    pub(super) functions: Vec<Function>,
    /// In the order of `functions`.
    pub(super) function_names: NameSet,
    pub(super) entries: Entries,
    /// The pattern of the only main rule, if that is a regular expression: other records need only be counted.
    pub(super) filter: Option<Slot>,
    /// A global variable's slot is the index of its name.
    pub(super) names: Names,
    /// What each slot starts with, and its name unless it is a constant or a temporary.
    pub(super) slots: Vec<(Value, Option<Name>)>,
    /// The global variables that it mentions.
    pub(super) globals: NameSet,
}

/// What a function's name stands for.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Defined(usize),
    Builtin(&'static Signature),
}

impl Program {
    /// Whether it can see this special variable. Some are costly to keep up.
    pub(super) fn mentions(&self, variable: Slot) -> bool {
        self.globals.contains(&Name(variable.0)) || self.globals.contains(&Name(special::SYMTAB.0))
    }

    pub(super) fn name(&self, name: Name) -> &[u8] {
        &self.names[name.0 as usize]
    }

    fn find_name(&self, name: &[u8]) -> Option<Name> {
        self.names
            .get_index_of(name)
            .map(|index| Name(index as u32))
    }

    pub(super) fn global_named(&self, name: &[u8]) -> Option<Slot> {
        let name = self.find_name(name)?;
        (name.is_special() || self.globals.contains(&name)).then_some(Slot(name.0))
    }

    pub(super) fn function_named(&self, name: &[u8]) -> Option<usize> {
        let name = self.find_name(without_default_namespace(name))?;
        self.function_names.get_index_of(&name)
    }

    #[inline]
    pub(super) fn list(&self, list: List) -> &[Slot] {
        &self.operands[list.start as usize..list.end as usize]
    }
}
