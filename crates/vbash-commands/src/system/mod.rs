//! Commands that describe the virtual system, or run other commands.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
