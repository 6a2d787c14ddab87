//! Compiles statements.

use vbash_kernel::Result;

use super::{Compiler, Label};
use crate::awk::bytecode::{Comparison, Op, Redirection, Slot};
use crate::awk::data::Value;
use crate::awk::syntax::{Expression, ExpressionId, Statement, StatementId};

impl Compiler<'_, '_> {
    pub(super) fn statement(&mut self, id: StatementId) -> Result<()> {
        let node = &self.tree[id];
        self.scoped(node.location, |this| {
            let op = match node.kind {
                Statement::Expression(expression) => return this.discard(expression),
                Statement::Block(ref block) => {
                    return block.iter().try_for_each(|&inner| this.statement(inner));
                }
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => return this.if_statement(condition, then, otherwise),
                Statement::Loop {
                    start,
                    condition,
                    step,
                    body,
                    tests_first,
                } => {
                    start.map_or(Ok(()), |start| this.statement(start))?;
                    return this.repeat(condition, step, body, tests_first);
                }
                Statement::ForIn {
                    variable,
                    array,
                    body,
                } => return this.for_in(variable, array, body),
                Statement::Switch { subject, ref cases } => return this.switch(subject, cases),
                Statement::Print {
                    is_formatted,
                    ref values,
                    redirection,
                } => this.print(is_formatted, values, redirection)?,
                Statement::Delete(target) => this.delete(target)?,
                Statement::Break => this.leave(
                    this.break_label,
                    "`break' is not allowed outside a loop or switch",
                )?,
                Statement::Continue => this.leave(
                    this.continue_label,
                    "`continue' is not allowed outside a loop",
                )?,
                Statement::Next => Op::Next,
                Statement::NextFile => Op::NextFile,
                Statement::Exit(status) => Op::Exit {
                    status: status.map(|status| this.operand(status)).transpose()?,
                },
                Statement::Return(Some(value)) => return this.return_value(value),
                Statement::Return(None) => Op::Return {
                    value: this.constant(Value::Unassigned),
                },
            };
            this.emit(op);
            Ok(())
        })
    }

    /// Each arm of a conditional returns by itself, which spares a copy and a jump.
    fn return_value(&mut self, id: ExpressionId) -> Result<()> {
        let Expression::Conditional {
            condition,
            then,
            otherwise,
        } = self.tree[id].kind
        else {
            let live_count = self.temporaries.live_count();
            let value = self.operand(id)?;
            self.emit(Op::Return { value });
            self.temporaries.release(live_count);
            return Ok(());
        };
        let skip = self.label();
        self.branch(condition, false, skip)?;
        self.return_value(then)?;
        self.place_label(skip);
        self.return_value(otherwise)
    }

    fn leave(&self, label: Option<Label>, complaint: &str) -> Result<Op> {
        label
            .map(|target| Op::Jump { target })
            .ok_or_else(|| self.error(complaint))
    }

    fn if_statement(
        &mut self,
        condition: ExpressionId,
        then: StatementId,
        otherwise: Option<StatementId>,
    ) -> Result<()> {
        let (skip, end) = (self.label(), self.label());
        self.branch(condition, false, skip)?;
        self.statement(then)?;
        if otherwise.is_some() {
            self.emit(Op::Jump { target: end });
        }
        self.place_label(skip);
        otherwise.map_or(Ok(()), |otherwise| self.statement(otherwise))?;
        self.place_label(end);
        Ok(())
    }

    fn loop_body(&mut self, body: StatementId, end: Label, next: Option<Label>) -> Result<()> {
        let outer = (
            self.break_label.replace(end),
            std::mem::replace(&mut self.continue_label, next),
        );
        self.statement(body)?;
        (self.break_label, self.continue_label) = outer;
        Ok(())
    }

    /// The test comes last, so that a round takes one jump.
    fn repeat(
        &mut self,
        condition: Option<ExpressionId>,
        step: Option<StatementId>,
        body: StatementId,
        tests_first: bool,
    ) -> Result<()> {
        let [top, next, test, end] = std::array::from_fn(|_| self.label());
        if tests_first {
            self.emit(Op::Jump { target: test });
        }
        self.place_label(top);
        self.loop_body(body, end, Some(next))?;
        self.place_label(next);
        step.map_or(Ok(()), |step| self.statement(step))?;
        self.place_label(test);
        match condition {
            Some(condition) => self.branch(condition, true, top)?,
            None => self.emit(Op::Jump { target: top }),
        }
        self.place_label(end);
        Ok(())
    }

    fn for_in(
        &mut self,
        variable: ExpressionId,
        array: ExpressionId,
        body: StatementId,
    ) -> Result<()> {
        let [top, next, end] = std::array::from_fn(|_| self.label());
        let (array, place) = (self.array(array)?, self.place(variable)?);
        let key = self.home(place);
        self.emit(Op::StartLoop { array });
        self.emit(Op::Jump { target: next });
        self.place_label(top);
        self.store(place, key);
        self.loop_body(body, end, Some(next))?;
        self.place_label(next);
        self.emit(Op::NextKey {
            to: key,
            target: top,
        });
        self.place_label(end);
        self.emit(Op::EndLoop);
        Ok(())
    }

    fn switch(
        &mut self,
        subject: ExpressionId,
        cases: &[(Option<ExpressionId>, StatementId)],
    ) -> Result<()> {
        let (subject, end) = (self.operand(subject)?, self.label());
        let labels: Vec<Label> = cases.iter().map(|_| self.label()).collect();
        let mut default = end;
        for (&(value, _), &target) in cases.iter().zip(&labels) {
            let Some(value) = value else {
                default = target;
                continue;
            };
            let right = self.pattern(value)?;
            self.emit(match self.tree[value].kind {
                Expression::Regex(_) | Expression::TypedRegex(_) => Op::JumpIfMatch {
                    text: subject,
                    pattern: right,
                    when: true,
                    target,
                },
                _ => Op::JumpIfOrdered {
                    comparison: Comparison::EQUAL,
                    left: subject,
                    right,
                    target,
                },
            });
        }
        self.emit(Op::Jump { target: default });
        for (&(_, body), &label) in cases.iter().zip(&labels) {
            self.place_label(label);
            self.loop_body(body, end, self.continue_label)?;
        }
        self.place_label(end);
        Ok(())
    }

    fn print(
        &mut self,
        is_formatted: bool,
        values: &[ExpressionId],
        redirection: Option<(Redirection, ExpressionId)>,
    ) -> Result<Op> {
        let values = if !is_formatted && matches!(values, [only] if self.is_record(*only)) {
            &[]
        } else {
            values
        };
        let name = match redirection {
            Some((_, name)) => self
                .operand(name)
                .map(|name| self.preserve(name, self.tree.any_effects(values)))?,
            None => Slot(0),
        };
        let slots = self.operands(values)?;
        Ok(Op::Print {
            is_formatted,
            redirection: redirection.map(|(kind, _)| kind),
            name,
            values: self.list(&slots),
        })
    }

    fn delete(&mut self, target: ExpressionId) -> Result<Op> {
        Ok(match &self.tree[target].kind {
            Expression::Element { array, subscripts } => Op::DeleteElement {
                array: self.array_if_any(*array)?,
                key: self.key(subscripts)?,
            },
            _ => Op::DeleteAll {
                array: self.array(target)?,
            },
        })
    }
}
