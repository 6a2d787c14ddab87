//! From the tree to bytecode.

mod call;
mod expression;
mod place;

mod statement;

use vbash_toolkit::framework::prelude::*;

use super::bytecode::{Address, Entries, Function, List, Op, Program, Slot};
use super::data::Value;
use super::mode::{Lint, Mode};
use super::special;
use super::syntax::{Definition, Expression, Location, Name, NameSet, Phase, Rule, Tree};

/// A place in the code that may not be known yet. Jumps hold its number until [`Compiler::link`].
type Label = Address;

struct Compiler<'a, 't> {
    cx: &'a Context<'a>,
    mode: Mode,
    tree: &'t Tree,
    program: Program,
    labels: Vec<Address>,
    location: Location,
    /// The function that is being compiled.
    function: Option<&'t Definition>,
    /// The slots of the function or phase that is being compiled: parameters, then temporaries.
    frame: Vec<Slot>,
    frame_in_use: usize,
    break_label: Option<Label>,
    continue_label: Option<Label>,
}

pub(super) fn compile(cx: &Context, mode: Mode, tree: &Tree) -> Result<Program> {
    let slots = (0..tree.names.len() as u32)
        .map(|index| (Value::default(), Some(Name(index))))
        .collect();
    let mut compiler = Compiler {
        cx,
        mode,
        tree,
        program: Program {
            names: tree.names.clone(),
            sources: tree.sources.clone(),
            globals: tree.globals.clone(),
            function_names: tree.functions.keys().copied().collect(),
            slots,
            ..Program::default()
        },
        labels: Vec::new(),
        location: Location::default(),
        function: None,
        frame: Vec::new(),
        frame_in_use: 0,
        break_label: None,
        continue_label: None,
    };
    compiler.emit(Op::Halt);
    compiler.program.entries = Entries {
        begin: compiler.phase(Phase::Begin)?,
        begin_file: compiler.phase(Phase::BeginFile)?,
        rules: compiler.phase(Phase::Rules)?,
        end_file: compiler.phase(Phase::EndFile)?,
        end: compiler.phase(Phase::End)?,
    };
    tree.functions
        .iter()
        .try_for_each(|(name, definition)| compiler.function(*name, definition))?;
    compiler.lint_functions()?;
    Ok(compiler.link())
}

