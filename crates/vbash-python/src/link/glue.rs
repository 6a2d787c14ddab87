//! The functions that the linker writes itself.

use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, TypeSection, ValType};
use wasmparser::FuncType;
use wasmtime::{Result, bail};

use super::layout::{FINALIZER, Layout, SIGNAL};

/// How many arguments a call of the host has, after its number.
pub(crate) const ARGUMENTS: usize = 6;
/// The number of the call that is made when the fuel has run out.
pub(crate) const TICK: u32 = u32::MAX;
/// Rounds of loops between two ticks: some tens of microseconds.
pub(super) const FULL_TANK: i32 = 10_000;
/// Moving this many bytes, as a power of two, costs as much fuel as one round.
const BYTES_PER_ROUND_LOG: i32 = 5;
/// A function that calls no other may keep this much below the stack pointer.
const RED_ZONE: i32 = 128;

pub(super) const STACK_POINTER: u32 = 0;
const FUEL: u32 = 1;

pub(super) const CALL_TYPE: u32 = 0;
const PLAIN_TYPE: u32 = 1;
const BULK_TYPE: u32 = 2;
pub(super) const TYPES: u32 = 3;

const IMPORT: u32 = 0;
const CALL: u32 = 1;
const REFUEL: u32 = 2;
pub(super) const SET_UP: u32 = 3;
pub(super) const COPY: u32 = 4;
pub(super) const FILL: u32 = 5;
pub(super) const FUNCTIONS: u32 = 6;

const WORD: MemArg = MemArg {
    offset: 0,
    align: 2,
    memory_index: 0,
};

pub(super) fn types() -> TypeSection {
    let call = [&[ValType::I32][..], &[ValType::I64; ARGUMENTS]].concat();
    let mut types = TypeSection::new();
    types.ty().function(call, [ValType::I64]);
    types.ty().function([], []);
    types.ty().function([ValType::I32; 3], []);
    types
}

/// The type and the body of each, in the order of their indexes.
pub(super) fn functions(layout: &Layout) -> Result<[(u32, Function); 5]> {
    let raise = layout.function_named("PyErr_SetInterruptEx")?;
    Ok([
        (CALL_TYPE, call(raise)),
        (PLAIN_TYPE, refuel()),
        (PLAIN_TYPE, set_up(layout)),
        (BULK_TYPE, bulk(|code| code.memory_copy(0, 0))),
        (BULK_TYPE, bulk(|code| code.memory_fill(0))),
    ])
}

/// Calls the host. If that has left a signal, it goes to `raise`, which is made for signal handlers
/// and so may run at any point.
fn call(raise: u32) -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    for parameter in 0..=ARGUMENTS as u32 {
        code.local_get(parameter);
    }
    code.call(IMPORT);

    code.loop_(BlockType::Empty);
    code.i32_const(SIGNAL as i32).i32_load(WORD);
    code.if_(BlockType::Empty);
    move_stack_pointer(&mut code, -RED_ZONE);
    code.i32_const(SIGNAL as i32).i32_load(WORD);
    code.i32_const(SIGNAL as i32).i32_const(0).i32_store(WORD);
    code.call(raise).drop();
    move_stack_pointer(&mut code, RED_ZONE);
    // Take the next one now. A later call could bring it just before a wait, too late to end that.
    code.i32_const(TICK as i32);
    for _ in 0..ARGUMENTS {
        code.i64_const(0);
    }
    code.call(IMPORT).drop().br(1);
    code.end().end();

    code.end();
    function
}

pub(super) fn move_stack_pointer(code: &mut InstructionSink, distance: i32) {
    code.global_get(STACK_POINTER).i32_const(distance).i32_add();
    code.global_set(STACK_POINTER);
}

fn refuel() -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    code.i32_const(FULL_TANK).global_set(FUEL);
    code.i32_const(TICK as i32);
    for _ in 0..ARGUMENTS {
        code.i64_const(0);
    }
    code.call(CALL).drop().end();
    function
}

fn set_up(layout: &Layout) -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    for initializer in layout.initializers() {
        code.call(initializer);
    }
    code.end();
    function
}

/// Copies or fills memory, and pays for its length. One instruction can take as long as millions of
/// rounds.
fn bulk(
    operation: impl for<'a, 'b> Fn(&'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b>,
) -> Function {
    let length = 2;
    let mut function = Function::new([]);
    let mut code = function.instructions();
    code.local_get(0).local_get(1).local_get(length);
    operation(&mut code);
    code.global_get(FUEL);
    code.local_get(length).i32_const(BYTES_PER_ROUND_LOG);
    code.i32_shr_u().i32_sub().global_set(FUEL);
    refuel_if_empty(&mut function);
    function.instructions().end();
    function
}

/// Spends the fuel of one round. Gives the offset of a branch that is seldom taken.
pub(super) fn count_down(function: &mut Function) -> u32 {
    let mut code = function.instructions();
    code.global_get(FUEL).i32_const(1).i32_sub();
    code.global_set(FUEL);
    refuel_if_empty(function)
}

fn refuel_if_empty(function: &mut Function) -> u32 {
    let mut code = function.instructions();
    code.global_get(FUEL).i32_const(0).i32_lt_s();
    let branch = function.byte_len() as u32;
    let mut code = function.instructions();
    code.if_(BlockType::Empty).call(REFUEL).end();
    branch
}

/// Makes the call `number` with the function's own arguments, and leaves the answer.
pub(super) fn call_host(function: &mut Function, number: u32, signature: &FuncType) -> Result<()> {
    let parameters = signature.params();
    let mut code = function.instructions();
    code.i32_const(number as i32);
    for index in 0..ARGUMENTS.max(parameters.len()) {
        match parameters.get(index) {
            None => code.i64_const(0),
            Some(wasmparser::ValType::I32) if index < ARGUMENTS => {
                code.local_get(index as u32).i64_extend_i32_s()
            }
            Some(wasmparser::ValType::I64) if index < ARGUMENTS => code.local_get(index as u32),
            Some(_) => bail!("the host cannot take the arguments of {signature}"),
        };
    }
    code.call(CALL);
    Ok(())
}

/// A function that only makes the call `number`.
pub(super) fn replacement(number: u32, signature: &FuncType) -> Result<Function> {
    let mut function = Function::new([]);
    call_host(&mut function, number, signature)?;
    let mut code = function.instructions();
    match signature.results() {
        [] => code.drop().end(),
        [wasmparser::ValType::I32] => code.i32_wrap_i64().end(),
        [wasmparser::ValType::I64] => code.end(),
        _ => bail!("the host cannot give the result of {signature}"),
    };
    Ok(function)
}

/// Takes the place of `Py_FinalizeEx`. It calls the Python function at [`FINALIZER`], if there is
/// one. Should that fail, `PyLong_AsLong` gives -1 for the null pointer.
pub(super) fn finalize(layout: &Layout) -> Result<Function> {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    code.i32_const(FINALIZER as i32).i32_load(WORD).i32_eqz();
    code.if_(BlockType::Empty).i32_const(0).return_().end();
    code.i32_const(FINALIZER as i32).i32_load(WORD);
    code.call(layout.function_named("PyObject_CallNoArgs")?);
    code.call(layout.function_named("PyLong_AsLong")?);
    code.end();
    Ok(function)
}

/// The body of a function that nobody provides.
pub(super) fn trap() -> Function {
    let mut function = Function::new([]);
    function.instructions().unreachable().end();
    function
}
