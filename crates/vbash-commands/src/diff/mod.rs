//! Commands that compare and patch files.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
