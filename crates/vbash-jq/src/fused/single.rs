//! Running a step that has one output at most.

use std::borrow::Cow;
use std::rc::Rc;

use jaq_core::ops::Cmp;
use vbash_kernel::or_unwind;

use super::{Frame, Fused, Step};
use crate::builtins::{Apply, MAX_ARGUMENTS};
use crate::value::{Keys, boxed_buffer};
use crate::{Array, Object, Outcome, Text, Value, tick};

/// The output of a step, or an early return if it has none.
macro_rules! output {
    ($outcome:expr) => {
        match $outcome? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
pub(super) use output;

impl Frame<'_, '_> {
    /// The output of a step that only names a value which exists already.
    #[inline]
    fn look_up<'v>(&'v self, step: &'v Step, input: &'v Value) -> Option<&'v Value> {
        match step {
            Step::Input => Some(input),
            Step::Constant(value) => Some(value),
            Step::Variable(position) => Some(&self.variables[*position]),
            Step::Local(variable) => Some(self.local(*variable)),
            Step::Field(name) => input.field(name),
            Step::Pipe(left, right) => match &**right {
                Step::Field(name) => self.look_up(left, input)?.field(name),
                _ => None,
            },
            _ => None,
        }
    }

    /// Runs a step on an input that is needed afterwards.
    #[inline]
    pub(super) fn operand<'v>(
        &'v self,
        step: &'v Step,
        input: &'v Value,
    ) -> Outcome<Option<Cow<'v, Value>>> {
        match self.look_up(step, input) {
            Some(value) => Ok(Some(Cow::Borrowed(value))),
            None => Ok(self.single(step, input.clone())?.map(Cow::Owned)),
        }
    }

    /// The same, for an output that is kept.
    #[inline]
    pub(super) fn read(&self, step: &Step, input: &Value) -> Outcome<Option<Value>> {
        match self.look_up(step, input) {
            Some(value) => Ok(Some(value.clone())),
            None => self.single(step, input.clone()),
        }
    }

    /// The same, for whether its output is true.
    pub(super) fn holds(&self, step: &Step, input: &Value) -> Outcome<Option<bool>> {
        match step {
            Step::Compare(comparison, left, right) => {
                let right = output!(self.operand(right, input));
                let left = output!(self.operand(left, input));
                compare(*comparison, &left, &right).map(Some)
            }
            Step::Logic {
                decisive,
                left,
                right,
            } => {
                tick();
                if output!(self.holds(left, input)) == *decisive {
                    return Ok(Some(*decisive));
                }
                self.holds(right, input)
            }
            _ => Ok(Some(output!(self.operand(step, input)).is_truthy())),
        }
    }

    /// Runs a step that has one output at most. Its last operand is given the input itself, and may change it in place.
    pub(crate) fn single(&self, step: &Step, input: Value) -> Outcome<Option<Value>> {
        tick();
        match step {
            Step::Input => Ok(Some(input)),
            Step::Constant(value) => Ok(Some(value.clone())),
            Step::Variable(position) => Ok(Some(self.variables[*position].clone())),
            Step::Local(variable) => Ok(Some(self.local(*variable).clone())),
            Step::Field(name) => match input.field(name) {
                Some(value) => Ok(Some(value.clone())),
                None => input.get(&name.clone().into()).map(Some),
            },
            Step::Index { key, is_optional } => {
                let child = input.get(&*output!(self.operand(key, &input)));
                if *is_optional {
                    Ok(child.ok())
                } else {
                    child.map(Some)
                }
            }
            Step::Pipe(left, right) => self.single(right, output!(self.single(left, input))),
            Step::Array(items) => self.array(items, input).map(Some),
            Step::Object(entries) => self.object(entries, &input),
            Step::Record(keys, values) => self.record(keys, values, &input),
            Step::Negate(operand) => (-output!(self.single(operand, input))).map(Some),
            Step::Math(math, left, right) => {
                let right = output!(self.read(right, &input));
                math.run(output!(self.single(left, input)), right).map(Some)
            }
            Step::Compare(..) | Step::Logic { .. } => {
                Ok(self.holds(step, &input)?.map(Value::from))
            }
            Step::Alternative(left, right) => match self.read(left, &input)? {
                Some(value) if value.is_truthy() => Ok(Some(value)),
                _ => self.single(right, input),
            },
            Step::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = output!(self.holds(condition, &input));
                self.single(if holds { then } else { otherwise }, input)
            }
            Step::Try(attempt, handler) => self
                .single(attempt, input)
                .or_else(|error| self.single(handler, error.into_val())),
            Step::Call(apply, _, arguments) => self.call(*apply, arguments, input),
            Step::Interpolate(parts) => self.interpolate(parts, &input),
            Step::Shared { body, .. } => self.single(body, input),
            Step::Bind {
                source,
                variable,
                body,
            } => {
                let value = output!(self.read(source, &input));
                self.bind(*variable, &value, |frame| frame.single(body, input))
            }
            Step::Reduce(fold) => self.reduce(fold, input),
            Step::First(source) => self.first(source, input),
            Step::SortKeys(key) => self.sort_keys(key, &input).map(Some),
            Step::Assign {
                keys,
                assignment,
                right,
            } => self.assign(keys, *assignment, right, input),
            Step::AssignEach {
                source,
                assignment,
                right,
            } => self.assign_each(source, *assignment, right, input),
            Step::Comma(_) => Ok(None),
            Step::Children { .. }
            | Step::Descendants
            | Step::Inputs
            | Step::Range(_)
            | Step::Foreach(..)
            | Step::Limit { .. }
            | Step::Substitute { .. }
            | Step::Path(_) => self.first(step, input),
        }
    }

    #[inline(never)]
    fn array(&self, items: &Step, input: Value) -> Outcome {
        const USUAL_LEN: usize = 4;
        let mut array = Array::with_capacity(match items {
            Step::Comma(items) => items.len(),
            Step::Field(_) | Step::Input | Step::Local(_) => 1,
            _ => USUAL_LEN,
        });
        self.each(items, input, &mut |item| {
            array.push(item);
            Ok(())
        })?;
        Ok(array.trimmed().into())
    }

    #[inline(never)]
    fn object(&self, entries: &[(Fused, Fused)], input: &Value) -> Outcome<Option<Value>> {
        let mut object = Object::with_capacity(entries.len());
        for (key, value) in entries {
            tick();
            let key = output!(self.read(key, input));
            let value = output!(self.read(value, input));
            object.insert(key.into_key()?, value);
        }
        Ok(Some(object.into()))
    }

    #[inline(never)]
    fn record(&self, keys: &Rc<Keys>, steps: &[Fused], input: &Value) -> Outcome<Option<Value>> {
        let mut values = boxed_buffer(steps.len());
        for step in steps {
            tick();
            or_unwind(values.push(output!(self.read(step, input))));
        }
        Ok(Some(Object::with_keys(keys, values).into()))
    }

    #[inline(never)]
    fn call(&self, apply: Apply, arguments: &[Fused], input: Value) -> Outcome<Option<Value>> {
        let mut values: [Value; MAX_ARGUMENTS] = Default::default();
        for (value, argument) in values.iter_mut().zip(arguments).rev() {
            *value = output!(self.read(argument, &input));
        }
        apply(self.runtime, input, &mut values).map(Some)
    }

    /// As in any sum, the last part runs first.
    #[inline(never)]
    fn interpolate(&self, parts: &[Fused], input: &Value) -> Outcome<Option<Value>> {
        let mut texts = Vec::with_capacity(parts.len());
        for part in parts.iter().rev() {
            texts.push(output!(self.operand(part, input)).to_text());
        }
        texts.reverse();
        Ok(Some(Text::joined(&texts).into()))
    }

    /// `map([key])`. While each key has one output, that stands for its array, since both are ordered alike.
    #[inline(never)]
    fn sort_keys(&self, key: &Step, input: &Value) -> Outcome {
        let Value::Array(items) = input else {
            // The keys then appear in an error.
            let keys = input.children()?.map(|item| self.array(key, item.clone()));
            return keys.collect();
        };
        let mut keys = Array::with_capacity(items.len());
        let mut are_wrapped = !key.is_single();
        items.visit(|item| -> Outcome<()> {
            if are_wrapped {
                keys.push(self.array(key, item.clone())?);
            } else if let Some(only) = self.read(key, item)? {
                keys.push(only);
            } else {
                are_wrapped = true;
                for earlier in keys.iter_mut() {
                    *earlier = Value::from_iter([std::mem::take(earlier)]);
                }
                keys.push(Array::default().into());
            }
            Ok(())
        })?;
        Ok(keys.into())
    }
}

#[inline]
fn compare(comparison: Cmp, left: &Value, right: &Value) -> Outcome<bool> {
    Ok(match comparison {
        Cmp::Eq => left.equals(right)?,
        Cmp::Ne => !left.equals(right)?,
        Cmp::Lt => left.compare(right)?.is_lt(),
        Cmp::Le => left.compare(right)?.is_le(),
        Cmp::Gt => left.compare(right)?.is_gt(),
        Cmp::Ge => left.compare(right)?.is_ge(),
    })
}
