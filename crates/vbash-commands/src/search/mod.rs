//! Commands that search files and names.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
