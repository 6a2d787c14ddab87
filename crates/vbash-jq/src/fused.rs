//! Running simple expressions directly.
//!
//! jaq-core allocates several iterators for each term, so that any of them can be suspended. An expression with one
//! output at most, and with no bindings or definitions inside, needs none of that, and becomes a single native call.

use std::rc::Rc;

use jaq_core::ops::Math;

use crate::builtins::{Apply, MAX_ARGUMENTS};
use crate::engine::Runtime;
use crate::syntax::Assignment;
use crate::{Array, Object, Outcome, Value, tick};

pub(crate) type Fused = Rc<Step>;

/// Only the parts of `Pipe`, `Comma` and `Array`, and the branches of `If`, may have several outputs.
pub(crate) enum Step {
    Input,
    Constant(Value),
    /// The position of a variable among those that the call passes.
    Variable(usize),
    /// `.[key]`
    Index {
        key: Fused,
        is_optional: bool,
    },
    /// `.[]`
    Children {
        is_optional: bool,
    },
    Pipe(Fused, Fused),
    Comma(Vec<Fused>),
    Array(Fused),
    Object(Vec<(Fused, Fused)>),
    Negate(Fused),
    Math(Math, Fused, Fused),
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
    Try {
        body: Fused,
        handler: Fused,
    },
    Call(Apply, Vec<Fused>),
    /// An assignment to `.[key][key]...`
    Assign {
        keys: Vec<Fused>,
        assignment: Assignment,
        right: Fused,
    },
}

/// What the steps of one call can reach.
pub(crate) struct Frame<'r, 'a> {
    pub(crate) runtime: &'r Runtime<'a>,
    pub(crate) variables: &'r [Value],
}

/// The output of a step, or an early return if it has none.
macro_rules! output {
    ($frame:expr, $step:expr, $input:expr) => {
        match $frame.single($step, $input)? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

impl Step {
    /// Whether it has one output at most.
    pub(crate) fn is_single(&self) -> bool {
        tick();
        match self {
            Self::Children { .. } => false,
            Self::Comma(items) => items.is_empty(),
            Self::Pipe(first, second)
            | Self::If {
                then: first,
                otherwise: second,
                ..
            } => first.is_single() && second.is_single(),
            _ => true,
        }
    }
}

impl Frame<'_, '_> {
    /// Runs a step that has one output at most. Its last operand is given the input itself, and may change it in place.
    pub(crate) fn single(&self, step: &Step, input: Value) -> Outcome<Option<Value>> {
        tick();
        Ok(Some(match step {
            Step::Input => input,
            Step::Constant(value) => value.clone(),
            Step::Variable(position) => self.variables[*position].clone(),
            Step::Index { key, is_optional } => {
                let child = match &**key {
                    Step::Constant(key) => input.get(key),
                    key => input.get(&output!(self, key, input.clone())),
                };
                return if *is_optional {
                    Ok(child.ok())
                } else {
                    child.map(Some)
                };
            }
            Step::Children { .. } | Step::Comma(_) => return Ok(None),
            Step::Pipe(left, right) => return self.single(right, output!(self, left, input)),
            Step::Array(items) => self.array(items, input)?,
            Step::Object(entries) => return self.object(entries, &input),
            Step::Negate(operand) => (-output!(self, operand, input))?,
            Step::Math(math, left, right) => {
                let right = output!(self, right, input.clone());
                math.run(output!(self, left, input), right)?
            }
            Step::Logic {
                decisive,
                left,
                right,
            } => {
                let is_decided = output!(self, left, input.clone()).is_truthy() == *decisive;
                if is_decided {
                    *decisive
                } else {
                    output!(self, right, input).is_truthy()
                }
                .into()
            }
            Step::Alternative(left, right) => {
                match self.single(left, input.clone())?.filter(Value::is_truthy) {
                    Some(value) => value,
                    None => return self.single(right, input),
                }
            }
            Step::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = output!(self, condition, input.clone()).is_truthy();
                return self.single(if holds { then } else { otherwise }, input);
            }
            Step::Try { body, handler } => {
                return self
                    .single(body, input)
                    .or_else(|error| self.single(handler, error.into_val()));
            }
            Step::Call(apply, arguments) => return self.call(*apply, arguments, input),
            Step::Assign {
                keys,
                assignment,
                right,
            } => return self.assign(keys, *assignment, right, input),
        }))
    }

    fn each(
        &self,
        step: &Step,
        input: Value,
        take: &mut dyn FnMut(Value) -> Outcome<()>,
    ) -> Outcome<()> {
        tick();
        match step {
            Step::Children { is_optional: true } if !input.is_container() => Ok(()),
            Step::Children { .. } => input.children()?.cloned().try_for_each(take),
            Step::Pipe(left, right) => {
                self.each(left, input, &mut |value| self.each(right, value, take))
            }
            Step::Comma(items) => items
                .iter()
                .try_for_each(|item| self.each(item, input.clone(), take)),
            Step::If {
                condition,
                then,
                otherwise,
            } => match self.single(condition, input.clone())? {
                Some(verdict) => self.each(
                    if verdict.is_truthy() { then } else { otherwise },
                    input,
                    take,
                ),
                None => Ok(()),
            },
            _ => self.single(step, input)?.map_or(Ok(()), take),
        }
    }

    fn array(&self, items: &Step, input: Value) -> Outcome {
        let mut array = Array::with_capacity(if let Step::Comma(items) = items {
            items.len()
        } else {
            1
        });
        self.each(items, input, &mut |item| {
            array.push(item);
            Ok(())
        })?;
        Ok(array.into())
    }

    fn object(&self, entries: &[(Fused, Fused)], input: &Value) -> Outcome<Option<Value>> {
        let mut object = Object::with_capacity(entries.len());
        for (key, value) in entries {
            let (key, value) = (
                output!(self, key, input.clone()),
                output!(self, value, input.clone()),
            );
            object.insert(key.into_key()?, value);
        }
        Ok(Some(object.into()))
    }

    fn call(&self, apply: Apply, arguments: &[Fused], input: Value) -> Outcome<Option<Value>> {
        let mut values: [Value; MAX_ARGUMENTS] = Default::default();
        for (value, argument) in values.iter_mut().zip(arguments).rev() {
            *value = output!(self, argument, input.clone());
        }
        apply(self.runtime, input, &mut values).map(Some)
    }

    fn assign(
        &self,
        keys: &[Fused],
        assignment: Assignment,
        right: &Step,
        mut input: Value,
    ) -> Outcome<Option<Value>> {
        let operand = if matches!(assignment, Assignment::Update) {
            Value::Null
        } else {
            output!(self, right, input.clone())
        };
        let mut path = vec![Value::Null; keys.len()];
        for (value, key) in path.iter_mut().zip(keys).rev() {
            match self.single(key, input.clone())? {
                Some(key) => *value = key,
                None => return Ok(Some(input)),
            }
        }
        let old = input.take_path(&path)?;
        let new = match assignment {
            Assignment::Set => Some(operand),
            Assignment::Default => Some(if old.is_truthy() { old } else { operand }),
            Assignment::Math(math) => Some(math.run(old, operand)?),
            Assignment::Update => self.single(right, old)?,
        };
        match new {
            Some(new) => input.set_path(&path, new)?,
            None => input.delete_paths(&mut [path.into_iter().collect()])?,
        }
        Ok(Some(input))
    }
}
