//! From the tree to bytecode.

mod branch;
mod call;
mod expression;
mod place;
mod statement;
mod temporaries;

use vbash_toolkit::framework::prelude::*;

use self::temporaries::Temporaries;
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
    /// Its slots.
    parameters: Vec<Slot>,
    temporaries: Temporaries,
    break_label: Option<Label>,
    continue_label: Option<Label>,
}

pub(super) fn compile(cx: &Context, mode: Mode, tree: &Tree) -> Result<Program> {
    // Most nodes need one instruction and at most one slot.
    let node_count = tree.expressions.len() + tree.statements.len();
    let mut slots = Vec::with_capacity(tree.names.len() + node_count);
    let names = (0..tree.names.len() as u32).map(Name);
    slots.extend(names.map(|name| (Value::default(), Some(name))));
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
            ops: Vec::with_capacity(node_count),
            locations: Vec::with_capacity(node_count),
            ..Program::default()
        },
        labels: Vec::new(),
        location: Location::default(),
        function: None,
        parameters: Vec::new(),
        temporaries: Temporaries::default(),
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
        self.temporaries = Temporaries::default();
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
        // A call overwrites them, and does so fastest if they are numbers.
        self.parameters = definition
            .parameters
            .iter()
            .map(|&name| self.add_slot(Value::Number(0.0), Some(name)))
            .collect();
        self.function = Some(definition);
        self.temporaries = Temporaries::default();
        self.statement(definition.body)?;
        let value = self.constant(Value::Unassigned);
        self.emit(Op::Return { value });
        let mut slots = std::mem::take(&mut self.parameters);
        slots.extend(&self.temporaries.saved);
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
        self.program.filter = self.filter();
        self.program
    }

    /// The pattern that the main rules start with, if they do nothing for a record that fails it.
    fn filter(&self) -> Option<Slot> {
        let op = |address: Address| self.program.ops[address.0 as usize];
        match op(self.program.entries.rules?) {
            Op::JumpIfRecordMatch {
                pattern,
                when: false,
                target,
            } if matches!(op(target), Op::Next) => Some(pattern),
            _ => None,
        }
    }

    fn emit(&mut self, op: Op) {
        self.save_for(&op);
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

    /// Compiles one node: its instructions get `location`, and its temporaries are free afterwards.
    fn scoped(
        &mut self,
        location: Location,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        tick()?;
        let live_count = self.temporaries.live_count();
        let outer = std::mem::replace(&mut self.location, location);
        body(self)?;
        self.location = outer;
        self.temporaries.release(live_count);
        Ok(())
    }

    fn variable(&mut self, name: Name) -> Result<Slot> {
        if let Some(index) = self
            .function
            .and_then(|function| function.parameters.get_index_of(&name))
        {
            return Ok(self.parameters[index]);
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
