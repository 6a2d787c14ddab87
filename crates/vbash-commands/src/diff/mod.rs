//! Commands that compare and patch files.

pub(crate) mod engine;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
