//! The commands that scripts lean on: env, date, ps, timeout, test, printf and the like.
//!
//! [`system`] describes the virtual machine and starts other commands. [`scripting`] has `echo`, `printf` and `test`,
//! which the shell also calls as builtins, through [`scripting::Shell`]. Each is a family with a `COMMANDS` table.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod scripting;
pub mod system;
