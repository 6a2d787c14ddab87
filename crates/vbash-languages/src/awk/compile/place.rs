//! Compiles what can be assigned to, and assignments.

use vbash_kernel::{Result, tick};

use super::Compiler;

use crate::awk::bytecode::{Access, Op, Operator, Slot};
use crate::awk::data::Value;
use crate::awk::special;
use crate::awk::syntax::{Expression, ExpressionId};

/// A variable, field or element, with its subscripts already evaluated.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Variable(Slot),
    Field(Slot),
    FieldCount,
    Element { array: Slot, key: Slot },
}

impl Compiler<'_, '_> {
    pub(super) fn place(&mut self, id: ExpressionId) -> Result<Place> {
        tick()?;
        Ok(match self.tree[id].kind {
            Expression::Variable(name) if name.0 == special::NF.0 => Place::FieldCount,
            Expression::Variable(name) | Expression::Array(name) => {
                Place::Variable(self.variable(name)?)
            }
            Expression::Field(index) => Place::Field(self.operand(index)?),
            Expression::Element {
                array,
                ref subscripts,
            } => Place::Element {
                array: self.array(array)?,
                key: self.key(subscripts)?,
            },
            _ => Place::Variable(self.operand(id)?),
        })
    }

    /// A slot that holds the array, or that becomes one.
    pub(super) fn array(&mut self, id: ExpressionId) -> Result<Slot> {
        self.reference(id, Access::Subarray)
    }

    /// As [`array`](Self::array), but a subarray that is missing is not created.
    pub(super) fn array_if_any(&mut self, id: ExpressionId) -> Result<Slot> {
        tick()?;
        let Expression::Element {
            array,
            ref subscripts,
        } = self.tree[id].kind
        else {
            return self.array(id);
        };
        let place = Place::Element {
            array: self.array_if_any(array)?,
            key: self.key(subscripts)?,
        };
        let to = self.temporary();
        self.access(place, Access::SubarrayIfAny, to);
        Ok(to)
    }

    /// An operand that may be an array.
    pub(super) fn reference(&mut self, id: ExpressionId, access: Access) -> Result<Slot> {
        if let Expression::Field(_) = self.tree[id].kind {
            return self.operand(id);
        }
        match self.place(id)? {
            Place::Variable(variable) => Ok(variable),
            place => {
                let to = self.temporary();
                self.access(place, access, to);
                Ok(to)
            }
        }
    }

    pub(super) fn key(&mut self, subscripts: &[ExpressionId]) -> Result<Slot> {
        if let [only] = subscripts {
            return self.operand(*only);
        }
        let parts: Vec<Slot> = self
            .operands(subscripts)?
            .into_iter()
            .flat_map(|part| [special::SUBSEP, part])
            .collect();
        let parts = self.list(&parts[1..]);
        let to = self.own_slot();
        self.emit(Op::Concatenate { to, parts });
        self.keep_live(to, false);
        Ok(to)
    }

    /// Where to work on a place's value: in the variable itself, or in a temporary.
    pub(super) fn home(&mut self, place: Place) -> Slot {
        if let Place::Variable(variable) = place {
            variable
        } else {
            self.temporary()
        }
    }

    pub(super) fn load(&mut self, place: Place, to: Slot) {
        self.access(place, Access::Scalar, to);
    }

    fn access(&mut self, place: Place, access: Access, to: Slot) {
        match place {
            Place::Variable(from) if from == to => {}
            Place::Variable(from) => self.emit(Op::Copy { to, from }),
            Place::Field(index) if self.may_lint() => {
                let value = self.temporary();
                self.emit(Op::GetField { to: value, index });
                self.emit(Op::CheckField { value, index });
                self.emit(Op::Copy { to, from: value });
            }
            Place::Field(index) => self.emit(Op::GetField { to, index }),
            Place::FieldCount => self.emit(Op::GetFieldCount { to }),
            Place::Element { array, key } => self.emit(Op::GetElement {
                access,
                to,
                array,
                key,
            }),
        }
    }

    pub(super) fn store(&mut self, place: Place, from: Slot) {
        match place {
            Place::Variable(variable) => {
                self.load(Place::Variable(from), variable);
                if special::is_watched(variable) {
                    self.emit(Op::Changed { variable });
                }
            }
            Place::Field(index) => self.emit(Op::SetField { index, from }),
            Place::FieldCount => self.emit(Op::SetFieldCount { from }),
            Place::Element { array, key } => self.emit(Op::SetElement { array, key, from }),
        }
    }

