//! Compiles expressions: for their value or for their effect.

use vbash_kernel::{Error, Result};

use super::Compiler;
use crate::awk::bytecode::{Op, Operator, Slot};
use crate::awk::data::{Text, Value};
use crate::awk::syntax::{Expression, ExpressionId};
use crate::awk::{pattern, special};

impl Compiler<'_, '_> {
    /// A slot that holds the value: a variable's own, a constant or a temporary.
    pub(super) fn operand(&mut self, id: ExpressionId) -> Result<Slot> {
        match self.tree[id].kind {
            Expression::Number(number) => Ok(self.constant(Value::Number(number))),
            Expression::Big(ref value) => Ok(self.constant(value.clone())),
            Expression::String(ref text) => Ok(self.constant(Value::String(text.clone()))),
            Expression::TypedRegex(ref text) => self.regex(text),
            Expression::Variable(name) if name.0 != special::NF.0 => self.variable(name),
            _ => self.evaluate_aside(id),
        }
    }

    /// Puts the value in a new temporary.
    fn evaluate_aside(&mut self, id: ExpressionId) -> Result<Slot> {
        let is_pooled = self.may_be_copy(id);
        let to = if is_pooled {
            self.pooled_slot()
        } else {
            self.own_slot()
        };
        // It is written last, so the calls before that need not save it.
        self.evaluate(id, to)?;
        self.keep_live(to, is_pooled);
        Ok(to)
    }

    /// Whether the value may be a string that a variable or an element has too.
    fn may_be_copy(&self, mut id: ExpressionId) -> bool {
        use Expression::*;
        while let Group(items) = &self.tree[id].kind
            && let [only] = items[..]
        {
            id = only;
        }
        match self.tree[id].kind {
            Variable(name) => name.0 != special::NF.0,
            Element { .. } | Assign { .. } | Conditional { .. } | Call(..) | IndirectCall(..) => {
                true
            }
            _ => false,
        }
    }

    /// An operand of which only the number matters.
    pub(super) fn numeric_operand(&mut self, id: ExpressionId) -> Result<Slot> {
        let node = &self.tree[id];
        let index = match node.kind {
            Expression::Field(index) if !self.mode.is_bignum && !self.may_lint() => index,
            _ => return self.operand(id),
        };
        let to = self.own_slot();
        self.scoped(node.location, |this| {
            let index = this.operand(index)?;
            this.emit(Op::GetFieldNumber { to, index });
            Ok(())
        })?;
        self.keep_live(to, false);
        Ok(to)
    }

    /// Copies a variable that may change before the instruction that reads it runs.
    pub(super) fn preserve(&mut self, from: Slot, is_at_risk: bool) -> Slot {
        if !is_at_risk || self.program.slots[from.0 as usize].1.is_none() {
            return from;
        }
        let to = self.temporary();
        self.emit(Op::Share { to, from });
        to
    }

    pub(super) fn operands(&mut self, ids: &[ExpressionId]) -> Result<Vec<Slot>> {
        self.operands_with(ids, |this, _, id| this.operand(id))
    }

    /// Evaluates from left to right, with `compile` given each one's position.
    pub(super) fn operands_with(
        &mut self,
        ids: &[ExpressionId],
        mut compile: impl FnMut(&mut Self, usize, ExpressionId) -> Result<Slot>,
    ) -> Result<Vec<Slot>> {
        let last_effect = ids
            .iter()
            .rposition(|&id| self.tree[id].has_effects)
            .unwrap_or(0);
        let each = |(index, &id)| {
            compile(self, index, id).map(|slot| self.preserve(slot, index < last_effect))
        };
        ids.iter().enumerate().map(each).collect()
    }

    pub(super) fn pair(&mut self, left: ExpressionId, right: ExpressionId) -> Result<(Slot, Slot)> {
        let left = self.operand(left)?;
        Ok((
            self.preserve(left, self.tree[right].has_effects),
            self.operand(right)?,
        ))
    }

    /// An operand that is used as a regular expression.
    pub(super) fn pattern(&mut self, id: ExpressionId) -> Result<Slot> {
        match &self.tree[id].kind {
            Expression::Regex(text) => self.regex(text),
            Expression::Group(items) if items.len() == 1 => self.pattern(items[0]),
            _ => self.operand(id),
        }
    }

    pub(super) fn regex(&mut self, text: &Text) -> Result<Slot> {
        match pattern::compile(self.cx, text, self.mode, false) {
            Err(error @ Error::Failure(_)) => Err(self.error(error)),
            compiled => compiled.map(|_| self.constant(Value::Regex(text.clone()))),
        }
    }

