//! Commands that list, describe, copy and remove files.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
