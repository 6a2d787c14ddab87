//! Rewriting a library's function for its place in the module.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{BlockType, BranchHint};
use wasmparser::{FunctionBody, Operator};
use wasmtime::{Result, bail};

use super::glue;
use super::layout::{Function, Layout, Placement, Value};

/// The longest copy or fill that is too quick to cost fuel.
const SHORT_BULK: u32 = 256;
/// It allows some 50,000 levels, as a real interpreter's stack does.
const FRAME: i32 = 128;

/// What runs before a function's own instructions.
#[derive(Clone, Copy)]
pub(super) struct Prologue {
    /// The number of a call of the host.
    pub(super) hook: Option<u32>,
    pub(super) counts_down: bool,
    /// Whether it takes [`FRAME`] more of the stack in the linear memory.
    pub(super) takes_frame: bool,
}

pub(super) struct Rewritten {
    pub(super) function: wasm_encoder::Function,
    /// The branches that are seldom taken.
    pub(super) hints: Vec<BranchHint>,
}

pub(super) fn rewrite(
    layout: &Layout,
    function: &Function,
    body: &FunctionBody,
    prologue: Prologue,
) -> Result<Rewritten> {
    let mut indexes = Indexes(&layout.placements[function.library]);
    let mut writer = Writer {
        output: Rewritten {
            function: indexes.new_function_with_parsed_locals(body)?,
            hints: Vec::new(),
        },
        indexes,
        constants: Vec::new(),
    };
    if let Some(number) = prologue.hook {
        glue::call_host(&mut writer.output.function, number, function.signature)?;
        writer.output.function.instructions().drop();
    }
    if prologue.counts_down {
        writer.count_down();
    }
    if prologue.takes_frame {
        glue::move_stack_pointer(&mut writer.code(), -FRAME);
        // A branch out of the whole body then ends here, before the frame is given back.
        let results = match *function.signature.results() {
            [] => BlockType::Empty,
            [result] => BlockType::Result(writer.indexes.val_type(result)?),
            _ => bail!("a function has several results"),
        };
        writer.code().block(results);
    }
    for operator in body.get_operators_reader()? {
        let operator = operator?;
        if prologue.takes_frame && operator == Operator::Return {
            glue::move_stack_pointer(&mut writer.code(), FRAME);
        }
        writer.add(operator)?;
    }
    if prologue.takes_frame {
        glue::move_stack_pointer(&mut writer.code(), FRAME);
        writer.code().end();
    }
    Ok(writer.output)
}

/// Turns a library's indexes into the module's.
struct Indexes<'a>(&'a Placement);

impl Reencode for Indexes<'_> {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(self.0.functions[function as usize])
    }

    fn type_index(&mut self, type_index: u32) -> Result<u32, reencode::Error> {
        Ok(self.0.type_base + type_index)
    }
}

struct Writer<'a> {
    indexes: Indexes<'a>,
    output: Rewritten,
    /// The top of the operand stack, which is not written yet. An address that is one constant needs
    /// no bounds check.
    constants: Vec<u32>,
}

impl Writer<'_> {
    fn add(&mut self, operator: Operator) -> Result<()> {
        match operator {
            Operator::I32Const { value } => self.constants.push(value as u32),
            Operator::GlobalGet { global_index } => match self.global(global_index) {
                Value::Constant(value) => self.constants.push(value),
                Value::StackPointer => {
                    self.code().global_get(glue::STACK_POINTER);
                }
            },
            Operator::GlobalSet { global_index } => match self.global(global_index) {
                Value::Constant(_) => bail!("a library changes an address"),
                Value::StackPointer => {
                    self.code().global_set(glue::STACK_POINTER);
                }
            },
            Operator::I32Add if self.constants.len() >= 2 => {
                let terms = self.constants.drain(self.constants.len() - 2..);
                let sum = terms.fold(0, u32::wrapping_add);
                self.constants.push(sum);
            }
            Operator::MemoryCopy { .. } if !self.has_short_length() => {
                self.code().call(glue::COPY);
            }
            Operator::MemoryFill { .. } if !self.has_short_length() => {
                self.code().call(glue::FILL);
            }
            Operator::Loop { .. } => {
                self.keep(operator)?;
                self.count_down();
            }
            _ => self.keep(operator)?,
        }
        Ok(())
    }

    fn global(&self, index: u32) -> Value {
        self.indexes.0.globals[index as usize]
    }

    fn has_short_length(&self) -> bool {
        let length = self.constants.last();
        length.is_some_and(|&length| length <= SHORT_BULK)
    }

    fn keep(&mut self, operator: Operator) -> Result<()> {
        let instruction = self.indexes.instruction(operator)?;
        self.write_constants();
        self.output.function.instruction(&instruction);
        Ok(())
    }

    fn code(&mut self) -> wasm_encoder::InstructionSink<'_> {
        self.write_constants();
        self.output.function.instructions()
    }

    fn write_constants(&mut self) {
        for value in self.constants.drain(..) {
            self.output.function.instructions().i32_const(value as i32);
        }
    }

    fn count_down(&mut self) {
        let branch = glue::count_down(&mut self.output.function);
        self.output.hints.push(BranchHint {
            branch_func_offset: branch,
            branch_hint_value: 0,
        });
    }
}