    pub(super) fn is_record(&self, id: ExpressionId) -> bool {
        matches!(self.tree[id].kind, Expression::Field(index) if matches!(self.tree[index].kind, Expression::Number(0.0)))
    }

    /// Puts the value in `to`, which is written last, so the expression may read it.
    pub(super) fn evaluate(&mut self, id: ExpressionId, to: Slot) -> Result<()> {
        use Expression::*;
        let node = &self.tree[id];
        self.scoped(node.location, |this| {
            let op = match node.kind {
                Number(_) | Big(_) | String(_) | TypedRegex(_) => Op::Copy {
                    to,
                    from: this.operand(id)?,
                },
                Variable(_) | Array(_) | Field(_) | Element { .. } => {
                    return this.place(id).map(|place| this.load(place, to));
                }
                Group(ref items) => return this.evaluate(this.only(items)?, to),
                Assign {
                    target,
                    operator,
                    value,
                } => return this.assign(target, operator, value, Some(to)),
                Step {
                    target,
                    step,
                    is_prefix,
                } => return this.step(target, step, is_prefix, Some(to)),
                Conditional {
                    condition,
                    then,
                    otherwise,
                } => {
                    return this.choose(condition, |this, holds| {
                        this.evaluate(if holds { then } else { otherwise }, to)
                    });
                }
                Regex(_) | In { .. } | And(..) | Or(..) | Not(_) | Compare(..) | Match { .. } => {
                    return this.choose(id, |this, holds| {
                        this.set_number(to, u8::from(holds).into());
                        Ok(())
                    });
                }
                Negate(operand) if this.mode.is_bignum => {
                    let zero = this.constant(Value::Number(0.0));
                    let operand = this.operand(operand)?;
                    this.arithmetic(Operator::Subtract, to, zero, operand)
                }
                Negate(operand) => Op::Negate {
                    to,
                    from: this.operand(operand)?,
                },
                Arithmetic(operator, left, right) => {
                    let left = this.numeric_operand(left)?;
                    let left = this.preserve(left, this.tree[right].has_effects);
                    let right = this.numeric_operand(right)?;
                    this.arithmetic(operator, to, left, right)
                }
                Concatenate(..) => {
                    let slots = this.operands(&this.parts(id))?;
                    Op::Concatenate {
                        to,
                        parts: this.list(&slots),
                    }
                }
                Builtin(builtin, ref arguments) => return this.builtin(builtin, arguments, to),
                Call(name, ref arguments) => return this.call(name, arguments, to),
                IndirectCall(variable, ref arguments) => {
                    this.indirect_call(variable, arguments, to)?
                }
                Getline {
                    origin,
                    name,
                    target,
                } => return this.getline(origin, name, target, to),
            };
            this.emit(op);
            Ok(())
        })
    }

    pub(super) fn arithmetic(&self, operator: Operator, to: Slot, left: Slot, right: Slot) -> Op {
        match operator {
            _ if self.mode.is_bignum => Op::Exact {
                operator,
                to,
                left,
                right,
            },
            Operator::Add => Op::Add { to, left, right },
            Operator::Subtract => Op::Subtract { to, left, right },
            Operator::Multiply => Op::Multiply { to, left, right },
            _ => Op::Arithmetic {
                operator,
                to,
                left,
                right,
            },
        }
    }

    pub(super) fn only(&self, items: &[ExpressionId]) -> Result<ExpressionId> {
        if let [only] = items {
            Ok(*only)
        } else {
            Err(self.error("a list in parentheses needs `in' or `print'"))
        }
    }

    /// The operands of a chain of concatenations.
    pub(super) fn parts(&self, mut id: ExpressionId) -> Vec<ExpressionId> {
        let mut parts = Vec::new();
        while let Expression::Concatenate(left, right) = self.tree[id].kind {
            parts.push(right);
            id = left;
        }
        parts.push(id);
        parts.reverse();
        parts
    }

    fn choose(
        &mut self,
        condition: ExpressionId,
        mut arm: impl FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let (otherwise, end) = (self.label(), self.label());
        self.branch(condition, false, otherwise)?;
        arm(self, true)?;
        self.emit(Op::Jump { target: end });
        self.place_label(otherwise);
        arm(self, false)?;
        self.place_label(end);
        Ok(())
    }

    /// Evaluates for the effect alone.
    pub(super) fn discard(&mut self, id: ExpressionId) -> Result<()> {
        match self.tree[id].kind {
            Expression::Assign {
                target,
                operator,
                value,
            } => self.assign(target, operator, value, None),
            Expression::Step { target, step, .. } => self.step(target, step, true, None),
            // A variable that stands alone is still read, which makes it a scalar.
            _ => self.evaluate_aside(id).map(drop),
        }
    }
}