impl<'t> Compiler<'_, 't> {
    fn phase(&mut self, phase: Phase) -> Result<Option<Address>> {
        let mut rules = self
            .tree
            .rules
            .iter()
            .filter(|rule| rule.phase == phase)
            .peekable();
        if rules.peek().is_none() {
            return Ok(None);
        }
        // Phases have their own temporaries, because a `getline` runs BEGINFILE in the middle of an expression.
        (self.frame, self.frame_in_use) = (Vec::new(), 0);
        let entry = self.here();
        rules.try_for_each(|rule| self.rule(rule))?;
        self.emit(if phase == Phase::Rules {
            Op::Next
        } else {
            Op::Halt
        });
        Ok(Some(entry))
    }

    fn rule(&mut self, rule: &Rule) -> Result<()> {
        let skip = self.label();
        match (rule.pattern, rule.until) {
            (Some(from), Some(until)) => {
                let (is_inside, test_end, action) =
                    (self.constant(Value::Unassigned), self.label(), self.label());
                self.emit(Op::JumpIf {
                    value: is_inside,
                    when: true,
                    target: test_end,
                });
                self.branch(from, false, skip)?;
                self.set_number(is_inside, 1.0);
                self.place_label(test_end);
                self.branch(until, false, action)?;
                self.set_number(is_inside, 0.0);
                self.place_label(action);
            }
            (Some(pattern), None) => self.branch(pattern, false, skip)?,
            (None, _) => {}
        }
        self.statement(rule.action)?;
        self.place_label(skip);
        Ok(())
    }

    fn function(&mut self, name: Name, definition: &'t Definition) -> Result<()> {
        self.check_definition(name, definition)?;
        let (entry, parameter_count) = (self.here(), definition.parameters.len());
        self.frame = definition
            .parameters
            .iter()
            .map(|&name| self.add_slot(Value::default(), Some(name)))
            .collect();
        (self.function, self.frame_in_use) = (Some(definition), parameter_count);
        self.statement(definition.body)?;
        let value = self.constant(Value::Unassigned);
        self.emit(Op::Return { value });
        let slots = std::mem::take(&mut self.frame);
        self.program.functions.push(Function {
            entry,
            parameter_count,
            slots,
        });
        Ok(())
    }

    /// The checks that need the whole program.
    fn check_definition(&mut self, name: Name, definition: &Definition) -> Result<()> {
        self.location = definition.location;
        let shown = self.tree.name(name);
        if self.tree.sources.loaded_function(shown).is_some() {
            return Err(self.error(format_args!("function name `{shown}' previously defined")));
        }
        let is_function = |parameter: &&Name| self.tree.functions.contains_key(*parameter);
        match definition.parameters.iter().find(is_function) {
            Some(&parameter) if self.mode.is_posix() => Err(self.error(format_args!(
                "function `{shown}': cannot use function `{}' as a parameter name",
                self.tree.name(parameter)
            ))),
            _ => Ok(()),
        }
    }

    fn may_lint(&self) -> bool {
        self.mode.lint != Lint::Off || self.program.mentions(special::LINT)
    }

    /// Tells of functions that are not called, or not defined.
    fn lint_functions(&self) -> Result<()> {
        if self.mode.lint == Lint::Off {
            return Ok(());
        }
        let calls = self
            .tree
            .expressions
            .iter()
            .filter_map(|node| match node.kind {
                Expression::Call(name, _) => Some(name),
                _ => None,
            });
        let called: NameSet = calls.collect();
        let defined = &self.program.function_names;
        for &name in called.symmetric_difference(defined) {
            let shown = self.tree.name(name);
            let fault = match defined.contains(&name) {
                true => "defined but never called directly",
                false if self.tree.sources.loaded_function(shown).is_some() => continue,
                false => "called but never defined",
            };
            if self.mode.lint == Lint::Fatal {
                return Err(Error::new(format_args!(
                    "fatal: function `{shown}' {fault}"
                )));
            }
            self.cx
                .warn(format_args!("warning: function `{shown}' {fault}"))?;
        }
        Ok(())
    }

    fn link(mut self) -> Program {
        for target in self.program.ops.iter_mut().filter_map(Op::target_mut) {
            *target = self.labels[target.0 as usize];
        }
        self.program
    }

    fn emit(&mut self, op: Op) {
        self.program.ops.push(op);
        self.program.locations.push(self.location);
    }

    fn here(&self) -> Address {
        Address(self.program.ops.len() as u32)
    }

    fn label(&mut self) -> Label {
        self.labels.push(Address::default());
        Address(self.labels.len() as u32 - 1)
    }

    fn place_label(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.here();
    }

    fn list(&mut self, slots: &[Slot]) -> List {
        let start = self.program.operands.len() as u32;
        self.program.operands.extend_from_slice(slots);
        List {
            start,
            end: self.program.operands.len() as u32,
        }
    }

    fn add_slot(&mut self, value: Value, name: Option<Name>) -> Slot {
        self.program.slots.push((value, name));
        Slot(self.program.slots.len() as u32 - 1)
    }

    fn constant(&mut self, value: Value) -> Slot {
        self.add_slot(value, None)
    }

    fn set_number(&mut self, to: Slot, number: f64) {
        let from = self.constant(Value::Number(number));
        self.emit(Op::Copy { to, from });
    }

    /// A slot that is free until the enclosing [`scoped`](Self::scoped) ends.
    fn temporary(&mut self) -> Slot {
        if self.frame_in_use == self.frame.len() {
            let slot = self.add_slot(Value::default(), None);
            self.frame.push(slot);
        }
        self.frame_in_use += 1;
        self.frame[self.frame_in_use - 1]
    }

    /// Compiles one node: its instructions get `location`, and its temporaries are free afterwards.
    fn scoped(
        &mut self,
        location: Location,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        tick()?;
        let outer = (
            self.frame_in_use,
            std::mem::replace(&mut self.location, location),
        );
        body(self)?;
        (self.frame_in_use, self.location) = outer;
        Ok(())
    }

    fn variable(&mut self, name: Name) -> Result<Slot> {
        if let Some(index) = self
            .function
            .and_then(|function| function.parameters.get_index_of(&name))
        {
            return Ok(self.frame[index]);
        }
        if self.tree.functions.contains_key(&name) {
            return Err(self.error(format_args!(
                "function `{}' called with space between name and `(',\nor used as a variable or an array",
                self.tree.name(name)
            )));
        }
        Ok(Slot(name.0))
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        self.location.error(&self.tree.sources, message)
    }
}
