//! Commands that scripts are made of. The shell's builtins of the same names share their code.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
