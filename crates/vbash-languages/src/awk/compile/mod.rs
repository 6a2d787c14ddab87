//! From the tree to bytecode.

mod call;
mod expression;
mod place;
mod resolve;
mod statement;

use vbash_toolkit::framework::prelude::*;

use super::bytecode::{Address, Entries, Function, List, Op, Program, Slot};
use super::data::Value;
use super::special;
use super::syntax::{Definition, Location, Name, Phase, Rule, Source, Tree};

/// A place in the code that may not be known yet. Jumps hold its number until [`Compiler::link`].
type Label = Address;

struct Compiler<'a, 't> {
    cx: &'a Context<'a>,
    sources: &'a [Source],
    is_utf8: bool,
    tree: &'t Tree<'a>,
    array_parameters: Vec<Vec<bool>>,
    program: Program<'a>,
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

pub(super) fn compile<'a>(
    cx: &'a Context<'a>,
    sources: &'a [Source],
    tree: &Tree<'a>,
    is_utf8: bool,
) -> Result<Program<'a>> {
    let slots = (0..tree.names.len() as u32)
        .map(|index| (Value::Untyped, Some(Name(index))))
        .collect();
    let mut compiler = Compiler {
        cx,
        sources,
        is_utf8,
        tree,
        array_parameters: resolve::array_parameters(tree)?,
        program: Program {
            names: tree.names.clone(),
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
    Ok(compiler.link())
}

impl<'a, 't> Compiler<'a, 't> {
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
                    (self.constant(Value::Untyped), self.label(), self.label());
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
        let (entry, parameter_count) = (self.here(), definition.parameters.len());
        self.frame = definition
            .parameters
            .iter()
            .map(|&name| self.add_slot(Value::Untyped, Some(name)))
            .collect();
        (self.function, self.frame_in_use) = (Some(definition), parameter_count);
        self.statement(definition.body)?;
        let value = self.constant(Value::Untyped);
        self.emit(Op::Return { value });
        let slots = std::mem::take(&mut self.frame);
        self.program.functions.push(Function {
            name,
            entry,
            parameter_count,
            slots,
        });
        Ok(())
    }

    fn link(mut self) -> Program<'a> {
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
            let slot = self.add_slot(Value::Untyped, None);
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
        let slot = Slot(name.0);
        if (name.0 as usize) < special::NAMES.len() && !self.program.mentioned.contains(&slot) {
            self.program.mentioned.push(slot);
        }
        Ok(slot)
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        self.location.error(self.sources, message)
    }
}
