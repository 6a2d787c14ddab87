//! The rows of the command table.

use std::cell::RefCell;

use vbash_kernel::Process;
use vbash_toolkit::framework::Command;

use crate::{PythonRuntime, RuntimeError};

/// `python`, `python3`, `python3.14` and `sqlite3`.
pub const COMMANDS: &[&dyn Command] = &[];

/// What a sandbox has of Python.
#[derive(Clone)]
pub struct Provision {
    /// Without one, the commands say that it is not installed.
    pub runtime: Option<PythonRuntime>,
    /// How the user of this front end installs one, such as ``run `sandbox runtime install python` ``.
    /// It ends the message about a runtime that is missing, damaged or outdated.
    pub fix: String,
}

#[derive(Default)]
struct Slot(RefCell<Option<Provision>>);

impl Provision {
    /// Gives it to the call of `process`.
    pub fn admit(&self, process: &Process) {
        process.shared::<Slot>().0.replace(Some(self.clone()));
        let _ = RuntimeError::WrongArchive;
    }
}
