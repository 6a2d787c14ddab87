//! The bash language.

use vbash_kernel::{Environment, Error, Process, Result};

use crate::loader::Program;

/// The programs that the shell provides.
pub(crate) const PROGRAMS: &[Program] = &[];

/// What a shell keeps from call to call.
#[derive(Clone)]
pub(crate) struct State(Environment);

/// One call's script.
pub(crate) struct Script {
    pub(crate) text: Vec<u8>,
    pub(crate) name: Vec<u8>,
    pub(crate) is_file: bool,
    pub(crate) args: Vec<Vec<u8>>,
}

impl State {
    pub(crate) fn new(environment: Environment) -> Self {
        Self(environment)
    }

    /// The exported variables.
    pub(crate) fn environment(&self) -> Environment {
        self.0.clone()
    }

    /// The memory that it holds.
    pub(crate) fn bytes(&self) -> usize {
        0
    }

    pub(crate) fn run(&mut self, _process: &Process, _script: Script) -> Result<u8> {
        Err(Error::new("scripts are not implemented"))
    }
}

pub(crate) fn builtin_names() -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}