    /// As in gawk, the value is evaluated before the target's subscripts.
    pub(super) fn assign(
        &mut self,
        target: ExpressionId,
        operator: Option<Operator>,
        value: ExpressionId,
        result: Option<Slot>,
    ) -> Result<()> {
        let (place, assigned) = match (operator, &self.tree[target].kind) {
            (None, Expression::Variable(_)) => {
                let place = self.place(target)?;
                let home = self.home(place);
                self.evaluate(value, home).map(|()| (place, home))?
            }
            (None, Expression::Element { .. }) if self.is_append(target, value)? => {
                return self.append(target, value, result);
            }
            _ => {
                let value = match operator {
                    Some(_) => self.numeric_operand(value)?,
                    None => self.operand(value)?,
                };
                let value = self.preserve(value, self.tree[target].has_effects);
                let place = self.place(target)?;
                let Some(operator) = operator else {
                    return self.finish_assignment(place, value, result);
                };
                return self.update(place, operator, value, result);
            }
        };
        self.finish_assignment(place, assigned, result)
    }

    fn finish_assignment(&mut self, place: Place, value: Slot, result: Option<Slot>) -> Result<()> {
        self.store(place, value);
        if let Some(to) = result {
            self.load(Place::Variable(value), to);
        }
        Ok(())
    }

    fn update(
        &mut self,
        place: Place,
        operator: Operator,
        operand: Slot,
        result: Option<Slot>,
    ) -> Result<()> {
        if let (Place::Element { array, key }, None) = (place, result)
            && !self.mode.is_bignum
        {
            self.emit(Op::UpdateElement {
                operator,
                array,
                key,
                operand,
            });
            return Ok(());
        }
        let home = self.home(place);
        self.load(place, home);
        self.emit(self.arithmetic(operator, home, home, operand));
        self.finish_assignment(place, home, result)
    }

    pub(super) fn step(
        &mut self,
        target: ExpressionId,
        step: i8,
        is_prefix: bool,
        result: Option<Slot>,
    ) -> Result<()> {
        let (place, amount) = (
            self.place(target)?,
            self.constant(Value::Number(step.into())),
        );
        match (place, result) {
            (Place::Element { array, key }, Some(to)) if !is_prefix && !self.mode.is_bignum => self
                .emit(Op::StepElement {
                    step,
                    to,
                    array,
                    key,
                }),
            (_, Some(to)) if !is_prefix => {
                let (old, zero) = (self.temporary(), self.constant(Value::Number(0.0)));
                self.load(place, old);
                self.update(place, Operator::Add, amount, None)?;
                self.emit(self.arithmetic(Operator::Add, to, old, zero));
            }
            _ => self.update(place, Operator::Add, amount, result)?,
        }
        Ok(())
    }

    /// Whether this is `a[k] = a[k] more`, which can extend the string in place.
    fn is_append(&self, target: ExpressionId, value: ExpressionId) -> Result<bool> {
        let parts = self.parts(value);
        Ok(parts.len() > 1 && !self.tree[value].has_effects && self.is_same(target, parts[0])?)
    }

    fn append(
        &mut self,
        target: ExpressionId,
        value: ExpressionId,
        result: Option<Slot>,
    ) -> Result<()> {
        // It is the one that a test of the element has most likely used.
        let idle = self.temporary();
        let place = self.place(target)?;
        let Place::Element { array, key } = place else {
            unreachable!("the target is an element")
        };
        let mut slots = self.operands(&self.parts(value)[1..])?;
        slots.insert(0, idle);
        let parts = self.list(&slots);
        self.emit(Op::AppendToElement { array, key, parts });
        if let Some(to) = result {
            self.load(place, to);
        }
        Ok(())
    }

    fn is_same(&self, left: ExpressionId, right: ExpressionId) -> Result<bool> {
        use Expression::*;
        tick()?;
        Ok(match (&self.tree[left].kind, &self.tree[right].kind) {
            (Number(left), Number(right)) => left == right,
            (String(left), String(right)) => left == right,
            (Variable(left), Variable(right)) | (Array(left), Array(right)) => left == right,
            (Field(left), Field(right)) => self.is_same(*left, *right)?,
            (
                Element { array, subscripts },
                Element {
                    array: other,
                    subscripts: others,
                },
            ) => {
                let start = subscripts.len() == others.len() && self.is_same(*array, *other)?;
                let mut pairs = subscripts.iter().zip(others);
                pairs.try_fold(start, |so_far, (left, right)| {
                    self.is_same(*left, *right).map(|same| so_far && same)
                })?
            }
            _ => false,
        })
    }
}
