//! Evaluates arithmetic: 64-bit integers that wrap, as in bash.

mod execute;
mod holes;
mod keys;
mod peek;

use std::rc::Rc;

use vbash_kernel::tick;

use self::execute::failure;
use self::holes::{Fillings, fill};
pub(super) use self::keys::Operand;
pub(super) use self::peek::Selector;
use super::{Flag, Outcome, Shell, variables::Value};
use crate::syntax::{
    arithmetic::{self, Effect, Operation, Program, Target},
    tree::{Arithmetic, Part},
};
use crate::text::{Buffer, Name, NameMap, Text, is_identifier, plain_integer};

/// How deep variables may refer to each other.
const MAX_DEPTH: u32 = 1024;
const MAX_CACHED: usize = 64;

impl Shell<'_> {
    #[inline]
    pub(super) fn evaluate(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        if let Some(program) = &expression.program
            && let Some(value) = self.execute_usual(program, &expression.parts)?
        {
            return Ok(value);
        }
        self.evaluate_unusual(expression)
    }

    /// Gives `None`, having done nothing, if the program needs [`execute`](Self::execute).
    #[inline(always)]
    fn execute_usual(&mut self, program: &Program, parts: &[Part]) -> Outcome<Option<i64>> {
        match program.effect {
            Effect::None => Ok(self.peek_program(program, parts)),
            Effect::Last => self.execute_update(program, parts),
            Effect::Other => Ok(None),
        }
    }

    fn execute_update(&mut self, program: &Program, parts: &[Part]) -> Outcome<Option<i64>> {
        // A loop's counter is found only once.
        if let [
            Operation::Step {
                target: Target { name, index: None },
                by,
                yields_old,
            },
        ] = &*program.operations
            && let Some(Value::Integer(counter)) = self.plain_mut(name)
        {
            let old = *counter;
            *counter = old.wrapping_add(*by);
            return Ok(Some(if *yields_old { old } else { *counter }));
        }
        self.execute_assignment(program, parts)
    }

    #[inline(never)]
    fn execute_assignment(&mut self, program: &Program, parts: &[Part]) -> Outcome<Option<i64>> {
        let Some(update) = self.peek_update(program, parts) else {
            return Ok(None);
        };
        match update.key {
            None => self.store_variable(update.name, update.stored)?,
            Some(key) => self.assign_element(update.name, key, update.stored.into(), false)?,
        }
        Ok(Some(update.result))
    }

    #[inline(never)]
    fn evaluate_unusual(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        match &expression.program {
            Some(program) if !program.has_holes => self.execute(program, &[]),
            _ => {
                let mut fillings = Fillings::new();
                self.expand_holes(&expression.parts, &mut fillings)?;
                self.evaluate_filled(expression, fillings)
            }
        }
    }

    /// Evaluates the expression of `(( ))`, which `set -x` shows.
    #[inline]
    pub(super) fn evaluate_command(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        if !self.is_on(Flag::Xtrace) {
            return self.evaluate(expression);
        }
        self.evaluate_traced(expression)
    }

    #[cold]
    fn evaluate_traced(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        let (mut fillings, mut template) = (Fillings::new(), Buffer::default());
        self.expand_holes(&expression.parts, &mut fillings)?;
        arithmetic::write_template(&expression.parts, &mut template)?;
        self.trace_text(&Text::concat(&[
            b"(( ",
            &fill(&template, &fillings, false)?,
            b" ))",
        ])?)?;
        self.evaluate_filled(expression, fillings)
    }

    /// Evaluates text that has been expanded already, such as a variable's value.
    #[inline]
    pub(super) fn evaluate_text(&mut self, text: &Text) -> Outcome<i64> {
        plain_integer(text).map_or_else(|| self.evaluate_nested(text), Ok)
    }

    fn evaluate_nested(&mut self, text: &Text) -> Outcome<i64> {
        tick()?;
        if text.is_empty() {
            return Ok(0);
        } else if self.context.arithmetic_depth >= MAX_DEPTH {
            return Err(failure("expression recursion level exceeded", text, 0, &[]));
        }
        self.context.arithmetic_depth += 1;
        let value = if is_identifier(text) {
            self.load_variable(&text.clone().into())
        } else {
            self.compile(text.clone()).and_then(|program| {
                match self.execute_usual(&program, &[])? {
                    Some(value) => Ok(value),
                    None => self.execute(&program, &[]),
                }
            })
        };
        self.context.arithmetic_depth -= 1;
        value
    }

    fn compile(&mut self, text: Text) -> Outcome<Rc<Program>> {
        let key = Name::from(text.clone());
        if let Some(program) = self.scratch.expressions.get(&key) {
            return Ok(program.clone());
        }
        let program = Rc::new(arithmetic::compile(text, 0)?);
        if self.scratch.expressions.len() >= MAX_CACHED {
            self.scratch.expressions = NameMap::default();
        }
        if key.len() < 1024 {
            self.scratch.expressions.insert(&key, program.clone())?;
        }
        Ok(program)
    }
}
