//! `python3` and `sqlite3` for the virtual sandbox: CPython, compiled to WebAssembly, as a process
//! of the virtual kernel.
//!
//! # How the parts fit
//!
//! - `runtime` turns the pinned archive into one prepared file, and loads that file. It is the only
//!   code here that touches the host's files.
//! - `link` joins the archive's libraries into one module with a single import. Chosen functions of
//!   the C library get a body that calls it, and loops count down to a call of it.
//! - `engine` runs that module with wasmtime, and hands each call to `system`.
//! - `system` answers the calls with the kernel's, as any other command would make them.
//! - `command` has the rows of the command table, and `start` chooses the memory to start from.
//! - The Python package in `guest/` runs inside. It adds what WASI lacks, such as `subprocess`, and
//!   holds the `sqlite3` shell.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

mod command;
mod engine;
mod link;
mod runtime;
mod start;
mod system;

pub use command::{COMMANDS, Provision};
pub use runtime::{ARCHIVE, Archive, PythonRuntime, RuntimeError, Stage};

/// The path and the text of each file in `guest/`.
const GUEST_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/guest_files.rs"));
