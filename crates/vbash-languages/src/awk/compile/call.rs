//! Compiles calls and `getline`.

use vbash_kernel::{Error, Result};

use super::Compiler;
use super::place::Place;
use crate::awk::builtin::{Builtin, Role};
use crate::awk::bytecode::{Access, Comparison, Op, Origin, Slot};
use crate::awk::data::Value;
use crate::awk::syntax::{Expression, ExpressionId, Name};

impl Compiler<'_, '_> {
    pub(super) fn call(&mut self, name: Name, arguments: &[ExpressionId], to: Slot) -> Result<Op> {
        let (place, shown) = (self.location.describe(self.sources), self.tree.name(name));
        let function = self.tree.functions.get_index_of(&name);
        let function = function.ok_or_else(|| {
            Error::new(format_args!(
                "{place}: fatal: function `{shown}' not defined"
            ))
        })?;
        let parameter_count = self.array_parameters[function].len();
        if arguments.len() > parameter_count {
            self.cx.warn(format_args!(
                "{place}: warning: function `{shown}' called with more arguments than declared"
            ))?;
        }
        let mut slots = self.operands_with(arguments, |this, index, argument| {
            let may_be_array = this.array_parameters[function].get(index) == Some(&true);
            this.reference(
                argument,
                if may_be_array {
                    Access::OfferArray
                } else {
                    Access::ScalarOrArray
                },
            )
        })?;
        slots.truncate(parameter_count);
        Ok(Op::Call {
            function: function as u32,
            to,
            arguments: self.list(&slots),
        })
    }

    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[ExpressionId],
        to: Slot,
    ) -> Result<()> {
        if let (Builtin::Sub | Builtin::Gsub, [operands @ .., target]) = (builtin, arguments) {
            return self.substitute(builtin, operands, *target, to);
        }
        let slots = self.builtin_operands(builtin, arguments)?;
        let arguments = self.list(&slots);
        self.emit(Op::Builtin {
            builtin,
            to,
            arguments,
        });
        Ok(())
    }

    fn builtin_operands(
        &mut self,
        builtin: Builtin,
        arguments: &[ExpressionId],
    ) -> Result<Vec<Slot>> {
        self.operands_with(arguments, |this, index, argument| {
            match builtin.role(index) {
                Role::Scalar => this.operand(argument),
                Role::Pattern => this.pattern(argument),
                Role::ScalarOrArray => this.reference(argument, Access::ScalarOrArray),
                Role::Array => {
                    let array = this.array(argument)?;
                    // A copy that later arguments may call for must already be the array.
                    this.emit(Op::OfferArray { variable: array });
                    Ok(array)
                }
            }
        })
    }

    fn substitute(
        &mut self,
        builtin: Builtin,
        operands: &[ExpressionId],
        target: ExpressionId,
        to: Slot,
    ) -> Result<()> {
        if !self.tree.is_assignable(target)
            && !matches!(self.tree[target].kind, Expression::String(_))
        {
            return Err(self.error(format_args!(
                "{} third parameter is not a changeable object",
                builtin.name()
            )));
        }
        let mut slots = self.builtin_operands(builtin, operands)?;
        let (place, text, count) = (self.place(target)?, self.temporary(), self.temporary());
        self.load(place, text);
        slots.push(text);
        let arguments = self.list(&slots);
        self.emit(Op::Builtin {
            builtin,
            to: count,
            arguments,
        });
        self.store_if_positive(
            count,
            self.tree.is_assignable(target).then_some(place),
            text,
            to,
        );
        Ok(())
    }

    pub(super) fn getline(
        &mut self,
        origin: Origin,
        name: Option<ExpressionId>,
        target: Option<ExpressionId>,
        to: Slot,
    ) -> Result<()> {
        let name = name.map_or(Ok(Slot(0)), |name| self.operand(name))?;
        let place = match target {
            Some(target) => self.place(target)?,
            None => Place::Field(self.constant(Value::Number(0.0))),
        };
        let (status, line) = (self.temporary(), self.temporary());
        self.emit(Op::Getline {
            origin,
            name,
            status,
            line,
        });
        self.store_if_positive(status, Some(place), line, to);
        Ok(())
    }

    /// Stores `value` if `outcome` is above zero, and gives `outcome` as the result.
    fn store_if_positive(&mut self, outcome: Slot, place: Option<Place>, value: Slot, to: Slot) {
        if let Some(place) = place {
            let (zero, target) = (self.constant(Value::Number(0.0)), self.label());
            self.emit(Op::JumpIfOrdered {
                comparison: Comparison::LESS_OR_EQUAL,
                left: outcome,
                right: zero,
                target,
            });
            self.store(place, value);
            self.place_label(target);
        }
        self.emit(Op::Copy { to, from: outcome });
    }
}
