//! POSIX awk, with gawk's common extensions.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
