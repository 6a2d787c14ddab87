//! Compiles calls and `getline`.

use vbash_kernel::Result;

use super::Compiler;
use super::place::Place;
use crate::awk::builtin::{Builtin, Math, Role};
use crate::awk::bytecode::{Access, Comparison, Op, Origin, Slot};
use crate::awk::data::Value;
use crate::awk::special;
use crate::awk::syntax::{Expression, ExpressionId, Name};

impl Compiler<'_, '_> {
    pub(super) fn call(&mut self, name: Name, arguments: &[ExpressionId], to: Slot) -> Result<()> {
        let shown = self.tree.name(name);
        let is_parameter = self
            .function
            .is_some_and(|caller| caller.parameters.contains(&name));
        let found = self.tree.functions.get_full(&name);
        if is_parameter || (found.is_none() && self.tree.globals.contains(&name)) {
            return Err(self.error(format_args!(
                "attempt to use non-function `{shown}' in function call"
            )));
        }
        let Some((function, _, definition)) = found else {
            return self.call_loaded(name, arguments, to);
        };
        let parameter_count = definition.parameters.len();
        if arguments.len() > parameter_count {
            let place = self.location.describe(&self.tree.sources);
            self.cx.warn(format_args!(
                "{place}: warning: function `{shown}' called with more arguments than declared"
            ))?;
        }
        let live_count = self.temporaries.live_count();
        let mut slots = self.arguments(arguments)?;
        // The call reads its arguments first, so they need not outlast it.
        self.temporaries.release(live_count);
        slots.truncate(parameter_count);
        let arguments = self.list(&slots);
        self.emit(Op::Call {
            function: function as u32,
            to,
            arguments,
        });
        Ok(())
    }

    /// Calls a function that the program does not define, so that only an extension can have it.
    fn call_loaded(&mut self, name: Name, arguments: &[ExpressionId], to: Slot) -> Result<()> {
        let shown = self.tree.name(name);
        let Some(signature) = self.tree.sources.loaded_function(shown) else {
            self.arguments(arguments)?;
            self.emit(Op::CallUndefined { name });
            return Ok(());
        };
        if !signature.arity.contains(&arguments.len()) {
            let (count, least) = (arguments.len(), signature.arity.start());
            let message =
                format!("{shown}: called with {count} arguments, expecting at least {least}");
            return Err(self.location.fatal(&self.tree.sources, message));
        }
        self.builtin(signature.builtin, arguments, to)
    }

    pub(super) fn indirect_call(
        &mut self,
        variable: ExpressionId,
        arguments: &[ExpressionId],
        to: Slot,
    ) -> Result<Op> {
        let name = self.operand(variable)?;
        let name = self.preserve(name, self.tree.any_effects(arguments));
        let mut slots = vec![name, self.temporary()];
        slots.extend(self.arguments(arguments)?);
        Ok(Op::CallIndirect {
            to,
            operands: self.list(&slots),
        })
    }

    fn arguments(&mut self, arguments: &[ExpressionId]) -> Result<Vec<Slot>> {
        self.operands_with(arguments, |this, _, argument| {
            this.reference(argument, Access::Argument)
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
        if let (Builtin::Math(Math::Int), [number]) = (builtin, arguments)
            && !self.mode.is_bignum
        {
            let from = self.numeric_operand(*number)?;
            self.emit(Op::Truncate { to, from });
            return Ok(());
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
                Role::Array => this.array(argument),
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
            && !matches!(
                self.tree[target].kind,
                Expression::String(_) | Expression::Number(_)
            )
        {
            return Err(self.error(format_args!(
                "{} third parameter is not a changeable object",
                builtin.name()
            )));
        }
        let mut slots = self.builtin_operands(builtin, operands)?;
        let place = self.place(target)?;
        let count = self.own_slot();
        let text = match place {
            Place::Variable(variable) if self.is_ordinary(variable) => variable,
            Place::Field(_) => self.own_slot(),
            _ => self.temporary(),
        };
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
        if let Place::Variable(variable) = place
            && self.is_ordinary(variable)
        {
            // It comes into being even if nothing is read.
            self.emit(Op::Touch { variable });
            self.emit(Op::Getline {
                origin,
                name,
                status: to,
                line: variable,
            });
            return Ok(());
        }
        let (status, line) = (self.own_slot(), self.temporary());
        // The target comes into being even if nothing is read. With lint, that would count as reading a variable.
        match place {
            Place::Variable(_) if self.may_lint() => {}
            Place::Variable(_) | Place::Element { .. } => self.load(place, line),
            Place::Field(_) | Place::FieldCount => {}
        }
        self.emit(Op::Getline {
            origin,
            name,
            status,
            line,
        });
        self.store_if_positive(status, Some(place), line, to);
        Ok(())
    }

    /// Whether it is a variable that an instruction may assign to with no further step.
    fn is_ordinary(&self, slot: Slot) -> bool {
        let is_variable = self.program.slots[slot.0 as usize].1.is_some();
        is_variable && slot.0 as usize >= special::NAMES.len() && !self.may_lint()
    }

    /// Stores `value` if `outcome` is above zero, and gives `outcome` as the result.
    fn store_if_positive(&mut self, outcome: Slot, place: Option<Place>, value: Slot, to: Slot) {
        if let Some(place) = place
            && !matches!(place, Place::Variable(variable) if variable == value)
        {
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
