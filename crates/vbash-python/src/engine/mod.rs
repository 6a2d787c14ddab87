//! Running the linked module.
//!
//! `instance` has one interpreter, with the loop that answers its calls, and `region` its memory.
//! `interpreter` makes the calls of CPython's C interface that start and end it.

mod instance;
mod interpreter;
mod region;

use std::sync::Arc;

use wasmtime::{Config, Engine};

pub(crate) use self::instance::{Halt, Program};
pub(crate) use self::interpreter::{EXPORTS, Interpreter};
pub(crate) use self::region::Image;

/// Address space only: the pages are charged as they are reached. CPython watches its stack in the
/// linear memory, which grows far slower, and must run out of that one first.
const NATIVE_STACK: usize = 64 << 20;
/// For the host's side of a call, below the deepest frame.
const HOST_STACK: usize = 256 << 10;

pub(crate) fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    // The handlers would replace those of the program that embeds us, such as a JVM's. Every access
    // is checked by an instruction instead, so a memory needs no reserve and no guard.
    config.signals_based_traps(false);
    config.memory_reservation(0);
    config.memory_guard_size(0);
    config.guard_before_linear_memory(false);
    config.memory_may_move(false);
    config.memory_init_cow(false);
    config.with_host_memory(Arc::new(region::Creator));
    config.max_wasm_stack(NATIVE_STACK);
    config.async_stack_size(NATIVE_STACK + HOST_STACK);
    config.wasm_branch_hinting(true);
    // Nobody reads a native backtrace, and these tables would double the time to load.
    config.wasm_backtrace_max_frames(None);
    config.generate_address_map(false);
    config.native_unwind_info(cfg!(windows));
    Engine::new(&config)
}
