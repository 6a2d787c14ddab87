//! Running expressions directly.
//!
//! jaq-core allocates several iterators for each term, so that any of them can be suspended. An expression with one
//! output at most needs none of that, and becomes a single native call. The generators inside it hand each output to
//! a closure. So does a whole filter, if all of it can run this way.

mod demand;
mod each;
mod paths;
mod single;

use std::rc::Rc;

use jaq_core::ops::{Cmp, Math};

pub(crate) use self::demand::demands;
use crate::builtins::Apply;
use crate::engine::Runtime;
use crate::syntax::Assignment;
use crate::value::Keys;
use crate::{Outcome, Text, Value, tick};

pub(crate) type Fused = Rc<Step>;

/// What is given each output of a step. Its error ends the step.
pub(crate) type Take<'t> = &'t mut dyn FnMut(Value) -> Outcome<()>;

/// A part of a step has one output at most, unless it is a `source`, a `body` or a branch, or says otherwise.
#[repr(u8)]
pub(crate) enum Step {
    Input,
    Constant(Value),
    /// The position of a variable among those that the call passes.
    Variable(usize),
    /// The number of a variable that a step binds.
    Local(usize),
    /// `.name`
    Field(Text),
    /// `.[key]`
    Index {
        key: Fused,
        is_optional: bool,
    },
    /// `.[]`
    Children {
        is_optional: bool,
    },
    /// `..`
    Descendants,
    Inputs,
    /// `range(start; end; step)`
    Range([Fused; 3]),
    /// Both may have several outputs.
    Pipe(Fused, Fused),
    /// Each may have several outputs.
    Comma(Vec<Fused>),
    /// `[source]`
    Array(Fused),
    Object(Vec<(Fused, Fused)>),
    /// An object whose keys are different constants.
    Record(Rc<Keys>, Vec<Fused>),
    Negate(Fused),
    Math(Math, Fused, Fused),
    Compare(Cmp, Fused, Fused),
    /// `or` if the left operand decides by being true, and otherwise `and`.
    Logic {
        decisive: bool,
        left: Fused,
        right: Fused,
    },
    Alternative(Fused, Fused),
    If {
        condition: Fused,
        then: Fused,
        otherwise: Fused,
    },
    /// `try attempt catch handler`
    Try(Fused, Fused),
    Call(Apply, Sight, Vec<Fused>),
    /// A string of these parts, each of which is a string or becomes its JSON.
    Interpolate(Vec<Fused>),
    /// The body of a definition, which all its calls share.
    Shared {
        body: Fused,
        is_single: bool,
    },
    /// `source as $variable | body`
    Bind {
        source: Fused,
        variable: usize,
        body: Fused,
    },
    Reduce(Fold),
    /// With what it makes of each state, which may have several outputs.
    Foreach(Fold, Fused),
    /// `first(source)`
    First(Fused),
    Limit {
        count: Fused,
        source: Fused,
    },
    /// What `sort_by(source)` and its kin order an array's items by.
    SortKeys(Fused),
    /// `sub(pattern; source; flags)`
    Substitute {
        pattern: Fused,
        flags: Fused,
        source: Fused,
    },
    /// `path(source)`, where that [`is_path`](Step::is_path).
    Path(Fused),
    /// An assignment to `.[key][key]...`
    Assign {
        keys: Vec<Fused>,
        assignment: Assignment,
        right: Fused,
    },
    /// An assignment to any other `source` that [`is_path`](Step::is_path).
    AssignEach {
        source: Fused,
        assignment: Assignment,
        right: Fused,
    },
}

/// What a native sees of its input.
#[derive(Clone, Copy)]
pub(crate) enum Sight {
    All,
    /// Nothing that is inside it.
    Surface,
    /// Which children it has, and nothing that is inside them.
    Keys,
    /// It passes an array's items on unseen: as an array, as an array of groups, or one alone.
    Reorders,
    Groups,
    PicksOne,
}

/// `source as $variable (start; body)`
pub(crate) struct Fold {
    pub(crate) source: Fused,
    pub(crate) variable: usize,
    /// The variables of a pattern, which are bound in turn to what their steps give.
    pub(crate) parts: Vec<(usize, Fused)>,
    pub(crate) start: Fused,
    pub(crate) body: Fused,
}

/// What the steps of one call can reach.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'r, 'a> {
    runtime: &'r Runtime<'a>,
    variables: &'r [Value],
    innermost: Option<&'r Binding<'r>>,
}

/// A variable that a step has bound. The list of them lies on the stack.
struct Binding<'r> {
    variable: usize,
    value: &'r Value,
    outer: Option<&'r Binding<'r>>,
}

impl Step {
    /// Whether it has one output at most.
    pub(crate) fn is_single(&self) -> bool {
        tick();
        match self {
            Self::Children { .. }
            | Self::Descendants
            | Self::Inputs
            | Self::Range(_)
            | Self::Foreach(..)
            | Self::Limit { .. } => false,
            Self::Comma(items) => items.is_empty(),
            Self::Shared { is_single, .. } => *is_single,
            Self::Path(source) | Self::Substitute { source, .. } => source.is_single(),
            Self::Pipe(first, second)
            | Self::Bind {
                source: first,
                body: second,
                ..
            }
            | Self::If {
                then: first,
                otherwise: second,
                ..
            } => first.is_single() && second.is_single(),
            _ => true,
        }
    }

    /// Whether it only ever steps into its input.
    pub(crate) fn is_path(&self) -> bool {
        tick();
        match self {
            Self::Input
            | Self::Field(_)
            | Self::Index { .. }
            | Self::Children { .. }
            | Self::Descendants => true,
            Self::Comma(items) => items.iter().all(|item| item.is_path()),
            Self::Pipe(first, second)
            | Self::If {
                then: first,
                otherwise: second,
                ..
            } => first.is_path() && second.is_path(),
            _ => false,
        }
    }
}

impl<'r, 'a> Frame<'r, 'a> {
    pub(crate) fn new(runtime: &'r Runtime<'a>, variables: &'r [Value]) -> Self {
        Self {
            runtime,
            variables,
            innermost: None,
        }
    }

    /// Runs `body` with one more variable.
    #[inline]
    fn bind<T>(&self, variable: usize, value: &Value, body: impl FnOnce(&Frame) -> T) -> T {
        let binding = Binding {
            variable,
            value,
            outer: self.innermost,
        };
        body(&Frame {
            innermost: Some(&binding),
            ..*self
        })
    }

    #[inline]
    fn local(&self, variable: usize) -> &'r Value {
        let mut bindings = std::iter::successors(self.innermost, |binding| binding.outer);
        let binding = bindings.find(|binding| binding.variable == variable);
        binding.expect("a variable in sight is bound").value
    }
}
