//! jq 1.8 and yq 4, within the sandbox's budget.
//!
//! `commands` reads the options and feeds each input, parsed by [`json`] or `formats`, to a compiled filter.
//! A filter is parsed with jq's grammar and lowered to jaq-core's terms, which jaq-core compiles and runs on our
//! [`Value`]. Lowering is where jq's semantics replace jaq's, and where it finds what can run directly, in `fused`.
//! yq has a language of its own too, which is in the module `yq`.
//!
//! jq's `try` must not catch a limit, so everything here stops by unwinding: call it inside
//! [`catch_stop`](vbash_kernel::catch_stop).
//!
//! This crate is a part of `vbash`, and its interface is not stable.

/// A jq error whose value is this formatted message.
macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new($crate::Value::from(format!($($format)*))) };
}

pub mod json;

mod builtins;
mod commands;
mod engine;
mod formats;
mod fused;
mod host;
mod lower;
mod syntax;
mod value;
mod yq;

pub use commands::COMMANDS;
use engine::{Interruption, Program};
use host::Host;
use lower::Linkage;
pub use value::{Array, Number, Object, Text, Value};

/// What a filter raises, and `try` catches.
pub type Error = jaq_core::Error<Value>;

/// The result of an operation on values.
pub type Outcome<T = Value> = Result<T, Error>;

/// The deepest nesting that jq parses, prints and compares.
const MAX_DEPTH: usize = 10_000;

/// A tick that stops by unwinding.
#[inline]
fn tick() {
    vbash_kernel::or_unwind(vbash_kernel::tick());
}

/// A [`tick`] for a step that handled this many bytes.
#[inline]
fn tick_bytes(bytes: usize) {
    vbash_kernel::or_unwind(vbash_kernel::tick_bytes(bytes));
}
