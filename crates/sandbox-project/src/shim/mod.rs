//! Shims: small scripts, first on `PATH`, that run package managers and
//! interpreters in the sandbox.
//!
//! [`install`] writes them, and the [`hook`] of a shell keeps them first on `PATH`.
//! Each one calls back into the `sandbox` command, which makes a [`Plan`] from the
//! tool's name and arguments.

mod arguments;
mod folder;
mod global;
pub mod hook;
mod named_files;
mod pipes;
mod plan;
mod search;
mod tools;
mod verify;
mod writable;

use std::env;

use sandbox_process::environment::MARKER;

pub use self::folder::{
    install, is_installed, is_shim_folder, path_line, shimmed_tools, uninstall,
};
pub use self::plan::{Confined, Plan, Reason};
pub use self::search::{first_on_path, real_tool};
pub use self::tools::TOOLS;
pub use self::verify::{Status, tools_to_verify, verify};

/// The variable that lets one command, and what it starts, run outside the sandbox.
pub const BYPASS: &str = "SANDBOX_BYPASS";

/// Whether this process runs in a sandbox, where a shim must not start another.
pub fn is_inside_sandbox() -> bool {
    env::var_os(MARKER).is_some()
}

/// Only one value counts, so that `0`, `no` and `false` leave the guard on.
fn is_bypassed() -> bool {
    env::var_os(BYPASS).is_some_and(|value| value == "1")
}
